//! Loops that are unrolled whole: their one pass takes their place. The loop around them is then innermost, and can keep
//! their elements in registers.
//!
//! ```text
//! source: for (int i = 0; i < n; i++) for (int j = 0; j < 2; j++) x[j] += A[i][j];
//! recipe: unroll(0, 2, 2)
//! loops before:
//!   for i from 0 to n - 1
//!     for j from 0 to 1 by 2
//!       x[j] +:= A[i, j]
//!       x[j + 1] +:= A[i, j + 1]
//! loops after:
//!   for i from 0 to n - 1
//!     x[0] +:= A[i, 0]
//!     x[1] +:= A[i, 1]
//! ```

use super::state::Lowering;
use crate::diagnostic::Result;
use crate::lir::{Directive, Loop, Node, Origin, change_indices, rewrite_loops};

pub fn run(lowering: &mut Lowering) -> Result<()> {
    rewrite_loops(&mut lowering.program.loops, &mut |mut nest| {
        let mut dissolved = Vec::new();
        let body = straightened(&nest.body, &mut dissolved).filter(|_| !dissolved.is_empty());
        if let (Some(body), Some(origin)) = (body, &mut nest.origin) {
            nest.body = body;
            origin.is_innermost = true;
            origin.has_copies = true;
            origin.has_lanes |= dissolved.iter().any(|inner| inner.has_lanes);
            origin.wants_registers |= dissolved.iter().any(|inner| inner.wants_registers);
        }
        Node::Loop(nest)
    });
    Ok(())
}

/// Whether the loop has one pass of several iterations, and its counter serves for nothing but subscripts.
fn is_single_pass(nest: &Loop) -> bool {
    let is_plain = |node: &Node| matches!(node, Node::Run(run) if run.lanes.is_none_or(|lanes| lanes.var != nest.var));
    let length = nest.lower.as_constant().zip(nest.upper.as_constant()).map(|(first, last)| last - first + 1);
    nest.step > 1
        && length == Some(nest.step)
        && !matches!(nest.directive, Directive::Parallel { .. } | Directive::Pragmas(_))
        && nest.body.iter().all(is_plain)
}

/// The nodes as statements in a row, if all the loops among them have a single pass. Those go into `dissolved`.
fn straightened(nodes: &[Node], dissolved: &mut Vec<Origin>) -> Option<Vec<Node>> {
    let mut row = Vec::new();
    for node in nodes {
        match node {
            Node::Run(_) | Node::Declare(_) => row.push(node.clone()),
            // Another scope may declare the same registers.
            Node::Let(bindings, body)
                if bindings.is_empty() && !body.iter().any(|node| matches!(node, Node::Declare(_))) =>
            {
                row.extend(straightened(body, dissolved)?)
            }
            Node::Loop(nest) if is_single_pass(nest) => {
                let mut body = nest.body.clone();
                change_indices(&mut body, &|index| index.replace(nest.var, &nest.lower));
                dissolved.push(nest.origin.clone()?);
                row.extend(body);
            }
            _ => return None,
        }
    }
    Some(row)
}
