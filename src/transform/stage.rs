//! Statement splitting: a term of an assignment is computed first, by a statement of its own.
//!
//! ```c
//! y[i] = a[i] + b[i] * c[i];                        // before
//! b_part1 = b[i] * c[i]; y[i] = a[i] + b_part1;     // after, for b
//! ```

use crate::diagnostic::{Error, Result};
use crate::model::{
    Access, Array, ArrayId, Binary, Body, Case, Expr, Home, Kind, Reference, Scop, Statement, StatementId, TypeName,
};

/// The first term of the sum that reads the array.
fn term(sum: &mut Expr, array: ArrayId) -> Option<&mut Expr> {
    if matches!(sum.kind, Kind::Binary(Binary::Add | Binary::Subtract)) {
        return sum.operands.iter_mut().find_map(|operand| term(operand, array));
    }
    let mut reads = false;
    sum.each_reference(&mut |reference| reads |= reference.array == array);
    reads.then_some(sum)
}

/// The statement with `body`, and with those of `accesses` that the body uses.
pub(super) fn with_body(statement: &Statement, mut body: Body, accesses: &[Access]) -> Statement {
    let mut used = Vec::new();
    body.change(&mut |expr| {
        if let Kind::Reference(reference) = &mut expr.kind {
            used.push(accesses[reference.access].clone());
            reference.access = used.len() - 1;
        }
    });
    Statement { body, accesses: used, ..statement.clone() }
}

pub fn split_statement(scop: &Scop, id: StatementId, array: ArrayId) -> Result<Scop> {
    let refuse = || {
        Error::refused(format!("{id} is not one assignment whose right side reads `{}`", scop[array].label()))
            .remedy("`polyseek deps` lists the statements")
    };
    let old = &scop[id];
    let mut stores = 0;
    old.body.each(&mut |expr| stores += usize::from(expr.is_store()));
    let Body::Expr(mut assignment) = old.body.clone() else { return Err(refuse()) };
    let right =
        Some(&mut assignment).filter(|expr| expr.is_store() && stores == 1).and_then(|expr| expr.operands.get_mut(1));
    let part = right.and_then(|right| term(right, array)).ok_or_else(refuse)?;

    let mut result = scop.clone();
    let temporary = ArrayId(scop.arrays.len());
    let ty = part.ty;
    let home = Home::Inside { element: TypeName::OfValue(Box::new(part.clone())), lengths: Vec::new() };
    let name = scop.unused_name(&format!("{}_part", scop[array].name));
    result.arrays.push(Array {
        name,
        path: Vec::new(),
        element: ty,
        home,
        live: false,
        narrow: false,
        unbounded: false,
    });
    let cases: Vec<_> =
        old.domain.iter().map(|domain| Case { domain: domain.clone(), subscripts: Vec::new() }).collect();
    let mut accesses = old.accesses.clone();
    let [read, write] = [false, true].map(|writes| {
        accesses.push(Access {
            array: temporary,
            reads: !writes,
            writes,
            certain: true,
            cases: cases.clone(),
            update: None,
        });
        Expr::new(
            Kind::Reference(Reference { array: temporary, subscripts: Vec::new(), access: accesses.len() - 1 }),
            Vec::new(),
            ty,
        )
    });
    let first = Expr::new(Kind::Assign(None), vec![write, std::mem::replace(part, read)], ty);
    result.statements[id.0] = with_body(old, Body::Expr(first), &accesses);
    result.insert_after(id, with_body(old, Body::Expr(assignment), &accesses));
    Ok(result)
}
