//! The programs that a heuristic has had timed, so that it proposes only new ones.

use std::collections::HashSet;

use rand::Rng;
use rayon::prelude::*;

use super::ranking::Ranking;
use super::strategy::{Judge, Score, Stop};
use crate::space::{Order, Point, Schedules};

/// Estimates that differ by less than this factor mean little, so each seed puts them in another order.
const DOUBT: f64 = 1.02;
/// Points further down are never changed again.
const RANKED: usize = 64;

pub struct Programs<'a> {
    pub space: &'a Schedules<'a>,
    claimed: HashSet<Order>,
    pub best: Ranking<Point>,
}

impl<'a> Programs<'a> {
    pub fn new(space: &'a Schedules<'a>) -> Programs<'a> {
        Programs { space, claimed: HashSet::new(), best: Ranking::new(RANKED) }
    }

    /// Up to `count` of the points that are new programs. It takes no more from `points` than it needs.
    pub fn claim(&mut self, points: impl IntoIterator<Item = Point>, count: usize) -> Vec<Point> {
        let is_new = |point: &Point| self.space.program(point).is_ok_and(|order| self.claimed.insert(order));
        points.into_iter().filter(is_new).take(count).collect()
    }

    pub fn time(&mut self, points: &[Point], judge: &mut dyn Judge<Point>) -> Result<Vec<Score>, Stop> {
        let scores = judge.judge(points)?;
        self.best.add(points.iter().cloned(), scores.clone());
        Ok(scores)
    }

    /// The points by their estimates, the cheapest first.
    pub fn ranked(&self, points: Vec<Point>, random: &mut impl Rng) -> Vec<Point> {
        let mut ranked: Vec<_> =
            points.into_par_iter().map(|point| (self.space.estimate(&point).cycles, point)).collect();
        ranked.iter_mut().for_each(|(cycles, _)| *cycles *= random.random_range(1.0..DOUBT));
        ranked.sort_by(|one, other| one.0.total_cmp(&other.0));
        ranked.into_iter().map(|(_, point)| point).collect()
    }
}
