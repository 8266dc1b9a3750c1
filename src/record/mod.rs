//! The run folder. Rows are appended as they are measured, and every other file is replaced whole.

mod files;
mod table;

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

pub use files::{ensure_distinct, write_whole};
pub use table::{Columns, Row, Status, read_table};

use crate::diagnostic::{Error, Result};

/// The version of `summary.json` and `results.csv`.
const FORMAT: u64 = 1;
const TABLE: &str = "results.csv";
const SUMMARY: &str = "summary.json";

pub struct RunFolder {
    pub path: PathBuf,
    table: File,
    columns: Columns,
    /// What must be the same for the rows of two runs to be comparable.
    identity: Map<String, Value>,
    /// The rows of an earlier run of the same search.
    pub earlier: Vec<Row>,
}

/// The first of `polyseek-out/NAME`, `polyseek-out/NAME-2` and so on that does not exist.
pub fn unused_folder(name: &str) -> PathBuf {
    let names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
    names.map(|name| Path::new("polyseek-out").join(name)).find(|path| !path.exists()).unwrap_or_default()
}

impl RunFolder {
    /// Opens a new folder, or one that holds a run with the same identity.
    pub fn open(path: &Path, identity: Map<String, Value>, columns: Columns) -> Result<RunFolder> {
        let (table_path, elsewhere) = (path.join(TABLE), "pass another --out, or delete the folder");
        let summary: Option<Value> =
            std::fs::read(path.join(SUMMARY)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let is_used = |file: &PathBuf| file.metadata().is_ok_and(|found| found.len() > 0);
        if let Some(file) = RunFolder::files(path)
            .into_iter()
            .find(is_used)
            .filter(|_| summary.as_ref().is_none_or(|own| own.get("source_hash").is_none()))
        {
            return Err(Error::refused(format!(
                "{} is not from a polyseek run, and would be overwritten",
                file.display()
            ))
            .remedy("pass another --out"));
        }
        std::fs::create_dir_all(path).map_err(|cause| Error::unwritable(path, cause))?;
        let mut table = OpenOptions::new()
            .create(true)
            .append(true)
            .open(&table_path)
            .map_err(|cause| Error::unwritable(&table_path, cause))?;
        if let Err(std::fs::TryLockError::WouldBlock) = table.try_lock() {
            return Err(Error::refused(format!("another run is writing to {}", path.display()))
                .remedy("wait for it, or pass another --out"));
        }
        let text = std::fs::read(&table_path).map_err(|cause| Error::unreadable(&table_path, cause))?;
        // A last line with no end was cut short.
        let whole = &text[..text.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1)];
        let mut earlier = Vec::new();
        if whole.iter().filter(|&&byte| byte == b'\n').count() > 1 {
            let differs = |key: &&String| summary.as_ref().and_then(|summary| summary.get(key)) != identity.get(*key);
            let other_columns = (!whole.starts_with(&columns.header())).then_some("set of columns");
            if let Some(key) = identity.keys().find(differs).map(String::as_str).or(other_columns) {
                return Err(Error::refused(format!(
                    "{} holds a run with another {}",
                    path.display(),
                    key.replace('_', " ")
                ))
                .remedy(elsewhere));
            }
            earlier = table::parse(&table_path, whole, &columns.events)?;
        }
        let kept = if earlier.is_empty() { &[][..] } else { whole };
        let header = if earlier.is_empty() { columns.header() } else { Vec::new() };
        let folder = RunFolder {
            path: path.to_owned(),
            table: table.try_clone().map_err(|cause| Error::unwritable(&table_path, cause))?,
            columns,
            identity,
            earlier,
        };
        if kept.is_empty() {
            folder.summarise(
                &json!({"candidates": 0, "baseline_seconds": null, "best_seconds": null, "speedup": null}),
            )?;
        }
        table
            .set_len(kept.len() as u64)
            .and_then(|()| table.write_all(&header))
            .map_err(|cause| Error::unwritable(&table_path, cause))?;
        Ok(folder)
    }

    pub fn append(&mut self, row: &Row) -> Result<()> {
        self.table.write_all(&self.columns.line(row)).map_err(|cause| Error::unwritable(&self.path.join(TABLE), cause))
    }

    /// Writes `summary.json`: the format, the fields of `results`, and the identity.
    pub fn summarise(&self, results: &Value) -> Result<()> {
        let mut summary = Map::from_iter([("format".to_owned(), FORMAT.into())]);
        summary.extend(
            results
                .as_object()
                .into_iter()
                .flatten()
                .chain(&self.identity)
                .map(|(key, value)| (key.clone(), value.clone())),
        );
        self.write(SUMMARY, format!("{:#}\n", Value::Object(summary)).as_bytes())
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        write_whole(&self.path.join(name), bytes)
    }

    /// The files that a run in `folder` writes.
    pub fn files(folder: &Path) -> [PathBuf; 4] {
        [TABLE, SUMMARY, "best.c", "best.recipe"].map(|name| folder.join(name))
    }
}
