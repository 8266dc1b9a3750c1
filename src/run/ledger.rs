//! The rows of one subject in a run folder, found by label, by execution order and by code.

use std::collections::HashMap;

use super::store::{Baseline, Entry, Row, RunFolder, Status, Subject};
use crate::diagnostic::Result;
use crate::evaluate::{Clock, score};
use crate::search::Score;
use crate::space::Order;

pub struct Ledger<'a> {
    pub folder: &'a mut RunFolder,
    pub subject: Subject,
    pub clock: Clock,
    /// The position among the events of the one that is minimised, if it is not time.
    metric: Option<usize>,
    /// Positions in the folder's rows. A label that is not a legal recipe has none.
    labels: HashMap<String, Option<usize>>,
    keys: HashMap<Order, usize>,
    /// The scores that have been corrected for drift, by id.
    scores: HashMap<usize, f64>,
    /// The number of the subject's rows, and the best of their figures.
    pub count: usize,
    pub least_seconds: Option<f64>,
    pub best_speedup: Option<f64>,
}

impl<'a> Ledger<'a> {
    pub fn new(folder: &'a mut RunFolder, subject: Subject, clock: Clock, metric: Option<usize>) -> Ledger<'a> {
        let mut ledger = Ledger {
            folder,
            subject,
            clock,
            metric,
            labels: HashMap::new(),
            keys: HashMap::new(),
            scores: HashMap::new(),
            count: 0,
            least_seconds: None,
            best_speedup: None,
        };
        ledger.take_up();
        ledger
    }

    /// Finds the subject's rows from before the run was resumed.
    fn take_up(&mut self) {
        for entry in &self.folder.earlier {
            if let Entry::Candidate { id, code, score } = entry
                && let Some(at) = id.checked_sub(1).filter(|&at| self.folder.rows[at].subject == self.subject)
            {
                let mut digest = Order::default();
                self.keys.extend(hex::decode_to_slice(code, &mut digest).ok().map(|()| (digest, at)));
                self.scores.extend(score.map(|score| (*id, score)));
            }
        }
        (0..self.folder.rows.len()).for_each(|at| self.index(at));
    }

    fn index(&mut self, at: usize) {
        let row = &self.folder.rows[at];
        if row.subject == self.subject {
            self.labels.insert(row.schedule.clone(), Some(at));
            self.count += 1;
            self.least_seconds = self.least_seconds.into_iter().chain(row.seconds).reduce(f64::min);
            self.best_speedup = self.best_speedup.into_iter().chain(row.speedup).reduce(f64::max);
        }
    }

    /// Leaves the rows of the reduced sizes behind. They still count.
    pub fn go_to_full_size(&mut self) {
        self.subject.screened_at.clear();
        self.labels.clear();
        self.keys.clear();
        self.least_seconds = None;
        self.best_speedup = None;
        self.take_up();
    }

    /// Whether the subject is at reduced sizes, which the run had left before it was resumed.
    pub fn has_gone_to_full_size(&self) -> bool {
        !self.subject.screened_at.is_empty() && self.rows_at_any_size().any(|row| row.subject.screened_at.is_empty())
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.folder.rows.iter().filter(|row| row.subject == self.subject)
    }

    pub fn rows_at_any_size(&self) -> impl Iterator<Item = &Row> {
        self.folder.rows.iter().filter(|row| row.subject.is_at_any_size(&self.subject))
    }

    /// `None` for a label that is new, and `Some(None)` for one that was refused.
    pub fn row(&self, label: &str) -> Option<Option<&Row>> {
        self.labels.get(label).map(|at| at.map(|at| &self.folder.rows[at]))
    }

    pub fn refuse(&mut self, label: &str) {
        self.labels.insert(label.to_owned(), None);
    }

    /// The first row with this execution order or code.
    pub fn twin(&self, key: &Order) -> Option<&Row> {
        self.keys.get(key).map(|&at| &self.folder.rows[at])
    }

    /// Notes that the row of `label` has this execution order or code.
    pub fn link(&mut self, key: Order, label: &str) {
        if let Some(&Some(at)) = self.labels.get(label) {
            self.keys.entry(key).or_insert(at);
        }
    }

    pub fn score(&self, row: &Row) -> Score {
        let corrected = self.scores.get(&row.same_as.unwrap_or(row.id)).copied();
        corrected.or_else(|| score(self.metric, row.seconds?, &row.counts))
    }

    /// Writes a row, which gets its id and its time here, with the digest of its code and any corrected score.
    pub fn add(&mut self, row: Row, code: Option<Order>, score: Option<f64>) -> Result<()> {
        let at = self.folder.rows.len();
        let is_twin = row.status == Status::Same;
        self.folder.append(Row { id: at + 1, elapsed: self.clock.elapsed(), ..row })?;
        self.index(at);
        self.scores.extend(score.map(|score| (at + 1, score)));
        let Some(code) = code.filter(|_| !is_twin) else { return Ok(()) };
        self.keys.insert(code, at);
        self.folder.note(&Entry::Candidate { id: at + 1, code: hex::encode(code), score })
    }

    /// The original's timings from before the run was resumed.
    pub fn baselines(&self) -> impl Iterator<Item = &Baseline> {
        self.folder.earlier.iter().filter_map(Entry::baseline).filter(|baseline| baseline.subject == self.subject)
    }

    pub fn add_baseline(&mut self, samples: Vec<f64>) -> Result<()> {
        let baseline = Baseline { subject: self.subject.clone(), elapsed: self.clock.elapsed(), samples, shard: None };
        self.folder.note(&Entry::Original(baseline))
    }

    /// Keeps the summary current while the search runs.
    pub fn checkpoint(&mut self, baseline_seconds: f64) -> Result<()> {
        let summary = &mut self.folder.summary;
        summary.baseline_seconds = Some(baseline_seconds);
        summary.best_seconds = self.least_seconds;
        summary.speedup = self.best_speedup;
        self.folder.checkpoint()
    }
}
