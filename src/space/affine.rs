//! The affine space: for each time dimension, a polytope of legal coefficients.

use rand::Rng;
use rayon::prelude::*;

use super::coefficients::{Bounds, Class, Coefficients, Point};
use crate::math::{Budget, Count, Generator, Polytope, Wish};

/// Rounds of the random walk that evens out a drawn point.
const SWEEPS: usize = 8;

/// The most dimensions times squared coefficients that are counted.
const COUNT_LIMIT: usize = 1_500_000;
/// The solver's work for all estimates: about 15 s of one core.
const COUNT_WORK: u64 = 3_000_000_000;

#[derive(Clone)]
pub struct Dimension {
    pub polytope: Polytope,
    pub generator: Generator,
    /// The number of dependences that every point satisfies strongly here.
    pub satisfied: usize,
}

/// Legal schedules: any choice of one point from each dimension is one.
#[derive(Clone)]
pub struct Space {
    pub coefficients: Coefficients,
    pub bounds: Bounds,
    pub dimensions: Vec<Dimension>,
    pub dependences: usize,
    /// Whether some dependence was too complex for Farkas' lemma and was widened, which leaves out
    /// some legal schedules.
    pub narrowed: bool,
}

#[derive(Clone, Debug)]
pub struct Sizes {
    pub all: Count,
    pub legal: Count,
    /// The legal choices of iterator coefficients.
    pub iterators: Count,
}

impl Sizes {
    pub fn total(each: &[Sizes]) -> Sizes {
        let product = |pick: fn(&Sizes) -> &Count| each.iter().map(pick).fold(Count::exact(1), Count::times);
        Sizes {
            all: product(|sizes| &sizes.all),
            legal: product(|sizes| &sizes.legal),
            iterators: product(|sizes| &sizes.iterators),
        }
    }
}

impl Space {
    /// The sizes of each dimension, however long they take.
    pub fn sizes(&self) -> Vec<Sizes> {
        self.sizes_within(&Budget::of(u64::MAX)).expect("centuries of work do not spend this budget")
    }

    /// The sizes of each dimension, if they take no more than seconds.
    pub fn quick_sizes(&self) -> Option<Vec<Sizes>> {
        // An estimate fixes each coefficient in turn, and finds a whole point each time.
        let is_hopeless = self.dimensions.len() * self.coefficients.len().pow(2) > COUNT_LIMIT;
        if is_hopeless { None } else { self.sizes_within(&Budget::of(COUNT_WORK)) }
    }

    fn sizes_within(&self, budget: &Budget) -> Option<Vec<Sizes>> {
        let sizes = |Dimension { polytope, generator, .. }: &Dimension| {
            let count = |prefix| Count::of_prefix(polytope, generator, prefix, budget);
            let (legal, iterators) =
                rayon::join(|| count(self.coefficients.len()), || count(self.coefficients.of(Class::Iterator).end));
            Some(Sizes { all: Count::of_box(&polytope.bounds), legal: legal?, iterators: iterators? })
        };
        self.dimensions.par_iter().map(sizes).collect()
    }

    pub fn contains(&self, point: &Point) -> bool {
        point.len() == self.dimensions.len()
            && point.iter().all(|row| row.len() == self.coefficients.len())
            && self.dimensions.iter().zip(point).all(|(dimension, row)| dimension.polytope.contains(row))
    }

    /// The point nearest 0.
    pub fn origin(&self) -> Point {
        self.dimensions.iter().map(|dimension| dimension.generator.complete(&[])).collect()
    }

    /// A point drawn nearly uniformly.
    pub fn draw(&self, random: &mut impl Rng) -> Point {
        self.dimensions.iter().map(|dimension| dimension.generator.draw(SWEEPS, random)).collect()
    }

    /// A point with about `count` coefficients drawn at random, and the rest near 0. Its loops are
    /// far simpler than those of a uniform draw.
    pub fn draw_sparse(&self, count: usize, random: &mut impl Rng) -> Point {
        let odds = (count as f64 / (self.coefficients.len() * self.dimensions.len()).max(1) as f64).min(1.0);
        let row = |dimension: &Dimension| {
            let chosen: Vec<_> = (0..self.coefficients.len()).filter(|_| random.random_bool(odds)).collect();
            dimension.generator.grant(&chosen.into_iter().map(|var| (var, Wish::Random)).collect::<Vec<_>>(), random)
        };
        self.dimensions.iter().map(row).collect()
    }

    /// Every point, in lexicographic order, in constant memory.
    pub fn points(&self) -> impl Iterator<Item = Point> + '_ {
        let start: Box<dyn Iterator<Item = Point>> = Box::new(std::iter::once(Vec::new()));
        self.dimensions.iter().fold(start, |prefixes, dimension| {
            Box::new(prefixes.flat_map(move |prefix| {
                dimension
                    .generator
                    .stream((0..self.coefficients.len()).collect())
                    .map(move |row| [prefix.clone(), vec![row]].concat())
            }))
        })
    }
}
