//! A genetic search of an affine space, whose every child is a legal point and a new program. Like Polyite's, its operators
//! replace rows and dimensions and then repair what follows. Many children are bred for each that is timed.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::programs::Programs;
use super::shard::Shard;
use super::strategy::{Judge, Stop, Strategy, until_stale};
use crate::space::{Point, Schedules};

/// A search has time for about a hundred points, and should get through a dozen generations.
const BROOD: usize = 6;
/// The children that are bred for a generation, of which the estimate picks all but one. That one may show it to be wrong.
const BRED: usize = 160;
/// Generations in which the estimate alone selects, and the parents that each of them keeps.
const UNTIMED_GENERATIONS: usize = 6;
const UNTIMED_PARENTS: usize = 12;
/// Generations without a new program, after which the space counts as used up.
const PATIENCE: usize = 20;
/// Each parent is this much less likely than the one before. The first is one of the very best, and its mate may be any.
const PARENT_DECAY: f64 = 0.6;
const MATE_DECAY: f64 = 0.8;

pub struct Genetic;

/// Children of `parents`, of which the best come first. Of ten, two are crossed, three are changed twice and five once.
pub fn brood(space: &Schedules, parents: &[Point], random: &mut impl Rng) -> Vec<Point> {
    let child = |seed: u64| {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut pick = |decay| parents.iter().find(|_| !random.random_bool(decay)).or(parents.first());
        let (parent, mate) = (pick(PARENT_DECAY)?, pick(MATE_DECAY)?);
        match random.random_range(0..10) {
            0 | 1 if parent != mate => space.crossed(parent, mate, random),
            2..=4 => space.changed(&space.changed(parent, random)?, random),
            _ => space.changed(parent, random),
        }
    };
    (0..BRED).map(|_| random.random()).collect::<Vec<_>>().into_par_iter().filter_map(child).collect()
}

/// The best of each class, from the descendants of `start` that the estimate favours.
fn founders(programs: &Programs, start: &Point, random: &mut impl Rng) -> Vec<Point> {
    let mut population = vec![start.clone()];
    for _ in 0..UNTIMED_GENERATIONS {
        population.extend(brood(programs.space, &population, random));
        let mut classes = std::collections::HashSet::new();
        let ranked = programs.ranked(population, random).into_iter();
        population =
            ranked.filter(|point| classes.insert(programs.space.estimate(point).class)).take(UNTIMED_PARENTS).collect();
    }
    population
}

impl Strategy<Schedules<'_>> for Genetic {
    fn search(&self, space: &Schedules, judge: &mut dyn Judge<Point>, seed: u64, shard: Shard) -> Result<(), Stop> {
        let random = &mut shard.random(seed);
        let Some(start) = space.start() else { return Ok(()) };
        let mut programs = Programs::new(space);
        let mut founders = founders(&programs, &start, random);
        founders.extend(brood(space, &founders, random));
        let mut first = programs.claim([start.clone()], 1);
        first.extend(programs.claim_promising(&mut programs.estimated(founders, random), BROOD));
        programs.time(&first, judge)?;
        until_stale(judge, PATIENCE, |judge| {
            let children = brood(space, &programs.parents(&start), random);
            let mut chosen = programs.claim_promising(&mut programs.estimated(children.clone(), random), BROOD - 1);
            let newcomers = std::iter::repeat_with(|| space.random_point(random)).take(BROOD).flatten();
            chosen.extend(programs.claim(children.into_iter().chain(newcomers), 1));
            programs.time(&chosen, judge).map(drop)
        })
    }
}
