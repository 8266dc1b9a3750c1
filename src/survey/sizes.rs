//! Which of a region's parameters are sizes, and conditions on them.

use std::collections::BTreeSet;

use crate::backend::c::recording::PARAMETER_LIMIT;
use crate::math::{QuasiAffine, Var};
use crate::model::{Scop, Value};
use crate::transform::steps::Known;
use crate::transform::{Comparison, Named, Relation, Step};

/// A condition on the parameter at a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    AtLeast(usize, i64),
    AtMost(usize, i64),
}

/// The positions of the parameters that the source gives, and on which the bounds of its loops depend.
pub fn sizes(scop: &Scop) -> Vec<usize> {
    let parts = scop.statements.iter().flat_map(|statement| &statement.domain);
    let mut vars: BTreeSet<_> = parts.flat_map(|part| part.vars()).collect();
    // A parameter is made of earlier ones.
    for (index, parameter) in scop.parameters.iter().enumerate().rev() {
        let ingredients = match &parameter.value {
            _ if !vars.contains(&Var::Parameter(index)) => Vec::new(),
            Value::Derived(product) => vec![product],
            Value::Quotient(dividend, divisor) => vec![dividend, divisor],
            Value::LeastOwn(share) | Value::GreatestOwn(share) => vec![&share.least, &share.greatest],
            Value::Source { .. } | Value::IsPrimary | Value::GreatestTrips(_) => Vec::new(),
        };
        let mut mentioned = Vec::new();
        ingredients.into_iter().for_each(|ingredient| ingredient.collect_vars(&mut mentioned));
        vars.extend(mentioned);
    }
    let is_size = |&index: &usize| {
        vars.contains(&Var::Parameter(index)) && matches!(scop.parameters[index].value, Value::Source { .. })
    };
    (0..scop.parameters.len().min(PARAMETER_LIMIT)).filter(is_size).collect()
}

/// Whether the parameter may differ from call to call, and a smaller value only leaves out iterations.
pub fn only_adds_work(scop: &Scop, index: usize) -> bool {
    let var = Var::Parameter(index);
    let parts = || scop.statements.iter().flat_map(|statement| &statement.domain);
    let bounds_above = |bound: &QuasiAffine| !bound.mentions(var) || (bound.is_affine() && bound.coefficient(var) > 0);
    scop.parameters[index].likely.is_none()
        && parts().all(|part| part.inequalities.iter().all(bounds_above))
        && !parts().flat_map(|part| &part.equalities).any(|bound| bound.mentions(var))
}

/// The step that leaves calls outside the `bounds` to other code. They are on the parameters of `scop`, and the step is for
/// `stepped`, which has lost those that were specialised.
pub fn known(bounds: &[Bound], scop: &Scop, stepped: &Scop) -> Option<Step> {
    let comparison = |bound: &Bound| {
        let (index, relation, value) = match *bound {
            Bound::AtLeast(index, value) => (index, Relation::GreaterOrEqual, value),
            Bound::AtMost(index, value) => (index, Relation::LessOrEqual, value),
        };
        let index = stepped.parameters.iter().position(|other| other.name == scop.parameters[index].name)?;
        Some(Comparison { left: Var::Parameter(index).into(), relation, right: value.into() })
    };
    let facts: Vec<_> = bounds.iter().filter_map(comparison).collect();
    (!facts.is_empty()).then(|| Known { facts: Named::over_parameters(stepped, facts) }.into())
}
