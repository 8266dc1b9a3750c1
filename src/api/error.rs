//! The one error type.

use std::fmt;

use crate::diagnostic::{self, Kind};

/// Why something could not be done. It displays as the command would print it, with its place and a remedy.
#[derive(Clone, Debug)]
pub struct Error(pub(super) diagnostic::Error);

impl Error {
    /// Whether the input or the request is at fault, and not the machine, a tool or polyseek.
    pub fn is_refusal(&self) -> bool {
        self.0.kind != Kind::Failed
    }

    /// The file, line and column that the error is about, if there is one. Both count from 1.
    pub fn place(&self) -> Option<(&str, usize, usize)> {
        self.0.place.as_ref().map(|place| (place.file.as_str(), place.line, place.column))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for Error {}
