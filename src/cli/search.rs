//! `explore` and `tune`: what each searches. `session` runs it.

use std::time::{Duration, Instant};

use clap::ValueEnum;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::options::{self, StrategyName};
use super::session::{self, Job, Task};
use super::transform::{hardware, transformed};
use super::{Loaded, Streams, read_script};
use crate::diagnostic::{Error, Result};
use crate::measure::Machine;
use crate::recipe::{self, Constants, Target};
use crate::record::{self, ensure_distinct};
use crate::report;
use crate::search::{self, Driver, Shard, Stop, Strategy, Tunable};
use crate::space::{Space, Tuning};

const TUNING_BUDGET: Duration = Duration::from_secs(60);
/// The candidates of an `explore` that is not exhaustive and is given no limit.
const USUAL_CANDIDATES: usize = 100;

pub fn explore(options: &options::Explore, streams: &mut Streams) -> Result<()> {
    let (start, measuring, shape) = (Instant::now(), &options.measuring, options.affine.shape());
    let exhaustive = options.strategy == StrategyName::Exhaustive;
    if options.shard.is_some() && !exhaustive {
        return Err(Error::refused("--shard splits an exhaustive search")
            .remedy("give each run of another strategy its own --seed"));
    }
    let loaded = options.input.load(streams)?;
    let index = loaded.choose(measuring.region, streams)?;
    let prepared = options.affine.prepare(&loaded.regions[index]);
    let space = Space::build(prepared.region.scop(), prepared.region.dependences(), &shape)?;
    let shard = options.shard.unwrap_or(Shard { index: 0, count: 1 });
    let strategy = match options.strategy {
        StrategyName::Exhaustive => Strategy::Exhaustive(shard),
        StrategyName::Random => Strategy::Random,
        StrategyName::Decoupling => Strategy::Decoupling(options.traverse.clone()),
        StrategyName::Genetic => Strategy::Genetic,
    };
    let mut limits = measuring.limits(start, measuring.budget, false);
    if let Some(table) = &options.replay {
        let found = search::replay(&space, &record::read_table(table)?, &strategy, measuring.seed, limits.candidates)?;
        let fields = json!({"runs": found.runs, "runs_to_within_5_percent": found.runs_to_near_best, "best_found": found.best_found, "best_in_table": found.best_in_table});
        return streams.print(if measuring.json { format!("{fields:#}\n") } else { report::run::replay(&found) });
    }
    let size = exhaustive.then(|| search::ensure_enumerable(&space, shard)).transpose();
    let size = size.map_err(|error| error.at(loaded.regions[index].scop().place.clone()))?;
    limits.candidates = limits.candidates.or((!exhaustive && limits.deadline.is_none()).then_some(USUAL_CANDIDATES));
    let name = |value: Option<clap::builder::PossibleValue>| value.map(|value| value.get_name().to_owned());
    let settings = json!({
        "strategy": name(options.strategy.to_possible_value()),
        "bounds": shape.bounds.to_string(),
        "order": name(options.affine.order.to_possible_value()),
        "split": shape.split,
        "expand": options.affine.expand,
        "shard": [shard.index, shard.count],
    });
    let job = Job {
        name: "explore",
        tasks: vec![Task { index, sizes: Vec::new() }],
        threads: 1,
        reassociate: false,
        limits,
        total: size.into_iter().chain(limits.candidates.map(|most| most as u64)).min(),
        coefficients: search::coefficient_columns(&space),
        settings,
        search: &|driver, _, _| search::explore(driver, &prepared, &space, &strategy, measuring.seed),
        restate: &|_| None,
    };
    session::run(&loaded, measuring, job, streams)
}

/// A job that tunes each chosen region, at each of the sizes to specialise for.
fn tuning_job<'a>(
    options: &options::Tune,
    loaded: &Loaded,
    start: Instant,
    search: session::Search<'a>,
    streams: &mut Streams,
) -> Result<Job<'a>> {
    let measuring = &options.measuring;
    let regions = match measuring.region {
        Some(_) => vec![loaded.choose(measuring.region, streams)?],
        None => (0..loaded.regions.len()).collect(),
    };
    let sizes = if options.specialize.is_empty() {
        vec![Vec::new()]
    } else {
        options.specialize.iter().map(|sizes| sizes.0.clone()).collect()
    };
    let budget = measuring.budget.or(measuring.max_candidates.is_none().then_some(TUNING_BUDGET));
    Ok(Job {
        name: "tune",
        tasks: regions
            .into_iter()
            .flat_map(|index| sizes.iter().map(move |sizes| Task { index, sizes: sizes.clone() }))
            .collect(),
        threads: options.threads,
        reassociate: options.reassociate,
        limits: measuring.limits(start, budget, true),
        total: measuring.max_candidates.map(u64::from),
        coefficients: Vec::new(),
        settings: json!({"strategy": "tune", "reassociate": options.reassociate, "specialize": sizes.iter().filter(|sizes| !sizes.is_empty()).collect::<Vec<_>>()}),
        search,
        restate: &|_| None,
    })
}

pub fn tune(options: &options::Tune, streams: &mut Streams) -> Result<()> {
    let (start, measuring) = (Instant::now(), &options.measuring);
    let Some(path) = &options.recipe else {
        let loaded = options.input.load(streams)?;
        let search = |driver: &mut Driver, _, machine: &Machine| {
            let tuning = Tuning::within(
                driver.time_left(),
                &driver.region,
                hardware(machine, options.threads),
                Some(&driver.bench.parameters),
                options.reassociate,
            );
            tuning.map_or_else(Stop::Failed, |tuning| search::tune(driver, &tuning, measuring.seed))
        };
        return session::run(&loaded, measuring, tuning_job(options, &loaded, start, &search, streams)?, streams);
    };

    let (script, fixed): (_, Constants) = (read_script(path)?, options.set.iter().cloned().collect());
    let bound = script.bind(&fixed)?;
    let (target, mut parameters): (Target, _) = (bound.target()?, bound.parameters.clone());
    parameters.retain(|parameter| !fixed.contains_key(&parameter.name));
    if parameters.is_empty() {
        return Err(Error::refused(format!("{} has no parameter left to search", path.display()))
            .remedy("write T = param(32, 8, 256) in place of T = 32"));
    }
    let files =
        measuring.out.iter().flat_map(|folder| record::RunFolder::files(folder)).chain(measuring.output.clone());
    files.into_iter().try_for_each(|output| ensure_distinct(&output, &[path]))?;
    let loaded = options.input.load_target(&options.input.file_for(path, &target)?, &target, streams)?;
    // A fault in the recipe is reported once, with its line. Steps may need the sizes of a variant.
    if options.specialize.is_empty() {
        transformed(&loaded, &bound, streams)?;
    }
    let search = |driver: &mut Driver, index: usize, _: &Machine| {
        let tunable =
            Tunable { script: &script, parameters: &parameters, fixed: &fixed, region: (index, loaded.regions.len()) };
        search::tune_parameters(driver, tunable, measuring.seed)
    };
    // One winner is kept as the user's own text with new defaults, so that it can be tuned again.
    let restate = |steps: &str| {
        let values = recipe::own(steps)
            .ok()?
            .constants
            .into_iter()
            .filter(|(name, _)| bound.parameters.iter().any(|own| own.name == *name));
        let settings: Constants = values.chain(fixed.clone()).collect();
        let keeps_all = fixed.keys().all(|name| !bound.constants.contains_key(name)) && loaded.regions.len() == 1;
        script.bind(&settings).ok().filter(|_| keeps_all).map(|best| script.with_defaults(&best))
    };
    let mut job = Job { restate: &restate, ..tuning_job(options, &loaded, start, &search, streams)? };
    job.coefficients = parameters.iter().map(|parameter| parameter.name.clone()).collect();
    job.settings["recipe_hash"] = format!("{:x}", Sha256::digest(script.with_defaults(&bound))).into();
    job.settings["set"] = json!(fixed);
    session::run(&loaded, measuring, job, streams)
}
