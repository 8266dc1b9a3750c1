//! `explore` and `tune`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::options::{self, Measuring, StrategyName};
use super::transform::{hardware, transformed};
use super::{Loaded, Streams};
use crate::diagnostic::{Error, Kind, Result};
use crate::measure::{self, Bench, Event, Machine, Setup};
use crate::recipe::{self, Region, Script};
use crate::record::{self, Columns, Row, RunFolder, ensure_distinct, write_whole};
use crate::report::{self, progress::Progress};
use crate::search::{self, Driver, Finish, Limits, Shard, Stop, Strategy};
use crate::space::{Space, Tuning};

const TUNING_BUDGET: Duration = Duration::from_secs(60);
/// The candidates of an `explore` that is not exhaustive and is given no limit.
const USUAL_CANDIDATES: usize = 100;

/// What distinguishes one kind of search.
struct Job<'a> {
    name: &'static str,
    /// The positions of the regions to search.
    regions: Vec<usize>,
    threads: u16,
    limits: Limits,
    /// The number of rows expected.
    total: Option<u64>,
    coefficients: Vec<String>,
    /// The options that define the search, for the summary.
    settings: Value,
    search: &'a dyn Fn(&mut Driver, &Machine) -> Stop,
}

impl Measuring {
    fn limits(&self, start: Instant, budget: Option<Duration>, impatient: bool) -> Limits {
        let (candidates, repeats) =
            (self.max_candidates.map(|most| most as usize), self.repeats.map(|repeats| repeats as usize));
        Limits { start, deadline: budget.map(|budget| start + budget), candidates, repeats, impatient }
    }

    /// A named event must be countable. The usual ones are counted if they can be.
    fn setup(&self, loaded: &Loaded, threads: u16, streams: &mut Streams) -> Result<Setup> {
        let mut events = self.counters.clone();
        events.extend(self.metric.0.filter(|event| !self.counters.contains(event)));
        events.iter().try_for_each(|event| event.probe())?;
        if self.counters.is_empty() {
            let usual: Vec<_> =
                Event::USUAL.into_iter().filter(|event| event.probe().is_ok() && !events.contains(event)).collect();
            if usual.is_empty() && events.is_empty() {
                streams.note("note: this machine offers no hardware counters, so only the clock is read");
            }
            events.extend(usual);
        }
        Ok(Setup {
            compiler: loaded.compiler.clone(),
            others: self.others.clone(),
            arguments: self.arguments.clone(),
            values: self.values.iter().cloned().collect(),
            entry: self.entry,
            threads: threads.into(),
            events,
            metric: self.metric.0,
        })
    }
}

pub fn explore(options: &options::Explore, streams: &mut Streams) -> Result<()> {
    let (start, measuring, shape) = (Instant::now(), &options.measuring, options.affine.shape());
    let exhaustive = options.strategy == StrategyName::Exhaustive;
    if options.shard.is_some() && !exhaustive {
        return Err(Error::refused("--shard splits an exhaustive search")
            .remedy("give each run of another strategy its own --seed"));
    }
    let loaded = options.input.load(streams)?;
    let index = loaded.choose(measuring.region, streams)?;
    let space = Space::build(loaded.regions[index].scop(), loaded.regions[index].dependences(), &shape)?;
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
    let size = exhaustive
        .then(|| {
            search::ensure_enumerable(&space, shard)
                .map_err(|error| error.at(loaded.regions[index].scop().place.clone()))
        })
        .transpose()?;
    limits.candidates = limits.candidates.or((!exhaustive && limits.deadline.is_none()).then_some(USUAL_CANDIDATES));
    let name = |value: Option<clap::builder::PossibleValue>| value.map(|value| value.get_name().to_owned());
    let settings = json!({
        "strategy": name(options.strategy.to_possible_value()),
        "bounds": shape.bounds.to_string(),
        "order": name(options.affine.order.to_possible_value()),
        "split": shape.split,
        "shard": [shard.index, shard.count],
    });
    let (total, coefficients) =
        (size.into_iter().chain(limits.candidates.map(|most| most as u64)).min(), search::coefficient_columns(&space));
    let search = |driver: &mut Driver, _: &Machine| search::explore(driver, &space, &strategy, measuring.seed);
    run(
        &loaded,
        measuring,
        Job {
            name: "explore",
            regions: vec![index],
            threads: 1,
            limits,
            total,
            coefficients,
            settings,
            search: &search,
        },
        streams,
    )
}

pub fn tune(options: &options::Tune, streams: &mut Streams) -> Result<()> {
    let (start, measuring) = (Instant::now(), &options.measuring);
    let loaded = options.input.load(streams)?;
    let regions = if measuring.region.is_some() {
        vec![loaded.choose(measuring.region, streams)?]
    } else {
        (0..loaded.regions.len()).collect()
    };
    let limits =
        measuring.limits(start, measuring.budget.or(measuring.max_candidates.is_none().then_some(TUNING_BUDGET)), true);
    let search =
        |driver: &mut Driver, machine: &Machine| match Tuning::new(driver.region, hardware(machine, options.threads)) {
            Ok(tuning) => search::tune(driver, &tuning, measuring.seed),
            Err(error) => Stop::Failed(error),
        };
    let (total, settings) = (measuring.max_candidates.map(u64::from), json!({"strategy": "tune"}));
    run(
        &loaded,
        measuring,
        Job {
            name: "tune",
            regions,
            threads: options.threads,
            limits,
            total,
            coefficients: Vec::new(),
            settings,
            search: &search,
        },
        streams,
    )
}

/// What must be the same for the rows of two runs to be comparable.
fn identity(
    loaded: &Loaded,
    measuring: &Measuring,
    setup: &Setup,
    job: &Job,
    machine: &Machine,
) -> Result<serde_json::Map<String, Value>> {
    let hash = |bytes: &[u8]| format!("{:x}", Sha256::digest(bytes));
    let others =
        setup.others.iter().map(|path| Ok(hash(&std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?)));
    let compiler = &setup.compiler;
    let mut identity = json!({
        "source_hash": hash(&loaded.program.source.bytes),
        "preprocessed_source": hash(&compiler.run(compiler.for_copy_of(&loaded.program.source).args(["-E", "-P", "-w", "-x", "c", "-D__DATE__=\"\"", "-D__TIME__=\"\""]).arg(&loaded.program.source.path), "preprocess the file")?),
        "other_sources": others.collect::<Result<Vec<_>>>()?,
        "compiler": compiler.version()?,
        "flags": compiler.flags,
        "defines": compiler.defines,
        "sizes": setup.values,
        "arguments": setup.arguments,
        "entry": setup.entry,
        "cpu": machine.cpu,
        "threads": setup.threads,
        "seed": measuring.seed,
        "metric": setup.metric.map_or("time".into(), |event| event.to_string()),
        "searched_regions": job.regions.iter().map(|&index| loaded.regions[index].scop().place.line).collect::<Vec<_>>(),
    });
    job.settings.as_object().into_iter().flatten().for_each(|(key, value)| identity[key] = value.clone());
    Ok(identity.as_object().cloned().unwrap_or_default())
}

/// The run folder's path, after checking that nothing written would replace an input.
fn folder_path(source: &Path, measuring: &Measuring, command: &str) -> Result<PathBuf> {
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let path = measuring.out.clone().unwrap_or_else(|| record::unused_folder(&format!("{stem}-{command}")));
    let inputs: Vec<_> = [source].into_iter().chain(measuring.others.iter().map(PathBuf::as_path)).collect();
    RunFolder::files(&path).iter().chain(&measuring.output).try_for_each(|output| ensure_distinct(output, &inputs))?;
    let homeless = |output: &&PathBuf| {
        output.is_dir()
            || output
                .parent()
                .is_some_and(|parent| !parent.as_os_str().is_empty() && !parent.is_dir() && !path.starts_with(parent))
    };
    match measuring.output.iter().find(homeless) {
        Some(output) => Err(Error::refused(format!(
            "cannot write {}: it is a folder, or its folder does not exist",
            output.display()
        ))
        .remedy("give -o a file in an existing folder")),
        None => Ok(path),
    }
}

/// The run folder and its rows. It is made only once a region has been captured, so that a refused
/// request leaves nothing behind.
type Opened = (RunFolder, Vec<Row>);

struct Searched {
    index: usize,
    finish: Finish,
    stop: Stop,
    parameters: BTreeMap<String, i64>,
}

fn run(loaded: &Loaded, measuring: &Measuring, job: Job, streams: &mut Streams) -> Result<()> {
    let (setup, machine) = (measuring.setup(loaded, job.threads, streams)?, Machine::read(&loaded.compiler));
    let path = folder_path(&loaded.program.source.path, measuring, job.name)?;
    let (identity, interactive) = (identity(loaded, measuring, &setup, &job, &machine)?, streams.interactive);
    if interactive {
        measure::catch_interrupts();
    }
    let (mut opened, mut searched, mut refusals) = (None::<Opened>, Vec::new(), Vec::new());
    for (done, &index) in job.regions.iter().enumerate().take_while(|_| !measure::interrupted()) {
        // The regions share the time that is left.
        let share = |deadline: Instant| {
            Instant::now() + deadline.saturating_duration_since(Instant::now()) / (job.regions.len() - done) as u32
        };
        let (region, limits): (&Region, _) =
            (&loaded.regions[index], Limits { deadline: job.limits.deadline.map(share), ..job.limits });
        let mut progress = Progress::new(job.total, limits.deadline, interactive);
        let captured = Bench::open(&loaded.program, region.scop(), &setup, limits.repeats)
            .and_then(|mut bench| search::ensure_guard_passes(region, &mut bench).map(|()| bench));
        let mut bench = match captured {
            Err(error) if error.kind == Kind::Refused => {
                refusals.push(error.at(region.scop().place.clone()));
                continue;
            }
            Err(_) if measure::interrupted() && opened.is_some() => break,
            other => other?,
        };
        let (folder, rows) = match &mut opened {
            Some(opened) => opened,
            empty => {
                let columns = Columns {
                    events: setup.events.iter().map(ToString::to_string).collect(),
                    coefficients: job.coefficients.clone(),
                };
                let mut folder = RunFolder::open(&path, identity.clone(), columns)?;
                let rows = std::mem::take(&mut folder.earlier);
                empty.insert((folder, rows))
            }
        };
        let parameters = region
            .scop()
            .parameters
            .iter()
            .map(|parameter| parameter.name.clone())
            .zip(bench.parameters.clone())
            .collect();
        let mut driver = Driver::new((region, index + 1), &mut bench, (folder, rows), &mut progress, limits);
        match (job.search)(&mut driver, &machine) {
            Stop::Failed(error) if !measure::interrupted() => return Err(error),
            stop => searched.push(Searched {
                index,
                finish: search::finish(&mut driver, &loaded.program, &setup)?,
                stop,
                parameters,
            }),
        }
    }
    let Some((folder, rows)) = opened else {
        return Err(refusals.into_iter().next().unwrap_or_else(|| Error::failed("interrupted")));
    };
    refusals.iter().for_each(|reason| {
        streams.note(reason.to_string().replacen("error:", "note: this region is left as it is:", 1))
    });
    conclude(loaded, measuring, (&folder, &rows), &searched, streams)?;
    if measure::interrupted() {
        Err(Error::failed("interrupted")
            .remedy(format!("the best so far is written; the same command with --out {} goes on", path.display())))
    } else {
        Ok(())
    }
}

/// Writes the winner and the summary. The file comes from the recipe, so the two cannot disagree.
fn conclude(
    loaded: &Loaded,
    measuring: &Measuring,
    (folder, rows): (&RunFolder, &[Row]),
    searched: &[Searched],
    streams: &mut Streams,
) -> Result<()> {
    let winners = searched.iter().filter_map(|one| Some((one.index, one.finish.steps.clone()?))).collect();
    let file = loaded.program.source.path.file_name().unwrap_or_default().to_string_lossy();
    let text = recipe::assemble(
        &format!("The best steps found for {file}. Use them with `polyseek apply --recipe`."),
        &winners,
    );
    let best = transformed(loaded, &Script::parse("best.recipe", &text, &BTreeMap::new())?)?;
    folder.write("best.recipe", text.as_bytes())?;
    folder.write("best.c", &best)?;

    let [baseline, fastest] = [|one: &Searched| one.finish.baseline_seconds, |one: &Searched| one.finish.best_seconds]
        .map(|pick| searched.iter().map(pick).sum::<f64>());
    let region = |Searched { index, finish, stop, parameters }: &Searched| {
        json!({
            "region": index + 1,
            "parameters": parameters,
            "baseline_seconds": finish.baseline_seconds,
            "best_seconds": finish.best_seconds,
            "changed": finish.steps.is_some(),
            "timed_in_real_program": finish.confirmed,
            "stopped": stop.name(),
        })
    };
    let results = json!({
        "candidates": rows.len(),
        "baseline_seconds": baseline,
        "best_seconds": fastest,
        "speedup": baseline / fastest,
        "stopped": searched.last().map(|one| one.stop.name()),
        "regions": searched.iter().map(region).collect::<Vec<_>>(),
        "source": loaded.program.source.name(),
        "version": env!("CARGO_PKG_VERSION"),
    });
    folder.summarise(&results)?;
    measuring.output.iter().try_for_each(|output| write_whole(output, &best))?;
    if measuring.json {
        return streams.print(format!("{results:#}\n"));
    }
    for one in searched {
        let own: Vec<_> = rows.iter().filter(|row| row.region == one.index + 1).collect();
        streams.print(report::run::summary(
            &loaded.regions[one.index].scop().place.to_string(),
            &own,
            &one.stop,
            &one.finish,
        ))?;
    }
    let output = measuring.output.iter().map(|output| format!("{} and ", output.display())).collect::<String>();
    streams.print(format!("wrote {output}{}/{{best.c,best.recipe,results.csv,summary.json}}\n", folder.path.display()))
}
