//! What the guard has to evaluate to learn where a computed subscript leads, and in which order it may do so.

use super::{Access, ArrayId, Binary, Body, Expr, Kind, Reference, Scop, Statement};

/// A test, and the outcome under which something is evaluated.
pub type Condition<'a> = (&'a Expr, bool);

/// The conditions inside `expr` under which it evaluates a reference that passes `is_sought`.
fn conditions_in<'a>(expr: &'a Expr, is_sought: &dyn Fn(&Reference) -> bool) -> Option<Vec<Condition<'a>>> {
    if let Kind::Reference(reference) = &expr.kind {
        let in_subscripts = || reference.computed().find_map(|index| conditions_in(index, is_sought));
        return if is_sought(reference) { Some(Vec::new()) } else { in_subscripts() };
    }
    expr.operands.iter().enumerate().find_map(|(at, operand)| {
        let inner = conditions_in(operand, is_sought)?;
        let outcome = match expr.kind {
            Kind::Conditional if at > 0 => Some(at == 1),
            Kind::Binary(operator) if at > 0 && operator.is_lazy() => Some(operator == Binary::And),
            _ => None,
        };
        Some(outcome.map(|outcome| (&expr.operands[0], outcome)).into_iter().chain(inner).collect())
    })
}

fn conditions_among<'a>(bodies: &'a [Body], is_sought: &dyn Fn(&Reference) -> bool) -> Option<Vec<Condition<'a>>> {
    bodies.iter().find_map(|body| match body {
        Body::Barrier | Body::Break | Body::While(..) => None,
        Body::Expr(expr) | Body::Exclusive(expr) => conditions_in(expr, is_sought),
        Body::Block(_, bodies) => conditions_among(bodies, is_sought),
        Body::If(test, then, otherwise) => conditions_in(test, is_sought).or_else(|| {
            [(then, true), (otherwise, false)].into_iter().find_map(|(branch, outcome)| {
                Some([vec![(test, outcome)], conditions_among(branch, is_sought)?].concat())
            })
        }),
    })
}

/// A reference whose addresses the guard may look for one by one.
pub struct Probe<'a> {
    pub statement: &'a Statement,
    pub reference: &'a Reference,
    pub access: &'a Access,
    /// `None` if they cannot be listed.
    pub conditions: Option<Vec<Condition<'a>>>,
    /// Its subscripts, its conditions, and the trip counts around it.
    pub evaluated: Vec<&'a Expr>,
}

impl Probe<'_> {
    /// Whether evaluating it from wrong elements could crash, and not merely give a wrong range.
    pub fn may_trap(&self) -> bool {
        !self.access.certain || self.evaluated.iter().any(|expr| expr.may_trap())
    }

    pub fn reads(&self) -> Vec<ArrayId> {
        let mut arrays = Vec::new();
        self.evaluated.iter().for_each(|expr| expr.each_reference(&mut |read| arrays.push(read.array)));
        arrays
    }
}

impl Scop {
    /// The conditions, in order, under which an instance that runs makes one of its accesses, if they can be listed.
    fn conditions<'a>(&self, statement: &'a Statement, access: &Access) -> Option<Vec<Condition<'a>>> {
        if access.certain {
            return Some(Vec::new());
        }
        let is_sought = |reference: &Reference| std::ptr::eq(&statement.accesses[reference.access], access);
        let conditions = conditions_among(std::slice::from_ref(&statement.body), &is_sought)?;
        (!conditions.is_empty() || self.trips_around(statement).next().is_some()).then_some(conditions)
    }

    /// Whether each instance that runs makes the access, though it may be in a loop that has idle passes.
    pub fn always_makes(&self, statement: &Statement, access: &Access) -> bool {
        self.conditions(statement, access).is_some_and(|conditions| conditions.is_empty())
    }

    /// One for each reference that passes `test`, which is also given its access.
    pub fn probes_where(&self, test: impl Fn(&Reference, &Access) -> bool) -> Vec<Probe<'_>> {
        let mut probes = Vec::new();
        for statement in self.statements.iter().chain(&self.epilogue).chain(&self.entry) {
            for reference in statement.body.references() {
                let access = &statement.accesses[reference.access];
                if test(reference, access) {
                    let conditions = self.conditions(statement, access);
                    let tests = conditions.iter().flatten().map(|condition| condition.0);
                    let counts = self.trips_around(statement).filter_map(|(.., trips)| self.trip_count(trips));
                    let evaluated = reference.computed().chain(tests).chain(counts).collect();
                    probes.push(Probe { statement, reference, access, conditions, evaluated });
                }
            }
        }
        probes
    }

    /// One for each reference with a computed subscript, unless it is never evaluated.
    pub fn probes(&self) -> Vec<Probe<'_>> {
        self.probes_where(|reference, access| reference.affine().is_none() && !access.cases.is_empty())
    }

    /// For each array, the round in which the guard measures it. That is 0 unless a probe of it may trap, and then later than
    /// the rounds of all that the probe reads. An array that needs itself has none.
    pub fn rounds(&self, probes: &[Probe]) -> Vec<Option<usize>> {
        let is_inspected = |id: ArrayId| self[id].last_pointer().is_some() && !self[id].unbounded;
        let trapping = probes.iter().filter(|probe| probe.may_trap() && is_inspected(probe.reference.array));
        let needs: Vec<_> = trapping.map(|probe| (&self[probe.reference.array], probe.reads())).collect();
        let mut rounds = vec![None; self.arrays.len()];
        loop {
            let round_of = |id: ArrayId| {
                let mut own = needs.iter().filter(|(array, _)| array.is_sibling(&self[id]));
                own.try_fold(0, |round, (_, reads)| {
                    reads.iter().try_fold(round.max(1), |round: usize, read| Some(round.max(rounds[read.0]? + 1)))
                })
            };
            let settled: Vec<Option<usize>> = self.array_ids().map(round_of).collect();
            if settled == rounds {
                return rounds;
            }
            rounds = settled;
        }
    }
}
