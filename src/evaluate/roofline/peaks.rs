//! The most that the machine computes and reads in a second, on the CPUs that time the candidates.

use crate::backend::c::peaks::Loops;
use crate::diagnostic::Result;
use crate::evaluate::machine::Machine;
use crate::model::Scalar;
use crate::os::Room;

/// Two units that each take four to six cycles need a dozen independent chains. More could spill, where a compiler
/// splits each vector in two. Some registers are kept for the operands.
const MOST_CHAINS: i64 = 14;
const OPERAND_REGISTERS: i64 = 4;
/// The x87 unit has eight registers and no vectors.
const LONG_DOUBLE_CHAINS: i64 = 5;
/// More memory takes long to set up, and this much is beyond what one core gets of any cache.
const MOST_BYTES: f64 = (256 << 20) as f64;
/// The buffer may take this share of the memory that is free.
const ROOM_SHARE: f64 = 0.25;

/// A second's worth.
#[derive(Clone, Copy)]
pub struct Peaks {
    pub operations: f64,
    pub bytes: f64,
}

/// Builds the function of this name in this text, runs it, and gives the values that it reports.
pub type Runner<'a> = &'a mut dyn FnMut(&str, &str) -> Result<Vec<i64>>;

/// The peaks for elements of type `ty` and for data of so many `bytes`, unless the loops fail to build or to run.
pub fn measure(run: Runner, machine: &Machine, ty: Scalar, bytes: f64, threads: usize) -> Result<Option<Peaks>> {
    let (lanes, chains) = match ty {
        Scalar::LongDouble => (1, LONG_DOUBLE_CHAINS),
        _ => (machine.vector_bytes / ty.bytes() as i64, MOST_CHAINS.min(machine.registers - OPERAND_REGISTERS)),
    };
    let bytes = bytes.min(MOST_BYTES).min(ROOM_SHARE * Room::now().bytes as f64) as i64;
    let loops = Loops {
        ty,
        lanes,
        chains,
        vector_bytes: machine.vector_bytes,
        bytes,
        threads,
        instructions: machine.instructions,
    };
    Ok(match run(Loops::SYMBOL, &loops.text())?[..] {
        [operations, bytes] => Some(Peaks { operations: operations as f64, bytes: bytes as f64 }),
        _ => None,
    })
}
