//! Row pointers: the neighbouring rows of a declared array that a vector loop walks along are reached from one pointer.
//! Otherwise gcc keeps a pointer for each row, and runs out of registers.
//!
//! ```text
//! source: for (int i = 1; i < 8; i++) for (int j = 0; j < 8; j++) x[j] = A[i - 1][j] + A[i][j];
//! recipe: vectorize(0, 2, 4)
//! loops before:
//!   for i from 1 to 7
//!     for j from 0 to 7 by 4
//!       store<4>(x[j], load<4>(A[i - 1, j]) + load<4>(A[i, j]))
//! loops after:
//!   for i from 1 to 7
//!     scope
//!       point A_rows at the row of A[i - 1, 0]
//!       for j from 0 to 7 by 4
//!         store<4>(x[j], load<4>(A_rows[0, j]) + load<4>(A_rows[1, j]))
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::state::Lowering;
use crate::diagnostic::Result;
use crate::lir::{Buffer, Expr, Kind, LANE, Loop, Node, Statement, rewrite_loops};
use crate::math::{QuasiAffine, Var};
use crate::model::{Array, ArrayId, Home, Step};

/// An array with the subscripts before an element's column, without the constant of the last.
type Family = (ArrayId, Vec<QuasiAffine>);

struct Pointers<'a> {
    arrays: &'a mut Vec<Array>,
    buffers: &'a mut Vec<Buffer>,
    /// The pointers that each array has been given. Each loop declares those it needs anew.
    given: BTreeMap<ArrayId, Vec<ArrayId>>,
}

pub fn run(lowering: &mut Lowering) -> Result<()> {
    let program = &mut lowering.program;
    let mut pointers = Pointers { arrays: &mut program.arrays, buffers: &mut program.buffers, given: BTreeMap::new() };
    rewrite_loops(&mut program.loops, &mut |nest| pointers.around(nest));
    Ok(())
}

/// The family of an element, with its row in that and its column, if only the column moves with `var`.
fn place(expr: &Expr, arrays: &[Array], var: Var) -> Option<(Family, i64, QuasiAffine)> {
    let element = expr.element()?;
    let array = &arrays[element.array.0];
    let [.., rows, columns] = &array.path[..] else { return None };
    let has_rows = rows.strides().len() == 1 && *columns == Step::plain(false);
    let mut subscripts: Vec<_> = element.affine()?.into_iter().cloned().collect();
    let column = subscripts.pop()?;
    let row = std::mem::take(&mut subscripts.last_mut()?.constant);
    let stays = !subscripts.iter().any(|subscript| subscript.mentions(var) || subscript.mentions(LANE));
    // A buffer on the stack is reached from the stack pointer.
    let is_wanted = has_rows && stays && column.mentions(var) && !matches!(array.home, Home::Stack { .. });
    is_wanted.then_some(((element.array, subscripts), row, column))
}

/// Visits the elements that the loop's own nodes access in every iteration.
fn each_certain(nest: &Loop, visit: &mut impl FnMut(&Expr)) {
    let mut within = |statement: &Statement| {
        statement.each(&mut |expr| {
            if expr.element().is_some() && statement.always_evaluates(expr) {
                visit(expr);
            }
        })
    };
    for node in &nest.body {
        match node {
            Node::Run(run) => within(&run.statement),
            Node::Declare(declare) => within(&Statement::Expr(declare.value.clone())),
            _ => {}
        }
    }
}

impl Pointers<'_> {
    /// The array's pointer with this number.
    fn pointer(&mut self, source: ArrayId, number: usize) -> ArrayId {
        let given = self.given.entry(source).or_default();
        if given.len() == number {
            let array = ArrayId(self.arrays.len());
            self.arrays.push(Array {
                name: format!("{}_rows", self.arrays[source.0].name),
                path: vec![Step::plain(true), Step::plain(false)],
                home: Home::Outside { exposed: false },
                ..self.arrays[source.0].clone()
            });
            self.buffers.push(Buffer { array, source, origins: Vec::new() });
            given.push(array);
        }
        given[number]
    }

    fn around(&mut self, mut nest: Loop) -> Node {
        let is_hot =
            nest.origin.as_ref().is_some_and(|origin| origin.is_innermost && origin.has_lanes && !origin.in_remainder);
        if !is_hot || nest.is_parallel() {
            return Node::Loop(nest);
        }
        // Only a row that every iteration touches is sure to have an address.
        let mut certain = BTreeMap::<Family, BTreeSet<i64>>::new();
        each_certain(&nest, &mut |expr| {
            if let Some((family, row, _)) = place(expr, self.arrays, nest.var) {
                certain.entry(family).or_default().insert(row);
            }
        });
        let mut nodes = Vec::new();
        let mut anchors = BTreeMap::<Family, (ArrayId, i64)>::new();
        for (family, rows) in certain {
            let Some(&first) = rows.first().filter(|_| rows.len() > 1) else { continue };
            let array = family.0;
            let pointer = self.pointer(array, anchors.keys().filter(|other| other.0 == array).count());
            let mut subscripts = family.1.clone();
            subscripts.last_mut().into_iter().for_each(|row| row.constant = first);
            subscripts.push(0.into());
            nodes.push(Node::RowPointer {
                pointer,
                element: Expr::leaf(Kind::element(array, subscripts), self.arrays[array.0].element),
            });
            anchors.insert(family, (pointer, first));
        }
        if nodes.is_empty() {
            return Node::Loop(nest);
        }
        let var = nest.var;
        let mut redirect = |expr: &mut Expr| {
            if let Some((family, row, column)) = place(expr, self.arrays, var)
                && let Some(&(pointer, first)) = anchors.get(&family)
            {
                expr.kind = Kind::element(pointer, vec![(row - first).into(), column]);
            }
        };
        for node in &mut nest.body {
            match node {
                Node::Run(run) => run.statement.change(&mut redirect),
                Node::Declare(declare) => declare.value.change(&mut redirect),
                _ => {}
            }
        }
        let runs = nest.runs();
        nodes.push(Node::Loop(nest));
        Node::If(runs, nodes, Vec::new())
    }
}
