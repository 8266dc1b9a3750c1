//! The last check: the output file itself, built as the user would build it.

use std::path::PathBuf;
use std::time::Duration;

use super::Setup;
use super::build::Builder;
use super::host::{Arrival, Host};
use crate::backend::c::instrument;
use crate::backend::{Generated, fortran, splice};
use crate::diagnostic::{Error, Result};
use crate::frontend::Program;
use crate::model::Scop;

/// A second start-up that takes this many times the first, and these seconds for a busy machine, waits for something
/// that the first has used up.
const STARTUP_FACTOR: f64 = 4.0;
const STARTUP_GRACE_SECONDS: f64 = 3.0;

fn unbuilt(complaint: String) -> Error {
    Error::internal(format!("the output file does not compile:\n{complaint}"))
}

pub fn ensure_output_compiles(builder: &Builder, program: &Program, scop: &Scop, code: &Generated) -> Result<()> {
    let output = program.source.unit(splice(&program.source.bytes, &[(scop, code, "")]));
    builder.check(&output, &program.source)?.map_err(unbuilt)
}

/// The original program and the new one, each made to time the region and end.
pub struct RealPrograms<'a> {
    builder: &'a Builder,
    setup: &'a Setup,
    paths: [PathBuf; 2],
}

impl<'a> RealPrograms<'a> {
    pub fn build(
        builder: &'a Builder,
        (program, setup): (&Program, &'a Setup),
        scop: &Scop,
        code: &Generated,
    ) -> Result<RealPrograms<'a>> {
        let build = |code| {
            let text = match scop.fortran() {
                Some(_) => fortran::harness::timing(program, &setup.winners, scop, code),
                None => instrument::timing(program, &setup.winners, scop, code)?,
            };
            builder.program(&text, &program.source, setup.rest_of_program())?.map_err(unbuilt)
        };
        let (original, new) = rayon::join(|| build(None), || build(Some(code)));
        Ok(RealPrograms { builder, setup, paths: [original?, new?] })
    }

    /// Runs side 0, the original, or side 1. The program took `startup_seconds` to reach the region at first, and the
    /// region may take `limit`. An inner error says why the program could not be run again.
    pub fn time(&self, side: usize, startup_seconds: f64, limit: Duration) -> Result<Result<f64, String>> {
        let patience = Duration::from_secs_f64(STARTUP_FACTOR * startup_seconds + STARTUP_GRACE_SECONDS);
        let mut host = Host::start(&self.paths[side], self.builder, self.setup)?;
        let process = match host.await_arrival(patience) {
            Ok(Arrival::Reply(process)) => process,
            Ok(_) => return Ok(Err(format!("it did not reach the region in {:.0} s", patience.as_secs_f64()))),
            Err(error) => return Ok(Err(error.message)),
        };
        let seconds = host.time_entry(&process, limit)?.map(|nanoseconds| nanoseconds.max(1.0) * 1e-9);
        Ok(seconds.ok_or_else(|| format!("it did not get past the region in {:.0} s", limit.as_secs_f64())))
    }
}
