//! Which operands are worth copying so that a loop's lanes find them side by side.

use super::genome::Packing;
use crate::lir::{Element, Subscript};
use crate::lower::stride;
use crate::math::{Atom, QuasiAffine, Var};
use crate::model::{Access, ArrayId, Scop, Statement};
use crate::space::Extents;

/// A copy costs about as much as this many uses of an element in place.
const LEAST_REUSE: i64 = 4;

pub struct Operand {
    /// The position among its statement's accesses, and the array's dimension that the lanes run along.
    pub access: usize,
    pub dimension: usize,
    /// The depth of the outermost loop that uses its elements again.
    pub reused_at: usize,
}

/// Whether the lanes of an element lie apart.
fn is_scattered(scop: &Scop, array: ArrayId, subscripts: &[QuasiAffine], lanes: Var) -> bool {
    let subscripts = subscripts.iter().cloned().map(Subscript::Affine).collect();
    stride(&Element { array, subscripts, update: None }, lanes, &scop.arrays) != Some(1)
}

/// The arrays of which each lane of the source's loop at `depth` updates a slice of its own many times, as in a batch of
/// small solves. Each comes with the dimension that the lanes run along. `statements` are those in the loop.
pub fn updated(scop: &Scop, sizes: &Extents, statements: &[&Statement], depth: usize) -> Vec<(ArrayId, usize)> {
    let lanes = Var::Counter(depth);
    let with_dimension = |array: ArrayId| {
        let mut uses = Vec::new();
        for &statement in statements {
            for access in statement.accesses.iter().filter(|access| access.array == array) {
                let [case] = &access.cases[..] else { return None };
                uses.push((statement, access, case.subscripts.iter().cloned().collect::<Option<Vec<_>>>()?));
            }
        }
        let (.., stored) = uses.iter().find(|(_, access, _)| access.writes && access.certain)?;
        let dimension = stored.iter().position(|subscript| subscript.as_atom() == Some(&Atom::Var(lanes)))?;
        let is_own = |subscripts: &[QuasiAffine]| {
            subscripts[dimension] == stored[dimension]
                && subscripts.iter().filter(|one| one.mentions(lanes)).count() == 1
        };
        let is_reused = |statement: &Statement, subscripts: &[QuasiAffine]| {
            (depth + 1..statement.depth()).map(Var::Counter).any(|inner| {
                !subscripts.iter().any(|subscript| subscript.mentions(inner))
                    && sizes.of(&statement.domain, &inner.into()) >= LEAST_REUSE
            })
        };
        let pays = is_scattered(scop, array, stored, lanes)
            && uses.iter().any(|(statement, _, all)| is_reused(statement, all));
        (pays && uses.iter().all(|(.., subscripts)| is_own(subscripts))).then_some((array, dimension))
    };
    let kept =
        scop.array_ids().filter(|&array| scop[array].live && scop[array].dimensions() > 1 && !scop.has_alias(array));
    kept.filter_map(with_dimension).collect()
}

/// The operands that `packing` copies where the source's loop at `depth` runs in lanes.
pub fn packed(scop: &Scop, sizes: &Extents, statement: &Statement, depth: usize, packing: Packing) -> Vec<Operand> {
    let lanes = Var::Counter(depth);
    let operand = |(at, access): (usize, &Access)| {
        let [case] = &access.cases[..] else { return None };
        let subscripts: Vec<QuasiAffine> = case.subscripts.iter().cloned().collect::<Option<_>>()?;
        let moves = |depth: usize| subscripts.iter().any(|subscript| subscript.mentions(Var::Counter(depth)));
        let mut along = (0..subscripts.len()).filter(|&dimension| subscripts[dimension].mentions(lanes));
        let dimension = along.next().filter(|_| along.next().is_none())?;
        let reuses =
            |&depth: &usize| !moves(depth) && sizes.of(&statement.domain, &Var::Counter(depth).into()) >= LEAST_REUSE;
        let reused_at = (0..statement.depth()).find(reuses)?;

        let writes = |other: &Statement| other.accesses.iter().any(|other| other.writes && other.array == access.array);
        let is_steady =
            !scop.statements.iter().any(|other| other.shared_depth(statement) > reused_at.min(depth) && writes(other));
        // What stays the same in the loops further in is loaded ahead of them anyway.
        let is_reloaded = (reused_at + 1..statement.depth()).any(moves);
        let has_unit_slope = !(subscripts[dimension].clone() - lanes).mentions(lanes);
        let is_wanted = match packing {
            Packing::Strided | Packing::Updated => is_scattered(scop, access.array, &subscripts, lanes),
            _ => packing == Packing::Reused,
        };
        let is_possible = access.certain && is_steady && has_unit_slope && !scop.has_alias(access.array);
        (is_wanted && is_possible && is_reloaded).then_some(Operand { access: at, dimension, reused_at })
    };
    statement.accesses.iter().enumerate().filter_map(operand).collect()
}
