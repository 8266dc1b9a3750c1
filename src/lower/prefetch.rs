//! Prefetching: an innermost loop that crosses the rows of an array asks for later rows early, since
//! processors do not foresee such strides. Where the loop around it crosses them, it asks for the same columns of later
//! rows, since a processor that follows a short row has hardly begun when that ends.
//!
//! ```text
//! source: for (int i = 0; i < n; i++) x[i] = A[i][0];
//! recipe: prefetch(0, 1, 8)
//! loops before:
//!   for i from 0 to n - 1, independent
//!     x[i] := A[i, 0]
//! loops after:
//!   for i from 0 to n - 1, independent
//!     prefetch A[min(i + 8, n - 1), 0]
//!     x[i] := A[i, 0]
//! ```

use super::state::Lowering;
use crate::diagnostic::Result;
use crate::lir::{Expr, Loop, Node, each_loop};
use crate::math::{Op, QuasiAffine, Var};
use crate::model::Array;

/// A cache line of x86-64 and of most ARM processors.
const LINE_BYTES: i64 = 64;

pub fn run(lowering: &mut Lowering) -> Result<()> {
    let program = &mut lowering.program;
    each_loop(&mut program.loops, &mut |nest| {
        let distance = nest.origin.as_ref().map_or(0, |origin| origin.prefetch_distance);
        if distance > 0 {
            let requests = requests(nest, distance, &program.arrays);
            nest.body.splice(0..0, requests);
            let Loop { var, upper, step, body, .. } = nest;
            add_to_inner_loops(body, &Rows { var: *var, last: upper, count: *step, distance }, &program.arrays);
        }
    });
    Ok(())
}

/// One request for each cache line that the loop will be in `distance` iterations from now. It names
/// only elements that the loop accesses.
fn requests(nest: &Loop, distance: i64, arrays: &[Array]) -> Vec<Node> {
    let ahead = QuasiAffine::from(nest.var) + distance * nest.step;
    // An unrolled pass covers `step` iterations, and the last pass ends at `upper`.
    let last_pass = nest.upper.clone() - (nest.step - 1);
    let later = QuasiAffine::apply(Op::Min, vec![ahead, last_pass]);
    let mut lines = Vec::new();
    let mut requests = Vec::new();
    for node in &nest.body {
        let Node::Run(run) = node else { return Vec::new() };
        run.statement.each(&mut |expr| {
            let Some(element) = expr.element() else { return };
            let Some(subscripts) = element.affine() else { return };
            let Some((&column, row)) = subscripts.split_last() else { return };
            let elements_a_line = (LINE_BYTES / arrays[element.array.0].element.bytes() as i64).max(1);
            let line = (element.array, row.to_vec(), column.terms(), column.constant.div_euclid(elements_a_line));
            let crosses_rows = row.iter().any(|subscript| subscript.mentions(nest.var));
            if crosses_rows && run.statement.always_evaluates(expr) && !lines.contains(&line) {
                lines.push(line);
                requests.push(Node::Prefetch(expr.with_indices(&|index| index.replace(nest.var, &later))));
            }
        });
    }
    requests
}

/// A loop that takes `count` rows in each pass.
struct Rows<'a> {
    var: Var,
    last: &'a QuasiAffine,
    count: i64,
    /// The passes by which to prefetch.
    distance: i64,
}

fn add_to_inner_loops(nodes: &mut [Node], rows: &Rows, arrays: &[Array]) {
    for node in nodes {
        match node {
            Node::Let(bindings, body) if bindings.iter().all(|binding| !binding.value.mentions(rows.var)) => {
                add_to_inner_loops(body, rows, arrays)
            }
            Node::Loop(inner) => {
                let is_main = inner.origin.as_ref().is_some_and(|origin| origin.is_main && origin.is_innermost);
                if is_main && !inner.lower.mentions(rows.var) && !inner.upper.mentions(rows.var) {
                    let firsts = first_rows(inner, rows.var, arrays);
                    let requests: Vec<_> = firsts.iter().flat_map(|first| row_requests(first, inner, rows)).collect();
                    inner.body.splice(0..0, requests);
                }
            }
            _ => {}
        }
    }
}

/// For each array whose rows `inner` walks along and `outer` crosses, the element in the first of those rows.
fn first_rows(inner: &Loop, outer: Var, arrays: &[Array]) -> Vec<Expr> {
    let mut firsts = Vec::<(_, Vec<i64>, Expr)>::new();
    for node in &inner.body {
        let Node::Run(run) = node else { continue };
        run.statement.each(&mut |expr| {
            let Some((element, subscripts)) = expr.element().and_then(|element| Some((element, element.affine()?)))
            else {
                return;
            };
            let Some((column, row)) = subscripts.split_last() else { return };
            let rises = |subscript: &&QuasiAffine| subscript.is_affine() && subscript.coefficient(outer) >= 0;
            let walks = column.coefficient(inner.var) == 1 && !row.iter().any(|row| row.mentions(inner.var));
            let crosses = row.iter().all(rises) && row.iter().any(|row| row.mentions(outer)) && !column.mentions(outer);
            // The address of a row in a table would have to be loaded.
            let is_flat = arrays[element.array.0]
                .last_pointer()
                .is_none_or(|step| arrays[element.array.0].dimensions_of(step).start == 0);
            if !(walks && crosses && is_flat && run.statement.always_evaluates(expr)) {
                return;
            }
            let family = (element.array, subscripts.iter().map(|subscript| subscript.terms()).collect::<Vec<_>>());
            let constants = subscripts.iter().map(|subscript| subscript.constant).collect();
            match firsts.iter_mut().find(|first| first.0 == family) {
                Some(first) if constants < first.1 => *first = (family, constants, expr.clone()),
                Some(_) => {}
                None => firsts.push((family, constants, expr.clone())),
            }
        });
    }
    firsts.into_iter().map(|first| first.2).collect()
}

/// The passes of `inner` that walk along one cache line share out the requests for the later rows.
fn row_requests(first: &Expr, inner: &Loop, rows: &Rows) -> Vec<Node> {
    let passes = (LINE_BYTES / first.ty.scalar.bytes() as i64 / inner.step).clamp(1, rows.count);
    let each = (rows.count + passes - 1) / passes;
    let pass = QuasiAffine::from(inner.var).floor(inner.step);
    let phase = pass.plus(-passes, &QuasiAffine::from(inner.var).floor(inner.step * passes));
    let request = |number: i64| {
        let ahead = (QuasiAffine::from(rows.var) + (rows.distance * rows.count + number)).plus(each, &phase);
        let later = QuasiAffine::apply(Op::Min, vec![ahead, rows.last.clone()]);
        Node::Prefetch(first.with_indices(&|index| index.replace(rows.var, &later)))
    };
    (0..each).map(request).collect()
}
