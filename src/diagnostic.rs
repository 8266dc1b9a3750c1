//! Errors that carry a place in the user's files and a remedy.

use std::fmt;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A position in a file that the user wrote. Lines and columns count from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The line itself, to quote under the message.
    pub text: String,
}

impl Place {
    /// The place of byte `offset` of `bytes`.
    pub fn at(file: &str, bytes: &[u8], offset: usize) -> Place {
        let (before, after) = bytes.split_at(offset.min(bytes.len()));
        let start = before.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let end = before.len() + after.iter().position(|&byte| byte == b'\n').unwrap_or(after.len());
        let decode = |part: &[u8]| String::from_utf8_lossy(part).trim_start_matches('\u{feff}').to_owned();
        Place {
            file: file.to_owned(),
            line: before.iter().filter(|&&byte| byte == b'\n').count() + 1,
            column: decode(&before[start..]).chars().count() + 1,
            text: decode(&bytes[start..end]).trim_end().to_owned(),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The input or the request is not acceptable.
    Refused,
    /// A computation ran out of its budget, so its answer is unknown.
    TooHard,
    /// The machine, a tool or polyseek itself failed.
    Failed,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub place: Option<Box<Place>>,
    pub remedy: Option<String>,
}

impl Error {
    fn new(kind: Kind, message: impl Into<String>) -> Error {
        Error { kind, message: message.into(), place: None, remedy: None }
    }

    pub fn refused(message: impl Into<String>) -> Error {
        Error::new(Kind::Refused, message)
    }

    pub fn too_hard(message: impl Into<String>) -> Error {
        Error::new(Kind::TooHard, message)
    }

    pub fn failed(message: impl Into<String>) -> Error {
        Error::new(Kind::Failed, message)
    }

    pub fn interrupted() -> Error {
        Error::failed("interrupted")
    }

    /// A broken invariant of polyseek's own.
    pub fn internal(message: impl fmt::Display) -> Error {
        Error::failed(format!("internal error: {message}")).remedy("please report this, with the input file")
    }

    /// A file that the user named cannot be read.
    pub fn unreadable(path: &Path, cause: impl fmt::Display) -> Error {
        Error::refused(format!("cannot read {}: {cause}", path.display())).remedy("check the path")
    }

    pub fn unwritable(path: &Path, cause: impl fmt::Display) -> Error {
        Error::failed(format!("cannot write {}: {cause}", path.display()))
            .remedy("check that the folder exists, is writable and has free space")
    }

    /// Sets the place, unless a more exact one is already known.
    pub fn at(mut self, place: Place) -> Error {
        self.place.get_or_insert_with(|| Box::new(place));
        self
    }

    pub fn remedy(mut self, remedy: impl Into<String>) -> Error {
        self.remedy = Some(remedy.into());
        self
    }

    /// The same, unless it has a remedy of its own.
    pub fn or_remedy(self, remedy: &str) -> Error {
        if self.remedy.is_some() { self } else { self.remedy(remedy) }
    }
}

/// Longer source lines are not quoted.
const QUOTE_LIMIT: usize = 200;

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(out, "{place}: ")?;
        }
        write!(out, "error: {}", self.message)?;
        if let Some(place) = self.place.as_ref().filter(|place| (1..QUOTE_LIMIT).contains(&place.text.len())) {
            let quoted: String =
                place.text.chars().map(|c| if c.is_control() && c != '\t' { ' ' } else { c }).collect();
            let lead = quoted.chars().take(place.column.saturating_sub(1));
            let lead: String = lead.map(|c| if c == '\t' { c } else { ' ' }).collect();
            write!(out, "\n  | {quoted}\n  | {lead}^")?;
        }
        match &self.remedy {
            Some(remedy) => write!(out, "\n  help: {remedy}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_begins_with_its_place_and_points_at_the_column() {
        let place = Place::at("k.c", "one\r\n\t/* é */ while\r\n".as_bytes(), 15);
        let error = Error::refused("a while loop").at(place).remedy("write a for loop");
        let expected = "k.c:2:10: error: a while loop\n  | \t/* é */ while\n  | \t        ^\n  help: write a for loop";
        assert_eq!(error.to_string(), expected);
    }
}
