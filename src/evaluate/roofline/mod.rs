//! How near a region comes to what the machine can do: the roofline of Williams, Waterman and Patterson.
//!
//! `operations` and `footprint` count the work from the model, with `points` for the size of a polyhedron. `peaks`
//! measures the machine. `figures` is the result, as the run folder stores it.

mod figures;
mod footprint;
mod operations;
mod peaks;
mod points;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

pub use figures::{Amount, Bound, Resource, Roofline};

use self::footprint::Footprint;
use self::operations::Operations;
use self::peaks::Peaks;
use self::points::Points;
use super::bench::Bench;
use super::build::Builder;
use super::machine::Machine;
use crate::backend::c::peaks::Loops;
use crate::diagnostic::Result;
use crate::math::isl::with_deadline;
use crate::model::{Scalar, Scop};

/// Counting usually takes milliseconds. A region on which it takes this long goes without.
const COUNTING_LIMIT: Duration = Duration::from_secs(3);
/// Each cache is about this many times the one before.
const SIZE_STEP: f64 = 8.0;

fn count(scop: &Scop, parameters: &[i64]) -> Option<(Operations, Footprint)> {
    let mut points = Points::at(parameters);
    with_deadline(COUNTING_LIMIT, || Ok((Operations::of(scop, &mut points)?, Footprint::of(scop, &mut points)?))).ok()
}

/// Says how fast regions could be before any is captured, from peaks that it measures in programs of its own.
pub struct Ceiling<'a> {
    builder: &'a Builder,
    machine: &'a Machine,
    /// By type, number of threads, and size of the data in steps of [`SIZE_STEP`].
    peaks: BTreeMap<(Scalar, usize, i32), Option<Peaks>>,
}

impl<'a> Ceiling<'a> {
    pub fn new(builder: &'a Builder, machine: &'a Machine) -> Ceiling<'a> {
        Ceiling { builder, machine, peaks: BTreeMap::new() }
    }

    /// The least seconds of a call whose parameters begin its `values`, and whose data was last used `distance` bytes ago.
    pub fn seconds(&mut self, scop: &Scop, values: &[i64], distance: i64, threads: usize) -> Result<Option<f64>> {
        let counted = values.get(..scop.parameters.len()).and_then(|parameters| count(scop, parameters));
        let Some((operations, footprint)) = counted else { return Ok(None) };
        let steps = footprint.bytes.max(distance as f64).max(1.0).log(SIZE_STEP).round() as i32;
        let peaks = match self.peaks.entry((operations.ty, threads, steps)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let run = &mut |_: &str, text: &str| self.builder.values_of(&Loops::program(text));
                *new.insert(peaks::measure(run, self.machine, operations.ty, SIZE_STEP.powi(steps), threads)?)
            }
        };
        Ok(peaks.map(|peaks| (operations.count / peaks.operations).max(footprint.bytes / peaks.bytes)))
    }
}

/// The roofline of a region that takes these `seconds` on so many `threads`, at the bench's sizes. `None` if its work
/// cannot be counted or the peaks cannot be measured.
pub fn measure(
    bench: &mut Bench,
    scop: &Scop,
    machine: &Machine,
    threads: usize,
    seconds: f64,
) -> Result<Option<Roofline>> {
    // The model of such a region is that of one thread's share.
    if scop.is_in_team() {
        return Ok(None);
    }
    let Some((operations, footprint)) = count(scop, &bench.parameters) else { return Ok(None) };
    let bytes = footprint.bytes.max(bench.reuse_distance() as f64);
    let run = &mut |symbol: &str, text: &str| bench.values_of(symbol, text);
    let Some(peaks) = peaks::measure(run, machine, operations.ty, bytes, threads)? else { return Ok(None) };
    let doubts = operations.doubts.iter().chain(&footprint.doubts);
    let roofline = Roofline::new(
        Amount::new(operations.count, Bound::of(&operations.doubts), peaks.operations, seconds),
        Amount::new(footprint.bytes, Bound::of(&footprint.doubts), peaks.bytes, seconds),
    );
    Ok(roofline.map(|roofline| Roofline {
        element_type: operations.ty.spelling().into(),
        threads,
        caveats: doubts.map(|doubt| doubt.reason.into()).collect(),
        ..roofline
    }))
}

#[cfg(test)]
mod tests;
