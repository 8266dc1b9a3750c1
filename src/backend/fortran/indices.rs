//! Index expressions, which are 64-bit integers, and tests on them.

use super::printer::{Naming, Precedence, Printer, Text};
use crate::lir::Expr;
use crate::math::{Atom, Op, QuasiAffine, isl_name};
use crate::model::Scalar;

/// Whether it reads memory, and so may be evaluated only where that is meant.
fn reads_memory(value: &QuasiAffine) -> bool {
    let reads = |atom: &Atom| matches!(atom, Atom::Apply(op, operands) if matches!(op, Op::Trips(_)) || operands.iter().any(reads_memory));
    value.terms().iter().any(|(atom, _)| reads(atom))
}

impl Printer<'_> {
    /// Gives `yes` where the test holds, and otherwise `no`. Only if `is_lazy` is the other certain not to be evaluated.
    pub fn choose(
        &mut self,
        test: Text,
        ty: Scalar,
        is_lazy: bool,
        mut side: impl FnMut(&mut Self, bool) -> Text,
    ) -> Text {
        if !is_lazy || self.naming == Naming::Shown {
            return Text::primary(format!("merge({}, {}, {})", side(self, true).0, side(self, false).0, test.0));
        }
        let chosen = self.scalar("chosen", ty);
        let mut assign = |printer: &mut Self, holds| {
            let value = side(printer, holds).0;
            printer.line(format!("{chosen} = {value}"));
        };
        self.construct(&format!("if ({}) then", test.0), "end if", |printer| assign(printer, true));
        self.otherwise(|printer| assign(printer, false));
        Text::primary(chosen)
    }

    /// Joins two tests. Fortran may evaluate both, which `is_lazy` rules out.
    pub fn connect(
        &mut self,
        left: Text,
        is_and: bool,
        is_lazy: bool,
        mut right: impl FnMut(&mut Self) -> Text,
    ) -> Text {
        let (word, precedence) = if is_and { (".and.", Precedence::And) } else { (".or.", Precedence::Or) };
        if is_lazy && self.naming != Naming::Shown {
            let decided = Text::primary(if is_and { ".false." } else { ".true." }.into());
            return self.choose(left, Scalar::Bool, true, |printer, holds| {
                if holds == is_and { right(printer) } else { decided.clone() }
            });
        }
        Text(format!("{} {word} {}", left.within(precedence), right(self).within(precedence)), precedence)
    }

    fn wide(&self, size: u64) -> String {
        if self.naming == Naming::Shown { size.to_string() } else { format!("{size}_{}", self.name("i8")) }
    }

    /// A number that the default kind holds needs none of its own.
    fn plain(&self, size: u64) -> String {
        if size > i32::MAX as u64 { self.wide(size) } else { size.to_string() }
    }

    /// The same as [`Printer::index`], and of the same kind if it is a constant, as the arguments of intrinsics must be.
    pub fn argument(&mut self, value: &QuasiAffine) -> Text {
        match value.as_constant() {
            Some(constant) if constant < 0 => Text(format!("-{}", self.wide(constant.unsigned_abs())), Precedence::Sum),
            Some(constant) => Text::primary(self.wide(constant.unsigned_abs())),
            None => self.index(value),
        }
    }

    pub fn index(&mut self, value: &QuasiAffine) -> Text {
        if let Some(atom) = value.as_atom() {
            return self.atom(atom);
        }
        let mut terms = Vec::new();
        for (atom, factor) in value.terms() {
            let text = match factor.unsigned_abs() {
                1 => self.atom(atom).within(Precedence::Product),
                size => format!("{} * {}", self.plain(size), self.atom(atom).within(Precedence::Primary)),
            };
            terms.push((*factor < 0, text));
        }
        terms.sort_by_key(|(is_negative, _)| *is_negative);
        terms.extend(
            (value.constant != 0 || terms.is_empty())
                .then(|| (value.constant < 0, self.plain(value.constant.unsigned_abs()))),
        );
        let signed = |(at, (is_negative, text)): (usize, &(bool, String))| {
            format!("{}{text}", [["", "-"], [" + ", " - "]][at.min(1)][usize::from(*is_negative)])
        };
        let is_number = value.as_constant().is_some_and(|constant| constant >= 0);
        Text(
            terms.iter().enumerate().map(signed).collect(),
            if is_number { Precedence::Primary } else { Precedence::Sum },
        )
    }

    fn atom(&mut self, atom: &Atom) -> Text {
        let (op, operands) = match atom {
            Atom::Var(var) => return Text::primary(self.vars.get(var).cloned().unwrap_or_else(|| isl_name(*var))),
            Atom::Apply(op, operands) => (*op, &operands[..]),
        };
        let mut each =
            |needed| operands.iter().map(|operand| self.argument(operand).within(needed)).collect::<Vec<_>>();
        match op {
            Op::Floor(by) if by.count_ones() == 1 => {
                Text::primary(format!("shifta({}, {})", each(Precedence::Or)[0], by.ilog2()))
            }
            Op::Floor(by) => {
                let (dividend, by) = (each(Precedence::Sum).concat(), self.wide(by.unsigned_abs()));
                Text(format!("({dividend} - modulo({dividend}, {by})) / {by}"), Precedence::Product)
            }
            Op::Quotient(by) => Text(
                format!("{} / {}", each(Precedence::Primary).concat(), self.plain(by.unsigned_abs())),
                Precedence::Product,
            ),
            Op::Remainder(by) => {
                Text::primary(format!("mod({}, {})", each(Precedence::Or).concat(), self.wide(by.unsigned_abs())))
            }
            Op::Min | Op::Max => Text::primary(format!(
                "{}({})",
                if op == Op::Min { "min" } else { "max" },
                each(Precedence::Or).join(", ")
            )),
            Op::Product => Text(each(Precedence::Primary).join(" * "), Precedence::Product),
            Op::Trips(parameter) => self.trips(parameter, operands),
            Op::Select => {
                let test = self.condition(&operands[0]);
                self.choose(test, Scalar::Long, operands.iter().any(reads_memory), |printer, holds| {
                    printer.argument(&operands[2 - usize::from(holds)])
                })
            }
            Op::NonNegative | Op::Zero | Op::And | Op::Or => {
                let test = self.condition(&atom.clone().into());
                self.choose(test, Scalar::Long, false, |printer, holds| printer.argument(&i64::from(holds).into()))
            }
        }
    }

    /// The trip count of a loop whose count is data, at these counters.
    fn trips(&mut self, parameter: usize, point: &[QuasiAffine]) -> Text {
        let scop = self.scop;
        let found = scop
            .trips()
            .find(|(own, _)| *own == parameter)
            .and_then(|(_, trips)| Some((trips, scop.trip_count(trips)?)));
        let Some((trips, count)) = found else { return self.argument(&0.into()) };
        let at_point = |index: &QuasiAffine| {
            index.substitute(&|var| point.get(trips.arguments.iter().position(|&own| own == var)?).cloned())
        };
        let count = Expr::of(count, &[]).with_indices(&at_point).cast(Scalar::Long);
        let test = self.condition(&at_point(&trips.is_reached));
        self.choose(
            test,
            Scalar::Long,
            true,
            |printer, holds| if holds { printer.number(&count) } else { printer.argument(&0.into()) },
        )
    }

    /// Whether the value is not 0.
    pub fn condition(&mut self, value: &QuasiAffine) -> Text {
        let compared = |printer: &mut Self, value: &QuasiAffine, sign: &str| {
            let left = value.part(|_, factor| factor > 0);
            let (left, right, sign) = match left.terms() {
                [] => (-value.part(|_, _| true), value.constant.into(), sign.replace('>', "<")),
                _ => (left.clone(), left - value, sign.into()),
            };
            Text(format!("{} {sign} {}", printer.index(&left).0, printer.index(&right).0), Precedence::Comparison)
        };
        match (value.as_constant(), value.as_atom()) {
            (Some(constant), _) => Text::primary(if constant == 0 { ".false." } else { ".true." }.into()),
            (_, Some(Atom::Apply(Op::NonNegative, operands))) => compared(self, &operands[0], ">="),
            (_, Some(Atom::Apply(Op::Zero, operands))) => compared(self, &operands[0], "=="),
            (_, Some(Atom::Apply(op @ (Op::And | Op::Or), operands))) => {
                let first = self.condition(&operands[0]);
                operands[1..].iter().fold(first, |left, right| {
                    self.connect(left, *op == Op::And, reads_memory(right), |printer| printer.condition(right))
                })
            }
            _ => compared(self, value, "/="),
        }
    }
}
