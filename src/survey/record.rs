//! The folder of a survey or of `tune --hot`, and `program.json` in it.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::diagnostic::{Error, Result};
use crate::evaluate::{ReuseDistances, count};
use crate::run::{self, Outcome, REPORT, Run, write_whole};

/// The version of `program.json` that this release writes, and the newest that it reads.
const FORMAT: u64 = 1;
const NAME: &str = "program.json";
const LOCK: &str = ".lock";

/// The values that a size has taken.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SizeRange {
    pub name: String,
    pub least: i64,
    pub greatest: i64,
}

/// Calls with similar sizes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Calls {
    pub sizes: Vec<SizeRange>,
    pub calls: u64,
    pub seconds: f64,
}

impl fmt::Display for SizeRange {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}={}", self.name, self.least)?;
        if self.least < self.greatest { write!(out, "..{}", self.greatest) } else { Ok(()) }
    }
}

/// As in `12 calls with rows=192 depth=64..128`.
impl fmt::Display for Calls {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", count(self.calls as usize, "call"), if self.sizes.is_empty() { "" } else { " with" })?;
        self.sizes.iter().try_for_each(|size| write!(out, " {size}"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Taken,
    /// Some loops inside it are.
    Partly,
    #[default]
    Refused,
}

/// Why a nest is not taken.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Obstacle {
    pub place: String,
    pub reason: String,
    pub rewrite: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NestRow {
    pub file: String,
    pub line: usize,
    pub last_line: usize,
    pub function: String,
    /// The compiled file in which it takes the most time.
    pub unit: String,
    /// Its time, without that of the listed nests that it calls or holds.
    pub share: f64,
    pub seconds: f64,
    /// The same with them.
    pub inclusive_share: f64,
    pub calls: u64,
    pub are_calls_exact: bool,
    /// The costliest first.
    pub sizes: Vec<Calls>,
    pub status: Standing,
    pub obstacle: Option<Obstacle>,
    /// The regions that hold it or lie in it, counted from 1 as under `--function`.
    pub regions: Vec<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Survey {
    pub seconds: f64,
    /// Whether the program ran to its end.
    pub is_complete: bool,
    pub outside_loops_share: f64,
    pub other_nests_share: f64,
    /// The costliest first.
    pub nests: Vec<NestRow>,
}

/// Calls of a region that one search stands for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Class {
    #[serde(flatten)]
    pub calls: Calls,
    /// The call that is timed, from 1.
    pub entry: u64,
    pub reuse_distances: ReuseDistances,
    /// The region's integers that differ among its calls.
    pub varying: Vec<String>,
    /// The seconds by which its calls exceed the roofline's bound.
    pub possible_saving: f64,
    /// The seconds that its search has been given, if it has begun and has a budget.
    pub budget: Option<f64>,
    /// Its run folder inside this one, if the search has begun.
    pub folder: Option<String>,
    pub outcome: Option<Outcome>,
    /// Why it has no outcome, if it is not to get one.
    pub untried: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GuardFailure {
    pub reason: String,
    pub calls: u64,
}

/// What the winners did to a region's calls in the program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Gain {
    pub baseline_seconds: f64,
    pub best_seconds: f64,
    /// The share of its calls that pass the guard and run new loops.
    pub guard_share: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HotRegion {
    pub place: String,
    pub function: String,
    pub unit: String,
    /// Counted from 1 in its function, after any cuts.
    pub region: usize,
    pub calls: u64,
    pub seconds: f64,
    pub guard_failures: Vec<GuardFailure>,
    pub classes: Vec<Class>,
    /// Its steps in the patch. They are empty if it stays as it is, and `unchanged` then says why.
    pub steps: String,
    pub unchanged: Option<String>,
    pub gain: Option<Gain>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub format: u64,
    pub version: String,
    /// The words of the command that repeats the run.
    pub command: Vec<String>,
    /// `surveyed`, `finished` or `interrupted`, and `None` while the run goes on or if it was killed.
    pub stopped: Option<String>,
    /// Those of the whole program, without the patch and with it.
    pub baseline_seconds: Option<f64>,
    pub best_seconds: Option<f64>,
    pub speedup: Option<f64>,
    pub speedup_interval: Option<[f64; 2]>,
    pub rounds: Vec<[f64; 2]>,
    /// How its outputs were found to agree.
    pub agreement: Option<String>,
    pub warnings: Vec<String>,
    /// The files that the run has delivered.
    pub files: Vec<String>,
    pub program_starts: usize,
    /// The seconds of the present budget that are used.
    pub elapsed: f64,
    pub survey: Option<Survey>,
    pub regions: Option<Vec<HotRegion>>,
    /// What must be the same for a run to go on from this one.
    pub identity: Map<String, Value>,
}

impl Record {
    pub fn path(folder: &Path) -> PathBuf {
        folder.join(NAME)
    }

    /// `None` if the folder has none.
    pub fn read(folder: &Path) -> Result<Option<Record>> {
        let path = Record::path(folder);
        let Ok(bytes) = std::fs::read(&path) else { return Ok(None) };
        let unreadable = |cause| Error::unreadable(&path, cause).remedy("restore the file as polyseek wrote it");
        let value: Value =
            serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).map_err(unreadable)?;
        match value["format"].as_u64().filter(|_| value.get("identity").is_some()) {
            None => Err(Error::refused(format!("{} is not polyseek's", path.display())).remedy("name another folder")),
            Some(format) if format > FORMAT => {
                Err(Error::refused(format!("{} has format {format}, and this release reads {FORMAT}", path.display()))
                    .remedy("upgrade polyseek"))
            }
            Some(_) => serde_json::from_value(value).map(Some).map_err(unreadable),
        }
    }

    pub fn regions(&self) -> &[HotRegion] {
        self.regions.as_deref().unwrap_or_default()
    }

    /// The runs of its searches, if it lies in this folder. One that was killed at its start may have nothing to read.
    pub fn runs(&self, folder: &Path) -> Vec<Run> {
        let names = self.regions().iter().flat_map(|region| &region.classes).filter_map(|class| class.folder.as_ref());
        names.filter_map(|name| Run::read(&folder.join(name)).ok()).collect()
    }

    fn is_finished(&self) -> bool {
        self.stopped.as_deref().is_some_and(|how| how != "interrupted")
    }

    /// The first key of both identities whose values differ. A survey has none of the keys of a search.
    fn difference(&self, identity: &Map<String, Value>) -> Option<String> {
        let differs = |(key, value): &(&String, &Value)| identity.get(*key).is_some_and(|other| other != *value);
        self.identity.iter().find(differs).map(|(key, _)| key.replace('_', " "))
    }
}

/// A folder that this process has locked.
pub struct Folder {
    pub path: PathBuf,
    pub record: Record,
    _lock: File,
}

impl Folder {
    /// The files that it holds, apart from the runs inside it.
    pub fn files(path: &Path) -> [PathBuf; 2] {
        [NAME, REPORT].map(|name| path.join(name))
    }

    /// The record in `path` that a run with this identity would go on from. A folder with anything else of value is refused.
    fn inspect(path: &Path, identity: &Map<String, Value>) -> Result<Option<Record>> {
        let refuse = |what: String| {
            Err(Error::refused(format!("{} holds {what}", path.display()))
                .remedy("pass another --out, or delete the folder"))
        };
        let Some(stored) = Record::read(path)? else {
            let is_used = run::stored_files(path).iter().any(|file| file.exists());
            return if is_used { refuse("the files of another run".into()) } else { Ok(None) };
        };
        match stored.difference(identity) {
            Some(key) if stored.regions.is_some() => refuse(format!("a run with other {key}")),
            Some(_) => Ok(None),
            None => Ok(Some(stored)),
        }
    }

    /// The folder that is `named`, or else the first with this `name` that is new or holds this very run unfinished.
    /// Nothing is written.
    pub fn choose(named: Option<&Path>, name: &str, identity: &Map<String, Value>) -> Result<PathBuf> {
        if let Some(path) = named {
            return Folder::inspect(path, identity).map(|_| path.to_owned());
        }
        let is_idle =
            |path: &Path| File::options().write(true).open(path.join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok());
        let is_unfinished =
            |path: &Path| matches!(Folder::inspect(path, identity), Ok(Some(old)) if !old.is_finished());
        let is_free = |path: &PathBuf| path.symlink_metadata().is_err() || (is_unfinished(path) && is_idle(path));
        run::usual_folders(name).find(is_free).ok_or_else(|| Error::internal("every folder is taken"))
    }

    pub fn open(path: PathBuf, identity: Map<String, Value>, command: &[String]) -> Result<Folder> {
        let lock = std::fs::create_dir_all(&path).and_then(|()| File::create(path.join(LOCK)));
        let lock = lock.map_err(|cause| Error::unwritable(&path, cause))?;
        if matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
            return Err(Error::refused(format!("another run is writing to {}", path.display()))
                .remedy("wait for it, or pass another --out"));
        }
        let mut stored = Folder::inspect(&path, &identity)?.unwrap_or_default();
        let is_finished = stored.is_finished();
        for region in stored.regions.iter_mut().flatten() {
            *region = HotRegion { steps: String::new(), unchanged: None, gain: None, ..std::mem::take(region) };
            // A finished run gets another budget, with which its searches go on.
            for class in region.classes.iter_mut().filter(|_| is_finished) {
                *class = Class { budget: None, outcome: None, untried: None, ..std::mem::take(class) };
            }
        }
        let record = Record {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            command: command.to_vec(),
            elapsed: if is_finished { 0.0 } else { stored.elapsed },
            program_starts: stored.program_starts,
            survey: stored.survey.filter(|survey| survey.is_complete),
            regions: stored.regions,
            identity,
            ..Record::default()
        };
        Ok(Folder { path, record, _lock: lock })
    }

    pub fn save(&self) -> Result<()> {
        let text = serde_json::to_string_pretty(&self.record).map_err(Error::internal)? + "\n";
        write_whole(&self.path.join(NAME), text.as_bytes())
    }
}
