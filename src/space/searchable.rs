//! What every space offers a strategy.

use std::hash::{DefaultHasher, Hash, Hasher};

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Class, Fusions, Genome, Point, Schedules, Structure, Tuning};
use crate::model::StatementId;

/// The two extremes of fusion, and a few structures between them.
const FUSION_SEEDS: usize = 8;

/// A set of points, and ways to move among them. It knows nothing of their times.
pub trait Searchable: Sync {
    type Point: Clone + Eq + Hash + Send + Sync;

    /// Points to start from, the most promising first.
    fn seeds(&self) -> Vec<Self::Point>;

    /// A point at random, if there is any.
    fn draw(&self, random: &mut impl Rng) -> Option<Self::Point>;

    /// The points that are one change away, the most promising first.
    fn neighbours(&self, point: &Self::Point) -> Vec<Self::Point>;

    /// The point after a small random change.
    fn mutate(&self, point: &Self::Point, random: &mut impl Rng) -> Self::Point;

    /// A point that takes each of its parts from one of the two.
    fn cross(&self, first: &Self::Point, second: &Self::Point, random: &mut impl Rng) -> Self::Point;

    /// A further point to start from, which is worth making only for a longer search. They are asked for in order.
    fn later_seed(&self, _number: usize) -> Option<Self::Point> {
        None
    }

    /// Points of different families are not reached from one another by any number of changes.
    fn family(&self, _point: &Self::Point) -> usize {
        0
    }

    /// A key for the change from a point to its neighbour. A space that can recognise the same change to another
    /// point gives that the same key.
    fn change(&self, point: &Self::Point, neighbour: &Self::Point) -> u64 {
        let mut hasher = DefaultHasher::new();
        (point, neighbour).hash(&mut hasher);
        hasher.finish()
    }
}

/// Each item from either list, with equal odds.
pub(super) fn mix<T: Clone>(first: &[T], second: &[T], random: &mut impl Rng) -> Vec<T> {
    first.iter().zip(second).map(|(a, b)| if random.random() { a } else { b }.clone()).collect()
}

impl Searchable for Schedules<'_> {
    type Point = Point;

    fn seeds(&self) -> Vec<Point> {
        Vec::from_iter(self.start())
    }

    fn draw(&self, random: &mut impl Rng) -> Option<Point> {
        self.random_point(random)
    }

    fn neighbours(&self, point: &Point) -> Vec<Point> {
        let levels: Vec<_> = (0..self.affine.loops().len()).collect();
        let random = &mut ChaCha8Rng::seed_from_u64(0);
        Class::ALL.into_iter().flat_map(|class| self.changes(point, &levels, class, random)).collect()
    }

    fn mutate(&self, point: &Point, random: &mut impl Rng) -> Point {
        self.changed(point, random).unwrap_or_else(|| point.clone())
    }

    fn cross(&self, first: &Point, second: &Point, random: &mut impl Rng) -> Point {
        self.crossed(first, second, random).unwrap_or_else(|| first.clone())
    }
}

impl Searchable for Fusions {
    type Point = Structure;

    fn seeds(&self) -> Vec<Structure> {
        self.spread(FUSION_SEEDS)
    }

    fn draw(&self, random: &mut impl Rng) -> Option<Structure> {
        Some(Fusions::draw(self, random).0)
    }

    fn neighbours(&self, structure: &Structure) -> Vec<Structure> {
        Fusions::neighbours(self, structure)
    }

    fn mutate(&self, structure: &Structure, random: &mut impl Rng) -> Structure {
        Fusions::neighbours(self, structure).choose(random).unwrap_or(structure).clone()
    }

    /// The first few parts of one, and then the other's without their statements. No dependence leads back into those.
    fn cross(&self, first: &Structure, second: &Structure, random: &mut impl Rng) -> Structure {
        let kept = &first[..random.random_range(0..=first.len())];
        let rest = |part: &Vec<StatementId>| {
            part.iter().copied().filter(|id| !kept.iter().any(|part| part.contains(id))).collect()
        };
        kept.iter().cloned().chain(second.iter().map(rest)).filter(|part| !part.is_empty()).collect()
    }
}

impl Searchable for Tuning {
    type Point = Genome;

    fn seeds(&self) -> Vec<Genome> {
        Tuning::seeds(self)
    }

    fn draw(&self, random: &mut impl Rng) -> Option<Genome> {
        Tuning::draw(self, random)
    }

    fn neighbours(&self, genome: &Genome) -> Vec<Genome> {
        Tuning::neighbours(self, genome)
    }

    fn mutate(&self, genome: &Genome, random: &mut impl Rng) -> Genome {
        Tuning::mutate(self, genome, random)
    }

    fn cross(&self, first: &Genome, second: &Genome, random: &mut impl Rng) -> Genome {
        Tuning::cross(self, first, second, random)
    }

    fn later_seed(&self, number: usize) -> Option<Genome> {
        Tuning::later_seed(self, number)
    }

    fn family(&self, genome: &Genome) -> usize {
        genome.skeleton
    }

    fn change(&self, genome: &Genome, neighbour: &Genome) -> u64 {
        genome.change_to(neighbour)
    }
}
