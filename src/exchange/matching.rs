//! Finds the region's statements, parameters and counters in another tool's file.
//!
//! Statements go by their order, and parameters by their names. Counters go by where they begin: Polly counts each loop's
//! passes from 0, so its `i0` is `(i - 3) / 2` in `for (i = 3; i < n; i += 2)`.

use super::notation;
use crate::diagnostic::{Error, Result};
use crate::math::isl::{Relation, Set, Times};
use crate::math::{Atom, Op, Polyhedron, QuasiAffine, Var};
use crate::model::{Scop, StatementId};
use crate::transform::{AffineSchedule, PieceSchedule};

/// Polly numbers the parameters that it has no name for, and OpenScop need name none.
pub fn parameter(scop: &Scop, at: usize, name: &str) -> Result<usize> {
    let names = notation::parameters(scop);
    let numbered = (name == format!("p_{at}") && at < names.len()).then_some(at);
    names.iter().position(|own| own == name).or(numbered).ok_or_else(|| {
        Error::refused(format!("the region has no parameter `{name:.40}`"))
            .remedy(format!("its parameters are [{}]", names.join(", ")))
    })
}

pub fn times(scop: &Scop, relations: &[Relation]) -> Result<Vec<Times>> {
    if relations.len() != scop.statements.len() {
        return Err(Error::refused(format!(
            "it has {} statements, and the region has {}",
            relations.len(),
            scop.statements.len()
        ))
        .remedy(
            "`polyseek deps` lists the region's; if the file is Polly's, make it with -polly-stmt-granularity=store",
        ));
    }
    let of_statement = |(id, relation): (StatementId, &Relation)| {
        let times = relation.times(scop[id].depth(), &|at, name| parameter(scop, at, name));
        times.map_err(|error| Error { message: format!("for {id}, {}", error.message), ..error })
    };
    scop.ids().zip(relations).map(of_statement).collect()
}

/// The counters of each side, in terms of the other's.
pub struct Counters {
    pub ours: Vec<QuasiAffine>,
    pub theirs: Vec<QuasiAffine>,
}

fn in_terms_of(value: &QuasiAffine, counters: &[QuasiAffine]) -> QuasiAffine {
    value.substitute(&|var| if let Var::Counter(depth) = var { counters.get(depth).cloned() } else { None })
}

/// isl likes to write `floor(i/8)` as `-floor((-i - 1)/8) - 1`, which this undoes.
fn upright(value: &QuasiAffine) -> QuasiAffine {
    let term = |atom: &Atom| match atom {
        Atom::Apply(Op::Floor(divisor), operands) => match operands.first().map(upright).unwrap_or_default() {
            inner if inner.terms().first().is_some_and(|term| term.1 < 0) => -(-inner - 1).floor(*divisor) - 1,
            inner => inner.floor(*divisor),
        },
        other => other.clone().into(),
    };
    value.terms().iter().fold(value.constant.into(), |sum: QuasiAffine, (atom, factor)| sum.plus(*factor, &term(atom)))
}

/// The least that `value` is in the loop at `depth`, as a function of the counters round it.
fn first(domain: &Set, depth: usize, value: &QuasiAffine) -> Result<Option<QuasiAffine>> {
    let is_inner = |var| matches!(var, Var::Counter(own) if own >= depth);
    let least =
        domain.range(value, |var| !is_inner(var))?.map(|(least, _)| least.as_expression(&domain.without(is_inner)));
    Ok(least.transpose()?.filter(QuasiAffine::fits_a_constraint))
}

impl Counters {
    /// `domain` is the statement's in the file. A macro that it does not name has its present value there.
    pub fn of(scop: &Scop, id: StatementId, domain: &[Polyhedron]) -> Result<Counters> {
        let statement = &scop[id];
        let mut known = scop.assumptions.sizes.clone();
        for (index, parameter) in scop.parameters.iter().enumerate() {
            let is_named = domain.iter().any(|piece| piece.vars().contains(&Var::Parameter(index)));
            if let Some(value) = parameter.likely.filter(|_| !is_named) {
                known = known.with_equality(QuasiAffine::from(Var::Parameter(index)) - value);
            }
        }
        let [own, other] = [&statement.domain[..], domain]
            .map(|pieces| Set::of(pieces).intersect(&Set::of(std::slice::from_ref(&known))));
        let same: Vec<_> = (0..statement.depth()).map(|depth| Var::Counter(depth).into()).collect();
        if own.is_subset(&other)? && other.is_subset(&own)? {
            return Ok(Counters { ours: same.clone(), theirs: same });
        }
        let differs = || Error::refused(format!("its domain of {id} is not the region's"));
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for (depth, counter) in same.iter().enumerate() {
            let (forward, step) = (statement.forward(depth), statement.loops[depth].step);
            let own_first = first(&own, depth, &forward)?.ok_or_else(differs)?;
            let other_first = first(&other, depth, counter)?.ok_or_else(differs)?;
            let passes = counter.clone() - &other_first;
            ours.push((in_terms_of(&own_first, &ours).plus(step.abs(), &passes)) * step.signum());
            theirs.push((forward - own_first).floor(step.abs()) + in_terms_of(&other_first, &theirs));
        }
        let moved: Vec<_> = domain.iter().map(|piece| piece.map(|bound| in_terms_of(bound, &theirs))).collect();
        if own.is_subset(&Set::of(&moved))? { Ok(Counters { ours, theirs }) } else { Err(differs()) }
    }
}

/// Each statement's first piece, in the statements' order, and then the further ones.
pub fn schedule(scop: &Scop, relations: &[Relation]) -> Result<AffineSchedule> {
    let (mut firsts, mut further) = (Vec::new(), Vec::new());
    for (statement, Times { domain, pieces }) in scop.ids().zip(times(scop, relations)?) {
        let Counters { theirs, .. } = Counters::of(scop, statement, &domain)?;
        let is_whole = pieces.len() == 1;
        let mut pieces = pieces.into_iter().map(|(filter, rows)| PieceSchedule {
            statement,
            filter: if is_whole { Polyhedron::default() } else { filter.map(|bound| in_terms_of(bound, &theirs)) },
            rows: rows.iter().map(|row| upright(&in_terms_of(row, &theirs))).collect(),
        });
        firsts.extend(pieces.next());
        further.extend(pieces);
    }
    let schedule = AffineSchedule([firsts, further].concat());
    let is_modest = schedule
        .0
        .iter()
        .flat_map(|piece| piece.rows.iter().chain(piece.filter.constraints()))
        .all(QuasiAffine::is_modest);
    is_modest.then_some(schedule).ok_or_else(|| Error::refused("a coefficient is too large"))
}
