//! An affine space as `explore` searches it: with the sizes at which it is timed, so that its points can be told apart as
//! programs, and ranked before any is compiled.

use std::cmp::Reverse;

use rand::Rng;
use rand::seq::IndexedRandom;

use super::locality::{Estimate, Locality};
use super::order::{Order, Orders};
use super::splits::Splits;
use super::{Bounds, Class, Coefficients, Point, Space};
use crate::diagnostic::Result;
use crate::model::{Scop, StatementId};
use crate::transform::Schedule;

/// The legal points.
pub enum Affine {
    OneSplit(Space),
    AnySplit(Splits),
}

impl Affine {
    pub fn coefficients(&self) -> &Coefficients {
        match self {
            Affine::OneSplit(space) => &space.coefficients,
            Affine::AnySplit(splits) => &splits.coefficients,
        }
    }

    pub fn bounds(&self) -> Bounds {
        match self {
            Affine::OneSplit(space) => space.bounds,
            Affine::AnySplit(splits) => splits.bounds,
        }
    }

    pub fn dimensions(&self) -> usize {
        match self {
            Affine::OneSplit(space) => space.dimensions.len(),
            Affine::AnySplit(splits) => splits.dimensions(),
        }
    }

    /// Whether cuts lie between its other dimensions.
    pub fn has_cuts(&self) -> bool {
        matches!(self, Affine::AnySplit(_))
    }

    /// The dimensions that may be loops, outermost first.
    pub fn loops(&self) -> Vec<usize> {
        (0..self.dimensions()).filter(|dimension| !self.has_cuts() || dimension % 2 == 1).collect()
    }
}

/// A point that may not be legal, and the statement whose part in it matters most.
#[derive(Clone)]
pub struct Wanted {
    pub point: Point,
    pub statement: Option<StatementId>,
}

pub struct Schedules<'a> {
    pub affine: &'a Affine,
    pub(super) scop: &'a Scop,
    pub orders: Orders<'a>,
    pub(super) locality: Locality,
}

impl<'a> Schedules<'a> {
    /// `sizes` has a value for each parameter.
    pub fn new(affine: &'a Affine, scop: &'a Scop, sizes: &[i64]) -> Result<Schedules<'a>> {
        let orders = Orders::new(scop, sizes)?;
        Ok(Schedules { affine, scop, locality: Locality::of(scop, &orders), orders })
    }

    /// Its normal form, which it shares with the points that run all instances in the same order.
    pub fn program(&self, point: &Point) -> Result<Order> {
        self.orders.key(&self.affine.coefficients().rows(point))
    }

    pub fn estimate(&self, point: &Point) -> Estimate {
        self.locality.estimate(self.scop, &self.orders, &self.affine.coefficients().rows(point))
    }

    /// The legal point nearest to a wish. Iterators go before the other classes, and busy statements before idle ones.
    pub fn complete(&self, Wanted { point, statement }: &Wanted) -> Option<Point> {
        let coefficients = self.affine.coefficients();
        let mut statements = self.locality.by_weight.clone();
        statements.sort_by_key(|&id| Reverse(Some(id) == *statement));
        let of_class = |class| statements.iter().flat_map(move |&id| coefficients.of_statement(id, class));
        let priority: Vec<_> = Class::ALL.into_iter().flat_map(of_class).collect();
        match self.affine {
            Affine::AnySplit(splits) => splits.nearest(point, &priority),
            Affine::OneSplit(space) => {
                let wishes = |row: &Vec<i64>| priority.iter().map(|&var| (var, row[var])).collect::<Vec<_>>();
                Some(
                    space.dimensions.iter().zip(point).map(|(own, row)| own.generator.complete(&wishes(row))).collect(),
                )
            }
        }
    }

    /// The source's own order. One split need not hold that, and then it is the point nearest 0.
    pub fn start(&self) -> Option<Point> {
        let splits = match self.affine {
            Affine::OneSplit(space) => return Some(space.origin()),
            Affine::AnySplit(splits) => splits,
        };
        let coefficients = &splits.coefficients;
        let mut point = vec![vec![0; coefficients.len()]; splits.dimensions()];
        for (id, piece) in self.scop.ids().zip(Schedule::original(self.scop).pieces) {
            for (level, &position) in piece.positions.iter().enumerate() {
                point[2 * level][coefficients.of_statement(id, Class::Constant).start] = position;
            }
            for (level, var) in coefficients.of_statement(id, Class::Iterator).enumerate() {
                point[2 * level + 1][var] = self.scop[id].loops[level].step.signum();
            }
        }
        self.complete(&Wanted { point, statement: None })
    }

    /// In one split it is drawn nearly uniformly. Across splits each coefficient is, before the point is made legal.
    pub fn random_point(&self, random: &mut impl Rng) -> Option<Point> {
        let splits = match self.affine {
            Affine::OneSplit(space) => return Some(space.draw(random)),
            Affine::AnySplit(splits) => splits,
        };
        let ranges = splits.coefficients.ranges(&splits.bounds);
        let mut row = |_| ranges.iter().map(|&(low, high)| random.random_range(low..=high)).collect();
        let point = (0..splits.dimensions()).map(&mut row).collect();
        self.complete(&Wanted { point, statement: self.locality.by_weight.choose(random).copied() })
    }
}
