//! A shared machine changes its speed by more than one good step of a search gains. So the leader is
//! timed again beside later candidates, and their times are scaled by the change in its own.

use crate::diagnostic::Result;
use crate::measure::{Bench, Candidate, Effort};

/// A leader that takes longer than this is not worth timing again.
const LONG_RUN: f64 = 1.0;
/// A lead below this factor may be luck, and has to be shown a second time.
const CLOSE: f64 = 1.15;

pub struct Pace {
    /// What a score is multiplied by to give seconds now.
    pub factor: f64,
    /// The best candidate that has been timed, and its score.
    leader: Option<(Candidate, f64)>,
}

impl Pace {
    pub fn new() -> Pace {
        Pace { factor: 1.0, leader: None }
    }

    /// Takes up the leader of an earlier sitting, whose scores then stay comparable.
    pub fn follow(&mut self, leader: Candidate, score: f64) {
        self.leader = Some((leader, score));
    }

    pub fn leader_seconds(&self) -> Option<f64> {
        self.leader.as_ref().map(|leader| leader.1 * self.factor)
    }

    fn again(bench: &mut Bench, candidate: &Candidate, seconds: f64) -> Result<Option<f64>> {
        let effort = Effort { repeats: None, cut_off: 4.0 * seconds + 0.1, hopeless: f64::INFINITY };
        let timing = if seconds < LONG_RUN { bench.retime(candidate, &effort, false)? } else { None };
        Ok(timing.map(|timing| timing.seconds()))
    }

    /// Times the leader again.
    pub fn update(&mut self, bench: &mut Bench) -> Result<()> {
        if let Some((candidate, score)) = &self.leader
            && let Some(seconds) = Pace::again(bench, candidate, score * self.factor)?
        {
            self.factor = seconds / score;
        }
        Ok(())
    }

    /// The score of a candidate that has just taken `seconds`.
    pub fn score(&mut self, bench: &mut Bench, candidate: &Candidate, mut seconds: f64) -> Result<f64> {
        if self.leader_seconds().is_some_and(|best| (best / CLOSE..best).contains(&seconds)) {
            self.update(bench)?;
            seconds = Pace::again(bench, candidate, seconds)?.unwrap_or(seconds);
        }
        let score = seconds / self.factor;
        if self.leader.as_ref().is_none_or(|leader| score < leader.1) {
            self.leader = Some((candidate.clone(), score));
        }
        Ok(score)
    }
}
