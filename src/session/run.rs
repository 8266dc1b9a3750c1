//! The course of a sitting.

use std::collections::BTreeMap;
use std::time::Duration;

use super::conclude::{Concluded, conclude, list};
use super::home::Home;
use super::{Job, Loaded, Settings, Task, identity};
use crate::diagnostic::{Error, Kind, Result};
use crate::measure::{Bench, Machine, Screening, Setup, Tolerance};
use crate::os::{Hold, interrupted};
use crate::record::{Columns, Outcome, Row, RunFolder, Status, Subject, Summary};
use crate::search::{self, Clock, Driver, Ledger, Limits, Observer, Stop};

/// The seconds assumed without a budget.
const USUAL_BUDGET: f64 = 60.0;

struct Sitting<'a> {
    loaded: &'a Loaded,
    settings: &'a Settings,
    job: &'a Job<'a>,
    machine: Machine,
    home: Home<'a>,
    /// It is opened only once a region has been captured, so that a refused request leaves nothing behind.
    opened: Option<(RunFolder, Clock)>,
    outcomes: Vec<Outcome>,
    /// Why regions could not be captured.
    refusals: Vec<Error>,
}

/// The second of the run at which a task must stop, if it `began` at that second and shares what was then
/// left before `end` with the other tasks that were `waiting`.
fn share(began: f64, end: f64, waiting: usize) -> f64 {
    began + (end - began) / (waiting + 1) as f64
}

/// The seconds that one run of an original may take in a search of `budget` seconds. Until a good candidate sets the
/// cut-off each poor one costs as much, so more would leave few to try.
fn original_limit(budget: f64) -> f64 {
    1f64.clamp(budget / 50.0, budget / 10.0)
}

/// The warning about candidates whose results differ from the original's, if there are any.
fn dropped<'a>(rows: impl Iterator<Item = &'a Row>, tolerance: Tolerance) -> Option<String> {
    let wrong: Vec<_> = rows.filter(|row| row.status == Status::Wrong).collect();
    let (count, first) = (crate::report::count(wrong.len(), "candidate"), wrong.first()?);
    let remedy = if tolerance == Tolerance::Fused { "" } else { "; if that is rounding you accept, raise --tolerance" };
    Some(format!("warning: dropped {count} whose results differ (row {}: {}){remedy}", first.id, first.note))
}

impl Sitting<'_> {
    /// Searches one region, with `waiting` more tasks to come.
    fn search(&mut self, task: &Task, waiting: usize, mut setup: Setup, observer: &mut dyn Observer) -> Result<()> {
        let (Sitting { loaded, settings, job, .. }, began) = (&*self, self.job.start.elapsed().as_secs_f64());
        let (loaded, settings, job) = (*loaded, *settings, *job);
        let (region, is_general) = (&loaded.regions[task.index], task.sizes.is_empty());
        observer.phase(Some("running the original"));
        setup.values.extend(task.sizes.iter().map(|(name, value)| (name.clone(), value.to_string())));
        let screening = match (job.impatient && is_general, &settings.recipe) {
            (false, _) => Screening::Never,
            // A recipe may hold only for some sizes.
            (true, Some(_)) => Screening::Sweeps,
            (true, None) => {
                let budget = settings.budget.map_or(USUAL_BUDGET, |budget| budget.as_secs_f64());
                Screening::SizesOver(original_limit(budget / job.tasks.len() as f64))
            }
        };
        let captured = Bench::open(&loaded.program, region.scop(), &setup, settings.repeats, screening)
            .and_then(|mut bench| search::ensure_guard_passes(region, &mut bench).map(|()| bench));
        let mut bench = match captured {
            Err(error) if error.kind == Kind::Refused => {
                self.refusals.push(error.at(region.scop().place.clone()));
                return Ok(());
            }
            other => other?,
        };
        let (folder, clock) = match &mut self.opened {
            Some(opened) => opened,
            empty => {
                let events = setup.events.iter().map(ToString::to_string).collect();
                let folder = self.home.open(&Columns::new(events, &job.coefficients))?;
                if !folder.rows.is_empty() {
                    let (rows, path) = (crate::report::count(folder.rows.len(), "row"), folder.path.display());
                    observer.note(&format!("note: going on from the {rows} in {path}"));
                }
                list(loaded, job, &folder)?;
                let clock = Clock { start: job.start, before: folder.elapsed() };
                empty.insert((folder, clock))
            }
        };
        let names = region.scop().parameters.iter().map(|parameter| parameter.name.clone());
        let parameters: BTreeMap<_, _> = names.zip(bench.parameters.clone()).collect();
        let facts = parameters.iter().filter(|_| !is_general).map(|(name, value)| format!("{name} == {value}"));
        let (number, variant) = (task.index + 1, facts.collect::<Vec<_>>().join(" and "));
        let earlier =
            || folder.rows.iter().filter(|row| row.subject.region == number && row.subject.variant == variant);
        // Rows are comparable only at one size, so the first sitting's choice stands.
        if let Some(row) = earlier().next_back() {
            bench.screen_at(&row.subject.screened_at, settings.repeats)?;
        }

        let budget_from = folder.summary.budget_from;
        let began = earlier().map(|row| row.elapsed).find(|&at| at > budget_from).unwrap_or(clock.before + began);
        let deadline = settings.budget.map(|budget| {
            let stop = share(began, budget_from + budget.as_secs_f64(), waiting);
            job.start + Duration::try_from_secs_f64(stop - clock.before).unwrap_or_default()
        });
        let limits =
            Limits { deadline, candidates: settings.candidates, repeats: settings.repeats, impatient: job.impatient };
        if limits.time_left().is_zero() && earlier().next().is_none() {
            observer.note(&format!(
                "warning: reaching the region and timing its original used up the budget; give a --budget well over \
                 {:.0}s, or search on generated data with --param",
                job.start.elapsed().as_secs_f64().ceil()
            ));
        }
        let expected = job.total.into_iter().chain(settings.candidates.map(|most| most as u64)).min();
        let subject = Subject { region: number, screened_at: bench.screened_at(), variant };
        let ledger = Ledger::new(folder, subject.clone(), *clock, bench.metric());
        let mut driver = Driver::new(region, &mut bench, ledger, observer, (limits, expected))?;
        let recalled = driver.recall(|label| (job.recall)(task.index, label));
        let stop = match recalled.map_or_else(Stop::Failed, |()| (job.search)(&mut driver, task.index, &self.machine)) {
            _ if interrupted() => Stop::Interrupted,
            Stop::Failed(error) => return Err(error),
            stop => stop,
        };
        let (outcome, warning) = (search::finish(&mut driver, &loaded.program, &setup)?, driver.warning());
        let dropped = dropped(driver.ledger.rows(), job.tolerance);
        let stopped = if interrupted() { Stop::Interrupted } else { stop }.name().to_owned();
        let place = region.scop().place.to_string();
        self.outcomes.push(Outcome { subject, place, parameters, stopped, ..outcome });
        folder.summary.warnings.extend(warning.filter(|_| folder.summary.warnings.is_empty()));
        dropped.iter().for_each(|warning| observer.note(warning));
        Ok(())
    }
}

/// After Ctrl-C this still writes the best so far, if the search had begun.
pub fn run(loaded: &Loaded, settings: &Settings, job: &Job, observer: &mut dyn Observer) -> Result<Concluded> {
    let (setup, machine) = (settings.setup(&loaded.compiler, job, observer)?, Machine::read(&loaded.compiler));
    let summary = Summary {
        source: loaded.program.source.name(),
        command: settings.command.clone(),
        ..Summary::new(identity::of(loaded, settings, job, &machine)?)
    };
    let (home, _hold) = (Home::new(loaded, settings, job.name, summary)?, Hold::take());
    let mut sitting =
        Sitting { loaded, settings, job, machine, home, opened: None, outcomes: Vec::new(), refusals: Vec::new() };
    for (at, task) in job.tasks.iter().enumerate().take_while(|_| !interrupted()) {
        let searched = sitting.search(task, job.tasks.len() - at - 1, setup.clone(), observer);
        observer.phase(None);
        searched.or_else(|error| if interrupted() { Ok(()) } else { Err(error) })?;
    }
    let Sitting { opened, outcomes, refusals, .. } = sitting;
    let Some((folder, _)) = opened.filter(|_| !outcomes.is_empty()) else {
        return Err(refusals.into_iter().next().filter(|_| !interrupted()).unwrap_or_else(Error::interrupted));
    };
    for reason in refusals.iter().filter(|_| !interrupted()) {
        observer.note(&reason.to_string().replacen("error:", "note: this region is left as it is:", 1));
    }
    conclude(loaded, settings, job, (folder, outcomes), observer)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_original_gets_a_second_or_its_share_of_the_budget() {
        assert_eq!([0.0, 5.0, 30.0, 100.0].map(super::original_limit), [0.0, 0.5, 1.0, 2.0]);
    }

    #[test]
    fn tasks_share_what_is_left_of_the_budget() {
        assert_eq!(
            [(0.0, 2), (12.0, 1), (40.0, 0)].map(|(began, left)| super::share(began, 60.0, left)),
            [20.0, 36.0, 60.0]
        );
    }
}
