//! Moves a bench between the full size and the smaller one at which a search screens its candidates.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Bench, Outcome, Tried};
use crate::diagnostic::{Error, Result};
use crate::evaluate::screen::{self, Sizes};
use crate::os::interrupted;

/// An original that takes no longer than this is never screened. Sweeps are cut down to this time.
const QUICK_SECONDS: f64 = 0.3;
/// The most seconds that are spent on finding out that the full size is slow.
const FIRST_TRY: f64 = 1.0;
/// A size is given up once the original has run for this many times its limit.
const OVERRUN: f64 = 1.5;
/// The least and the most that doubling the sizes is expected to multiply the time by.
const GROWTH: [f64; 2] = [2.0, 16.0];

/// How far a slow region may be reduced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Screening {
    Never,
    Sweeps,
    /// A region without sweeps gets smaller sizes, if its original would take more than these seconds.
    SizesOver(f64),
}

impl Bench<'_> {
    /// The reduced sizes, as in `steps=31`. It is empty at full size.
    pub fn screened_at(&self) -> String {
        self.sizes.show(self.scop)
    }

    /// [`Bench::integers`], with the reduced sizes in place of the program's.
    pub fn present_integers(&self) -> BTreeMap<String, i64> {
        self.integers.clone().into_iter().chain(self.sizes.named(self.scop)).collect()
    }

    /// The seconds that the original would take at full size, at its present speed.
    pub fn full_seconds(&self) -> f64 {
        self.baseline.seconds() * self.sizes.reduction(self.scop, &self.parameters)
    }

    /// Whether the full size works on more memory than the present one, and not only for more sweeps.
    pub fn is_screened_on_less_memory(&self) -> bool {
        !self.sizes.is_full() && screen::fewer_sweeps(self.scop, &self.parameters).is_empty()
    }

    /// Times the original for the first time. A slow one may run at smaller sizes, and one that takes more than the
    /// `longest` seconds even so is refused.
    pub fn time_baseline(&mut self, screening: Screening, repeats: Option<usize>, longest: f64) -> Result<()> {
        self.climb(screening, repeats, longest)?.map_err(|outcome| match outcome {
            Outcome::Slow(_) if !interrupted() => Error::refused(format!(
                "one run of the original takes more than {longest} s, which leaves none of the budget"
            ))
            .remedy("give a --budget of many times its run, or use smaller data"),
            _ => self.failure(outcome),
        })?;
        self.keep_results()
    }

    /// Puts the results of the original, which has just been timed, into slot 0.
    fn keep_results(&mut self) -> Result<()> {
        self.store("keep 0")?.map_err(|outcome| self.failure(outcome))?;
        self.host.dismiss()
    }

    /// Times the original at ever larger sizes, and stays at the last one if the next would take too long.
    fn climb(&mut self, screening: Screening, repeats: Option<usize>, longest: f64) -> Tried<()> {
        let (rungs, limit) = match (screening, screen::fewer_sweeps(self.scop, &self.parameters)) {
            (Screening::Never, _) => (Vec::new(), f64::INFINITY),
            (Screening::SizesOver(limit), none) if none.is_empty() => {
                (screen::smaller_sizes(self.scop, &self.parameters), limit.max(QUICK_SECONDS))
            }
            (_, sweeps) => (sweeps, QUICK_SECONDS),
        };
        match self.time_original(repeats, if rungs.is_empty() { longest } else { limit.min(FIRST_TRY) })? {
            Err(Outcome::Slow(_)) if !rungs.is_empty() => self.host.dismiss()?,
            timed => return Ok(timed),
        }
        let mut reached = Sizes::default();
        let mut last = f64::INFINITY;
        for sizes in rungs.into_iter().chain([Sizes::default()]) {
            // Leaving a cache can cost far more than the growth so far foretells.
            let cut_off = if reached.is_full() { longest } else { OVERRUN * limit };
            match self.resize(sizes.clone(), repeats, cut_off)? {
                Ok(()) => {}
                Err(slow @ Outcome::Slow(_)) if reached.is_full() => return Ok(Err(slow)),
                Err(_) => return self.resize(reached, repeats, longest),
            }
            let seconds = self.baseline.seconds();
            if seconds * (seconds / last).clamp(GROWTH[0], GROWTH[1]) > limit {
                break;
            }
            reached = sizes;
            last = seconds;
        }
        Ok(Ok(()))
    }

    /// Goes to the sizes that [`Bench::screened_at`] gave before the run was resumed.
    pub fn screen_at(&mut self, sizes: &str, repeats: Option<usize>) -> Result<()> {
        let sizes = Sizes::read(self.scop, &self.parameters, sizes);
        if sizes == self.sizes {
            return Ok(());
        }
        self.resize(sizes, repeats, f64::INFINITY)?.map_err(|outcome| self.failure(outcome))?;
        self.keep_results()
    }

    /// Goes to the full size. After Ctrl-C the screened baseline stands.
    pub fn end_screening(&mut self, repeats: Option<usize>) -> Result<()> {
        let ended = (!interrupted()).then(|| self.screen_at("", repeats));
        ended.filter(|_| !interrupted()).unwrap_or(Ok(()))
    }

    /// Builds the original anew at these sizes, and times it.
    fn resize(&mut self, sizes: Sizes, repeats: Option<usize>, cut_off: f64) -> Tried<()> {
        self.host.dismiss()?;
        self.sizes = sizes;
        self.has_exact = false;
        let text = self.scop.surroundings.region.clone();
        match self.compile_texts(vec![text], Duration::from_secs(900))?.pop() {
            Some(Ok(original)) => self.original = original,
            Some(Err(complaint)) => return Ok(Err(Outcome::CompileError(complaint))),
            None => return Err(Error::internal("the compiler was given no original")),
        }
        self.time_original(repeats, cut_off)
    }
}
