//! Schedules in the formats of the field's other tools: `openscop`, Polly's `jscop`, and isl's schedule `tree`.
//!
//! All three are written in the `notation` of isl or as matrices, and read into isl's relations. `matching` turns those
//! into a schedule of the region, which is then checked like any other.

mod jscop;
mod matching;
mod notation;
mod openscop;
mod tree;

use std::time::Duration;

use crate::diagnostic::{Error, Result};
use crate::math::isl::with_deadline;
use crate::model::Scop;
use crate::transform::{AffineSchedule, Schedule};

/// A thousand statements with tiles take less.
pub const BYTE_LIMIT: u64 = 4 << 20;
/// A file that isl cannot take apart in this time is refused. Real ones take milliseconds.
const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    OpenScop,
    Jscop,
    Isl,
}

pub fn export(scop: &Scop, schedule: &Schedule, format: Format) -> Result<String> {
    match format {
        Format::OpenScop => openscop::write(scop, schedule),
        Format::Jscop => Ok(jscop::write(scop, schedule)),
        Format::Isl => Ok(tree::write(scop, schedule)),
    }
}

/// Runs a reader of the file with this `name`, and makes any failure a refusal of that file.
fn reading<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut cause = None;
    let read = with_deadline(TIME_LIMIT, || work().inspect_err(|error| cause = Some(error.clone())));
    read.map_err(|_| {
        let cause = cause.filter(|error| error.kind == crate::diagnostic::Kind::Refused);
        let message = cause.as_ref().map_or("it is too complex", |error| &error.message).replace(char::is_control, " ");
        let remedy =
            cause.and_then(|error| error.remedy).unwrap_or("`polyseek export` shows the region in each format".into());
        Error::refused(format!("cannot use {name}: {message}")).remedy(remedy)
    })
}

/// The JSCoP file `text` that Polly has written for the same loops, with this schedule in place of its own.
pub fn export_into(scop: &Scop, schedule: &Schedule, name: &str, text: &str) -> Result<String> {
    reading(name, || jscop::write_into(scop, schedule, text))
}

/// The schedule in a file of any of the formats. Every instance has one time in it, but it may be illegal.
pub fn import(scop: &Scop, name: &str, text: &str) -> Result<AffineSchedule> {
    reading(name, || {
        let relations = if text.contains(openscop::OPENING) {
            openscop::read(text)?
        } else if text.contains("\"statements\"") {
            jscop::read(text)?
        } else {
            tree::read(text)?
        };
        let schedule = matching::schedule(scop, &relations)?;
        schedule.check(scop).map_err(|error| Error::refused(error.message))?;
        Ok(schedule)
    })
}

#[cfg(test)]
mod tests;
