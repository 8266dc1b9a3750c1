//! The part of the guard that the preprocessor tests, before the new code is compiled at all.

use std::collections::BTreeSet;

use crate::model::{Fact, Scop};

/// As many as fit a line, when names are short.
const TESTS_A_LINE: usize = 6;

#[derive(Clone, Debug, Default)]
pub struct Conditionals {
    /// Conditions under which a fact about macros fails.
    failures: Vec<String>,
    /// Lines that define `changed` if the region is compiled otherwise than today.
    lines: Vec<String>,
    pub changed: String,
}

/// An `#if` that has not ended yet.
struct Group {
    /// Whether the text around it is compiled.
    is_reached: bool,
    has_compiled_branch: bool,
    has_else: bool,
}

impl Conditionals {
    pub fn of(scop: &Scop, facts: &BTreeSet<Fact>, prefix: &str) -> Conditionals {
        let changed = format!("{prefix}changed");
        let define = format!("#define {changed}");
        let failure = |fact: &Fact| match fact {
            Fact::Unset(name) => Some(format!("defined {name}")),
            Fact::Holds(condition) => Some(format!("!({condition})")),
            _ => None,
        };
        let mut lines = Vec::from_iter(other_inclusions(scop, prefix, &changed));
        lines.extend(other_branches(&scop.assumptions.conditionals, &define));
        Conditionals { failures: facts.iter().filter_map(failure).collect(), lines, changed }
    }

    /// Those for two codes of one region.
    pub fn and(mut self, mut other: Conditionals) -> Conditionals {
        other.failures.retain(|failure| !self.failures.contains(failure));
        self.failures.extend(other.failures);
        self
    }

    /// The lines that define `changed` if the new code must be left out. There may be none.
    pub fn tests(&self) -> Vec<String> {
        let rows: Vec<_> = self.failures.chunks(TESTS_A_LINE).map(|row| row.join(" || ")).collect();
        let test = format!("#if {}\n#define {}\n#endif", rows.join(" \\\n || "), self.changed);
        (!rows.is_empty()).then_some(test).into_iter().chain(self.lines.clone()).collect()
    }
}

/// For a region in a header that is included several times: lines that count the inclusions, and define `flag` in all
/// but the one that was read.
pub fn other_inclusions(scop: &Scop, prefix: &str, flag: &str) -> Option<String> {
    let earlier = scop.assumptions.facts.iter().find_map(|fact| match fact {
        Fact::Inclusion(earlier) => Some(*earlier),
        _ => None,
    })?;
    let branch = |count: usize| {
        let seen = format!("{prefix}seen_{}_{}_{}", scop.function, scop.replaced.start, count + 1);
        let keyword = if count == 0 { "if" } else { "elif" };
        let other = if count < earlier { format!("#define {flag}\n") } else { String::new() };
        format!("#{keyword} !defined {seen}\n#define {seen}\n{other}")
    };
    Some((0..=earlier).map(branch).collect::<String>() + &format!("#else\n#define {flag}\n#endif"))
}

/// The region's `#if` lines, with `define` in each branch that is not today's.
fn other_branches(directives: &[(String, bool)], define: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut open = Vec::new();
    let mut is_reached = true;
    for &(ref line, is_compiled) in directives {
        let word = line.trim_start_matches(['#', ' ', '\t']);
        if word.starts_with("if") {
            open.push(Group { is_reached, has_compiled_branch: false, has_else: false });
        }
        let Some(group) = open.last_mut() else { continue };
        if word.starts_with("endif") {
            if group.is_reached && group.has_compiled_branch && !group.has_else {
                lines.push(format!("#else\n{define}"));
            }
            lines.push("#endif".into());
            open.pop();
        } else {
            group.has_compiled_branch |= is_compiled;
            group.has_else = word.starts_with("else");
            lines.push(line.clone());
            lines.extend((group.is_reached && !is_compiled).then(|| define.to_owned()));
        }
        is_reached = is_compiled;
    }
    lines
}
