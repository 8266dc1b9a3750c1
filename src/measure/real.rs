//! The last check: the output file itself, built as the user would build it.

use std::time::Duration;

use super::build::Workshop;
use super::host::Host;
use super::{Setup, harness, in_turn};
use crate::codegen::{Generated, splice};
use crate::diagnostic::{Error, Result};
use crate::front::Program;
use crate::scop::Scop;

const START: &str = "extern void polyseek_start(void), polyseek_stop(void); polyseek_start();";
const STOP: &str = "polyseek_stop();";

/// The region's seconds in the original program and in the new one, in each round. Without
/// a program to run, this only checks that the new file compiles.
pub fn compare_programs(
    program: &Program,
    scop: &Scop,
    code: &Generated,
    setup: &Setup,
) -> Result<Option<Vec<[f64; 2]>>> {
    let (workshop, source) = (Workshop::new(&setup.compiler, setup.threads > 1)?, &program.source);
    let unbuilt = |complaint| Error::internal(format!("the output file does not compile:\n{complaint}"));
    if !setup.runs_program(program)? {
        return workshop.object(&splice(&source.bytes, &[(scop, code, "")]), source)?.map(|()| None).map_err(unbuilt);
    }
    let texts =
        [harness::wrapped(source, scop, START, STOP), splice(&source.bytes, &[(scop, &code.between(START, STOP), "")])];
    let mut built = Vec::new();
    for text in texts {
        built.push(workshop.program(&text, source, &setup.others)?.map_err(unbuilt)?);
    }
    in_turn(|side| {
        let reply = Host::start(&built[side], workshop.new_path("log"), setup)?.receive(Duration::MAX)?;
        let nanoseconds = reply.ok().and_then(|reply| reply.1.split(' ').next()?.parse::<f64>().ok());
        Ok(nanoseconds.map(|nanoseconds| nanoseconds.max(1.0) * 1e-9))
    })
}
