//! One run of a search command: capture each region, search it, and write the run folder.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::options::Measuring;
use super::transform::transformed;
use super::{Loaded, Streams};
use crate::diagnostic::{Error, Kind, Result};
use crate::measure::{self, Bench, Event, Machine, Setup};
use crate::recipe;
use crate::record::{self, Columns, Row, RunFolder, ensure_distinct, write_whole};
use crate::report::{self, progress::Progress};
use crate::search::{self, Driver, Finish, Limits, Stop, Subject};

/// A region to search, by its position.
pub struct Task {
    pub index: usize,
    /// The sizes that the winner is specialised for, if it is.
    pub sizes: Vec<(String, i64)>,
}

/// Searches the driver's region, whose position it is also given.
pub type Search<'a> = &'a dyn Fn(&mut Driver, usize, &Machine) -> Stop;

/// What distinguishes one kind of search.
pub struct Job<'a> {
    pub name: &'static str,
    pub tasks: Vec<Task>,
    pub threads: u16,
    /// Whether results may differ by the rounding of reordered sums.
    pub reassociate: bool,
    pub limits: Limits,
    /// The number of rows expected.
    pub total: Option<u64>,
    pub coefficients: Vec<String>,
    /// The options that define the search, for the summary.
    pub settings: Value,
    pub search: Search<'a>,
    /// A better text for the recipe of a sole winner than its bare steps.
    pub restate: &'a dyn Fn(&str) -> Option<String>,
}

impl Measuring {
    pub(super) fn limits(&self, start: Instant, budget: Option<Duration>, impatient: bool) -> Limits {
        let (candidates, repeats) =
            (self.max_candidates.map(|most| most as usize), self.repeats.map(|repeats| repeats as usize));
        Limits { start, deadline: budget.map(|budget| start + budget), candidates, repeats, impatient }
    }

    /// A named event must be countable. The usual ones are counted if they can be.
    fn setup(&self, loaded: &Loaded, job: &Job, streams: &mut Streams) -> Result<Setup> {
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
            threads: job.threads.into(),
            reassociate: job.reassociate,
            events,
            metric: self.metric.0,
        })
    }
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
        "searched_regions": job.tasks.iter().map(|task| loaded.regions[task.index].scop().place.line).collect::<Vec<_>>(),
    });
    job.settings.as_object().into_iter().flatten().for_each(|(key, value)| identity[key] = value.clone());
    Ok(identity.as_object().cloned().unwrap_or_default())
}

/// The run folder's path, after checking that nothing written would replace an input.
fn folder_path(loaded: &Loaded, measuring: &Measuring, command: &str) -> Result<PathBuf> {
    let stem = loaded.program.source.path.file_stem().unwrap_or_default().to_string_lossy();
    let path = measuring.out.clone().unwrap_or_else(|| record::unused_folder(&format!("{stem}-{command}")));
    let inputs: Vec<_> = measuring.others.iter().map(PathBuf::as_path).collect();
    loaded.protect(RunFolder::files(&path).iter().chain(&measuring.output))?;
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
    subject: Subject,
    finish: Finish,
    stop: Stop,
    parameters: BTreeMap<String, i64>,
}

pub fn run(loaded: &Loaded, measuring: &Measuring, job: Job, streams: &mut Streams) -> Result<()> {
    let (setup, machine) = (measuring.setup(loaded, &job, streams)?, Machine::read(&loaded.compiler));
    let path = folder_path(loaded, measuring, job.name)?;
    let (identity, interactive) = (identity(loaded, measuring, &setup, &job, &machine)?, streams.interactive);
    if interactive {
        measure::catch_interrupts();
    }
    let (mut opened, mut searched, mut refusals) = (None::<Opened>, Vec::new(), Vec::new());
    for (done, Task { index, sizes }) in job.tasks.iter().enumerate().take_while(|_| !measure::interrupted()) {
        // The tasks share the time that is left.
        let share = |deadline: Instant| {
            Instant::now() + deadline.saturating_duration_since(Instant::now()) / (job.tasks.len() - done) as u32
        };
        let (region, limits) =
            (&loaded.regions[*index], Limits { deadline: job.limits.deadline.map(share), ..job.limits });
        let mut progress = Progress::new(job.total, limits.deadline, interactive);
        let mut setup = setup.clone();
        setup.values.extend(sizes.iter().map(|(name, value)| (name.clone(), value.to_string())));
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
        let names = region.scop().parameters.iter().map(|parameter| parameter.name.clone());
        let parameters: BTreeMap<_, _> = names.zip(bench.parameters.clone()).collect();
        let facts = parameters.iter().filter(|_| !sizes.is_empty()).map(|(name, value)| format!("{name} == {value}"));
        if limits.impatient && sizes.is_empty() {
            bench.begin_screening(limits.repeats)?;
        }
        let screened_at = bench.screened.as_ref().map(|screened| screened.0.clone()).unwrap_or_default();
        let subject = Subject { region: index + 1, screened_at, variant: facts.collect::<Vec<_>>().join(" and ") };
        let mut driver = Driver::new((region, subject.clone()), &mut bench, (folder, rows), &mut progress, limits)?;
        match (job.search)(&mut driver, *index, &machine) {
            Stop::Failed(error) if !measure::interrupted() => return Err(error),
            stop => searched.push(Searched {
                subject,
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
    let recipe = winners(loaded, &job, &searched);
    conclude(loaded, measuring, (&folder, &rows), (&searched, &recipe), streams)?;
    if measure::interrupted() {
        return Err(Error::failed("interrupted")
            .remedy(format!("the best so far is written; the same command with --out {} goes on", path.display())));
    }
    Ok(())
}

/// The recipe of all the winners.
fn winners(loaded: &Loaded, job: &Job, searched: &[Searched]) -> String {
    if let [only] = searched
        && let Some(text) =
            only.finish.steps.as_deref().filter(|_| only.subject.variant.is_empty()).and_then(job.restate)
    {
        return text;
    }
    let mut steps = BTreeMap::<usize, String>::new();
    for (subject, own) in searched.iter().filter_map(|one| Some((&one.subject, one.finish.steps.as_ref()?))) {
        *steps.entry(subject.region - 1).or_default() += &(subject.opening() + own);
    }
    let file = loaded.program.source.path.file_name().unwrap_or_default().to_string_lossy();
    let comment = format!("The best steps found for {file}. Use them with `polyseek apply --recipe`.");
    recipe::assemble(&comment, &steps) + &loaded.selection
}

/// Writes the winner and the summary. The file comes from the recipe, so the two cannot disagree.
fn conclude(
    loaded: &Loaded,
    measuring: &Measuring,
    (folder, rows): (&RunFolder, &[Row]),
    (searched, text): (&[Searched], &str),
    streams: &mut Streams,
) -> Result<()> {
    let best = transformed(loaded, &recipe::own(text)?, streams)?;
    folder.write("best.recipe", text.as_bytes())?;
    folder.write("best.c", &best)?;

    let [baseline, fastest] = [|one: &Searched| one.finish.baseline_seconds, |one: &Searched| one.finish.best_seconds]
        .map(|pick| searched.iter().map(pick).sum::<f64>());
    let region = |Searched { subject, finish, stop, parameters }: &Searched| {
        json!({
            "region": subject.region,
            "variant": subject.variant,
            "screened_at": subject.screened_at,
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
    for Searched { subject, stop, finish, .. } in searched {
        let own: Vec<_> = rows.iter().filter(|row| subject.owns(row)).collect();
        let place = format!("{} {}", loaded.regions[subject.region - 1].scop().place, subject.variant);
        streams.print(report::run::summary(place.trim_end(), &own, stop, finish))?;
    }
    let output = measuring.output.iter().map(|output| format!("{} and ", output.display())).collect::<String>();
    streams.print(format!("wrote {output}{}/{{best.c,best.recipe,results.csv,summary.json}}\n", folder.path.display()))
}
