//! The course of a survey, and of `tune --hot`.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::contest::{Contest, Difference};
use super::delivery::{Decisions, Delivery};
use super::patch::Patch;
use super::program::Program;
use super::record::{Folder, HotRegion, Record, Survey};
use super::recorder::CHOICE_LIMIT;
use super::request::{Goal, Subject};
use super::runner::{Launch, Runner};
use super::searches::{Searcher, Searches};
use super::targets::{Choice, Chosen, Function, Target};
use super::{profile, trial, workload};
use crate::diagnostic::{Error, Result};
use crate::evaluate::{Clock, EXACT_FLAGS, Observer};
use crate::os::{Hold, interrupted};
use crate::run::{self, STARTUP_LIMIT, ensure_deliverable, ensure_distinct};
use crate::{recipe, stats};

/// A run of the program is stopped after this many times the survey's, and these seconds for a busy machine.
const PATIENCE: f64 = 5.0;
const GRACE_SECONDS: f64 = 20.0;
/// The trial and the contest usually take about as long as this many runs of the original, and these seconds to build.
const CLOSING_RUNS: f64 = 9.0;
const CLOSING_BUILD_SECONDS: f64 = 4.0;
/// The searches get at least this share of the budget, and the trial and the contest may each take that one.
const SEARCH_SHARE: f64 = 0.4;
const CLOSING_SHARE: f64 = 0.15;
/// What those two may take where only the candidates are limited.
const USUAL_CLOSING: Duration = Duration::from_secs(10);
/// A change must save this share of the program's time to be worth its code, and the whole patch must gain this factor.
const LEAST_SAVING: f64 = 0.005;
const LEAST_SPEEDUP: f64 = 1.02;
/// The relative error in printed results that a `reduction` clause allows: that of the regions' own checks on `float`.
const REDUCTION_TOLERANCE: f64 = 1e-3;

/// A run that lacks only its report. While this lives the folder stays locked, and a signal waits.
pub struct Concluded {
    pub folder: Folder,
    _hold: Hold,
}

fn conclude(mut folder: Folder, runner: &Runner, ending: &str) -> Result<Concluded> {
    folder.record.program_starts += runner.starts.take();
    folder.record.stopped = Some(if interrupted() { "interrupted" } else { ending }.into());
    folder.save()?;
    Ok(Concluded { folder, _hold: Hold::take() })
}

/// Refuses outputs that are among the program's files.
fn protect(program: &Program, subject: &Subject, outputs: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let files = program.files();
    let inputs: Vec<_> = files.iter().chain(&subject.launch.stdin).map(PathBuf::as_path).collect();
    outputs.into_iter().try_for_each(|output| ensure_distinct(&output, &inputs))
}

/// Runs the program once, for at most `limit`, and lists its nests.
pub fn survey(subject: &Subject, limit: Option<Duration>, observer: &mut dyn Observer) -> Result<Concluded> {
    let program = subject.read(observer)?;
    let identity = subject.identity(&program, None)?;
    let path = Folder::choose(subject.out.as_deref(), &format!("{}-survey", subject.stem()), &identity)?;
    if Record::read(&path)?.is_some_and(|stored| stored.regions.is_some()) {
        return Err(
            Error::refused(format!("{} holds a run of `tune --hot`", path.display())).remedy("pass another --out")
        );
    }
    protect(&program, subject, Folder::files(&path))?;
    let runner = Runner { builder: &program.builder, starts: Cell::new(0) };
    let launch = (&subject.launch, limit.unwrap_or(Duration::MAX));
    let survey = profile::survey((&program, &runner), launch, &subject.pure, observer)?;
    if interrupted() {
        return Err(
            Error::interrupted().remedy("--limit stops the program after some time, and lists what it did until then")
        );
    }
    let mut folder = Folder::open(path, identity, &subject.command)?;
    folder.record.survey = Some(survey);
    conclude(folder, &runner, "surveyed")
}

/// What stays the same once the targets are known.
struct Course<'a> {
    delivery: Delivery<'a>,
    runner: &'a Runner<'a>,
    /// The seconds of the survey's run.
    seconds: f64,
    clock: Clock,
}

fn region(record: &mut Record, at: usize) -> Result<&mut HotRegion> {
    record.regions.as_mut().and_then(|all| all.get_mut(at)).ok_or_else(|| Error::internal("a region is lost"))
}

impl Course<'_> {
    fn limit(&self) -> Duration {
        Duration::from_secs_f64(PATIENCE * self.seconds + GRACE_SECONDS)
    }

    fn closing_time(&self) -> Duration {
        self.delivery.goal.settings.budget.map_or(USUAL_CLOSING, |budget| budget.mul_f64(CLOSING_SHARE))
    }

    fn time_left(&self) -> Duration {
        let used = Duration::from_secs_f64(self.clock.elapsed());
        self.delivery.goal.settings.budget.map_or(Duration::ZERO, |budget| budget.saturating_sub(used))
    }

    /// How the program is started for the trial and the contest.
    fn closing_launch(&self) -> Launch {
        let Delivery { subject, goal, .. } = self.delivery;
        Launch {
            arguments: goal.check_arguments.clone().unwrap_or(subject.launch.arguments.clone()),
            ..subject.launch.clone()
        }
    }

    /// The steps of the regions that gain in the real program.
    fn try_winners(&self, record: &mut Record) -> Result<Decisions> {
        let contenders = |target: &Target, region: &HotRegion| {
            let winners = || {
                region
                    .classes
                    .iter()
                    .filter_map(|class| Some((class, class.outcome.as_ref().filter(|outcome| outcome.changed)?)))
            };
            // Runners-up cost no further run where there are calls enough for all.
            let choices =
                (1 + winners().map(|(_, outcome)| 1 + outcome.runners_up.len()).sum::<usize>()).min(CHOICE_LIMIT);
            let has_room = winners().all(|(class, _)| class.calls.calls >= trial::ENOUGH_CALLS * choices as u64);
            let runners_up = winners().filter(|_| has_room).flat_map(|(_, outcome)| &outcome.runners_up);
            let mut all = Vec::new();
            for text in winners().map(|(_, outcome)| &outcome.steps).chain(runners_up).take(CHOICE_LIMIT - 1) {
                all.extend(Some(recipe::parse(target.region(), text)?).filter(|steps| !all.contains(steps)));
            }
            Ok(all)
        };
        let entries = self
            .delivery
            .targets
            .iter()
            .zip(record.regions())
            .map(|(target, region)| Ok((target, contenders(target, region)?)));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        if entries.iter().all(|(_, contenders)| contenders.is_empty()) {
            return Ok(Decisions::new());
        }
        let runs = (self.delivery.program, self.runner);
        let allowed = if self.delivery.goal.rounds.is_some() { Duration::ZERO } else { self.closing_time() };
        let outcomes = trial::run(runs, (&self.closing_launch(), self.limit()), &entries, allowed)?;
        let mut decisions = Decisions::new();
        for (at, outcome) in outcomes.into_iter().enumerate().filter(|(at, _)| !entries[*at].1.is_empty()) {
            let region = region(record, at)?;
            let Some((steps, gain)) = outcome else {
                region.unchanged = Some("the run that checks it does not call it".into());
                continue;
            };
            if region.seconds * (1.0 - gain.best_seconds / gain.baseline_seconds) >= LEAST_SAVING * self.seconds {
                decisions.insert(at, steps);
            } else {
                region.unchanged = Some("its winners save too little in the real program".into());
            }
            region.gain = Some(gain);
        }
        Ok(decisions)
    }

    /// Times the whole program, and takes out of the `decisions` what changes its output, or all if it is no faster.
    fn contest(&self, record: &mut Record, decisions: &mut Decisions) -> Result<()> {
        let Delivery { program, targets, goal, .. } = self.delivery;
        while !decisions.is_empty() {
            let reorders = decisions.keys().any(|&at| targets[at].region().scop().reorders_reals());
            let contest = Contest {
                program,
                runner: self.runner,
                launch: &self.closing_launch(),
                limit: self.limit(),
                rounds: goal.rounds,
                check: goal.check.as_deref(),
                tolerance: goal.tolerance.or(reorders.then_some(REDUCTION_TOLERANCE)),
            };
            let changes = self.delivery.changes(decisions)?;
            let (rounds, verdict) = contest.rounds(&changes, self.closing_time().max(self.time_left()))?;
            let agreement = match verdict {
                Ok(agreement) => Some(agreement),
                Err(difference) => self.explain(&contest, difference, record, decisions)?,
            };
            if agreement.is_some() {
                let [before, after] = [0, 1].map(|side| rounds.iter().map(|round| round[side]).collect::<Vec<_>>());
                let means = [&before, &after].map(|side| stats::geometric_mean(side));
                record.speedup_interval = stats::ratio_interval(&before, &after);
                [record.baseline_seconds, record.best_seconds] = means.map(Some);
                record.speedup = Some(means[0] / means[1]);
                record.rounds = rounds;
                record.agreement = agreement;
                if means[0] < LEAST_SPEEDUP * means[1] {
                    let all: Vec<_> = decisions.keys().copied().collect();
                    let reason =
                        format!("with the patch the whole program ran only {:.2}x as fast", means[0] / means[1]);
                    drop_changes(record, decisions, &all, &reason)?;
                    (record.best_seconds, record.speedup, record.speedup_interval) = (Some(means[0]), Some(1.0), None);
                }
                break;
            }
        }
        Ok(())
    }

    /// If the compiler's rounding is the cause of the difference, this says how the outputs agree without it. Otherwise it
    /// drops the changes that cause a difference by themselves, or all if none does.
    fn explain(
        &self,
        contest: &Contest,
        mut difference: Difference,
        record: &mut Record,
        decisions: &mut Decisions,
    ) -> Result<Option<String>> {
        let judge = contest.judge_under(if difference.is_in_text { &EXACT_FLAGS } else { &[] })?;
        if difference.is_in_text {
            match judge(&self.delivery.changes(decisions)?)? {
                Ok(agreement) => {
                    let cause = "with your flags the compiler rounds the new loops otherwise than the old";
                    record.warnings.push(format!("{cause}: {}", difference.words));
                    return Ok(Some(agreement));
                }
                Err(exact) => difference = exact,
            }
        }
        let mut culprits = Vec::new();
        for (&at, steps) in decisions.iter().filter(|_| decisions.len() > 1) {
            culprits.extend(judge(&self.delivery.changes(&[(at, steps.clone())].into())?)?.is_err().then_some(at));
        }
        if culprits.is_empty() {
            culprits.extend(decisions.keys());
        }
        let reason = format!("it changes what the program does: {}", difference.words);
        record
            .warnings
            .push(format!("a change is dropped, since {reason}; if that is harmless, judge the runs with --check"));
        drop_changes(record, decisions, &culprits, &reason).map(|()| None)
    }

    /// Everything after the searches. At Ctrl-C each winner is kept for the sizes of its class, untried.
    fn close(&self, record: &mut Record, observer: &mut dyn Observer) -> Result<()> {
        let mut decided = || {
            observer.phase(Some("trying the winners in the program"));
            let mut decisions = self.try_winners(record)?;
            observer.phase(Some("timing the whole program"));
            self.contest(record, &mut decisions).map(|()| decisions)
        };
        let decisions = match (!interrupted()).then(&mut decided).transpose() {
            Ok(Some(decisions)) => decisions,
            Err(error) if !interrupted() => return Err(error),
            _ => {
                let regions = self.delivery.targets.iter().zip(record.regions()).enumerate();
                let untried = regions.filter(|(_, (_, region))| region.unchanged.is_none());
                let steps = untried.map(|(at, (target, region))| (at, trial::without_trial(target, &region.classes)));
                steps.filter(|(_, steps)| !steps.is_empty()).collect()
            }
        };
        self.delivery.write(&decisions, record)?;
        decisions.into_iter().try_for_each(|(at, steps)| region(record, at).map(|region| region.steps = steps))
    }
}

fn drop_changes(record: &mut Record, decisions: &mut Decisions, dropped: &[usize], reason: &str) -> Result<()> {
    for &at in dropped {
        decisions.remove(&at);
        region(record, at)?.unchanged = Some(reason.to_owned());
    }
    Ok(())
}

/// Why the function's file cannot be changed, if it cannot.
fn obstacle(function: &Function, goal: &Goal) -> Option<Error> {
    let error = match &goal.settings.output {
        Some(_) if function.unit == 0 && function.loaded.program.source.includer.is_none() => return None,
        Some(_) => Error::refused(format!("-o changes the named file alone, and `{}` lies in another", function.name))
            .remedy("use --patch"),
        None => function.loaded.ensure_header_stands_alone().and_then(|()| Patch::relative(&function.file)).err()?,
    };
    Some(error.at(function.loaded.regions.first()?.scop().place.clone()))
}

/// The folder of the run, with its survey.
fn surveyed(
    (program, runner): (&Program, &Runner),
    subject: &Subject,
    goal: &Goal,
    observer: &mut dyn Observer,
) -> Result<(Folder, Survey)> {
    let identity = subject.identity(program, Some(goal))?;
    let path = Folder::choose(subject.out.as_deref(), &format!("{}-hot", subject.stem()), &identity)?;
    let delivered = || goal.patch.iter().chain(&goal.settings.output);
    protect(program, subject, Folder::files(&path).into_iter().chain(delivered().cloned()))?;
    delivered().try_for_each(|output| ensure_deliverable(output, Some(&path)))?;
    // The folder is made only once there is a survey, so that a refused request leaves nothing behind.
    let open = |path: &Path| Folder::open(path.to_owned(), identity.clone(), &subject.command);
    let earlier = Record::read(&path)?.map(|_| open(&path)).transpose()?;
    let survey = match earlier.as_ref().and_then(|folder| folder.record.survey.clone()) {
        Some(survey) => {
            observer.note(&format!("note: going on from {}", path.display()));
            survey
        }
        None => {
            let usual_limit = goal.settings.budget.map_or(Duration::MAX, |budget| budget.max(STARTUP_LIMIT));
            let limit = goal.settings.startup_limit.unwrap_or(usual_limit);
            let survey = profile::survey((program, runner), (&subject.launch, limit), &subject.pure, observer)?;
            if interrupted() {
                return Err(Error::interrupted());
            }
            if !survey.is_complete {
                return Err(Error::refused(format!("the program has not ended after {} s", limit.as_secs_f64()))
                    .remedy("give it a shorter run with --arg, or raise --budget or --startup-limit"));
            }
            survey
        }
    };
    let mut folder = earlier.map_or_else(|| open(&path), Ok)?;
    folder.record.survey = Some(survey.clone());
    folder.record.program_starts += runner.starts.take();
    folder.save()?;
    Ok((folder, survey))
}

/// After Ctrl-C this still writes the best so far, if the calls had been recorded.
pub fn tune(subject: &Subject, goal: &Goal, search: Searcher, observer: &mut dyn Observer) -> Result<Concluded> {
    let program = &subject.read(observer)?;
    let runner = &Runner { builder: &program.builder, starts: Cell::new(0) };
    let (mut folder, survey) = surveyed((program, runner), subject, goal, observer)?;
    let clock = Clock { start: goal.start, before: folder.record.elapsed };

    observer.phase(Some("reading the costly functions"));
    let choice = Choice { functions: &goal.functions, pure: &subject.pure, whole: goal.whole };
    let chosen = Chosen::read((program, &survey), &choice, &|function| obstacle(function, goal), observer)?;
    let targets = &chosen.targets();
    let path = folder.path.clone();
    let course = Course {
        delivery: Delivery { program, targets, subject, goal, folder: &path },
        runner,
        seconds: survey.seconds,
        clock,
    };
    let program_threads =
        if program.has_openmp() { subject.launch.threads.unwrap_or_else(run::openmp_threads) } else { 1 };
    let threads = |target: &Target| {
        if subject.launch.threads.is_some() || target.region().scop().has_threads() { program_threads } else { 1 }
    };

    let is_recorded = |regions: &Vec<HotRegion>| {
        regions
            .iter()
            .map(|region| region.place.clone())
            .eq(targets.iter().map(|target| target.region().scop().place.to_string()))
    };
    if targets.is_empty() {
        folder.record.regions = Some(Vec::new());
    } else if !folder.record.regions.as_ref().is_some_and(is_recorded) {
        observer.phase(Some("recording the calls"));
        let tuning = workload::Tuning { entry: goal.entry, threads: &threads };
        folder.record.regions =
            Some(workload::record((program, runner), (&subject.launch, course.limit()), targets, &tuning)?);
        folder.record.program_starts += runner.starts.take();
        folder.record.elapsed = clock.elapsed();
        folder.save()?;
    }

    let end = goal.settings.budget.map(|budget| {
        let budget = budget.as_secs_f64();
        // A shorter run is taken to be a third as long.
        let run = if goal.check_arguments.is_some() { survey.seconds / 3.0 } else { survey.seconds };
        let is_searched = folder.record.regions().iter().flat_map(|region| &region.classes).any(|class| class.budget.is_some());
        let earliest = if is_searched { 0.0 } else { clock.elapsed() + SEARCH_SHARE * budget };
        let closing = CLOSING_RUNS * run + CLOSING_BUILD_SECONDS;
        if earliest + closing > budget * (1.0 + CLOSING_SHARE) {
            observer.note(&format!(
                "warning: this run may take about {:.0} s, over its budget of {budget} s: the program takes {:.1} s, and is \
                 run again after the searches; give a larger --budget, or a shorter run with --check-arg",
                earliest + closing,
                survey.seconds
            ));
        }
        (budget - closing).max(earliest)
    });
    let startup_limit = goal.settings.startup_limit.unwrap_or(course.limit());
    let searches = Searches { program, targets, goal, search, threads: &threads, program_threads, startup_limit };
    searches.run(&mut folder, clock, end, observer)?;
    course.close(&mut folder.record, observer)?;
    observer.phase(None);
    folder.record.elapsed = clock.elapsed();
    conclude(folder, runner, "finished")
}
