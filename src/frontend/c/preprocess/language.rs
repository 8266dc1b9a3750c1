//! Tells a file in another language from a C file with a fault.

use std::path::Path;

use super::lex::{self, Token};
use crate::diagnostic::Error;

const FORTRAN_SUFFIXES: [&str; 9] = ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08"];
const CPP_SUFFIXES: [&str; 9] = ["cpp", "cc", "cxx", "c++", "hpp", "hh", "hxx", "cu", "cuh"];

fn refusal(path: &Path, language: &str, remedy: &str) -> Error {
    Error::refused(format!("{} is {language}, and this command reads only C", path.display())).remedy(remedy)
}

fn cpp_refusal(path: &Path) -> Error {
    refusal(path, "C++", "move the loops into a function in a .c file, and declare it extern \"C\"")
}

/// The refusal of a file whose suffix names another language.
pub fn by_suffix(path: &Path) -> Option<Error> {
    let suffix = path.extension()?.to_str()?.to_lowercase();
    if FORTRAN_SUFFIXES.contains(&suffix.as_str()) {
        return Some(refusal(path, "Fortran", "tune it with `polyseek tune FILE --function NAME`"));
    }
    CPP_SUFFIXES.contains(&suffix.as_str()).then(|| cpp_refusal(path))
}

/// The refusal of a file with the marks of C++ and no provision for being read as C.
pub fn by_content(path: &Path, bytes: &[u8]) -> Option<Error> {
    let tokens = lex::tokens(bytes);
    let is_cpp = |three: &[Token]| {
        matches!(
            [0, 1, 2].map(|at| three[at].text()),
            ["std", ":", ":"] | ["using", "namespace", _] | ["template", "<", "class" | "typename"]
        )
    };
    let is_bilingual = tokens.iter().flat_map(Token::words).any(|word| word.is("__cplusplus"));
    (tokens.windows(3).any(is_cpp) && !is_bilingual).then(|| cpp_refusal(path))
}
