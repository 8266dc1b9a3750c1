//! Expansion: each iteration gets its own copy of a temporary, which frees the loops around it.
//!
//! ```c
//! for (i) { s = 0; for (j) s += A[i][j]; y[i] = s; }          // before
//! for (i) { s[i] = 0; for (j) s[i] += A[i][j]; y[i] = s[i]; } // after
//! ```

use super::write_back::{CopyOut, write_back};
use crate::deps::{Dependences, Kind as Dependence, is_covered};
use crate::diagnostic::{Error, Result};
use crate::math::{QuasiAffine, Var};
use crate::model::{
    Access, Array, ArrayId, Body, Expr, Home, Kind, Reference, Scalar, Scop, Statement, StatementId, Subscript,
    TypeName,
};

/// The statements in one loop that use the temporary, and the number of loops down to that one.
struct Scope {
    statements: Vec<StatementId>,
    depth: usize,
}

/// Whether every value that `statements` read from the array was written in the same iteration of
/// the first `depth` loops. A write that may be skipped passes the old value on to code after the region, so it counts
/// as a read where that code may look.
pub fn is_private(scop: &Scop, array: ArrayId, statements: &[StatementId], depth: usize) -> Result<bool> {
    for statement in statements.iter().map(|&id| &scop[id]) {
        for access in statement.accesses.iter().filter(|access| access.array == array) {
            let unknown = access.cases.iter().any(|case| case.subscripts.contains(&None));
            let needs_old_value = access.reads || (!access.certain && scop[array].live);
            if unknown || (needs_old_value && !is_covered(scop, statement, access, depth)?) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// The deepest loops in which the array is private. `users` share `depth` loops. Returns whether
/// those hold all of the users.
fn find_scopes(
    scop: &Scop,
    array: ArrayId,
    users: &[StatementId],
    depth: usize,
    scopes: &mut Vec<Scope>,
) -> Result<bool> {
    let start = scopes.len();
    let mut all = true;
    for part in users.chunk_by(|&a, &b| scop[a].shared_depth(&scop[b]) > depth) {
        all &= scop[part[0]].depth() > depth && find_scopes(scop, array, part, depth + 1, scopes)?;
    }
    if !all && depth > 0 && is_private(scop, array, users, depth)? {
        scopes.splice(start.., [Scope { statements: users.to_vec(), depth }]);
        return Ok(true);
    }
    Ok(all)
}

pub fn users(scop: &Scop, array: ArrayId) -> Vec<StatementId> {
    scop.ids().filter(|&id| scop[id].accesses.iter().any(|access| access.array == array)).collect()
}

/// Expands `array` along some of the loops in which it is private. `along` is given a loop's depth and
/// the number of those loops. Values that are read after the region return in the epilogue, unless it `writes_back`.
pub fn expand(
    scop: &Scop,
    dependences: &Dependences,
    array: ArrayId,
    along: &dyn Fn(usize, usize) -> bool,
    writes_back: bool,
) -> Result<Scop> {
    if matches!(scop[array].home, Home::Heap { .. }) {
        return Err(Error::refused(format!("`{}` is an expansion already", scop[array].label()))
            .remedy("expand the original along more loops"));
    }
    if scop.threads.is_fenced(array) {
        return Err(Error::refused(format!("cannot expand `{}`: other threads may use it", scop[array].label()))
            .remedy("expand only a thread's own temporaries"));
    }
    let mut scopes = Vec::new();
    let all = find_scopes(scop, array, &users(scop, array), 0, &mut scopes)?;
    let scope_of = |id| scopes.iter().position(|scope| scope.statements.contains(&id));
    let escapes = dependences.list.iter().any(|one| {
        one.array == array
            && one.kind == Dependence::Flow
            && scope_of(one.source).is_some()
            && scope_of(one.target).is_none()
    });
    if scopes.is_empty()
        || scopes.iter().any(|scope| !(0..scope.depth).any(|depth| along(depth, scope.depth)))
        || escapes
        || (scop[array].live && !all)
        || scop.has_alias(array)
    {
        let message = format!(
            "cannot expand `{}`: its values pass from one iteration to another, or out of their loop",
            scop[array].label()
        );
        return Err(
            Error::refused(message).remedy("expand only temporaries that each iteration writes before it reads them")
        );
    }
    let mut expanded = scop.clone();
    let mut copies = Vec::new();
    for scope in &scopes {
        let depths: Vec<_> = (0..scope.depth).filter(|&depth| along(depth, scope.depth)).collect();
        copies.extend(expand_scope(&mut expanded, array, scope, &depths)?);
    }
    if writes_back && !copies.is_empty() {
        write_back(&mut expanded, &copies)?;
    } else {
        expanded.epilogue.extend(copies.into_iter().map(|copy| copy.statement));
    }
    Ok(expanded)
}

/// The new array is indexed by the counters at `depths`, then as the old one. Returns what a live array needs of it.
fn expand_scope(scop: &mut Scop, array: ArrayId, scope: &Scope, depths: &[usize]) -> Result<Vec<CopyOut>> {
    let id = ArrayId(scop.arrays.len());
    let counters: Vec<_> = depths.iter().map(|&depth| QuasiAffine::from(Var::Counter(depth))).collect();
    let originals: Vec<_> = scope.statements.iter().map(|&statement| scop[statement].clone()).collect();
    let mut cases = Vec::new();
    for access in scop
        .statements
        .iter_mut()
        .enumerate()
        .filter(|(at, _)| scope.statements.contains(&StatementId(*at)))
        .flat_map(|(_, statement)| &mut statement.accesses)
    {
        if access.array == array {
            access.array = id;
            access
                .cases
                .iter_mut()
                .for_each(|case| _ = case.subscripts.splice(0..0, counters.iter().cloned().map(Some)));
            cases.extend(access.cases.clone());
        }
    }
    let (origins, extents) = scop
        .bounding_box(&cases)?
        .ok_or_else(|| Error::refused(format!("the expansion of `{}` has no bounded size", scop[array].label())))?;
    let name = scop.unused_name(&format!("{}_each", scop[array].name));
    scop.arrays.push(Array::on_heap(name, (TypeName::ElementOf(array), scop[array].element), extents, origins));

    // Every subscript is affine, or the array would not be private.
    let moved = |old: &Reference| {
        let subscripts = counters.iter().chain(old.affine().into_iter().flatten());
        Reference { array: id, subscripts: subscripts.cloned().map(Subscript::Affine).collect(), access: old.access }
    };
    let mut copies = Vec::new();
    for (&statement, original) in scope.statements.iter().zip(originals) {
        scop.statements[statement.0].body.change(&mut |expr| match &mut expr.kind {
            Kind::Reference(reference) if reference.array == array => *reference = moved(reference),
            _ => {}
        });
        if scop[array].live {
            let written = original.body.references().into_iter().filter(|old| {
                old.array == array && original.accesses[old.access].writes && original.accesses[old.access].certain
            });
            copies.extend(written.map(|old| CopyOut {
                statement: copy_out(&original, old, moved(old), scop[id].element),
                source: Access { reads: true, writes: false, ..scop[statement].accesses[old.access].clone() },
                depth: scope.depth,
            }));
        }
        // The guard still keeps other names away from the original.
        scop.entry.push(original);
    }
    Ok(copies)
}

/// The assignment of the expanded element to the original one, wherever `statement` writes it.
fn copy_out(statement: &Statement, old: &Reference, new: Reference, ty: Scalar) -> Statement {
    let write = Access { reads: false, ..statement.accesses[old.access].clone() };
    let sides = [Reference { access: 0, ..old.clone() }, Reference { access: 0, ..new }]
        .map(|side| Expr::new(Kind::Reference(side), Vec::new(), ty));
    let domain = write.cases.iter().map(|case| case.domain.clone()).collect();
    Statement {
        domain,
        body: Body::Expr(Expr::new(Kind::Assign(None), sides.into(), ty)),
        accesses: vec![write],
        ..statement.clone()
    }
}
