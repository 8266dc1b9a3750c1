//! What a search's own timings say of the estimate, class by class.

use std::collections::HashMap;

use crate::math::Row;
use crate::space::Estimate;

/// Each program that a class has had makes its next look this much slower, so that classes of like promise take turns.
const FATIGUE: f64 = 1.03;

/// The seconds for each estimated cycle, as far as timings have shown them.
#[derive(Default)]
pub struct Rates {
    /// For each class of iterator coefficients, its least rate and the number of its programs that were chosen.
    classes: HashMap<Vec<Vec<Row>>, (Option<f64>, i32)>,
    /// That of the fastest program, with its seconds.
    leading: Option<(f64, f64)>,
}

impl Rates {
    pub fn learn(&mut self, estimate: &Estimate, seconds: f64) {
        let rate = seconds / estimate.cycles;
        let (least, _) = self.classes.entry(estimate.class.clone()).or_default();
        *least = Some(least.map_or(rate, |least| least.min(rate)));
        self.leading = self.leading.filter(|&(_, fastest)| fastest <= seconds).or(Some((rate, seconds)));
    }

    pub fn choose(&mut self, estimate: Estimate) {
        self.classes.entry(estimate.class).or_default().1 += 1;
    }

    /// What a point may take. One of an untimed class is taken to be as well estimated as the leader.
    pub fn foretold(&self, estimate: &Estimate) -> f64 {
        let (rate, chosen) = self.classes.get(&estimate.class).copied().unwrap_or_default();
        estimate.cycles * rate.or(self.leading.map(|(rate, _)| rate)).unwrap_or(1.0) * FATIGUE.powi(chosen)
    }
}
