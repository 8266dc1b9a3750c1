//! The search of the tuning space: the model's seeds, then changes to the best, one at a time.

use std::collections::HashSet;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::driver::Proposal;
use super::{Driver, Ranking, Stop};
use crate::space::{Genome, Tuning};

const POPULATION: usize = 6;
/// Rounds without a new candidate after which the space counts as used up.
const PATIENCE: usize = 50;

struct Search<'a, 'b, 'c> {
    driver: &'a mut Driver<'b, 'c>,
    tuning: &'a Tuning,
    best: Ranking<Genome>,
    tried: HashSet<Genome>,
}

impl Search<'_, '_, '_> {
    fn evaluate(&mut self, genomes: Vec<Genome>) -> Result<(), Stop> {
        let tuning = self.tuning;
        let (genomes, steps): (Vec<_>, Vec<_>) = genomes
            .into_par_iter()
            .filter_map(|genome| tuning.steps(&genome).ok().map(|steps| (genome, steps)))
            .unzip();
        let propose = |steps: String| Proposal { label: label(&steps), steps, coefficients: Vec::new(), order: None };
        let scores = self.driver.evaluate(&steps.into_iter().map(propose).collect::<Vec<_>>())?;
        self.best.add(genomes, scores);
        Ok(())
    }

    fn child(&self, seeds: &[Genome], random: &mut impl Rng) -> Option<Genome> {
        let parent = self.best.pick(0.35, random).or_else(|| seeds.get(random.random_range(0..seeds.len().max(1))))?;
        Some(match (random.random_range(0..10), self.best.pick(0.8, random)) {
            (0, Some(other)) => self.tuning.cross(parent, other, random),
            (1..=3, _) => self.tuning.mutate(&self.tuning.mutate(parent, random), random),
            _ => self.tuning.mutate(parent, random),
        })
    }
}

/// The steps on one line. It is still a recipe.
fn label(steps: &str) -> String {
    steps.replace("\",\n         \"", "; ").trim_end().replace('\n', "; ")
}

pub fn tune(driver: &mut Driver, tuning: &Tuning, seed: u64) -> Stop {
    let (mut random, batch) = (ChaCha8Rng::seed_from_u64(seed), 2 * rayon::current_num_threads().min(8));
    let seeds = tuning.seeds();
    let mut search = Search { driver, tuning, best: Ranking::new(POPULATION), tried: seeds.iter().cloned().collect() };
    // Seeds have the first half of the time to themselves. After that they take turns with changes.
    let (half, mut waiting) = (search.driver.time_left() / 2, seeds.chunks(batch));
    let (mut stale, mut round) = (0, 0);
    while stale < PATIENCE {
        let before = search.driver.judged();
        round += 1;
        let seeding = search.driver.time_left() > half || search.driver.limits.deadline.is_none() || round % 3 == 0;
        let genomes = seeding.then(|| waiting.next()).flatten().map_or_else(
            || {
                let children: Vec<_> = (0..4 * batch).filter_map(|_| search.child(&seeds, &mut random)).collect();
                children.into_iter().filter(|child| search.tried.insert(child.clone())).take(batch).collect()
            },
            <[Genome]>::to_vec,
        );
        if let Err(stop) = search.evaluate(genomes) {
            return stop;
        }
        stale = if search.driver.judged() == before { stale + 1 } else { 0 };
    }
    Stop::Finished
}
