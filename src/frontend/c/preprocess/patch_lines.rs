//! The lines that a patch of polyseek's has put round the user's loops.

use std::ops::Range;

use super::lex::{self, Class};

/// How the name of a generated file ends.
pub const GENERATED_SUFFIX: &str = ".polyseek.h";
/// Where this macro is defined, a generated file is empty.
pub const ORIGINAL_MACRO: &str = "POLYSEEK_ORIGINAL";

/// An `#include` of a generated file.
pub struct PatchLine {
    /// With its line end.
    pub bytes: Range<usize>,
    pub included: String,
}

pub fn patch_lines(file: &[u8]) -> Vec<PatchLine> {
    let directives = lex::tokens(file).into_iter().filter(|token| token.class == Class::Directive);
    let line = |directive: lex::Token| {
        let [keyword, name] = directive.words()[..] else { return None };
        let name = name.text().strip_prefix('"')?.strip_suffix('"')?;
        let indent = file[..directive.start].iter().rev().take_while(|byte| b" \t".contains(byte)).count();
        (keyword.is("include") && name.ends_with(GENERATED_SUFFIX)).then(|| PatchLine {
            bytes: directive.start - indent..(directive.end() + 1).min(file.len()),
            included: name.to_owned(),
        })
    };
    directives.filter_map(line).collect()
}

/// Turns them into spaces, so that all else keeps its offset and its line.
pub fn blank(file: &mut [u8]) {
    for line in patch_lines(file) {
        file[line.bytes].iter_mut().filter(|byte| !byte.is_ascii_whitespace()).for_each(|byte| *byte = b' ');
    }
}
