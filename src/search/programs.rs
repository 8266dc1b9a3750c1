//! The programs that a heuristic has had timed, so that it proposes only new ones.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::vec::IntoIter;

use rand::Rng;
use rayon::prelude::*;

use super::ranking::Ranking;
use super::rates::Rates;
use super::shard::Shard;
use super::strategy::{Judge, Score, Stop};
use crate::space::{Estimate, Order, Point, Schedules};

/// Estimates that differ by less than this factor mean little, so each seed puts them in another order.
const DOUBT: f64 = 1.02;
/// Points further down are never changed again.
const RANKED: usize = 64;

pub struct Programs<'a> {
    pub space: &'a Schedules<'a>,
    claimed: HashSet<Order>,
    best: Ranking<Point>,
    rates: Rates,
}

impl<'a> Programs<'a> {
    pub fn new(space: &'a Schedules<'a>) -> Programs<'a> {
        Programs { space, claimed: HashSet::new(), best: Ranking::new(RANKED), rates: Rates::default() }
    }

    /// Up to `count` of the points that are new programs. It takes no more from `points` than it needs.
    pub fn claim(&mut self, points: impl IntoIterator<Item = Point>, count: usize) -> Vec<Point> {
        let is_new = |point: &Point| self.space.program(point).is_ok_and(|order| self.claimed.insert(order));
        points.into_iter().filter(is_new).take(count).collect()
    }

    /// The same for the points that promise most. Those that are left in `waiting` end with the best.
    pub fn claim_promising(&mut self, waiting: &mut Vec<(Estimate, Point)>, count: usize) -> Vec<Point> {
        let next = || {
            // Positive numbers are in the order of their bits.
            waiting.sort_by_cached_key(|(estimate, _)| Reverse(self.rates.foretold(estimate).to_bits()));
            let mut best_first = std::iter::from_fn(|| waiting.pop());
            let (estimate, point) = best_first.find(|(_, point)| !self.claim([point.clone()], 1).is_empty())?;
            self.rates.choose(estimate);
            Some(point)
        };
        std::iter::from_fn(next).take(count).collect()
    }

    pub fn time(&mut self, points: &[Point], judge: &mut dyn Judge<Point>) -> Result<Vec<Score>, Stop> {
        let scores = judge.judge(points)?;
        for (point, score) in points.iter().zip(&scores) {
            score.iter().for_each(|&seconds| self.rates.learn(&self.space.estimate(point), seconds));
        }
        self.best.add(points.iter().cloned(), scores.clone());
        Ok(scores)
    }

    /// The timed points, the best first, and then the start, in case none of them has run.
    pub fn parents(&self, start: &Point) -> Vec<Point> {
        self.best.entries.iter().map(|(_, point)| point).chain([start]).cloned().collect()
    }

    /// This shard's classes of iterator coefficients in the loops at `levels`, the cheapest first.
    pub fn classes(&self, start: &Point, levels: &[usize], seed: u64, shard: Shard) -> IntoIter<Point> {
        let random = &mut Shard::WHOLE.random(seed);
        let all = self.space.classes(start, levels, random);
        self.ranked(shard.of(all).collect(), random).into_iter()
    }

    pub fn estimated(&self, points: Vec<Point>, random: &mut impl Rng) -> Vec<(Estimate, Point)> {
        let mut all: Vec<_> = points.into_par_iter().map(|point| (self.space.estimate(&point), point)).collect();
        all.iter_mut().for_each(|(estimate, _)| estimate.cycles *= random.random_range(1.0..DOUBT));
        all
    }

    /// The points by their estimates, the cheapest first.
    pub fn ranked(&self, points: Vec<Point>, random: &mut impl Rng) -> Vec<Point> {
        let mut ranked = self.estimated(points, random);
        ranked.sort_by(|one, other| one.0.cycles.total_cmp(&other.0.cycles));
        ranked.into_iter().map(|(_, point)| point).collect()
    }
}
