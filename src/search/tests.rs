use std::collections::HashSet;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::decoupling::Decoupling;
use super::exhaustive::Exhaustive;
use super::genetic::Genetic;
use super::random::Random;
use super::*;
use crate::recipe::Script;
use crate::space::{Class, Grid, Hardware, Point, Searchable, Shape, Tuning};
use crate::testing::{region_of, tests_everything};

/// Scores a point by its distance from a goal, in iterator coefficients above all.
struct Landscape<'a> {
    space: &'a Space,
    goal: Point,
    seen: Vec<Point>,
    limit: usize,
}

impl Landscape<'_> {
    fn score(&self, point: &Point) -> f64 {
        let iterators = self.space.coefficients.of(Class::Iterator);
        let distance = |(var, (a, b)): (usize, (&i64, &i64))| {
            (a - b).abs() as f64 * if iterators.contains(&var) { 1.0 + var as f64 / 50.0 } else { 0.01 }
        };
        1.0 + point.iter().zip(&self.goal).flat_map(|(a, b)| a.iter().zip(b).enumerate()).map(distance).sum::<f64>()
    }
}

impl Judge<Point> for Landscape<'_> {
    fn judge(&mut self, points: &[Point]) -> Result<Vec<Score>, Stop> {
        for point in points {
            assert!(self.space.contains(point), "an illegal point was proposed");
            if !self.seen.contains(point) {
                self.seen.push(point.clone());
            }
        }
        if self.seen.len() > self.limit {
            Err(Stop::Candidates)
        } else {
            Ok(points.iter().map(|point| Some(self.score(point))).collect())
        }
    }

    fn judged(&self) -> usize {
        self.seen.len()
    }
}

fn space(kernel: &str) -> Space {
    let region = region_of(format!("bench_kernels/{kernel}.c"));
    Space::build(region.scop(), region.dependences(), &Shape::default()).unwrap()
}

fn search<'a>(space: &'a Space, strategy: &dyn Strategy<Space>, seed: u64, limit: usize) -> (Landscape<'a>, Stop) {
    let goal = space.draw_sparse(12, &mut ChaCha8Rng::seed_from_u64(100 + seed));
    let mut landscape = Landscape { space, goal, seen: Vec::new(), limit };
    let stop = strategy.search(space, &mut landscape, seed, Shard::WHOLE).err().unwrap_or(Stop::Finished);
    (landscape, stop)
}

#[test]
fn the_heuristics_stay_legal_and_beat_random_search() {
    let space = space("compress");
    let seeds = if tests_everything() { 5 } else { 2 };
    let mean_best = |strategy: &dyn Strategy<Space>| {
        let best = |(landscape, _): (Landscape, Stop)| {
            landscape.seen.iter().map(|point| landscape.score(point)).fold(f64::MAX, f64::min)
        };
        (0..seeds).map(|seed| best(search(&space, strategy, seed, 150))).sum::<f64>() / seeds as f64
    };
    let random = mean_best(&Random);
    assert!(mean_best(&Genetic) < random);
    assert!(mean_best(&Decoupling("ipc".parse().unwrap())) < random);
}

#[test]
fn decoupling_tries_every_iterator_class_before_other_coefficients() {
    let space = space("matmult");
    let (landscape, stop) = search(&space, &Decoupling("ipc".parse().unwrap()), 1, 1000);
    let classes: HashSet<_> =
        landscape.seen[..76].iter().map(|point| &point[0][space.coefficients.of(Class::Iterator)]).collect();
    assert_eq!(classes.len(), 76);
    assert!(matches!(stop, Stop::Finished) && landscape.seen.len() < 250 && landscape.seen.contains(&landscape.goal));
    assert_eq!(search(&space, &Decoupling("i".parse().unwrap()), 1, 1000).0.seen.len(), 76);
}

#[test]
fn a_dimension_that_is_not_traversed_stays_at_its_origin() {
    let space = space("compress");
    let seen = search(&space, &Decoupling("-,ipc".parse().unwrap()), 1, 60).0.seen;
    assert!(seen.len() > 20 && seen.iter().all(|point| point[0] == space.origin()[0]));
}

#[test]
fn shards_partition_the_space() {
    let space = space("matmult");
    let part = |strategy: &dyn Strategy<Space>, shard, limit| {
        let mut landscape = Landscape { space: &space, goal: space.origin(), seen: Vec::new(), limit };
        _ = strategy.search(&space, &mut landscape, 1, shard);
        landscape.seen
    };
    let drawn = [0, 1].map(|index| part(&Random, Shard { index, count: 2 }, 31));
    let dealt: Vec<_> = (0..64).map(|at| drawn[at % 2][at / 2].clone()).collect();
    assert_eq!(dealt, part(&Random, Shard::WHOLE, 63));
    let shard = |index| part(&Exhaustive, Shard { index, count: 5 }, 1000);
    let sizes: Vec<_> =
        (0..5).map(|index| Exhaustive.total(&space, Shard { index, count: 5 }).unwrap().unwrap() as usize).collect();
    assert_eq!((0..5).map(|index| shard(index).len()).collect::<Vec<_>>(), sizes);
    assert_eq!((0..5).flat_map(shard).collect::<HashSet<_>>().len(), 912);
}

/// Scores each different point better than the last, and ends the search at `limit`.
struct Tally<P> {
    seen: Vec<P>,
    limit: usize,
}

impl<P: Clone + PartialEq> Judge<P> for Tally<P> {
    fn judge(&mut self, points: &[P]) -> Result<Vec<Score>, Stop> {
        let score = |point: &P| {
            let at = self.seen.iter().position(|seen| seen == point).unwrap_or(self.seen.len());
            if at == self.limit {
                return Err(Stop::Candidates);
            }
            self.seen.extend((at == self.seen.len()).then(|| point.clone()));
            Ok(Some(1.0 / (1.0 + at as f64)))
        };
        points.iter().map(score).collect()
    }

    fn judged(&self) -> usize {
        self.seen.len()
    }
}

fn proposed<S: Searchable>(strategy: &dyn Strategy<S>, space: &S, seed: u64, limit: usize) -> Vec<S::Point> {
    let mut tally = Tally { seen: Vec::new(), limit };
    _ = strategy.search(space, &mut tally, seed, Shard::WHOLE);
    tally.seen
}

fn grid() -> Grid {
    let script = Script::parse("recipe", "A = param(32, 8, 256)\nB = param(32, 8, 256)").unwrap();
    Grid::new(&script.bind(&Default::default()).unwrap().parameters)
}

#[test]
fn a_general_strategy_works_on_every_space_and_repeats_from_its_seed() {
    fn check<S: Searchable>(space: &S) {
        for strategy in [&Random as &dyn Strategy<S>, &Climb] {
            let points = proposed(strategy, space, 1, 20);
            assert!(points.len() == 20 && points == proposed(strategy, space, 1, 20));
        }
        assert!(proposed(&Climb, space, 1, 1)[0] == space.seeds()[0]);
    }
    let affine = space("matmult");
    check(&affine);
    assert!(proposed(&Climb, &affine, 1, 50).iter().all(|point| affine.contains(point)));
    check(&grid());
    let hardware =
        Hardware { caches: [32 << 10, 512 << 10], vector_bytes: 32, registers: 16, threads: 1, instructions: None };
    check(&Tuning::new(&region_of("bench_kernels/matmult.c"), hardware).unwrap());
}

/// Points are a family and a place in it. The only change is one step on.
struct Paths;

impl Searchable for Paths {
    type Point = (usize, i32);

    fn seeds(&self) -> Vec<Self::Point> {
        vec![(0, 0), (1, 0), (2, 0)]
    }

    fn draw(&self, _: &mut impl rand::Rng) -> Option<Self::Point> {
        None
    }

    fn neighbours(&self, &(family, place): &Self::Point) -> Vec<Self::Point> {
        vec![(family, place + 1)]
    }

    fn mutate(&self, point: &Self::Point, _: &mut impl rand::Rng) -> Self::Point {
        *point
    }

    fn cross(&self, first: &Self::Point, _: &Self::Point, _: &mut impl rand::Rng) -> Self::Point {
        *first
    }

    fn family(&self, point: &Self::Point) -> usize {
        point.0
    }
}

/// The first family leads at first and gains nothing. The second is close behind and the third far, and both gain.
struct Slopes(Vec<(usize, i32)>);

impl Judge<(usize, i32)> for Slopes {
    fn judge(&mut self, points: &[(usize, i32)]) -> Result<Vec<Score>, Stop> {
        self.0.extend(points);
        let score = |&(family, place): &(usize, i32)| {
            [1.0 + f64::from(place), 1.1, 2.0][family] - 0.07 * f64::from(place.min(3))
        };
        Ok(points.iter().map(|point| Some(score(point))).collect())
    }

    fn judged(&self) -> usize {
        self.0.len()
    }
}

#[test]
fn the_climb_also_changes_a_close_rival_from_another_family() {
    let mut slopes = Slopes(Vec::new());
    Climb.search(&Paths, &mut slopes, 1, Shard::WHOLE).unwrap();
    assert!(slopes.0.contains(&(1, 3)) && !slopes.0.contains(&(2, 1)), "{:?}", slopes.0);
    let mut slopes = Slopes(Vec::new());
    ClimbFrom(vec![(2, 7), (0, 0)]).search(&Paths, &mut slopes, 1, Shard::WHOLE).unwrap();
    assert_eq!(slopes.0[..4], [(2, 7), (0, 0), (1, 0), (2, 0)]);
}

#[test]
fn the_descent_moves_one_parameter_at_a_time_from_the_defaults() {
    let settings = proposed(&Descent, &grid(), 1, 3);
    assert!(settings[0] == [32, 32] && settings[1][0] < 32 && settings[2][0] > 32, "{settings:?}");
    assert!(settings.iter().all(|setting| setting[1] == 32));
}
