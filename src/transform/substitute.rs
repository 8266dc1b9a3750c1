//! Forward substitution: each use of a scalar computes its value again, and the statement that set it goes. The loops
//! around that statement are then free to move, and the scalar needs no memory.
//!
//! ```c
//! for (k) { a = A[i][k]; for (j) C[i][j] += a * B[k][j]; }  // before
//! for (k) for (j) C[i][j] += (double)A[i][k] * B[k][j];     // after
//! ```

use super::expand::{is_private, users};
use super::stage::with_body;
use crate::diagnostic::{Error, Result};
use crate::model::{Access, ArrayId, Body, Case, Expr, Kind, Scop, Statement, StatementId, TypeName};

/// The one statement that sets the scalar, and the value, if that would be the same anywhere later in the iteration.
pub fn steady_value(scop: &Scop, scalar: ArrayId) -> Option<(StatementId, &Expr)> {
    let sets = |id: &StatementId| scop[*id].accesses.iter().any(|access| access.array == scalar && access.writes);
    let [setter] = scop.ids().filter(sets).collect::<Vec<_>>()[..] else { return None };
    let statement = &scop[setter];
    let Body::Expr(Expr { kind: Kind::Assign(None), operands, .. }) = &statement.body else { return None };
    let [Expr { kind: Kind::Reference(target), .. }, value] = &operands[..] else { return None };
    let mut is_steady = !value.may_trap();
    value.each(&mut |expr| is_steady &= !expr.is_store());
    value.each_reference(&mut |read| is_steady &= !scop.may_change(read.array));
    let is_sure = |access: &Access| access.certain && !scop.threads.is_fenced(access.array);
    let always_runs = statement.accesses.iter().all(is_sure) && scop.trips_around(statement).next().is_none();
    (target.array == scalar && target.subscripts.is_empty() && is_steady && always_runs).then_some((setter, value))
}

pub fn substitute(scop: &Scop, scalar: ArrayId) -> Result<Scop> {
    let refuse = |cause: &str| {
        Error::refused(format!("cannot substitute `{}`: {cause}", scop[scalar].label())).remedy("try expand")
    };
    let users = users(scop, scalar);
    if users.is_empty() {
        let message = format!("cannot substitute `{}`: no statement uses it", scop[scalar].label());
        return Err(
            Error::refused(message).remedy("leave the step out; `polyseek deps` shows what stands in its place")
        );
    }
    let (setter, value) = steady_value(scop, scalar).ok_or_else(|| {
        refuse("it is not a scalar that one assignment computes, without a call or a branch, from what the region only reads")
    })?;
    let mut elsewhere = scop.epilogue.iter().chain(&scop.entry).flat_map(|statement| &statement.accesses);
    if scop[scalar].live
        || scop.has_alias(scalar)
        || elsewhere.any(|access| access.array == scalar)
        || users.len() < 2
        || !is_private(scop, scalar, &users, scop[setter].depth())?
    {
        return Err(refuse("its value must be read in the iteration that sets it, and nowhere else"));
    }
    let mut result = scop.clone();
    for &user in users.iter().filter(|&&user| user != setter) {
        result.statements[user.0] = with_value(&scop[user], scalar, &scop[setter], value);
    }
    result.statements.remove(setter.0);
    Ok(result)
}

/// The `user` with the `value` of the `setter` wherever it reads the scalar.
fn with_value(user: &Statement, scalar: ArrayId, setter: &Statement, value: &Expr) -> Statement {
    let mut accesses = user.accesses.clone();
    let mut body = user.body.clone();
    body.change(&mut |expr| {
        let Kind::Reference(read) = &expr.kind else { return };
        if read.array != scalar {
            return;
        }
        let read = &user.accesses[read.access];
        let mut value = value.clone();
        value.change(&mut |part| {
            if let Kind::Reference(reference) = &mut part.kind {
                accesses.push(made_by(read, &setter.accesses[reference.access]));
                reference.access = accesses.len() - 1;
            }
        });
        // The assignment converted the value, and a rebuild may change either type.
        *expr = Expr::new(Kind::Cast(TypeName::ElementOf(scalar)), vec![value], expr.ty);
    });
    with_body(user, body, &accesses)
}

/// The `access` of an outer statement, made wherever `read` is.
fn made_by(read: &Access, access: &Access) -> Access {
    let narrowed = |place: &Case, case: &Case| Case {
        domain: match access.cases.len() {
            1 => place.domain.clone(),
            _ => place.domain.clone().intersect(&case.domain),
        },
        subscripts: case.subscripts.clone(),
    };
    let cases = read.cases.iter().flat_map(|place| access.cases.iter().map(move |case| narrowed(place, case)));
    Access { cases: cases.collect(), certain: read.certain, ..access.clone() }
}
