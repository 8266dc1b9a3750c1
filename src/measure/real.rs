//! The last check: the output file itself, built as the user would build it.

use std::time::{Duration, Instant};

use super::build::Workshop;
use super::host::Host;
use super::{Setup, harness};
use crate::codegen::{Generated, splice};
use crate::diagnostic::{Error, Result};
use crate::front::Program;
use crate::scop::Scop;

const START: &str = "extern void polyseek_start(void), polyseek_stop(void); polyseek_start();";
const STOP: &str = "polyseek_stop();";
/// Rounds stop at this number, or once they have taken this long.
const MOST_ROUNDS: usize = 9;
const ENOUGH: Duration = Duration::from_secs(4);

/// The region's seconds in the original program and in the new one, over interleaved runs. Without
/// a program to run, this only checks that the new file compiles.
pub fn compare_programs(
    program: &Program,
    scop: &Scop,
    code: &Generated,
    setup: &Setup,
) -> Result<Option<[Vec<f64>; 2]>> {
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
    let (start, mut samples) = (Instant::now(), [Vec::new(), Vec::new()]);
    while samples[0].len() < MOST_ROUNDS && start.elapsed() < ENOUGH {
        for (path, own) in built.iter().zip(&mut samples) {
            let Ok((_, reply)) = Host::start(path, workshop.new_path("log"), setup)?.receive(Duration::MAX)? else {
                return Ok(None);
            };
            own.extend(
                reply
                    .split(' ')
                    .next()
                    .and_then(|nanoseconds| nanoseconds.parse::<f64>().ok())
                    .map(|nanoseconds| nanoseconds.max(1.0) * 1e-9),
            );
        }
    }
    Ok(Some(samples))
}
