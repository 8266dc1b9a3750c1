//! What every space offers a strategy.

use std::hash::{DefaultHasher, Hash, Hasher};

use rand::Rng;
use rand::seq::IndexedRandom;

use super::{Class, Genome, Point, Space, Tuning};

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

impl Searchable for Space {
    type Point = Point;

    fn seeds(&self) -> Vec<Point> {
        vec![self.origin()]
    }

    fn draw(&self, random: &mut impl Rng) -> Option<Point> {
        Some(Space::draw(self, random))
    }

    /// The legal points that differ by 1 in one coefficient.
    fn neighbours(&self, point: &Point) -> Vec<Point> {
        let mut neighbours = Vec::new();
        for dimension in 0..point.len() {
            for (var, by) in (0..self.coefficients.len()).flat_map(|var| [(var, 1), (var, -1)]) {
                let mut moved = point.clone();
                moved[dimension][var] += by;
                neighbours.extend(self.contains(&moved).then_some(moved));
            }
        }
        neighbours
    }

    /// Redraws some coefficients of one dimension: most often those of iterators, which decide most of the speed.
    fn mutate(&self, point: &Point, random: &mut impl Rng) -> Point {
        let classes = [Class::Iterator, Class::Iterator, Class::Iterator, Class::Parameter, Class::Constant];
        let class = classes.choose(random).copied().unwrap_or(Class::Iterator);
        let dimension = random.random_range(0..point.len());
        let mut child = point.clone();
        child[dimension] = self.redraw(point, dimension, class, random);
        child
    }

    /// Each dimension is legal whatever the others are.
    fn cross(&self, first: &Point, second: &Point, random: &mut impl Rng) -> Point {
        mix(first, second, random)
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

    fn family(&self, genome: &Genome) -> usize {
        genome.skeleton
    }

    fn change(&self, genome: &Genome, neighbour: &Genome) -> u64 {
        genome.change_to(neighbour)
    }
}
