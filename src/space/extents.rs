//! About how large things are, at given values of a region's parameters.

use crate::isl::{Function, Set};
use crate::poly::{Polyhedron, Quasi, Var};
use crate::scop::{ArrayId, Scop};

const USUAL_SIZE: i64 = 1000;

/// A value for each parameter.
#[derive(Clone, Debug)]
pub struct Extents(pub Vec<i64>);

impl Extents {
    /// Macros have their present values, and other parameters a large one.
    pub fn guessed(scop: &Scop) -> Extents {
        Extents(scop.parameters.iter().map(|parameter| parameter.likely.unwrap_or(USUAL_SIZE)).collect())
    }

    /// The number of values from the least that `value` takes on `domain` to the greatest.
    pub fn of(&self, domain: &[Polyhedron], value: &Quasi) -> i64 {
        let size = |var| if let Var::Parameter(at) = var { self.0.get(at).map(|&size| size.into()) } else { None };
        let domain = Set::of(&domain.iter().map(|part| part.map(|bound| bound.substitute(&size))).collect::<Vec<_>>());
        let constant = |end: Function| end.as_expression(&Set::universe()).ok()?.as_constant();
        let range = domain.without_floors().range(&value.substitute(&size), |_| false).ok().flatten();
        range.and_then(|(low, high)| Some(constant(high)? - constant(low)? + 1)).unwrap_or(1).clamp(1, 1 << 40)
    }

    /// The elements in the box around the widest access to the array.
    pub fn elements(&self, scop: &Scop, array: ArrayId) -> f64 {
        let cases = scop.accesses_to(array).flat_map(|(_, access)| &access.cases).take(32);
        let size = |case: &crate::scop::Case| {
            case.subscripts
                .iter()
                .flatten()
                .map(|value| self.of(std::slice::from_ref(&case.domain), value) as f64)
                .product()
        };
        cases.map(size).fold(1.0, f64::max)
    }
}
