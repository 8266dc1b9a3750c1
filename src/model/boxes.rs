//! The box that holds the elements of some accesses.

use super::{Case, Scop};
use crate::diagnostic::Result;
use crate::math::isl::Set;
use crate::math::{Op, Polyhedron, QuasiAffine, Var};

/// A subscript that starts below this is counted from 0, which wastes a few elements and saves a subtraction.
const ORIGIN_LIMIT: i64 = 64;

impl Scop {
    /// The first subscript and the extent in each dimension of a box that holds the elements of all `cases`.
    pub fn bounding_box(&self, cases: &[Case]) -> Result<Option<(Vec<QuasiAffine>, Vec<QuasiAffine>)>> {
        let known = Set::of(std::slice::from_ref(&self.assumptions.sizes));
        let mut origins = Vec::new();
        let mut extents = Vec::new();
        for at in 0..cases.first().map_or(0, |case| case.subscripts.len()) {
            let graph =
                |case: &Case| Some(case.domain.clone().with_equality(case.subscripts[at].clone()? - Var::Temporary(0)));
            let values = Set::of(&cases.iter().filter_map(graph).collect::<Vec<Polyhedron>>()).intersect(&known);
            let range =
                values.without_floors().range(&Var::Temporary(0).into(), |var| matches!(var, Var::Parameter(_)))?;
            let Some((low, high)) = range else { return Ok(None) };
            let low = low.as_expression(&known)?;
            let high = high.as_expression(&known)?;
            let low =
                if low.as_constant().is_some_and(|low| (0..ORIGIN_LIMIT).contains(&low)) { 0.into() } else { low };
            extents.push(QuasiAffine::apply(Op::Max, vec![high - &low + 1, 1.into()]));
            origins.push(low);
        }
        Ok(Some((origins, extents)).filter(|_| !cases.is_empty()))
    }
}
