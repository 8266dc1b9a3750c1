//! QuasiAffine-affine expressions: sums of variables and of a few integer operations on such sums.
//!
//! One type serves for constraints, subscripts, schedule rows and generated loop bounds.

use std::ops::{Add, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Var {
    /// The generated loop at this depth.
    Time(usize),
    /// A statement's counter at this depth. In a dependence, the source's.
    Counter(usize),
    /// The counter of a dependence's target.
    Target(usize),
    Parameter(usize),
    /// A helper that its user defines.
    Temporary(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Op {
    /// Division by a positive constant, rounded down.
    Floor(i64),
    /// C's `/`, by a positive constant.
    Quotient(i64),
    /// C's `%`, by a positive constant.
    Remainder(i64),
    Min,
    Max,
    Product,
    /// The trip count, at these counters, of the loop whose greatest is this parameter. Only generated code has one.
    Trips(usize),
    /// C's `?:`.
    Select,
    /// The truth values below are 0 or 1.
    NonNegative,
    Zero,
    And,
    Or,
}

impl Op {
    fn value(self, mut operands: impl Iterator<Item = Option<i64>>) -> Option<i64> {
        let first = operands.next()??;
        let mut folded =
            |first, join: fn(i64, i64) -> i64| operands.try_fold(first, |all, next| Some(join(all, next?)));
        match self {
            Op::Floor(by) => Some(first.div_euclid(by)),
            Op::Quotient(by) => Some(first / by),
            Op::Remainder(by) => Some(first % by),
            Op::Min => folded(first, i64::min),
            Op::Max => folded(first, i64::max),
            Op::Product => folded(first, i64::saturating_mul),
            Op::And => folded((first != 0).into(), |all, next| all & i64::from(next != 0)),
            Op::Or => folded((first != 0).into(), |any, next| any | i64::from(next != 0)),
            Op::NonNegative => Some((first >= 0).into()),
            Op::Zero => Some((first == 0).into()),
            Op::Select => operands.nth(usize::from(first == 0))?,
            Op::Trips(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    Var(Var),
    Apply(Op, Vec<QuasiAffine>),
}

/// Arithmetic saturates; [`QuasiAffine::is_modest`] tells whether a result can be trusted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QuasiAffine {
    /// Sorted by atom, with no zero coefficient.
    terms: Vec<(Atom, i64)>,
    pub constant: i64,
}

impl From<i64> for QuasiAffine {
    fn from(constant: i64) -> QuasiAffine {
        QuasiAffine { terms: Vec::new(), constant }
    }
}

impl From<Atom> for QuasiAffine {
    fn from(atom: Atom) -> QuasiAffine {
        QuasiAffine { terms: vec![(atom, 1)], constant: 0 }
    }
}

impl From<Var> for QuasiAffine {
    fn from(var: Var) -> QuasiAffine {
        Atom::Var(var).into()
    }
}

impl QuasiAffine {
    pub fn terms(&self) -> &[(Atom, i64)] {
        &self.terms
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The value where each variable is `at` it, or 0 if that needs a trip count.
    pub fn value(&self, at: &dyn Fn(Var) -> i64) -> i64 {
        self.known_value(&|var| Some(at(var))).unwrap_or(0)
    }

    /// The value, if `at` knows each variable and no trip count is needed.
    pub fn known_value(&self, at: &impl Fn(Var) -> Option<i64>) -> Option<i64> {
        self.terms.iter().try_fold(self.constant, |sum, (atom, factor)| {
            let value = match atom {
                Atom::Var(var) => at(*var)?,
                Atom::Apply(op, operands) => op.value(operands.iter().map(|operand| operand.known_value(at)))?,
            };
            Some(sum.saturating_add(value.saturating_mul(*factor)))
        })
    }

    pub fn as_atom(&self) -> Option<&Atom> {
        match &self.terms[..] {
            [(atom, 1)] if self.constant == 0 => Some(atom),
            _ => None,
        }
    }

    /// The operands of `op` if this is one application of it, and otherwise the expression itself.
    pub fn operands(&self, op: Op) -> Vec<QuasiAffine> {
        match self.as_atom() {
            Some(Atom::Apply(outermost, operands)) if *outermost == op => operands.clone(),
            _ => vec![self.clone()],
        }
    }

    /// The coefficient of `var` outside any operation.
    pub fn coefficient(&self, var: Var) -> i64 {
        self.terms.iter().find(|(atom, _)| *atom == Atom::Var(var)).map_or(0, |term| term.1)
    }

    /// Whether a variable that passes `test` occurs anywhere.
    pub fn mentions_any(&self, test: &impl Fn(Var) -> bool) -> bool {
        self.terms.iter().any(|(atom, _)| match atom {
            Atom::Var(var) => test(*var),
            Atom::Apply(_, operands) => operands.iter().any(|operand| operand.mentions_any(test)),
        })
    }

    pub fn mentions(&self, var: Var) -> bool {
        self.mentions_any(&|other| other == var)
    }

    pub fn has_counter(&self) -> bool {
        self.mentions_any(&|var| matches!(var, Var::Counter(_)))
    }

    /// Adds each variable that occurs to `found`, once.
    pub fn collect_vars(&self, vars: &mut Vec<Var>) {
        for (atom, _) in &self.terms {
            match atom {
                Atom::Var(var) if !vars.contains(var) => vars.push(*var),
                Atom::Var(_) => {}
                Atom::Apply(_, operands) => operands.iter().for_each(|operand| operand.collect_vars(vars)),
            }
        }
    }

    pub fn is_affine(&self) -> bool {
        self.terms.iter().all(|(atom, _)| matches!(atom, Atom::Var(_)))
    }

    /// Whether it has nothing but variables and floors, as a constraint of a polyhedron must. isl would take C's
    /// `i / 2` for a fraction.
    pub fn fits_a_constraint(&self) -> bool {
        self.terms.iter().all(|(atom, _)| match atom {
            Atom::Var(_) => true,
            Atom::Apply(op, operands) => matches!(op, Op::Floor(_)) && operands.iter().all(Self::fits_a_constraint),
        })
    }

    /// Whether coefficients are under 2^21 and constants under 2^44, far from saturation.
    pub fn is_modest(&self) -> bool {
        let modest = |(atom, factor): &(Atom, i64)| {
            factor.unsigned_abs() < 1 << 21
                && match atom {
                    Atom::Var(_) => true,
                    Atom::Apply(_, operands) => operands.iter().all(QuasiAffine::is_modest),
                }
        };
        self.constant.unsigned_abs() < 1 << 44 && self.terms.iter().all(modest)
    }

    fn add_term(&mut self, atom: &Atom, factor: i64) {
        match self.terms.binary_search_by(|(other, _)| other.cmp(atom)) {
            Ok(at) => {
                self.terms[at].1 = self.terms[at].1.saturating_add(factor);
                if self.terms[at].1 == 0 {
                    self.terms.remove(at);
                }
            }
            Err(at) if factor != 0 => self.terms.insert(at, (atom.clone(), factor)),
            Err(_) => {}
        }
    }

    /// `self + factor * other`.
    pub fn plus(mut self, factor: i64, other: &QuasiAffine) -> QuasiAffine {
        for (atom, coefficient) in &other.terms {
            self.add_term(atom, coefficient.saturating_mul(factor));
        }
        self.constant = self.constant.saturating_add(other.constant.saturating_mul(factor));
        self
    }

    /// The terms that pass `keep`, without the constant.
    pub fn part(&self, keep: impl Fn(&Atom, i64) -> bool) -> QuasiAffine {
        QuasiAffine {
            terms: self.terms.iter().filter(|(atom, factor)| keep(atom, *factor)).cloned().collect(),
            constant: 0,
        }
    }

    /// The expression divided by `divisor`, if that leaves no fraction.
    pub fn divided(&self, divisor: i64) -> Option<QuasiAffine> {
        let divide = |value: i64| (value.checked_rem(divisor)? == 0).then(|| value / divisor);
        let terms = self.terms.iter().map(|(atom, factor)| Some((atom.clone(), divide(*factor)?)));
        Some(QuasiAffine { terms: terms.collect::<Option<_>>()?, constant: divide(self.constant)? })
    }

    /// The greatest common divisor of its numbers, and the expression divided by that. For 0 they are 1 and 0.
    pub fn factored(&self) -> (i64, QuasiAffine) {
        let divisor = self.terms.iter().fold(self.constant, |divisor, term| super::gcd(divisor, term.1));
        let divisor = super::gcd(divisor, 0).max(1);
        self.divided(divisor).map_or_else(|| (1, self.clone()), |rest| (divisor, rest))
    }

    /// Replaces each variable for which `with` has a value.
    pub fn substitute(&self, with: &impl Fn(Var) -> Option<QuasiAffine>) -> QuasiAffine {
        let mut result = QuasiAffine::from(self.constant);
        for (atom, factor) in &self.terms {
            let value = match atom {
                Atom::Var(var) => with(*var),
                Atom::Apply(op, operands) => {
                    Some(QuasiAffine::apply(*op, operands.iter().map(|operand| operand.substitute(with)).collect()))
                }
            };
            match value {
                Some(value) => result = result.plus(*factor, &value),
                None => result.add_term(atom, *factor),
            }
        }
        result
    }

    pub fn replace(&self, var: Var, value: &QuasiAffine) -> QuasiAffine {
        self.substitute(&|other| (other == var).then(|| value.clone()))
    }

    /// The same expression over the counters of a dependence's target.
    pub fn on_target(&self) -> QuasiAffine {
        self.substitute(&|var| match var {
            Var::Counter(depth) => Some(Var::Target(depth).into()),
            _ => None,
        })
    }

    pub fn floor(self, divisor: i64) -> QuasiAffine {
        QuasiAffine::apply(Op::Floor(divisor), vec![self])
    }

    /// The truth value of `self <= other`.
    pub fn at_most(&self, other: &QuasiAffine) -> QuasiAffine {
        QuasiAffine::apply(Op::NonNegative, vec![other.clone().plus(-1, self)])
    }

    /// `op` applied to `operands`, folded as far as the constants allow.
    pub fn apply(op: Op, operands: Vec<QuasiAffine>) -> QuasiAffine {
        let constant = operands.first().and_then(QuasiAffine::as_constant);
        match (op, constant, &operands[..]) {
            (Op::Floor(by), Some(value), _) => value.div_euclid(by).into(),
            (Op::Quotient(by), Some(value), _) => (value / by).into(),
            (Op::Remainder(by), Some(value), _) => (value % by).into(),
            (Op::NonNegative, Some(value), _) => i64::from(value >= 0).into(),
            (Op::Zero, Some(value), _) => i64::from(value == 0).into(),
            (Op::Select, Some(value), [_, yes, no]) => if value != 0 { yes } else { no }.clone(),
            (Op::Floor(by), None, [operand]) => match operand.part(|_, _| true).divided(by) {
                Some(whole) => whole + operand.constant.div_euclid(by),
                None => Atom::Apply(op, operands).into(),
            },
            (Op::Min | Op::Max, _, _) => extreme(op, &operands),
            (Op::And | Op::Or, _, _) => connect(op, &operands),
            (Op::Product, _, _) => product(operands),
            _ => Atom::Apply(op, operands).into(),
        }
    }
}

fn one_or_all(op: Op, mut operands: Vec<QuasiAffine>, neutral: i64) -> QuasiAffine {
    match operands.len() {
        0 => neutral.into(),
        1 => operands.remove(0),
        _ => Atom::Apply(op, operands).into(),
    }
}

/// Of operands that differ by a constant only one matters.
fn extreme(op: Op, operands: &[QuasiAffine]) -> QuasiAffine {
    let mut kept: Vec<QuasiAffine> = Vec::new();
    for operand in operands.iter().flat_map(|operand| operand.operands(op)) {
        match kept.iter_mut().find(|other| other.terms == operand.terms) {
            Some(other) if op == Op::Min => other.constant = other.constant.min(operand.constant),
            Some(other) => other.constant = other.constant.max(operand.constant),
            None => kept.push(operand),
        }
    }
    one_or_all(op, kept, 0)
}

fn connect(op: Op, operands: &[QuasiAffine]) -> QuasiAffine {
    let neutral = op == Op::And;
    let mut kept = Vec::new();
    for operand in operands.iter().flat_map(|operand| operand.operands(op)) {
        match operand.as_constant() {
            Some(value) if (value != 0) != neutral => return i64::from(!neutral).into(),
            None if !kept.contains(&operand) => kept.push(operand),
            _ => {}
        }
    }
    one_or_all(op, kept, neutral.into())
}

fn product(mut operands: Vec<QuasiAffine>) -> QuasiAffine {
    let factor = operands.iter().filter_map(QuasiAffine::as_constant).fold(1, i64::saturating_mul);
    operands.retain(|operand| operand.as_constant().is_none());
    one_or_all(Op::Product, operands, 1) * factor
}

impl<T: Into<QuasiAffine>> Add<T> for QuasiAffine {
    type Output = QuasiAffine;
    fn add(self, other: T) -> QuasiAffine {
        self.plus(1, &other.into())
    }
}

impl<T: Into<QuasiAffine>> Sub<T> for QuasiAffine {
    type Output = QuasiAffine;
    fn sub(self, other: T) -> QuasiAffine {
        self.plus(-1, &other.into())
    }
}

impl From<&QuasiAffine> for QuasiAffine {
    fn from(other: &QuasiAffine) -> QuasiAffine {
        other.clone()
    }
}

impl Mul<i64> for QuasiAffine {
    type Output = QuasiAffine;
    fn mul(self, factor: i64) -> QuasiAffine {
        QuasiAffine::default().plus(factor, &self)
    }
}

impl Neg for QuasiAffine {
    type Output = QuasiAffine;
    fn neg(self) -> QuasiAffine {
        self * -1
    }
}
