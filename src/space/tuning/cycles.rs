//! An estimate of the cycles that a statement takes in a register tile. It only ranks seeds; measurement decides.

use super::hardware::Hardware;
use crate::lir::{Expr, Kind, Statement};
use crate::lower::{SHUFFLED_STRIDE, mentions, stride, varies};
use crate::math::Var;
use crate::model::{ArrayId, Binary, Function, Scop};

/// What a core does in a cycle, of arithmetic and of loads.
const OPERATIONS_A_CYCLE: f64 = 2.0;
const LOADS_A_CYCLE: f64 = 2.0;
/// In operations: a quotient or a root, and a call such as `exp`.
const DIVISION: f64 = 12.0;
const CALL: f64 = 40.0;
/// The cycles from one step of a recurrence to the next.
const LATENCY: f64 = 4.0;
/// In loads: a store, a vector that is shuffled together for each element of its stride, and one lane of a gathered vector.
const STORE: f64 = 2.0;
const SHUFFLED: f64 = 2.0;
const GATHERED: f64 = 1.5;
/// An access that is in another cache line in every iteration costs this many loads more.
const NEW_LINE: f64 = 1.0;
/// With more live values than registers, about every other one is loaded and stored.
const SPILLING: f64 = 2.0;

/// Each copy adds this share, for its code and its addresses, so that none is made in vain. Those in other rows count for
/// more, since they are new streams through memory.
const COPY_COST: f64 = 0.005;

/// A loop around the statement, and the copies of its body that run together.
#[derive(Clone, Copy)]
pub struct Copies {
    pub var: Var,
    pub count: i64,
}

pub struct Tile<'a> {
    /// Each copy along the first has `lanes`.
    pub copies: [Copies; 2],
    pub lanes: i64,
    /// The statement's innermost loop, with its trip count.
    pub innermost: Copies,
    /// The arrays that lie along the lanes whatever their subscripts: packed, or contracted.
    pub arranged: &'a [ArrayId],
    /// The registers that the loop carries for each copy.
    pub accumulators: i64,
}

/// The different elements that the statement writes and that stay the same along `var`.
pub fn accumulators(statement: &Statement, var: Var) -> usize {
    let mut targets = Vec::new();
    statement.each(&mut |expr| {
        let target = expr.target().filter(|target| target.element().is_some() && !mentions(target, var));
        targets.extend(target.filter(|target| !targets.contains(target)));
    });
    targets.len()
}

impl Tile<'_> {
    /// How often a pass of the tile computes `expr`.
    fn repeats(&self, expr: &Expr) -> f64 {
        self.copies.iter().filter(|copies| varies(expr, copies.var)).map(|copies| copies.count as f64).product()
    }

    fn lanes_of(&self, expr: &Expr) -> f64 {
        if varies(expr, self.copies[0].var) { self.lanes as f64 } else { 1.0 }
    }

    fn operations(&self, scop: &Scop, expr: &Expr) -> f64 {
        let each = match &expr.kind {
            Kind::Binary(Binary::Divide | Binary::Remainder) | Kind::Assign(Some(Binary::Divide)) => DIVISION,
            Kind::Call(name) => match scop.surroundings.library.get(name) {
                Some((Function::SquareRoot, _)) => DIVISION,
                Some(_) => 1.0,
                None => CALL * self.lanes_of(expr),
            },
            // It fuses with the sum that takes it.
            Kind::Binary(Binary::Multiply) if !expr.ty.scalar.is_integer() => 0.25,
            Kind::Binary(_) | Kind::Unary(_) | Kind::Assign(Some(_)) | Kind::Conditional => 1.0,
            _ => 0.0,
        };
        each * self.repeats(expr)
    }

    fn loads(&self, scop: &Scop, expr: &Expr) -> f64 {
        let Some(element) = expr.element() else { return 0.0 };
        let is_arranged = self.arranged.contains(&element.array);
        let vector = match stride(element, self.copies[0].var, &scop.arrays) {
            _ if is_arranged || self.lanes_of(expr) == 1.0 => 1.0,
            Some(1) => 1.0,
            Some(stride) if stride.abs() <= SHUFFLED_STRIDE => SHUFFLED * stride.abs() as f64,
            _ => GATHERED * self.lanes as f64,
        };
        let is_near = is_arranged || stride(element, self.innermost.var, &scop.arrays).is_some();
        let each = match mentions(expr, self.innermost.var) {
            true => vector + if is_near { 0.0 } else { NEW_LINE },
            false => vector / self.innermost.count as f64,
        };
        each * self.repeats(expr)
    }

    /// The cycles for one instance of the statement.
    pub fn cycles(&self, scop: &Scop, statement: &Statement, hardware: &Hardware) -> f64 {
        let mut operations = 0.0;
        let mut loads = 0.0;
        let mut seen = Vec::new();
        statement.each(&mut |expr| {
            loads += expr.target().map_or(0.0, |target| (STORE - 1.0) * self.loads(scop, target));
            if !seen.contains(&expr) {
                operations += self.operations(scop, expr);
                loads += self.loads(scop, expr);
                seen.push(expr);
            }
        });
        let [across, down] = self.copies.map(|copies| copies.count);
        let waits = if accumulators(statement, self.innermost.var) > 0 {
            LATENCY / self.accumulators.max(1) as f64
        } else {
            0.0
        };
        let spills = self.accumulators * across * down + across + 1 > hardware.registers;
        let pass = (operations / OPERATIONS_A_CYCLE).max(loads / LOADS_A_CYCLE).max(waits);
        // The two kinds of work overlap, but not perfectly, which also settles ties.
        let pass = pass + 0.1 * (operations + loads + 2.0);
        let pass = pass * (1.0 + COPY_COST * ((across + down) * down) as f64);
        pass * if spills { SPILLING } else { 1.0 } / (across * down * self.lanes) as f64
    }
}
