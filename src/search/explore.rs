//! Connects a strategy on an affine space to the driver.

use super::driver::Proposal;
use super::{Driver, Judge, Score, Stop, Strategy};
use crate::diagnostic::Result;
use crate::recipe::schedule_step;
use crate::space::{Orders, Point, Prepared, Space};

struct Measured<'a, 'b, 'c> {
    driver: &'a mut Driver<'b, 'c>,
    space: &'a Space,
    orders: Orders<'a>,
    /// The steps that come before each schedule.
    preparation: &'a str,
}

impl Judge for Measured<'_, '_, '_> {
    fn judge(&mut self, points: &[Point]) -> Result<Vec<Score>, Stop> {
        let propose = |point: &Point| {
            let (label, order) =
                (self.space.coefficients.show(point), self.orders.key(&self.space.coefficients.rows(point))?);
            Ok(Proposal {
                steps: self.preparation.to_owned() + &schedule_step(&label),
                label,
                coefficients: point.concat(),
                order: Some(order),
            })
        };
        self.driver.evaluate(&points.iter().map(propose).collect::<Result<Vec<_>>>()?)
    }

    fn judged(&self) -> usize {
        self.driver.judged()
    }
}

/// Names such as `t1.S0.i`: the dimension, the statement and the term.
pub fn coefficient_columns(space: &Space) -> Vec<String> {
    (1..=space.dimensions.len())
        .flat_map(|dimension| space.coefficients.names().into_iter().map(move |name| format!("t{dimension}.{name}")))
        .collect()
}

pub fn explore(driver: &mut Driver, prepared: &Prepared, space: &Space, strategy: &Strategy, seed: u64) -> Stop {
    match Orders::new(prepared.region.scop(), &driver.bench.parameters) {
        Ok(orders) => strategy.run(space, seed, &mut Measured { driver, space, orders, preparation: &prepared.steps }),
        Err(error) => Stop::Failed(error),
    }
}
