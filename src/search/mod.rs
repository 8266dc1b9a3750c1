//! Searches. A strategy proposes candidates and receives their scores; the driver alone compiles,
//! times, keeps the budgets and decides when to stop.

mod decoupling;
mod driver;
mod exhaustive;
mod explore;
mod finish;
mod genetic;
mod pace;
mod parameters;
mod random;
mod replay;
mod sample;
mod tune;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub use decoupling::Traversal;
pub use driver::{Driver, Limits, Observer, Stop, Subject, ensure_guard_passes};
pub use exhaustive::{Shard, ensure_enumerable};
pub use explore::{coefficient_columns, explore};
pub use finish::{Finish, finish};
pub use parameters::{Tunable, tune_parameters};
pub use replay::{Replay, replay};
pub use sample::{sample_affine, sample_steps, sample_tuning};
pub use tune::tune;

use crate::space::{Point, Space};

/// Lower is better. `None` is a candidate that failed or was cut off.
pub type Score = Option<f64>;

/// What a strategy asks. A point that was judged before costs nothing.
pub trait Judge {
    fn judge(&mut self, points: &[Point]) -> Result<Vec<Score>, Stop>;

    /// The number of different points judged so far.
    fn judged(&self) -> usize;
}

#[derive(Clone, Debug)]
pub enum Strategy {
    Exhaustive(Shard),
    Random,
    Decoupling(Traversal),
    Genetic,
}

impl Strategy {
    pub fn run(&self, space: &Space, seed: u64, judge: &mut dyn Judge) -> Stop {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let ended = match self {
            Strategy::Exhaustive(shard) => exhaustive::search(space, *shard, judge),
            Strategy::Random => random::search(space, judge, random),
            Strategy::Decoupling(traversal) => decoupling::search(space, traversal, judge, random),
            Strategy::Genetic => genetic::search(space, judge, random),
        };
        ended.err().unwrap_or(Stop::Finished)
    }
}

/// Calls `round` until it has found nothing new `patience` times in a row.
fn until_stale(
    judge: &mut dyn Judge,
    patience: usize,
    mut round: impl FnMut(&mut dyn Judge) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let mut stale = 0;
    while stale < patience {
        let before = judge.judged();
        round(judge)?;
        stale = if judge.judged() == before { stale + 1 } else { 0 };
    }
    Ok(())
}

/// The best candidates so far, the best first, no two with the same score.
struct Ranking<T> {
    entries: Vec<(f64, T)>,
    size: usize,
}

impl<T> Ranking<T> {
    fn new(size: usize) -> Ranking<T> {
        Ranking { entries: Vec::new(), size }
    }

    /// Equal scores are one measurement, of candidates with one execution order.
    fn add(&mut self, candidates: impl IntoIterator<Item = T>, scores: Vec<Score>) {
        self.entries
            .extend(scores.into_iter().zip(candidates).filter_map(|(score, candidate)| Some((score?, candidate))));
        self.entries.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.entries.dedup_by(|a, b| a.0 == b.0);
        self.entries.truncate(self.size);
    }

    /// An entry at random. Each is `decay` times as likely as the one before.
    fn pick(&self, decay: f64, random: &mut impl rand::Rng) -> Option<&T> {
        self.entries.iter().find(|_| !random.random_bool(decay)).or(self.entries.first()).map(|entry| &entry.1)
    }
}

#[cfg(test)]
mod tests;
