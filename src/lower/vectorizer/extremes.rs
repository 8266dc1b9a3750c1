//! Choices that are a minimum, a maximum or a clamp. Machines have one instruction for what would be a comparison and a blend.

use super::state::Vectorizer;
use crate::lir::{Expr, Kind};
use crate::model::{Binary, Scalar};

/// The first operand if it comes first in this order, which is `Less` or `Greater`, and otherwise the second.
pub(super) struct Extreme<'e> {
    order: Binary,
    operands: [&'e Expr; 2],
}

impl Vectorizer<'_> {
    /// Without the casts that change no value.
    fn bare<'e>(&self, expr: &'e Expr) -> &'e Expr {
        // Every real type in lanes holds the values of a `short`.
        let room = if expr.ty.scalar.is_integer() { expr.ty.scalar } else { Scalar::Short };
        match (&expr.kind, &expr.operands[..]) {
            (Kind::Cast(_), [operand]) if operand.ty == expr.ty => self.bare(operand),
            (Kind::Cast(_), [operand]) if self.ranges.fits(operand, room) => self.bare(operand),
            _ => expr,
        }
    }

    fn are_same(&self, first: &Expr, second: &Expr) -> bool {
        self.bare(first) == self.bare(second)
    }

    /// What a choice comes to, if it gives the same bits, also for zeros of both signs and for what is not a number.
    pub(super) fn as_extreme<'e>(&self, choice: &'e Expr) -> Option<Extreme<'e>> {
        let (Kind::Conditional, [test, yes, no]) = (&choice.kind, &choice.operands[..]) else { return None };
        let (&Kind::Binary(operator), [left, right]) = (&test.kind, &test.operands[..]) else { return None };
        let scalar = choice.ty.scalar;
        let compared = left.ty.scalar.common(right.ty.scalar);
        let is_whole = scalar.is_integer();
        let keeps_values = |side: &Expr| self.ranges.fits(side, compared) && self.ranges.fits(side, scalar);
        if !(if is_whole {
            compared.is_integer() && keeps_values(left) && keeps_values(right)
        } else {
            compared == scalar
        }) {
            return None;
        }
        let (low, high) = match operator {
            Binary::Less => (left, right),
            Binary::Greater => (right, left),
            Binary::LessOrEqual if is_whole => (left, right),
            Binary::GreaterOrEqual if is_whole => (right, left),
            _ => return None,
        };
        let as_order = |(order, first, second): (Binary, &'e Expr, &'e Expr)| {
            let is_second = self.are_same(no, second) || (is_whole && self.clamps(no, second, first, order));
            (self.are_same(yes, first) && is_second).then_some(Extreme { order, operands: [first, self.bare(no)] })
        };
        [(Binary::Less, low, high), (Binary::Greater, high, low)].into_iter().find_map(as_order)
    }

    /// Whether `inner` bounds `value` from the other side than an extreme of this `order` with `limit` does, and beyond it.
    fn clamps(&self, inner: &Expr, value: &Expr, limit: &Expr, order: Binary) -> bool {
        let Some(inner) = self.as_extreme(self.bare(inner)).filter(|inner| inner.order != order) else { return false };
        let [first, second] = inner.operands;
        let other_limit = [(first, second), (second, first)].into_iter().find(|pair| self.are_same(pair.0, value));
        let limits = self.ranges.only_value(limit).zip(other_limit.and_then(|pair| self.ranges.only_value(pair.1)));
        limits.is_some_and(|(own, other)| if order == Binary::Less { other <= own } else { own <= other })
    }

    /// The vector of a choice that is this extreme.
    pub(super) fn extreme_of(&mut self, choice: &Expr, Extreme { order, operands }: Extreme) -> Expr {
        let [first, second] = operands.map(|operand| self.ranges.converted(operand, choice.ty.scalar));
        let scalar = self.ranges.holding(first.with(second), choice.ty.scalar);
        let operands = operands.map(|operand| self.vector(operand, scalar));
        Expr::new(Kind::Extreme(order), operands.into(), self.ty(scalar))
    }
}
