//! `results.csv`: one row for each candidate.

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Ok,
    /// The same execution order as another row, whose figures it carries.
    Same,
    Slow,
    Wrong,
    Crashed,
    CompileError,
    /// Its loops could not be generated within polyseek's limits.
    NoCode,
    /// A fault of polyseek's own kept it from being built.
    InternalError,
}

impl Status {
    pub const ALL: [Status; 8] = [
        Status::Ok,
        Status::Same,
        Status::Slow,
        Status::Wrong,
        Status::Crashed,
        Status::CompileError,
        Status::NoCode,
        Status::InternalError,
    ];

    pub fn name(self) -> &'static str {
        ["ok", "same", "slow", "wrong", "crashed", "compile-error", "no-code", "internal-error"][self as usize]
    }

    /// Whether the candidate itself was run.
    pub fn has_run(self) -> bool {
        matches!(self, Status::Ok | Status::Slow | Status::Wrong | Status::Crashed)
    }
}

/// What a search is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Subject {
    /// From 1.
    pub region: usize,
    /// The facts that its candidates are specialised for, if they are.
    pub variant: String,
    /// The reduced size at which they are measured, if any.
    pub screened_at: String,
}

impl Subject {
    /// Whether it is `other`, but for the sizes at which it was screened.
    pub fn is_at_any_size(&self, other: &Subject) -> bool {
        (self.region, &self.variant) == (other.region, &other.variant)
    }

    /// The line of a recipe that comes before a candidate's steps.
    pub fn opening(&self) -> String {
        if self.variant.is_empty() { String::new() } else { format!("variant(\"{}\")\n", self.variant) }
    }
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: usize,
    pub subject: Subject,
    pub schedule: String,
    pub status: Status,
    pub seconds: Option<f64>,
    pub speedup: Option<f64>,
    pub same_as: Option<usize>,
    /// Seconds since the search began.
    pub elapsed: f64,
    pub samples: Vec<f64>,
    pub note: String,
    /// In a merged run.
    pub shard: Option<usize>,
    pub counts: Vec<Option<u64>>,
    pub coefficients: Vec<i64>,
}

impl Row {
    /// Without the parts that a search need not keep in memory.
    pub(super) fn slimmed(self) -> Row {
        Row { samples: Vec::new(), coefficients: Vec::new(), ..self }
    }
}

pub(super) const FIXED: [&str; 12] = [
    "id",
    "schedule",
    "status",
    "seconds",
    "speedup",
    "region",
    "variant",
    "screened_at",
    "same_as",
    "elapsed",
    "samples",
    "note",
];
pub(super) const SHARD: &str = "shard";
/// A row keeps this many of its samples, which is about what a spreadsheet's cell holds.
const SAMPLE_LIMIT: usize = 2000;
const NOTE_LIMIT: usize = 300;

/// The columns after the fixed ones.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    pub shards: bool,
    pub events: Vec<String>,
    pub coefficients: Vec<String>,
}

fn line(cells: impl Iterator<Item = String>) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(512).from_writer(Vec::new());
    writer.write_record(cells).map_err(Error::internal)?;
    writer.into_inner().map_err(Error::internal)
}

/// `text` on one line, with an apostrophe wherever a spreadsheet could take what follows for a formula. One
/// that expects semicolons starts a cell after each of those too.
fn inert(text: &str) -> String {
    let part = |part: &str| match part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
        true => format!("'{part}"),
        false => part.to_owned(),
    };
    text.replace(char::is_control, " ").split_inclusive(';').map(part).collect()
}

impl Columns {
    /// A parameter that has the name of another column becomes `param.NAME`.
    pub fn new(events: Vec<String>, coefficients: &[String]) -> Columns {
        let name = |name: &String| match FIXED.contains(&name.as_str()) || name == SHARD || events.contains(name) {
            true => format!("param.{name}"),
            false => name.clone(),
        };
        Columns { shards: false, coefficients: coefficients.iter().map(name).collect(), events }
    }

    pub fn header(&self) -> Result<Vec<u8>> {
        let later = self.events.iter().chain(&self.coefficients).map(String::as_str);
        line(FIXED.into_iter().chain(self.shards.then_some(SHARD)).chain(later).map(inert))
    }

    pub fn line(&self, row: &Row) -> Result<Vec<u8>> {
        fn cell(value: Option<impl ToString>) -> String {
            value.map_or_else(String::new, |value| value.to_string())
        }
        let seconds = |value: &f64| format!("{value:.9}");
        let note: String = row.note.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(NOTE_LIMIT).collect();
        let fixed = [
            row.id.to_string(),
            inert(&row.schedule),
            row.status.name().to_owned(),
            cell(row.seconds.as_ref().map(seconds)),
            cell(row.speedup.map(|speedup| format!("{speedup:.4}"))),
            row.subject.region.to_string(),
            inert(&row.subject.variant),
            inert(&row.subject.screened_at),
            cell(row.same_as),
            format!("{:.2}", row.elapsed),
            inert(&row.samples.iter().take(SAMPLE_LIMIT).map(seconds).collect::<Vec<_>>().join(" ")),
            inert(&note),
        ];
        let counts = (0..self.events.len()).map(|at| cell(row.counts.get(at).copied().flatten()));
        let coefficients = (0..self.coefficients.len()).map(|at| cell(row.coefficients.get(at)));
        line(fixed.into_iter().chain(self.shards.then(|| cell(row.shard))).chain(counts).chain(coefficients))
    }
}
