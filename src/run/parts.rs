//! How the parts of a region that was cut share its time.

use std::time::Duration;

use super::loaded::Loaded;
use crate::diagnostic::Result;
use crate::evaluate::{Setup, time_regions};
use crate::model::Scop;
use crate::space::{Extents, work};

/// A part that takes less of the region's time could not gain it as much as the noise.
const LEAST_PORTION: f64 = 0.02;
/// A shorter search would hardly get through its first candidates.
const LEAST_SECONDS: f64 = 3.0;

/// What one part takes.
#[derive(Clone, Copy)]
pub struct Load {
    /// Of the whole region's time.
    pub portion: f64,
    /// If it was measured, and not estimated.
    pub seconds: Option<f64>,
}

fn estimate(scop: &Scop, setup: &Setup) -> f64 {
    let mut sizes = Extents::guessed(scop);
    for (size, parameter) in sizes.0.iter_mut().zip(&scop.parameters) {
        *size = setup.values.get(&parameter.name).and_then(|value| value.parse().ok()).unwrap_or(*size);
    }
    work(scop, &sizes)
}

/// The load of each of the regions at these positions: as the program times them within `limit`, or else estimated.
pub fn loads(loaded: &Loaded, parts: &[usize], setup: &Setup, limit: Duration) -> Result<Vec<Load>> {
    let measured = time_regions(&loaded.program, parts, setup, limit)?;
    let is_measured = measured.is_some();
    let amounts =
        measured.unwrap_or_else(|| parts.iter().map(|&part| estimate(loaded.regions[part].scop(), setup)).collect());
    let total: f64 = amounts.iter().sum();
    Ok(amounts.iter().map(|amount| Load { portion: amount / total, seconds: is_measured.then_some(*amount) }).collect())
}

/// The portion of the region's `seconds` that each part is searched for. The parts that take least get none if that
/// would be too little to use, unless their search has `begun`.
pub fn shares(portions: &[f64], begun: &[bool], seconds: f64) -> Vec<f64> {
    let mut order: Vec<_> = (0..portions.len()).collect();
    order.sort_by(|&a, &b| begun[b].cmp(&begun[a]).then(portions[b].total_cmp(&portions[a])));
    let mut kept = vec![0.0; portions.len()];
    let mut total = 0.0;
    for at in order {
        let portion = portions[at];
        let is_worth_it = portion >= LEAST_PORTION && seconds * portion / (total + portion) >= LEAST_SECONDS;
        if total == 0.0 || begun[at] || is_worth_it {
            kept[at] = portion;
            total += portion;
        }
    }
    kept.iter().map(|portion| portion / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_share_the_time_as_they_take_it_and_the_least_go_without() {
        let portions = [0.25, 0.01, 0.5, 0.24];
        assert_eq!(shares(&portions, &[false; 4], 60.0), [0.25 / 0.99, 0.0, 0.5 / 0.99, 0.24 / 0.99]);
        assert_eq!(shares(&portions, &[false; 4], 10.0), [1.0 / 3.0, 0.0, 2.0 / 3.0, 0.0]);
        assert_eq!(shares(&portions, &[false; 4], 0.0), [0.0, 0.0, 1.0, 0.0]);
        assert_eq!(shares(&portions, &[true, false, false, false], 6.0), [1.0 / 3.0, 0.0, 2.0 / 3.0, 0.0]);
    }
}
