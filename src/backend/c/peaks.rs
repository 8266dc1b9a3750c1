//! The loops that measure a machine's peaks. `peaks.c` has them, and this fills in its macros.

use super::target;
use crate::model::{InstructionSet, Scalar};

pub struct Loops {
    /// The arithmetic is so many independent `chains` of operations, each on so many `lanes` of this type.
    pub ty: Scalar,
    pub lanes: i64,
    pub chains: i64,
    /// The loads are of vectors this wide, from a buffer of about so many `bytes`.
    pub vector_bytes: i64,
    pub bytes: i64,
    pub threads: usize,
    pub instructions: Option<InstructionSet>,
}

impl Loops {
    /// The function that reports two values: the operations and the bytes of a second.
    pub const SYMBOL: &str = "polyseek_peaks";

    /// A program that writes the values of such a `text` to standard error.
    pub fn program(text: &str) -> String {
        format!(
            "{text}\nint dprintf(int, const char *, ...);\nint main(void) {{\n  long report[3] = {{0}};\n  {}(0, 0, report);\n  \
             return !report[0] || dprintf(2, \"%ld %ld\", report[1], report[2]) < 0;\n}}\n",
            Loops::SYMBOL
        )
    }

    pub fn text(&self) -> String {
        let Loops { ty, lanes, chains, vector_bytes, bytes, threads, instructions } = self;
        let target = instructions.map_or(String::new(), target::pragmas);
        let each: String = (0..*chains).map(|chain| format!(" action(x{chain}, {chain})")).collect();
        let in_lanes = format!("__attribute__((__vector_size__({lanes} * sizeof(element))))");
        // Each step is two operations that no compiler can fold. Reals stay between 0 and a few dozen.
        let step = if ty.is_integer() { "x = (x + a) ^ b" } else { "x = x * a + b" };
        let sign = if ty.is_integer() && !ty.is_unsigned() { "unsigned " } else { "" };
        format!(
            "{target}typedef {sign}{} element;\ntypedef element lanes {};\n#define STEP(x, chain) {step};\n\
             #define EACH(action){each}\n#define LANES {lanes}\n#define CHAINS {chains}\n\
             #define VECTOR_BYTES {vector_bytes}\n#define BYTES {bytes}L\n#define THREADS {threads}\n{}",
            ty.spelling().trim_start_matches("signed "),
            if *lanes > 1 { &in_lanes } else { "" },
            include_str!("peaks.c")
        )
    }
}
