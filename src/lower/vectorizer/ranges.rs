//! The values that integer expressions can have. C computes in `int` at least, but a sum of nine bytes fits 16 bits, and
//! twice as many of those fit a vector.

use std::collections::HashMap;

use crate::lir::{Expr, Kind, Statement};
use crate::lower::lanes::local_name;
use crate::model::{Binary, Function, Scalar, Scop, Unary};

/// The smallest vector register. Narrower lanes than fill it gain nothing.
const LEAST_VECTOR_BYTES: usize = 16;

/// From the least value to the greatest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range(pub i128, pub i128);

impl Range {
    /// All that the type can hold. A plain `char` is signed on some machines and not on others.
    fn of(scalar: Scalar) -> Range {
        let count = 1i128 << (8 * scalar.bytes().min(8));
        match scalar {
            Scalar::Char => Range(-count / 2, count - 1),
            _ if scalar.is_unsigned() => Range(0, count - 1),
            _ => Range(-count / 2, count / 2 - 1),
        }
    }

    fn around(values: impl IntoIterator<Item = i128>) -> Range {
        values.into_iter().fold(Range(i128::MAX, i128::MIN), |range, value| range.with(Range(value, value)))
    }

    pub fn with(self, other: Range) -> Range {
        Range(self.0.min(other.0), self.1.max(other.1))
    }

    fn fits(self, scalar: Scalar) -> bool {
        let room = if scalar == Scalar::Char { Range(0, i8::MAX.into()) } else { Range::of(scalar) };
        room.with(self) == room
    }

    /// The values after a conversion.
    fn converted(self, scalar: Scalar) -> Range {
        if self.fits(scalar) { self } else { Range::of(scalar) }
    }
}

/// The value of a number that no rebuild can change.
pub fn literal(expr: &Expr) -> Option<i128> {
    match &expr.kind {
        Kind::Constant(text) if expr.ty.scalar.is_integer() => {
            let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
            let radix = if digits.starts_with('0') { 8 } else { 10 };
            let (digits, radix) = digits.strip_prefix("0x").map_or((digits, radix), |digits| (digits, 16));
            u64::from_str_radix(digits, radix).ok().map(i128::from)
        }
        Kind::Index(value, _) => value.as_constant().map(i128::from),
        _ => None,
    }
}

pub struct Ranges<'a> {
    scop: &'a Scop,
    least_bytes: usize,
    /// All values that each temporary of the statement gets.
    locals: HashMap<String, Range>,
}

impl<'a> Ranges<'a> {
    pub fn new(scop: &'a Scop, lanes: i64) -> Ranges<'a> {
        Ranges { scop, least_bytes: LEAST_VECTOR_BYTES / lanes as usize, locals: HashMap::new() }
    }

    /// Follows the statement's temporaries. It has no loop, so one pass sees each value before its uses.
    pub fn learn(&mut self, statement: &Statement) {
        statement.each(&mut |expr| {
            let Some((target, name)) = expr.target().and_then(|target| Some((target, local_name(target)?))) else {
                return;
            };
            let range = self.converted(&assigned_value(expr), target.ty.scalar);
            self.locals.entry(name.clone()).and_modify(|known| *known = known.with(range)).or_insert(range);
        });
    }

    /// The values of `expr` as an integer of this type.
    pub(super) fn converted(&self, expr: &Expr, scalar: Scalar) -> Range {
        if expr.ty.scalar.is_integer() { self.of(expr).converted(scalar) } else { Range::of(scalar) }
    }

    /// The value of an integer that has only one, and reads no memory for it.
    pub(super) fn only_value(&self, expr: &Expr) -> Option<i128> {
        let is_plain = expr.ty.scalar.is_integer() && !expr.contains(|part| part.element().is_some());
        is_plain.then(|| self.of(expr)).filter(|range| range.0 == range.1).map(|range| range.0)
    }

    /// Whether `expr` is an integer that this type always holds.
    pub fn fits(&self, expr: &Expr, scalar: Scalar) -> bool {
        expr.ty.scalar.is_integer() && self.of(expr).fits(scalar)
    }

    fn of(&self, expr: &Expr) -> Range {
        let scalar = expr.ty.scalar;
        let operand = |at: usize| self.converted(&expr.operands[at], scalar);
        let is_magnitude = |name| self.scop.surroundings.library.get(name) == Some(&(Function::Magnitude, scalar));
        let range = match &expr.kind {
            Kind::Binary(operator) if operator.is_comparison() || operator.is_lazy() => Some(Range(0, 1)),
            Kind::Binary(operator) => combined(*operator, operand(0), operand(1)),
            Kind::Unary(Unary::Not) => Some(Range(0, 1)),
            Kind::Unary(Unary::Negate) => combined(Binary::Subtract, Range(0, 0), operand(0)),
            Kind::Unary(Unary::Plus) | Kind::Cast(_) => Some(operand(0)),
            Kind::Conditional => Some(operand(1).with(operand(2))),
            Kind::Call(name) if is_magnitude(name) && expr.operands.len() == 1 => {
                let Range(least, greatest) = operand(0);
                Some(Range(0, greatest.max(-least)))
            }
            Kind::Register(_) => local_name(expr).and_then(|name| self.locals.get(name)).copied(),
            _ => literal(expr).map(|value| Range(value, value)),
        };
        range.map_or(Range::of(scalar), |range| range.converted(scalar))
    }

    /// The narrowest type that holds the range and fills a vector, if that is narrower than `scalar`.
    pub(super) fn holding(&self, range: Range, scalar: Scalar) -> Scalar {
        let widths = [1, 2, 4].into_iter().filter(|bytes| (self.least_bytes..scalar.bytes()).contains(bytes));
        let mut types =
            widths.flat_map(|bytes| [false, true].map(|is_unsigned| Scalar::integer_of(bytes, is_unsigned)));
        types.find(|&narrow| scalar.is_integer() && range.fits(narrow)).unwrap_or(scalar)
    }

    pub fn narrowest(&self, expr: &Expr) -> Scalar {
        self.holding(self.converted(expr, expr.ty.scalar), expr.ty.scalar)
    }
}

/// The results of an operation that does not wrap, if more is known of them than their type.
fn combined(operator: Binary, left: Range, right: Range) -> Option<Range> {
    let corners = |apply: fn(i128, i128) -> Option<i128>| {
        let pairs = [(left.0, right.0), (left.0, right.1), (left.1, right.0), (left.1, right.1)];
        pairs.into_iter().map(|(a, b)| apply(a, b)).collect::<Option<Vec<_>>>().map(Range::around)
    };
    let is_count = right.0 >= 0 && right.1 < i128::from(i64::BITS);
    match operator {
        Binary::Add => corners(i128::checked_add),
        Binary::Subtract => corners(i128::checked_sub),
        Binary::Multiply => corners(i128::checked_mul),
        Binary::Divide if right.0 > 0 => corners(i128::checked_div),
        Binary::Remainder if left.0 >= 0 && right.0 > 0 => Some(Range(0, left.1.min(right.1 - 1))),
        Binary::ShiftLeft if is_count => corners(|value, count| value.checked_mul(1 << count)),
        Binary::ShiftRight if is_count => corners(|value, count| Some(value >> count)),
        Binary::BitAnd => {
            [left, right].iter().filter(|side| side.0 >= 0).map(|side| side.1).min().map(|most| Range(0, most))
        }
        Binary::BitOr | Binary::BitXor if left.0 >= 0 && right.0 >= 0 => {
            Some(Range(0, (2 << left.1.max(right.1).max(1).ilog2()) - 1))
        }
        _ => None,
    }
}

/// What an assignment or an increment stores, before it is converted to the target's type.
pub fn assigned_value(store: &Expr) -> Expr {
    let target = &store.operands[0];
    let (operator, value) = match store.kind {
        Kind::Increment(increment) => {
            (if increment.downward { Binary::Subtract } else { Binary::Add }, Expr::number(1, Scalar::Int))
        }
        Kind::Assign(Some(operator)) => (operator, store.operands[1].clone()),
        _ => return store.operands[1].clone(),
    };
    let scalar = match operator {
        Binary::ShiftLeft | Binary::ShiftRight => target.ty.scalar.promoted(),
        _ => target.ty.scalar.common(value.ty.scalar),
    };
    Expr::new(Kind::Binary(operator), vec![target.clone(), value], scalar)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_result_lies_in_its_range() {
        use Binary::{Add, BitAnd, BitOr, BitXor, Divide, Multiply, Remainder, ShiftLeft, ShiftRight, Subtract};
        let ranges = || (-5..6).flat_map(|least| (least..9).map(move |greatest| Range(least, greatest)));
        type Apply = fn(i128, i128) -> i128;
        let operations: [(Binary, Apply); 10] = [
            (Add, |a, b| a + b),
            (Subtract, |a, b| a - b),
            (Multiply, |a, b| a * b),
            (Divide, |a, b| a / b),
            (Remainder, |a, b| a % b),
            (ShiftLeft, |a, b| a << b),
            (ShiftRight, |a, b| a >> b),
            (BitAnd, |a, b| a & b),
            (BitOr, |a, b| a | b),
            (BitXor, |a, b| a ^ b),
        ];
        for (operator, apply) in operations {
            for (left, right) in ranges().flat_map(|left| ranges().map(move |right| (left, right))) {
                let Some(range) = combined(operator, left, right) else { continue };
                let results = (left.0..=left.1).flat_map(|a| (right.0..=right.1).map(move |b| apply(a, b)));
                assert_eq!(range.with(Range::around(results)), range, "{left:?} {operator:?} {right:?}");
            }
        }
    }
}
