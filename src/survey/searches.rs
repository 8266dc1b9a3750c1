//! Shares the time for searching among the classes of calls, by the time that each could save, and searches them.

use std::time::Duration;

use super::patch::Patch;
use super::program::Program;
use super::record::{Class, Folder};
use super::request::Goal;
use super::targets::Target;
use crate::diagnostic::{Error, Result};
use crate::evaluate::{Call, Clock, Observer};
use crate::os::interrupted;
use crate::run::{self, Loaded, Outcome, Settings};
use crate::search::Stop;

/// A shorter search, with the build and the start of the program that it needs, would hardly get through its first
/// candidates.
const LEAST_SECONDS: f64 = 6.0;
/// What follows each search: the choice among its finalists, and its roofline.
const CLOSING_SECONDS: f64 = 2.5;

/// Searches the region at a position on so many threads, in the run folder that the settings name.
pub type Searcher<'a> = &'a dyn Fn((&Loaded, usize, u16), &Settings, &mut dyn Observer) -> Result<Outcome>;

pub struct Searches<'a> {
    pub program: &'a Program,
    pub targets: &'a [Target<'a>],
    pub goal: &'a Goal,
    pub search: Searcher<'a>,
    pub threads: &'a dyn Fn(&Target) -> u16,
    /// The threads that the rest of the program runs on, and the time that it may take to come to a call.
    pub program_threads: u16,
    pub startup_limit: Duration,
}

fn is_done(class: &Class) -> bool {
    class.outcome.as_ref().is_some_and(|outcome| outcome.stopped != Stop::Interrupted.name())
}

/// The class at this position of the region at that one.
fn class(folder: &mut Folder, (region, at): (usize, usize)) -> Result<&mut Class> {
    let class = folder.record.regions.as_mut().and_then(|regions| regions.get_mut(region)?.classes.get_mut(at));
    class.ok_or_else(|| Error::internal("a class of calls is lost"))
}

impl Searches<'_> {
    fn search(
        &self,
        (region, at): (usize, usize),
        folder: &mut Folder,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let target = &self.targets[region];
        let function = target.function;
        // Two files of one name may have functions of one name.
        let name = format!("{}-{}-class-{}", region + 1, Patch::stem(&function.file, &function.name), at + 1);
        let out = folder.path.join(&name);
        let class = class(folder, (region, at))?;
        class.folder = Some(name);
        let call = Call {
            objects: self.program.objects_without(function.unit)?,
            has_openmp: self.program.has_openmp(),
            threads: self.program_threads.into(),
            distances: class.reuse_distances.clone(),
        };
        let settings = Settings {
            others: Vec::new(),
            entry: class.entry,
            call: Some(call),
            budget: class.budget.map(Duration::from_secs_f64),
            startup_limit: Some(self.startup_limit),
            out: Some(out),
            output: None,
            ..self.goal.settings.clone()
        };
        let length = class.budget.map_or(String::new(), |seconds| format!(" for {seconds:.0} s"));
        observer.note(&format!("{}: note: searching{length}, on {}", target.region().scop().place, class.calls));
        folder.record.program_starts += 1;
        folder.save()?;
        (self.search)((&function.loaded, target.index, (self.threads)(target)), &settings, observer)
    }

    /// Searches the classes that have no outcome yet, until the `clock` shows the seconds of `end`.
    pub fn run(&self, folder: &mut Folder, clock: Clock, end: Option<f64>, observer: &mut dyn Observer) -> Result<()> {
        let regions = folder.record.regions().iter().enumerate();
        let all = regions
            .flat_map(|(region, own)| own.classes.iter().enumerate().map(move |(at, class)| ((region, at), class)));
        let mut pending: Vec<_> =
            all.filter(|(_, class)| !is_done(class)).map(|(key, class)| (key, class.clone())).collect();
        pending.sort_by(|one, other| other.1.possible_saving.total_cmp(&one.1.possible_saving));
        let total: f64 = pending.iter().map(|(_, class)| class.possible_saving).sum();
        let portions: Vec<_> = pending.iter().map(|(_, class)| class.possible_saving / total).collect();
        let begun: Vec<_> = pending.iter().map(|(_, class)| class.folder.is_some()).collect();
        let left = || end.map(|end| end - clock.elapsed());
        let searches = left().map_or(f64::INFINITY, |seconds| seconds / (LEAST_SECONDS + CLOSING_SECONDS));
        let shares = run::shares(&portions, &begun, searches);
        for (position, (key, _)) in pending.into_iter().enumerate().take_while(|_| !interrupted()) {
            let own = class(folder, key)?;
            own.untried = (shares[position] == 0.0).then(|| "it could save too little for this budget".into());
            if own.untried.is_some() {
                continue;
            }
            let share = shares[position] / shares[position..].iter().sum::<f64>();
            own.budget = own.budget.or(left().map(|seconds| (seconds * share - CLOSING_SECONDS).max(LEAST_SECONDS)));
            match self.search(key, folder, observer) {
                Ok(outcome) => class(folder, key)?.outcome = Some(outcome),
                Err(_) if interrupted() => {}
                Err(error) => {
                    observer.note(&error.to_string().replacen("error:", "note: these calls are not tuned:", 1));
                    class(folder, key)?.untried = Some(error.message);
                }
            }
            folder.record.elapsed = clock.elapsed();
            folder.save()?;
        }
        Ok(())
    }
}
