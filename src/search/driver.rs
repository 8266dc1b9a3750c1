//! Takes proposals through legality, code generation, compilation and timing, within the budgets.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::pace::Pace;
use super::{Ranking, Score};
use crate::codegen::{Generated, generate};
use crate::diagnostic::{Error, Kind, Result};
use crate::isl::scanning_within;
use crate::measure::{Bench, Effort, Outcome, Timing, interrupted};
use crate::recipe::{self, Region};
use crate::record::{Row, RunFolder, Status};
use crate::space::Order;

const FINALISTS: usize = 5;
const COMPILE_LIMIT: Duration = Duration::from_secs(30);
/// The time for the loops of one candidate, where only the winner matters.
const GENERATION_LIMIT: Duration = Duration::from_secs(4);
/// Time allowed to any run on top of its share, for noise and for starting threads.
const GRACE: f64 = 0.05;

/// Why a search ended.
#[derive(Debug)]
pub enum Stop {
    /// The strategy had nothing more to propose.
    Finished,
    Budget,
    Candidates,
    Interrupted,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Failed(error)
    }
}

impl Stop {
    pub fn name(&self) -> &'static str {
        match self {
            Stop::Finished => "finished",
            Stop::Budget => "budget",
            Stop::Candidates => "max-candidates",
            Stop::Interrupted => "interrupted",
            Stop::Failed(_) => "failed",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// When the command began, and when the search must end.
    pub start: Instant,
    pub deadline: Option<Instant>,
    pub candidates: Option<usize>,
    pub repeats: Option<usize>,
    /// Whether only the winner matters, so that a clearly slower candidate is cut off at once.
    pub impatient: bool,
}

pub trait Observer {
    /// `best` is the greatest speed-up so far.
    fn row(&mut self, row: &Row, best: Option<f64>);
}

pub struct Proposal {
    /// What the table shows, and what tells proposals apart.
    pub label: String,
    pub steps: String,
    pub coefficients: Vec<i64>,
    pub order: Option<Order>,
}

/// What a search is about.
#[derive(Clone, Debug)]
pub struct Subject {
    /// From 1.
    pub region: usize,
    /// The facts that its candidates are specialised for, if they are.
    pub variant: String,
    /// The reduced size at which they are measured, if any.
    pub screened_at: String,
}

impl Subject {
    pub fn owns(&self, row: &Row) -> bool {
        row.region == self.region && row.variant == self.variant && row.screened_at == self.screened_at
    }

    /// The line of a recipe that comes before a candidate's steps.
    pub fn opening(&self) -> String {
        if self.variant.is_empty() { String::new() } else { format!("variant(\"{}\")\n", self.variant) }
    }
}

pub struct Driver<'a, 'b> {
    /// With the subject's facts known.
    pub region: Region,
    subject: Subject,
    pub bench: &'a mut Bench<'b>,
    folder: &'a mut RunFolder,
    observer: &'a mut dyn Observer,
    pub limits: Limits,
    /// The position among the events of the one that is minimised, if it is not time.
    metric: Option<usize>,
    /// The rows of the whole run, and where each label, order and code was first seen among them.
    rows: &'a mut Vec<Row>,
    labels: HashMap<String, Option<usize>>,
    keys: HashMap<Order, usize>,
    /// The steps of the best candidates.
    pub(super) finalists: Ranking<String>,
    /// The machine's speed, and the scores that it has corrected, by row.
    pub(super) pace: Pace,
    scores: HashMap<usize, f64>,
    /// The labels that this search has asked about.
    asked: HashSet<String>,
}

impl<'a, 'b> Driver<'a, 'b> {
    pub fn new(
        (region, subject): (&Region, Subject),
        bench: &'a mut Bench<'b>,
        (folder, rows): (&'a mut RunFolder, &'a mut Vec<Row>),
        observer: &'a mut dyn Observer,
        limits: Limits,
    ) -> Result<Driver<'a, 'b>> {
        let region = recipe::plan(region, &subject.opening())?.region;
        let labels = rows
            .iter()
            .enumerate()
            .filter(|(_, row)| subject.owns(row))
            .map(|(at, row)| (row.schedule.clone(), Some(at)))
            .collect();
        let (metric, finalists) = (bench.metric(), Ranking::new(FINALISTS));
        Ok(Driver {
            region,
            subject,
            bench,
            folder,
            observer,
            limits,
            metric,
            rows,
            labels,
            keys: HashMap::new(),
            finalists,
            pace: Pace::new(),
            scores: HashMap::new(),
            asked: HashSet::new(),
        })
    }

    pub fn judged(&self) -> usize {
        self.asked.len()
    }

    pub fn score(&self, timing: &Timing) -> Score {
        self.metric
            .map_or(Some(timing.seconds()), |at| timing.counts.get(at).copied().flatten().map(|count| count as f64))
    }

    fn row_score(&self, row: &Row) -> Score {
        let corrected = self.scores.get(&row.same_as.unwrap_or(row.id)).copied();
        corrected.or_else(|| self.score(&Timing { samples: vec![row.seconds?], counts: row.counts.clone() }))
    }

    pub fn time_left(&self) -> Duration {
        self.limits.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    fn check_time(&self) -> Result<(), Stop> {
        if interrupted() {
            Err(Stop::Interrupted)
        } else if self.time_left().is_zero() {
            Err(Stop::Budget)
        } else {
            Ok(())
        }
    }

    fn own_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| self.subject.owns(row))
    }

    /// Whether the search is for the least time alone.
    fn is_race(&self) -> bool {
        self.limits.impatient && self.metric.is_none()
    }

    fn effort(&self) -> Effort {
        let (baseline, repeats) = (self.bench.baseline.seconds(), self.limits.repeats);
        let best = self.own_rows().filter_map(|row| row.seconds).fold(baseline, f64::min);
        let best = self.pace.leader_seconds().map_or(best, |now| now.clamp(best, 1.5 * best));
        match self.is_race() {
            true => Effort { repeats, cut_off: 1.6 * best + GRACE, hopeless: 1.25 * best + 1e-4 },
            false => Effort {
                repeats,
                cut_off: (20.0 * baseline).min(4.0 * baseline + 4.0) + 20.0 * GRACE,
                hopeless: f64::INFINITY,
            },
        }
    }

    /// The score of each proposal. One that is not a legal recipe scores `None` and gets no row.
    pub fn evaluate(&mut self, proposals: &[Proposal]) -> Result<Vec<Score>, Stop> {
        self.check_time()?;
        let (mut fresh, mut seen) = (Vec::new(), HashSet::new());
        for proposal in proposals.iter().filter(|proposal| seen.insert(&proposal.label)) {
            match self.labels.get(&proposal.label) {
                Some(&Some(at)) => self.enter(proposal, at),
                Some(None) => {}
                None => fresh.push(proposal),
            }
        }
        let room = self.limits.candidates.map_or(usize::MAX, |most| most.saturating_sub(self.own_rows().count()));
        self.measure(&fresh[..fresh.len().min(room)])?;
        if fresh.len() > room && self.limits.candidates.is_some_and(|most| self.own_rows().count() >= most) {
            return Err(Stop::Candidates);
        }
        let score = |proposal: &Proposal| {
            self.labels.get(&proposal.label).copied().flatten().and_then(|at| self.row_score(&self.rows[at]))
        };
        Ok(proposals.iter().map(score).collect())
    }

    /// Notes that row `at` stands for the proposal.
    fn enter(&mut self, proposal: &Proposal, at: usize) {
        self.asked.insert(proposal.label.clone());
        self.labels.insert(proposal.label.clone(), Some(at));
        proposal.order.into_iter().for_each(|order| _ = self.keys.entry(order).or_insert(at));
        let score = self.row_score(&self.rows[at]);
        self.finalists.add([proposal.steps.clone()], vec![score]);
    }

    pub fn code(region: &Region, steps: &str) -> Result<Generated> {
        let codes =
            recipe::plans(region, steps)?.iter().map(|plan| generate(&plan.check()?)).collect::<Result<Vec<_>>>()?;
        codes.into_iter().reduce(Generated::or_else).ok_or_else(|| Error::internal("a recipe has no plan"))
    }

    fn measure(&mut self, proposals: &[&Proposal]) -> Result<(), Stop> {
        // Only the first proposal of each order needs code, and only the first of each code a compiler.
        let mut claimed: HashSet<Order> = HashSet::new();
        let mut is_first = |key: Order| !self.keys.contains_key(&key) && claimed.insert(key);
        let needed: Vec<_> = proposals.iter().map(|proposal| proposal.order.is_none_or(&mut is_first)).collect();
        let (region, deadline) = (&self.region, self.limits.deadline);
        let in_time = || !interrupted() && deadline.is_none_or(|deadline| Instant::now() < deadline);
        let patience = self.time_left().min(if self.limits.impatient { GENERATION_LIMIT } else { Duration::MAX });
        let generate = |(proposal, needed): (&&Proposal, bool)| {
            (needed && in_time()).then(|| scanning_within(patience, || Driver::code(region, &proposal.steps)))
        };
        let codes: Vec<_> = proposals.par_iter().zip(needed).with_max_len(1).map(generate).collect();
        self.check_time()?;
        let digest =
            |code: &Option<Result<Generated>>| Some(Sha256::digest(code.as_ref()?.as_ref().ok()?.around("")).into());
        let digests: Vec<Option<Order>> = codes.iter().map(digest).collect();
        let novel: Vec<_> = (0..codes.len()).filter(|&at| digests[at].is_some_and(&mut is_first)).collect();
        let texts: Vec<_> = novel.iter().filter_map(|&at| codes[at].as_ref()?.as_ref().ok()).collect();
        let limit = if self.limits.impatient { COMPILE_LIMIT / 3 } else { COMPILE_LIMIT };
        let mut built: HashMap<_, _> =
            novel.iter().copied().zip(self.bench.compile(&texts, limit.min(self.time_left()))?).collect();

        if !built.is_empty() {
            self.pace.update(self.bench)?;
        }
        for (at, proposal) in proposals.iter().enumerate() {
            self.check_time()?;
            let twin = proposal.order.into_iter().chain(digests[at]).find_map(|key| self.keys.get(&key).copied());
            let row = match (twin, built.remove(&at), &codes[at]) {
                (Some(twin), ..) => Row {
                    status: Status::Same,
                    same_as: self.rows[twin].same_as.or(Some(self.rows[twin].id)),
                    samples: Vec::new(),
                    ..self.rows[twin].clone()
                },
                (_, Some(Ok(candidate)), _) => {
                    let effort = self.effort();
                    let outcome = self.bench.measure(
                        &candidate,
                        &Effort { cut_off: effort.cut_off.min(self.time_left().as_secs_f64() + GRACE), ..effort },
                    )?;
                    match &outcome {
                        Outcome::Ok(timing) if self.is_race() => {
                            let score = self.pace.score(self.bench, &candidate, timing.seconds())?;
                            self.scores.insert(self.rows.len() + 1, score);
                        }
                        Outcome::Ok(_) => {}
                        _ => self.check_time()?,
                    }
                    self.row(outcome)
                }
                (_, Some(Err(complaint)), _) => self.row(Outcome::CompileError(complaint)),
                (_, _, Some(Err(error))) if error.kind != Kind::Refused || proposal.order.is_some() => {
                    self.row(Outcome::CompileError(error.message.clone()))
                }
                _ => {
                    self.labels.insert(proposal.label.clone(), None);
                    continue;
                }
            };
            digests[at].into_iter().for_each(|digest| _ = self.keys.entry(digest).or_insert(self.rows.len()));
            self.record(proposal, row)?;
        }
        self.summarise()
    }

    fn row(&self, outcome: Outcome) -> Row {
        let (status, timing, note) = match outcome {
            Outcome::Ok(timing) => (Status::Ok, Some(timing), String::new()),
            Outcome::Slow(note) => (Status::Slow, None, note),
            Outcome::Wrong(note) => (Status::Wrong, None, note),
            Outcome::Crashed(note) => (Status::Crashed, None, note),
            Outcome::CompileError(note) => (Status::CompileError, None, note),
        };
        let seconds = timing.as_ref().map(Timing::seconds);
        let (speedup, Timing { samples, counts }) =
            (seconds.map(|seconds| self.bench.baseline.seconds() / seconds), timing.unwrap_or_default());
        Row {
            id: 0,
            region: self.subject.region,
            variant: self.subject.variant.clone(),
            screened_at: self.subject.screened_at.clone(),
            schedule: String::new(),
            status,
            seconds,
            speedup,
            same_as: None,
            elapsed: 0.0,
            samples,
            note,
            counts,
            coefficients: Vec::new(),
        }
    }

    fn record(&mut self, proposal: &Proposal, row: Row) -> Result<()> {
        let (id, elapsed) = (self.rows.len() + 1, self.limits.start.elapsed().as_secs_f64());
        let row =
            Row { id, elapsed, schedule: proposal.label.clone(), coefficients: proposal.coefficients.clone(), ..row };
        self.folder.append(&row)?;
        let best = self.own_rows().chain([&row]).filter_map(|row| row.speedup).reduce(f64::max);
        self.observer.row(&row, best);
        self.rows.push(Row { coefficients: Vec::new(), samples: Vec::new(), ..row });
        self.enter(proposal, id - 1);
        Ok(())
    }

    /// Keeps the summary current while the search runs.
    fn summarise(&self) -> Result<(), Stop> {
        let (baseline, best) =
            (self.bench.baseline.seconds(), self.own_rows().filter_map(|row| row.seconds).reduce(f64::min));
        let speedup = best.map(|best| baseline / best);
        Ok(self.folder.summarise(&json!({"candidates": self.rows.len(), "baseline_seconds": baseline, "best_seconds": best, "speedup": speedup, "stopped": null}))?)
    }
}

/// Refuses data on which the guard would always choose the original loops.
pub fn ensure_guard_passes(region: &Region, bench: &mut Bench) -> Result<()> {
    if bench.passes_guard(&Driver::code(region, "")?)? {
        return Ok(());
    }
    let error = Error::refused("on this data the region's guard fails, so no schedule would be used");
    Err(error.remedy("arrays may overlap, a row may be longer than its stride, or a loop may not run; try other sizes, or a later call with --entry N"))
}
