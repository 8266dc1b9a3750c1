//! Times several regions in one run of the user's program.

use std::time::Duration;

use super::Setup;
use super::host::{Arrival, Host};
use crate::backend::c::instrument;
use crate::diagnostic::Result;
use crate::frontend::Program;

/// The seconds that each of the regions at these positions takes, which follow one another in a block. `None` if the
/// program is not used, or does not get past the last of them within `limit`.
pub fn time_regions(program: &Program, regions: &[usize], setup: &Setup, limit: Duration) -> Result<Option<Vec<f64>>> {
    if !setup.runs_program(program)? {
        return Ok(None);
    }
    let builder = setup.builder(program)?;
    let text = instrument::with_laps(program, &setup.winners, regions)?;
    let Ok(built) = builder.program(&text, &program.source, setup.rest_of_program())? else { return Ok(None) };
    // The capture meets the same obstacle, and explains it.
    let Ok(Arrival::Reply(laps)) = Host::start(&built, &builder, setup)?.await_arrival(limit) else { return Ok(None) };
    let seconds = laps.split(' ').map(|lap| Some(lap.parse::<f64>().ok()?.max(1.0) * 1e-9));
    Ok(seconds.collect::<Option<Vec<_>>>().filter(|seconds| seconds.len() == regions.len()))
}
