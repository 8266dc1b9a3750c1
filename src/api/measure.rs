//! Timing the points of a space, as a list or as a strategy chooses them.

use std::cell::RefCell;
use std::time::Instant;

use super::{Error, Measuring, Point, Region, Space};
use crate::evaluate::{Lowerer, Steps, Tolerance};
use crate::os::Scratch;
use crate::run::{self, Job, Settings, Task};
use crate::search::{self, Judge, Shard, Stop};
use crate::space::{self, Prepared};
use crate::{diagnostic, report};

/// Rounds in a row that bring no new point, after which a strategy counts as finished.
const PATIENCE: usize = 1000;
/// The most points that are compiled before any of them is timed.
const BATCH: usize = 96;

/// Chooses the points that [`Space::search`] times. polyseek compiles them, checks their results, keeps the limits
/// and writes the table.
///
/// ```
/// use polyseek::{Kernel, Measuring, Options, Point, Space, Strategy};
///
/// /// Moves to the best neighbour for as long as there is a better one.
/// struct Climb {
///     best: Point,
///     seconds: f64,
///     has_moved: bool,
/// }
///
/// impl Strategy for Climb {
///     fn propose(&mut self, space: &Space) -> Vec<Point> {
///         if !std::mem::take(&mut self.has_moved) {
///             return Vec::new();
///         }
///         let here = self.best.coefficients();
///         let moved = |at: usize, by: i64| space.point(&[&here[..at], &[here[at] + by], &here[at + 1..]].concat());
///         (0..here.len()).flat_map(|at| [moved(at, -1), moved(at, 1)]).flatten().collect()
///     }
///
///     fn observe(&mut self, point: &Point, seconds: Option<f64>) {
///         if let Some(seconds) = seconds.filter(|&seconds| seconds < self.seconds) {
///             *self = Climb { best: point.clone(), seconds, has_moved: true };
///         }
///     }
/// }
///
/// let kernel = Kernel::parse("bench_kernels/matmult.c", &Options::default())?;
/// let space = kernel.regions()[0].space()?;
/// let mut climb = Climb { best: space.points().next().unwrap(), seconds: f64::INFINITY, has_moved: true };
/// let run = space.search(&mut climb, &Measuring::default().param("n", 20))?;
/// let least = run.measurements.iter().filter_map(|row| row.seconds).fold(f64::INFINITY, f64::min);
/// assert!((climb.seconds - least).abs() < 1e-9);
/// # Ok::<(), polyseek::Error>(())
/// ```
pub trait Strategy: Send {
    /// The next points, which are compiled in parallel. None ends the search. One that was timed before costs nothing.
    fn propose(&mut self, space: &Space) -> Vec<Point>;

    /// Hears of each proposed point in turn. It has no seconds if it failed or was cut off.
    fn observe(&mut self, _point: &Point, _seconds: Option<f64>) {}
}

/// A row of the table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// As [`Space::schedule`] gives it.
    pub schedule: String,
    /// `ok`, `same`, `slow`, `wrong`, `crashed`, `compile-error`, `no-code` or `internal-error`, as in `results.csv`.
    pub status: &'static str,
    /// The shortest of its runs.
    pub seconds: Option<f64>,
    /// The seconds of each run.
    pub samples: Vec<f64>,
}

/// What a search found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// One for each different point, in the order in which they were first proposed.
    pub measurements: Vec<Measurement>,
    /// The original's seconds in the final comparison.
    pub baseline_seconds: f64,
    /// The winner's, or the original's if nothing clearly won.
    pub best_seconds: f64,
    /// The 95% confidence interval of the ratio of those two.
    pub speedup_interval: Option<[f64; 2]>,
    /// The whole file with the winner.
    pub best_file: Vec<u8>,
    /// The recipe from which [`Kernel::apply`](super::Kernel::apply) makes that file.
    pub best_recipe: String,
    /// Doubts about the figures, such as a noisy machine.
    pub warnings: Vec<String>,
}

impl Run {
    fn of(run: run::Run) -> diagnostic::Result<Run> {
        let lacking = |what: &str| diagnostic::Error::internal(format!("a concluded run has no {what}"));
        let summary = run.summary.ok_or_else(|| lacking("summary"))?;
        let measurement = |row: run::Row| Measurement {
            schedule: row.schedule,
            status: row.status.name(),
            seconds: row.seconds,
            samples: row.samples,
        };
        Ok(Run {
            measurements: run.rows.into_iter().map(measurement).collect(),
            baseline_seconds: summary.baseline_seconds.ok_or_else(|| lacking("baseline"))?,
            best_seconds: summary.best_seconds.ok_or_else(|| lacking("best time"))?,
            speedup_interval: summary.speedup_interval,
            best_file: run.best_file.ok_or_else(|| lacking("best file"))?,
            best_recipe: run.best_recipe.ok_or_else(|| lacking("best recipe"))?,
            warnings: summary.warnings,
        })
    }
}

/// Proposes a list once.
struct Listed(Vec<Point>);

impl Strategy for Listed {
    fn propose(&mut self, _: &Space) -> Vec<Point> {
        std::mem::take(&mut self.0)
    }
}

/// A caller's strategy, in the form that the built-in ones have.
struct Consulted<'a> {
    strategy: RefCell<&'a mut dyn Strategy>,
    space: &'a Space<'a>,
}

impl search::Strategy<space::Schedules<'_>> for Consulted<'_> {
    fn search(&self, _: &space::Schedules, judge: &mut dyn Judge<space::Point>, _: u64, _: Shard) -> Result<(), Stop> {
        let mut strategy = self.strategy.borrow_mut();
        search::until_stale(judge, PATIENCE, |judge| {
            let points = strategy.propose(self.space);
            if points.is_empty() {
                return Err(Stop::Finished);
            }
            points.iter().try_for_each(|point| self.space.check(point))?;
            for batch in points.chunks(BATCH) {
                let scores = judge.judge(&batch.iter().map(|point| point.0.clone()).collect::<Vec<_>>())?;
                batch.iter().zip(scores).for_each(|(point, seconds)| strategy.observe(point, seconds));
            }
            Ok(())
        })
    }
}

impl Space<'_> {
    /// Compiles, checks and times these points.
    pub fn measure(&self, points: impl IntoIterator<Item = Point>, measuring: &Measuring) -> Result<Run, Error> {
        self.search(&mut Listed(points.into_iter().collect()), measuring)
    }

    /// Times the points that a strategy proposes, until it has none, or nothing new for 1000 rounds, or a limit is met.
    pub fn search(&self, strategy: &mut dyn Strategy, measuring: &Measuring) -> Result<Run, Error> {
        self.region.kernel.work(|| Run::of(self.carry_out(strategy, measuring.0.clone())?))
    }

    fn carry_out(&self, strategy: &mut dyn Strategy, mut settings: Settings) -> diagnostic::Result<run::Run> {
        let Region { kernel, index } = self.region;
        let prepared = Prepared::plain(self.region.inner());
        let scratch = Scratch::new()?;
        settings.out.get_or_insert_with(|| scratch.path().join("run"));
        let strategy = Consulted { strategy: RefCell::new(strategy), space: self };
        let affine = space::Affine::OneSplit(self.inner.clone());
        let search = |driver: &mut run::Driver, _, _: &_| {
            run::search_affine(driver, &settings, &strategy, &affine, &Lowerer { prepared: &prepared, tiling: None })
        };
        let job = Job {
            name: "explore",
            start: Instant::now(),
            tasks: vec![Task { index, sizes: Vec::new() }],
            threads: run::usual_threads([self.region.inner()].into_iter()),
            tolerance: Tolerance::Fused,
            impatient: false,
            steered: false,
            total: None,
            coefficients: self.coefficients(),
            options: run::affine_settings("custom", &self.shape, false),
            search: &search,
            recall: &|_, _, label| prepared.recall(label).map(Steps::new),
            restate: &|_| None,
        };
        let concluded = run::carry_out(&kernel.loaded, &settings, &job, &mut Vec::new())?;
        report::html::write_page(&concluded.folder.path)
    }
}
