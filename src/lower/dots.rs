//! Dot products: where an unrolled loop adds products of narrow integers to the same 32-bit lanes, two or four of them
//! become one operation, which most vector units have. Integer sums are the same in any order.
//!
//! ```text
//! source: for (int j = 0; j < 4; j++) { int s = 0; for (int k = 0; k < 2; k++) s += (short)A[k][j] * 3; x[j] = s; }
//! recipe: expand("s_1"); contract("s_1_each1"); vectorize(0, 1, 4); unroll(1, 2, 2)
//! loops before:
//!   for j from 0 to 3 by 4
//!     var %s_1_each10: int := 0 in 4 lanes of j
//!     %s_1_each10 := int(0) in 4 lanes of j
//!     %s_1_each10 +:= short(A[0, j]) * 3 in 4 lanes of j
//!     %s_1_each10 +:= short(A[1, j]) * 3 in 4 lanes of j
//!     x[j] := %s_1_each10 in 4 lanes of j
//! loops after:
//!   for j from 0 to 3 by 4
//!     var %s_1_each10: int := 0 in 4 lanes of j
//!     %s_1_each10 := int(0) in 4 lanes of j
//!     %s_1_each10 := dot2(%s_1_each10, 3, short(A[0, j]), 3, short(A[1, j])) in 4 lanes of j
//!     x[j] := %s_1_each10 in 4 lanes of j
//! ```

use super::state::Lowering;
use super::vectorizer::Ranges;
use crate::diagnostic::Result;
use crate::lir::{Expr, Kind, Node, Register, Run, Statement, each_loop};
use crate::model::{self, Binary, Scalar, Scop};

/// The sum and the two factors of `sum += first * second`, if all three are `int`. An unsigned byte comes first.
fn term<'a>(statement: &'a Statement, ranges: &Ranges) -> Option<(&'a Expr, [&'a Expr; 2])> {
    let Statement::Expr(store) = statement else { return None };
    let (sum, mut product) = match (&store.kind, &store.operands[..]) {
        (Kind::Assign(Some(Binary::Add)), [sum, product]) => (sum, product),
        (Kind::Assign(None), [sum, value]) if value.kind == Kind::Binary(Binary::Add) && value.operands[0] == *sum => {
            (sum, &value.operands[1])
        }
        _ => return None,
    };
    while matches!(product.kind, Kind::Cast(_)) && product.ty.scalar == Scalar::Int {
        product = &product.operands[0];
    }
    let (Kind::Binary(Binary::Multiply), [first, second]) = (&product.kind, &product.operands[..]) else { return None };
    let factors = if ranges.fits(first, Scalar::UnsignedChar) { [first, second] } else { [second, first] };
    let is_pure = !product.contains(|part| part.target().is_some() || matches!(part.kind, Kind::Call(_)));
    (is_pure && [sum, product].iter().all(|expr| expr.ty.scalar == Scalar::Int)).then_some((sum, factors))
}

/// The most products like this one that a lane can take at once.
fn length([first, second]: [&Expr; 2], ranges: &Ranges) -> usize {
    if ranges.fits(first, Scalar::UnsignedChar) && ranges.fits(second, Scalar::SignedChar) {
        4
    } else if ranges.fits(first, Scalar::Short) && ranges.fits(second, Scalar::Short) {
        2
    } else {
        1
    }
}

/// The most instances of a statement that one dot product can do.
pub fn dot_length(scop: &Scop, source: &model::Statement) -> i64 {
    let ranges = Ranges::new(scop, 1);
    term(&Statement::of(&source.body, &[]), &ranges).map_or(1, |(_, factors)| length(factors, &ranges) as i64)
}

pub fn run(lowering: &mut Lowering) -> Result<()> {
    let ranges = Ranges::new(lowering.program.scop, 1);
    let only_adds =
        |node: &Node| matches!(node, Node::Declare(_) | Node::Prefetch(_)) || term_in_lanes(node, &ranges).is_some();
    each_loop(&mut lowering.program.loops, &mut |nest| {
        if nest.body.iter().any(|node| term_in_lanes(node, &ranges).is_some()) {
            let rows = nest.body.chunk_by(|one, next| only_adds(one) && only_adds(next));
            nest.body = rows.flat_map(|row| joined(row, &ranges)).collect();
        }
    });
    Ok(())
}

/// The term of a node that adds to a register in lanes.
fn term_in_lanes<'a>(node: &'a Node, ranges: &Ranges) -> Option<(&'a Expr, [&'a Expr; 2])> {
    let Node::Run(Run { statement, lanes: Some(_), sums_lanes: false, .. }) = node else { return None };
    let is_register = |sum: &Expr| matches!(sum.kind, Kind::Register(Register::Element { per_lane: true, .. }));
    term(statement, ranges).filter(|(sum, _)| is_register(sum))
}

/// Each group of terms takes the place of its last. The `body` is one node, or only adds, which is right if nothing
/// else reads a sum.
fn joined(body: &[Node], ranges: &Ranges) -> Vec<Node> {
    let terms: Vec<_> = body.iter().map(|node| term_in_lanes(node, ranges)).collect();
    let is_sum = |expr: &Expr| terms.iter().flatten().any(|(sum, _)| *sum == expr);
    let is_harmless = |(node, term): (&Node, &Option<(&Expr, [&Expr; 2])>)| match (node, term) {
        (_, Some((_, factors))) => !factors.iter().any(|factor| factor.contains(is_sum)),
        (Node::Declare(declare), _) => !is_sum(&declare.register) && !declare.value.contains(is_sum),
        _ => true,
    };
    if !body.iter().zip(&terms).all(is_harmless) {
        return body.to_vec();
    }
    let mut joined: Vec<_> = body.iter().cloned().map(Some).collect();
    let mut left: Vec<_> = terms.iter().enumerate().filter_map(|(at, term)| Some((at, (*term)?))).collect();
    while let Some(&(_, (sum, _))) = left.first() {
        let own: Vec<_> = left.iter().filter(|(_, term)| term.0 == sum).copied().collect();
        let fits =
            |&count: &usize| own.len() >= count && own[..count].iter().all(|(_, term)| length(term.1, ranges) >= count);
        let group = &own[..[4, 2].into_iter().find(fits).unwrap_or(1)];
        left.retain(|(at, _)| group.iter().all(|member| member.0 != *at));
        let [earlier @ .., (last, _)] = group else { break };
        earlier.iter().for_each(|(at, _)| joined[*at] = None);
        if let (Some(Node::Run(run)), false) = (&mut joined[*last], earlier.is_empty()) {
            let operands = [sum].into_iter().chain(group.iter().flat_map(|(_, term)| term.1)).cloned().collect();
            let value = Expr::new(Kind::Dot(group.len()), operands, Scalar::Int);
            run.statement = Statement::Expr(Expr::assign(sum.clone(), None, value));
        }
    }
    joined.into_iter().flatten().collect()
}
