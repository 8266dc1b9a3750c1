//! Arithmetic in lanes, with integers as narrow as their values or their uses allow.

use super::ranges::literal;
use super::state::{Vectorizer, binary, convert, select};
use crate::lir::{Expr, Kind};
use crate::lower::lanes::slope;
use crate::model::{Binary, Scalar, Unary};

/// Machines multiply and shift no lanes narrower than this.
const LEAST_PRODUCT_BYTES: usize = 2;

impl Vectorizer<'_> {
    /// The value as a vector of `scalar`.
    pub(super) fn vector(&mut self, expr: &Expr, scalar: Scalar) -> Expr {
        let value = self.value(expr, scalar);
        self.spread(value)
    }

    /// The value converted to `scalar`: a number if all lanes share it, and otherwise a vector.
    fn value(&mut self, expr: &Expr, scalar: Scalar) -> Expr {
        if self.varies(expr) {
            let bytes = if scalar.is_integer() { scalar.bytes() } else { usize::MAX };
            let vector = self.varying(expr, bytes);
            return self.converted(vector, scalar);
        }
        let has_type =
            matches!(expr.kind, Kind::Register(_) | Kind::Element(_) | Kind::Cast(_)) && expr.ty.scalar == scalar;
        let number = if has_type { expr.clone() } else { expr.clone().cast(scalar) };
        match self.is_reached().filter(|_| number.contains(|part| self.may_fail(part))) {
            Some(test) => {
                Expr::new(Kind::Conditional, vec![test, number, Expr::number(0, scalar)], scalar).cast(scalar)
            }
            None => number,
        }
    }

    /// A lane that has not taken the branch may hold a real which no integer can.
    pub(super) fn converted(&self, mut vector: Expr, scalar: Scalar) -> Expr {
        let from = vector.ty;
        if let Some(taken) =
            self.taken(from.scalar.bytes()).filter(|_| scalar.is_integer() && !from.scalar.is_integer())
        {
            vector = select(taken, vector, Expr::zeros(from));
        }
        convert(vector, scalar)
    }

    /// Whether this scalar operation could trap or overflow where the source does not reach it.
    fn may_fail(&self, expr: &Expr) -> bool {
        let is_integer = expr.ty.scalar.is_integer();
        match &expr.kind {
            Kind::Element(_) => !self.is_certain(expr),
            Kind::Binary(operator) => {
                is_integer && !(operator.is_comparison() || operator.is_lazy() || operator.is_bitwise())
            }
            Kind::Unary(Unary::Negate) => is_integer && literal(&expr.operands[0]).is_none(),
            Kind::Cast(_) => is_integer && !expr.operands[0].ty.scalar.is_integer(),
            kind => matches!(kind, Kind::Call(_)),
        }
    }

    /// A value that differs between lanes. An integer comes in any type that holds it, or else its lowest `bytes`.
    fn varying(&mut self, expr: &Expr, bytes: usize) -> Expr {
        if let Some(extreme) = self.as_extreme(expr) {
            return self.extreme_of(expr, extreme);
        }
        let scalar = expr.ty.scalar;
        // The type for an operation whose low bits depend only on its operands' low bits.
        let modular = |least_bytes: usize| {
            let exact = self.ranges.narrowest(expr);
            match exact.bytes().min(bytes).max(least_bytes) {
                width if width == exact.bytes() || !scalar.is_integer() => exact,
                width => Scalar::integer_of(width, false),
            }
        };
        match (&expr.kind, &expr.operands[..]) {
            (Kind::Register(_), _) => self.widened(expr),
            (Kind::Element(_), _) => self.load(expr),
            (&Kind::Dot(count), [sum, factors @ ..]) => {
                let [first, second] = [0, 1].map(|side| self.side_by_side(factors[side..].iter().step_by(2), count));
                Expr::new(Kind::Dot(count), vec![self.vector(sum, scalar), first, second], self.ty(scalar))
            }
            (Kind::Call(name), _) => self.call(name, expr),
            (Kind::Index(value, _), _) => match slope(value, self.lanes.var) {
                Some(slope) => self.counter(expr, slope),
                None => self.lane_by_lane(self.in_this_lane(expr)),
            },
            (Kind::Cast(_) | Kind::Unary(Unary::Plus), [operand]) if operand.ty.scalar.is_integer() => {
                self.vector(operand, modular(1))
            }
            (Kind::Cast(_) | Kind::Unary(Unary::Plus), [operand]) => self.vector(operand, scalar),
            (Kind::Unary(Unary::Not), _) => self.truth(expr),
            (Kind::Unary(_), [_]) => self.wrapping(expr, modular(1)),
            (Kind::Conditional, [test, yes, no]) => {
                let scalar = modular(1);
                let mask = self.mask(test);
                let mask = self.named(mask);
                let [yes, no] = [(yes, true), (no, false)]
                    .map(|(side, holds)| self.under(test, &mask, holds, |vectorizer| vectorizer.value(side, scalar)));
                select(mask, self.spread(yes), self.spread(no))
            }
            (Kind::Binary(operator), _) if operator.is_comparison() || operator.is_lazy() => self.truth(expr),
            (Kind::Binary(Binary::Sequence), [_, last]) => self.vector(last, scalar),
            (Kind::Binary(Binary::Divide | Binary::Remainder), _) if scalar.is_integer() => self.quotient(expr),
            (Kind::Binary(Binary::ShiftLeft | Binary::ShiftRight), _) => self.shift(expr),
            (Kind::Binary(Binary::Multiply), _) => self.wrapping(expr, modular(LEAST_PRODUCT_BYTES)),
            (Kind::Binary(_), _) => self.wrapping(expr, modular(1)),
            _ => self.lane_by_lane(self.in_this_lane(expr)),
        }
    }

    /// The low bits of `count` integers in each 32-bit lane, the first lowest.
    fn side_by_side<'e>(&mut self, values: impl Iterator<Item = &'e Expr>, count: usize) -> Expr {
        let bytes = Scalar::Int.bytes() / count;
        let part = Scalar::integer_of(bytes, true);
        let placed = |(at, value): (usize, &Expr)| {
            let mut wide = self.value(value, Scalar::Unsigned);
            if at + 1 < count && !self.ranges.fits(value, part) {
                wide = binary(Binary::BitAnd, wide, Expr::number(part.range().1, Scalar::Unsigned));
            }
            let shift = Expr::number((8 * bytes * at) as i64, Scalar::Unsigned);
            if at == 0 { wide } else { binary(Binary::ShiftLeft, wide, shift) }
        };
        let joined = values.enumerate().map(placed).reduce(|low, high| binary(Binary::BitOr, low, high));
        convert(self.spread(joined.expect("a dot product has factors")), Scalar::Int)
    }

    /// The type in which arithmetic on `scalar` is done. It is unsigned wherever it may overflow though `expr` does not.
    fn safe_type(&self, expr: &Expr, scalar: Scalar) -> Scalar {
        let may_overflow = scalar.is_integer() && (scalar != expr.ty.scalar || self.has_idle_lanes());
        if may_overflow { Scalar::integer_of(scalar.bytes(), true) } else { scalar }
    }

    fn wrapping(&mut self, expr: &Expr, scalar: Scalar) -> Expr {
        let safe = self.safe_type(expr, scalar);
        let operands = expr.operands.iter().map(|operand| self.value(operand, safe)).collect();
        convert(Expr::new(expr.kind.clone(), operands, self.ty(safe)), scalar)
    }

    /// A counter that grows by `slope` from lane to lane.
    fn counter(&mut self, expr: &Expr, slope: i64) -> Expr {
        let unsigned = Scalar::integer_of(expr.ty.scalar.bytes(), true);
        let mut offsets = Expr::leaf(Kind::LaneNumbers, self.ty(unsigned));
        if slope != 1 {
            offsets = binary(Binary::Multiply, offsets, Expr::number(slope, unsigned));
        }
        convert(binary(Binary::Add, offsets, expr.clone().cast(unsigned)), expr.ty.scalar)
    }

    /// 1 where a test holds, and 0 elsewhere.
    fn truth(&mut self, test: &Expr) -> Expr {
        let mask = self.mask(test);
        let one = Expr::number(1, mask.ty.scalar);
        binary(Binary::BitAnd, mask, one)
    }

    fn quotient(&mut self, expr: &Expr) -> Expr {
        let [dividend, divisor] = [0, 1].map(|at| &expr.operands[at]);
        let mut scalar = expr.ty.scalar;
        let is_positive = literal(divisor).is_some_and(|value| value > 0);
        if is_positive {
            let values = self.ranges.converted(dividend, scalar).with(self.ranges.converted(divisor, scalar));
            scalar = self.at_least_products(self.ranges.holding(values, scalar));
        }
        let dividend = self.vector(dividend, scalar);
        let mut divisor = self.value(divisor, scalar);
        if let Some(running) = self.running(scalar.bytes()).filter(|_| !is_positive) {
            divisor = select(running, self.spread(divisor), self.constant(1, scalar));
        }
        Expr::new(expr.kind.clone(), vec![dividend, divisor], self.ty(scalar))
    }

    fn at_least_products(&self, scalar: Scalar) -> Scalar {
        if scalar.bytes() < LEAST_PRODUCT_BYTES { Scalar::Short } else { scalar }
    }

    fn shift(&mut self, expr: &Expr) -> Expr {
        let [value, count] = [0, 1].map(|at| &expr.operands[at]);
        let whole = expr.ty.scalar;
        let values = self.ranges.converted(value, whole).with(self.ranges.converted(expr, whole));
        let narrow = self.at_least_products(self.ranges.holding(values, whole));
        let is_small = literal(count).is_some_and(|count| (0..8 * narrow.bytes() as i128).contains(&count));
        let scalar = if is_small { narrow } else { whole };
        let safe = if expr.kind == Kind::Binary(Binary::ShiftLeft) { self.safe_type(expr, scalar) } else { scalar };
        let value = self.vector(value, safe);
        let mut count = self.value(count, safe);
        if let Some(running) = self.running(safe.bytes()).filter(|_| !is_small) {
            count = binary(Binary::BitAnd, convert(running, safe), count);
        }
        convert(Expr::new(expr.kind.clone(), vec![value, count], self.ty(safe)), scalar)
    }
}
