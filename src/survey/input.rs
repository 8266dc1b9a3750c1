//! The files that a program is built from.

use std::path::PathBuf;

use crate::frontend::Compiler;

/// A file of the program, or one of a database's that it may need.
#[derive(Clone, Debug)]
pub struct Input {
    pub path: PathBuf,
    pub compiler: Compiler,
    /// Whether the user has named it.
    pub is_named: bool,
    /// What the user's build makes of it.
    pub output: PathBuf,
}

impl Input {
    pub fn named(path: PathBuf, compiler: Compiler) -> Input {
        Input { output: std::path::absolute(&path).unwrap_or(path.clone()), path, compiler, is_named: true }
    }

    pub(super) fn has_suffix(&self, suffixes: &[&str]) -> bool {
        self.path.extension().is_some_and(|own| suffixes.iter().any(|suffix| own == *suffix))
    }

    pub(super) fn is_compiled(&self) -> bool {
        self.has_suffix(&["o", "a", "so"]) || self.path.to_string_lossy().contains(".so.")
    }
}
