//! A genetic search whose every child is a legal point.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::{Judge, Ranking, Stop, until_stale};
use crate::space::{Class, Point, Space};

const POPULATION: usize = 10;
const BROOD: usize = 8;

pub fn search(space: &Space, judge: &mut dyn Judge, random: &mut impl Rng) -> Result<(), Stop> {
    let statements = space.coefficients.counters.len();
    let mut population = Ranking::new(POPULATION);
    let founders: Vec<_> =
        [space.origin()].into_iter().chain((1..BROOD).map(|_| space.draw_sparse(2 * statements, random))).collect();
    population.add(founders.clone(), judge.judge(&founders)?);
    until_stale(judge, 100, |judge| {
        let child = |_| match (population.pick(0.5, random), population.pick(0.8, random), random.random_range(0..10)) {
            (Some(first), Some(second), 0) if first != second => by_rows(first, second, random),
            (Some(first), Some(second), 1) if first != second => by_columns(space, first, second, random),
            (Some(parent), _, 0..=8) => mutate(space, parent, random),
            _ => space.draw_sparse(3 * statements, random),
        };
        let brood: Vec<_> = (0..BROOD).map(child).collect();
        population.add(brood.clone(), judge.judge(&brood)?);
        Ok(())
    })
}

/// Redraws some coefficients of one dimension, most often iterator coefficients.
pub fn mutate(space: &Space, parent: &Point, random: &mut impl Rng) -> Point {
    let class =
        [Class::Iterator, Class::Iterator, Class::Iterator, Class::Parameter, Class::Constant].choose(random).copied();
    let (mut child, dimension) = (parent.clone(), random.random_range(0..parent.len()));
    child[dimension] = space.redraw(parent, dimension, class.unwrap_or(Class::Iterator), random);
    child
}

/// Each dimension is legal whatever the others are.
pub fn by_rows(first: &Point, second: &Point, random: &mut impl Rng) -> Point {
    first.iter().zip(second).map(|(a, b)| if random.random() { a } else { b }.clone()).collect()
}

/// So is each block of coefficients that no constraint ties to the rest.
pub fn by_columns(space: &Space, first: &Point, second: &Point, random: &mut impl Rng) -> Point {
    let mut child = first.clone();
    for (at, dimension) in space.dimensions.iter().enumerate() {
        dimension
            .polytope
            .blocks()
            .into_iter()
            .filter(|_| random.random())
            .flatten()
            .for_each(|var| child[at][var] = second[at][var]);
    }
    child
}
