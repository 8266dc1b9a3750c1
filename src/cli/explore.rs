//! `explore`: which space it searches, and how. `run` carries it out.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use serde_json::json;

use super::input::choose;
use super::line::Line;
use super::options::{Explore, Explored, Split};
use super::search::carry_out;
use super::streams::Streams;
use super::transform::hardware;
use crate::diagnostic::{Error, Result};
use crate::evaluate::{GENERATION_LIMIT, Lowerer, Machine, Proposal, Steps, Tolerance, coefficient_columns};
use crate::report;
use crate::run::{self, Driver, Job, Loaded, Run, Settings, Task};
use crate::search::{Climb, Exhaustive, Random, STRATEGIES, Strategy};
use crate::space::{Affine, Extents, Fusions, Prepared, Schedules, Space, Splits};

/// The candidates of a search that is not exhaustive and is given no limit.
const USUAL_CANDIDATES: usize = 100;
const USUAL_STRATEGY: &str = "decoupling";
/// These draw a distribution, which is that of one split. The others look for the best of any.
const PLAIN_STRATEGIES: [&str; 2] = ["exhaustive", "random"];

struct Exploration<'a> {
    options: &'a Explore,
    loaded: &'a Loaded,
    index: usize,
    prepared: &'a Prepared,
    start: Instant,
}

impl Exploration<'_> {
    fn strategy_name(&self) -> &str {
        self.options.strategy.as_deref().unwrap_or(USUAL_STRATEGY)
    }

    fn strategy(&self) -> Result<Box<dyn for<'a> Strategy<Schedules<'a>>>> {
        let listed = STRATEGIES.iter().find(|(name, _)| *name == self.strategy_name());
        let (_, make) = listed.ok_or_else(|| Error::internal("an unknown strategy was accepted"))?;
        Ok(make(&self.options.traverse))
    }

    fn threads(&self) -> u16 {
        self.options.threads.unwrap_or_else(|| run::usual_threads(self.loaded.regions[self.index..=self.index].iter()))
    }

    /// What turns a schedule into steps, where the region's integers have the values `seen`.
    fn lowerer(&self, machine: &Machine, seen: &BTreeMap<String, i64>) -> Lowerer<'_> {
        let sizes = Extents::seen(self.prepared.region.scop(), seen);
        Lowerer {
            prepared: self.prepared,
            tiling: self.options.tiled.then(|| (hardware(machine, self.threads()), sizes)),
        }
    }

    /// A job that searches nothing yet. `split` is what the summary says of that.
    fn job(&self, strategy: &str, split: serde_json::Value) -> Job<'static> {
        let mut options = run::affine_settings(strategy, &self.options.affine.shape(), self.options.affine.expand);
        options["split"] = split;
        if self.options.tiled {
            options["tiled"] = true.into();
        }
        Job {
            name: "explore",
            start: self.start,
            tasks: vec![Task { index: self.index, sizes: Vec::new() }],
            threads: self.threads(),
            tolerance: Tolerance::Fused,
            impatient: false,
            steered: !PLAIN_STRATEGIES.contains(&strategy),
            total: None,
            coefficients: Vec::new(),
            options,
            search: &|_, _, _| Ok(()),
            recall: &|_, _, _| None,
            restate: &|_| None,
        }
    }

    fn carry_out(&self, job: Job, settings: &Settings, line: &Line, streams: &mut Streams) -> Result<()> {
        let is_endless = job.total.is_none() && settings.budget.is_none();
        let settings =
            Settings { candidates: settings.candidates.or(is_endless.then_some(USUAL_CANDIDATES)), ..settings.clone() };
        carry_out((&self.options.input, self.loaded), (&self.options.measuring, &settings), job, line, streams)
    }

    /// A run that was begun in the first split goes on there, and a table that is replayed is of one split.
    fn affine(&self, settings: &Settings) -> Result<Affine> {
        let (scop, dependences) = (self.prepared.region.scop(), self.prepared.region.dependences());
        let shape = self.options.affine.shape();
        let is_free = || {
            !PLAIN_STRATEGIES.contains(&self.strategy_name())
                && self.options.replay.is_none()
                && !run::has_begun(self.loaded, settings, &self.job(self.strategy_name(), 0.into()))
        };
        let split = self.options.affine.split;
        let is_any = split.map_or_else(is_free, |split| split == Split::Any);
        match is_any.then(|| Splits::build(scop, dependences, shape.bounds)).transpose()?.flatten() {
            Some(splits) => Ok(Affine::AnySplit(splits)),
            None if split == Some(Split::Any) => Err(Error::refused(
                "--split any needs bounds that hold 0 and the source's loops, and a region that is not too large",
            )
            .at(scop.place.clone())
            .remedy("name one split, as with --split 1")),
            None => Space::build(scop, dependences, &shape).map(Affine::OneSplit),
        }
    }

    fn replay(&self, affine: &Affine, table: &Path, settings: &Settings, streams: &mut Streams) -> Result<()> {
        let scop = self.prepared.region.scop();
        let run = Run::read(table)?;
        let outcome = run.summary.iter().flat_map(|summary| &summary.regions).next();
        let given = settings.values.iter().filter_map(|(name, value)| Some((name.clone(), value.parse().ok()?)));
        let seen = given.chain(outcome.into_iter().flat_map(|outcome| outcome.parameters.clone())).collect();
        let space = Schedules::new(affine, scop, &Extents::seen(scop, &seen).0)?;
        let replay =
            run::replay(&space, &run.rows, &*self.strategy()?, (settings.seed, settings.shard), settings.candidates)?;
        if !self.options.measuring.json {
            return streams.print(report::run::replay(&replay));
        }
        streams.print_json(&json!({
            "runs": replay.runs,
            "runs_to_within_5_percent": replay.runs_to_near_best,
            "best_found": replay.best_found,
            "best_in_table": replay.best_in_table,
            "programs": replay.programs,
        }))
    }

    fn search_affine(&self, settings: &Settings, line: &Line, streams: &mut Streams) -> Result<()> {
        let scop = self.prepared.region.scop();
        let affine = self.affine(settings)?;
        if let Some(table) = &self.options.replay {
            return self.replay(&affine, table, settings, streams);
        }
        let strategy = self.strategy()?;
        let total = strategy.total(&Schedules::new(&affine, scop, &Extents::guessed(scop).0)?, settings.shard);
        let search = |driver: &mut Driver, _, machine: &Machine| {
            let lowerer = self.lowerer(machine, &driver.bench.integers);
            run::search_affine(driver, settings, &*strategy, &affine, &lowerer)
        };
        let split = if affine.has_cuts() { "any".into() } else { self.options.affine.shape().split.into() };
        let job = Job {
            total: total.map_err(|error| error.at(scop.place.clone()))?,
            coefficients: coefficient_columns(affine.coefficients(), affine.dimensions()),
            search: &search,
            recall: &|_, _, label| self.recall(label),
            ..self.job(self.strategy_name(), split)
        };
        self.carry_out(job, settings, line, streams)
    }

    /// Tiles depend on the sizes, so tiled rows are taken up only when the strategy comes to them again.
    fn recall(&self, label: &str) -> Option<Steps> {
        self.prepared.recall(label).filter(|_| !self.options.tiled).map(Steps::new)
    }

    fn search_fusions(&self, settings: &Settings, line: &Line, streams: &mut Streams) -> Result<()> {
        let region = &self.prepared.region;
        if self.options.replay.is_some() || self.options.affine.split.is_some() {
            return Err(
                Error::refused("--replay and --split are for the affine space").remedy("leave out --space fusion")
            );
        }
        let fusions = Fusions::of(region.scop(), region.dependences())?;
        let room = settings.candidates.unwrap_or(USUAL_CANDIDATES);
        let is_small = fusions.all().nth(room).is_none();
        let (name, strategy): (_, &dyn Strategy<Fusions>) = match self.options.strategy.as_deref() {
            None if !is_small => ("climb", &Climb),
            None | Some("exhaustive") => ("exhaustive", &Exhaustive),
            Some("random") => ("random", &Random),
            Some(other) => {
                return Err(Error::refused(format!("--strategy {other} is for the affine space"))
                    .remedy("leave it out, or name exhaustive or random"));
            }
        };
        let search = |driver: &mut Driver, _, machine: &Machine| {
            let lowerer = self.lowerer(machine, &driver.bench.integers);
            let propose = |structure: &_| Ok(Proposal::of_structure(&fusions, &lowerer, structure, GENERATION_LIMIT));
            run::search(driver, settings, strategy, &fusions, &propose)
        };
        let mut job = Job {
            total: strategy.total(&fusions, settings.shard).map_err(|error| error.at(region.scop().place.clone()))?,
            coefficients: region.scop().ids().map(|id| format!("part.{id}")).collect(),
            search: &search,
            recall: &|_, _, label| self.recall(label),
            ..self.job(name, 0.into())
        };
        job.options["space"] = "fusion".into();
        self.carry_out(job, settings, line, streams)
    }
}

pub fn explore(options: &Explore, line: &Line, streams: &mut Streams) -> Result<()> {
    let start = Instant::now();
    let settings = options.measuring.settings(&options.input, line);
    let loaded = &options.input.load(streams)?;
    let index = choose(loaded, options.measuring.region, streams)?;
    let prepared = &options.affine.prepare(&loaded.regions[index]);
    let exploration = Exploration { options, loaded, index, prepared, start };
    match options.space {
        Explored::Affine => exploration.search_affine(&settings, line, streams),
        Explored::Fusion => exploration.search_fusions(&settings, line, streams),
    }
}
