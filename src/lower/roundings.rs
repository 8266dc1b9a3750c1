//! Roundings to `float` that are widened again are kept from the compiler. Where two such stand side by side, gcc 12 makes
//! vectors of them and then drops both conversions. Unrolling and peeling put them so, here or in the compiler.
//!
//! ```text
//! source: for (int i = 0; i < 64; i++) x[i] = (float)x[i];
//! recipe: unroll(0, 1, 2)
//! loops before:
//!   for i from 0 to 63 by 2
//!     x[i] := float(x[i])
//!     x[i + 1] := float(x[i + 1])
//! loops after:
//!   for i from 0 to 63 by 2
//!     x[i] := rounded(float(0), float(x[i]))
//!     x[i + 1] := rounded(float(0), float(x[i + 1]))
//! ```

use super::short_loops::SHORT_SPAN;
use super::state::Lowering;
use super::vectorizer::assigned_value;
use crate::diagnostic::Result;
use crate::lir::{Expr, Kind, Loop, Node, Statement, each_node};
use crate::model::{ArrayId, Scalar};

pub fn run(lowering: &mut Lowering) -> Result<()> {
    let loops = &mut lowering.program.loops;
    let reread = arrays_read(loops);
    protect(loops, Some(&reread));
    Ok(())
}

/// `reread` has the arrays that are read in the straight-line code that the nodes may become part of. It is `None` in a
/// plain innermost loop, whose statements stand as in the source.
fn protect(nodes: &mut [Node], reread: Option<&[ArrayId]>) {
    for node in nodes {
        match (node, reread) {
            (Node::Run(run), Some(reread)) if !run.statement.synchronises() => protect_in(&mut run.statement, reread),
            (Node::Loop(nest), _) if !is_short(nest) => {
                let is_plain = nest.origin.as_ref().is_none_or(|origin| origin.is_innermost && !origin.has_copies);
                let reread = (!is_plain).then(|| arrays_read(&mut nest.body));
                protect(&mut nest.body, reread.as_deref());
            }
            (node, _) => node.children_mut().for_each(|list| protect(list, reread)),
        }
    }
}

/// Whether the compiler unrolls it whole.
fn is_short(nest: &Loop) -> bool {
    (nest.upper.clone() - &nest.lower).as_constant().is_some_and(|span| span < SHORT_SPAN * nest.step)
}

fn arrays_read(nodes: &mut [Node]) -> Vec<ArrayId> {
    let mut arrays = Vec::new();
    let mut note = |expr: &Expr| {
        let read = expr.operands.iter().skip(usize::from(expr.kind == Kind::Assign(None)));
        arrays.extend(read.filter_map(Expr::element).map(|element| element.array));
    };
    each_node(nodes, &mut |node| {
        if let Node::Run(run) = node {
            run.statement.each(&mut note);
        }
    });
    arrays
}

/// What goes into an array that is not `reread` is not widened again, and the compiler may still vectorise its loop.
fn protect_in(statement: &mut Statement, reread: &[ArrayId]) {
    let is_variable = |part: &Expr| part.operands.is_empty() && !matches!(part.kind, Kind::Constant(_));
    let is_rounded = |value: &Expr| value.ty == Scalar::Double.into() && value.contains(is_variable);
    let rounded = |model: Expr, value: Expr| Expr::new(Kind::Rounded, vec![model, value], Scalar::Float);
    statement.change(&mut |expr| match &expr.kind {
        _ if expr.ty != Scalar::Float.into() => {}
        Kind::Cast(_) if is_rounded(&expr.operands[0]) => {
            let model = Expr::new(expr.kind.clone(), vec![Expr::leaf(Kind::Zero, Scalar::Int)], expr.ty);
            *expr = rounded(model, expr.clone());
        }
        Kind::Assign(_) => {
            let target = &expr.operands[0];
            let value = assigned_value(expr);
            let is_reread = target.element().is_none_or(|element| reread.contains(&element.array));
            if is_rounded(&value) && is_reread && !target.contains(|part| part.target().is_some()) {
                *expr = Expr::assign(target.clone(), None, rounded(target.clone(), value));
            }
        }
        _ => {}
    });
}
