//! Short loops count from 0. Compilers unroll a short loop only if they can count it, which is surest from there.
//!
//! ```text
//! source: for (int i = 0; i < n; i++) for (int j = i; j < i + 3; j++) x[i] += y[j];
//! loops before:
//!   for i from 0 to n - 1
//!     for j from i to i + 2
//!       x[i] +:= y[j]
//! loops after:
//!   for i from 0 to n - 1
//!     for j from 0 to 2
//!       x[i] +:= y[i + j]
//! ```

use super::state::Lowering;
use crate::diagnostic::Result;
use crate::lir::{Node, change_indices, each_loop};

/// GCC unrolls a loop completely up to this many iterations.
pub const SHORT_SPAN: i64 = 16;

pub fn run(lowering: &mut Lowering) -> Result<()> {
    count_from_zero(&mut lowering.program.loops);
    count_from_zero(&mut lowering.program.epilogue);
    Ok(())
}

pub fn count_from_zero(nodes: &mut [Node]) {
    each_loop(nodes, &mut |nest| {
        let span = (nest.upper.clone() - &nest.lower).as_constant().filter(|span| (0..SHORT_SPAN).contains(span));
        let Some(span) = span.filter(|_| nest.lower.as_constant().is_none()) else { return };
        let old_value = std::mem::replace(&mut nest.lower, 0.into()) + nest.var;
        nest.upper = span.into();
        change_indices(&mut nest.body, &|index| index.replace(nest.var, &old_value));
    });
}
