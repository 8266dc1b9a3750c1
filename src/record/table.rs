//! `results.csv`: one row for each candidate.

use std::path::Path;

use crate::diagnostic::{Error, Place, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Ok,
    /// The same execution order as another row, whose figures it carries.
    Same,
    Slow,
    Wrong,
    Crashed,
    CompileError,
}

impl Status {
    pub const ALL: [Status; 6] =
        [Status::Ok, Status::Same, Status::Slow, Status::Wrong, Status::Crashed, Status::CompileError];

    pub fn name(self) -> &'static str {
        ["ok", "same", "slow", "wrong", "crashed", "compile-error"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: usize,
    /// From 1.
    pub region: usize,
    /// The sizes that the candidate is specialised for, if it is.
    pub variant: String,
    /// The reduced size at which it was measured, if it was only screened.
    pub screened_at: String,
    pub schedule: String,
    pub status: Status,
    pub seconds: Option<f64>,
    pub speedup: Option<f64>,
    pub same_as: Option<usize>,
    /// Seconds since the search began.
    pub elapsed: f64,
    pub samples: Vec<f64>,
    pub note: String,
    pub counts: Vec<Option<u64>>,
    pub coefficients: Vec<i64>,
}

const FIXED: [&str; 12] = [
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
/// A row keeps this many of its samples.
const SAMPLE_LIMIT: usize = 20;

/// The columns after the fixed ones.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    pub events: Vec<String>,
    pub coefficients: Vec<String>,
}

fn line(cells: impl Iterator<Item = String>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    _ = writer.write_record(cells);
    writer.into_inner().unwrap_or_default()
}

impl Columns {
    pub fn header(&self) -> Vec<u8> {
        line(FIXED.into_iter().map(String::from).chain(self.events.iter().chain(&self.coefficients).cloned()))
    }

    pub fn line(&self, row: &Row) -> Vec<u8> {
        fn cell(value: Option<impl ToString>) -> String {
            value.map_or_else(String::new, |value| value.to_string())
        }
        let seconds = |value: &f64| format!("{value:.9}");
        // One line, and nothing that a spreadsheet would take for a formula.
        let note = row
            .note
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .trim_start_matches(['=', '+', '-', '@'])
            .chars()
            .take(300)
            .collect();
        let fixed = [
            row.id.to_string(),
            row.schedule.clone(),
            row.status.name().to_owned(),
            cell(row.seconds.as_ref().map(seconds)),
            cell(row.speedup.map(|speedup| format!("{speedup:.4}"))),
            row.region.to_string(),
            row.variant.clone(),
            row.screened_at.clone(),
            cell(row.same_as),
            format!("{:.2}", row.elapsed),
            row.samples.iter().take(SAMPLE_LIMIT).map(seconds).collect::<Vec<_>>().join(" "),
            note,
        ];
        let counts = (0..self.events.len()).map(|at| cell(row.counts.get(at).copied().flatten()));
        line(fixed.into_iter().chain(counts).chain(row.coefficients.iter().map(i64::to_string)))
    }
}

/// Reads the table of a run folder, or a table named directly.
pub fn read_table(path: &Path) -> Result<Vec<Row>> {
    let path = if path.is_dir() { path.join(super::TABLE) } else { path.to_owned() };
    parse(&path, &std::fs::read(&path).map_err(|cause| Error::unreadable(&path, cause))?, &[])
}

/// Also reads what a spreadsheet saves: a byte order mark, CRLF, semicolons or tabs, decimal commas.
pub fn parse(path: &Path, bytes: &[u8], events: &[String]) -> Result<Vec<Row>> {
    let refuse = |offset: u64, message: String| {
        Error::refused(message)
            .at(Place::at(&path.display().to_string(), bytes, offset as usize))
            .remedy("use the results.csv of a polyseek run, saved as UTF-8")
    };
    let delimiter = bytes.iter().copied().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).trim(csv::Trim::All).from_reader(bytes);
    let header = reader.headers().map_err(|cause| refuse(0, cause.to_string()))?.clone();
    let column = |name: &str| header.iter().position(|own| own == name);
    if let Some(missing) = FIXED[..4].iter().find(|name| column(name).is_none()) {
        return Err(refuse(0, format!("the table has no column `{missing}`")));
    }
    let mut rows = Vec::new();
    for record in reader.records() {
        let record =
            record.map_err(|cause| refuse(cause.position().map_or(0, csv::Position::byte), cause.to_string()))?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        let text = |name: &str| column(name).and_then(|at| record.get(at)).unwrap_or("");
        let invalid = |name: &str| {
            refuse(record.position().map_or(0, csv::Position::byte), format!("`{}` is not a valid {name}", text(name)))
        };
        let number = |name: &str| match text(name) {
            "" => Ok(None),
            found => found
                .replace(',', ".")
                .parse()
                .ok()
                .filter(|value: &f64| value.is_finite() && *value >= 0.0)
                .map(Some)
                .ok_or_else(|| invalid(name)),
        };
        rows.push(Row {
            id: number("id")?.ok_or_else(|| invalid("id"))? as usize,
            region: number("region")?.map_or(1, |region| region as usize),
            variant: text("variant").to_owned(),
            screened_at: text("screened_at").to_owned(),
            schedule: text("schedule").to_owned(),
            status: Status::ALL
                .into_iter()
                .find(|status| status.name() == text("status"))
                .ok_or_else(|| invalid("status"))?,
            seconds: number("seconds")?,
            speedup: number("speedup")?,
            same_as: number("same_as")?.map(|id| id as usize),
            elapsed: number("elapsed")?.unwrap_or(0.0),
            samples: text("samples").split_whitespace().filter_map(|sample| sample.parse().ok()).collect(),
            note: text("note").to_owned(),
            counts: events.iter().map(|event| Ok(number(event)?.map(|count| count as u64))).collect::<Result<_>>()?,
            coefficients: Vec::new(),
        });
    }
    Ok(rows)
}
