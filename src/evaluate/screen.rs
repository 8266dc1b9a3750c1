//! Screening: the smaller sizes at which a slow region can be searched. Their instances are some of the real ones,
//! on the same memory.

use crate::backend::c::instrument;
use crate::diagnostic::{Error, Result};
use crate::math::{QuasiAffine, Var};
use crate::model::{Fact, Scop, Statement, Step, Value};
use crate::space::Extents;

/// Tiles in time need this many sweeps, and other tiles this many iterations. Both exceed the least sizes that a
/// guard asks for.
const LEAST_SWEEPS: i64 = 30;
const LEAST_SIZE: i64 = 128;
/// The statements whose instances are counted for an estimate of the time. Each costs calls of isl.
const COUNTED_STATEMENTS: usize = 16;

/// Values in place of the program's own, each with its parameter's position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sizes(Vec<(usize, i64)>);

/// The variable or macro that a parameter is, if lowering it only leaves out instances.
fn reducible(scop: &Scop, at: usize) -> Option<&str> {
    let parameter = &scop.parameters[at];
    let var = Var::Parameter(at);
    let Value::Source { text, .. } = &parameter.value else { return None };
    let facts = &scop.assumptions.facts;
    let is_named = scop.surroundings.variables.iter().any(|variable| variable.name == *text && !variable.indirect)
        || facts.contains(&Fact::Constant(text.clone(), parameter.ty));
    let is_alone = scop.parameters.iter().all(|other| match &other.value {
        Value::Derived(product) => !product.mentions(var),
        Value::LeastOwn(_) | Value::GreatestOwn(_) => false,
        Value::Source { .. } | Value::IsPrimary => true,
        Value::Quotient(dividend, divisor) => !dividend.mentions(var) && !divisor.mentions(var),
        Value::GreatestTrips(_) => false,
    }) && !parameter.is_part_of_another;
    let parts = || scop.statements.iter().flat_map(|statement| &statement.domain);
    let bounds_above = |bound: &QuasiAffine| !bound.mentions(var) || (bound.is_affine() && bound.coefficient(var) > 0);
    let only_bounds = parts().any(|part| part.vars().contains(&var))
        && parts().all(|part| part.inequalities.iter().all(bounds_above))
        && !parts().flat_map(|part| &part.equalities).any(|bound| bound.mentions(var));
    let cases = scop.statements.iter().flat_map(|statement| &statement.accesses).flat_map(|access| &access.cases);
    let mut strides = scop.arrays.iter().flat_map(|array| &array.path).flat_map(Step::strides);
    let moves = cases
        .flat_map(|case| &case.subscripts)
        .any(|subscript| subscript.as_ref().is_none_or(|subscript| subscript.mentions(var)))
        || strides.any(|stride| stride.mentions(var));
    (is_named && is_alone && only_bounds && !moves).then_some(text)
}

/// Whether the parameter bounds only outermost loops that move no write.
fn counts_sweeps(scop: &Scop, at: usize) -> bool {
    let var = Var::Parameter(at);
    let time = Var::Counter(0);
    let is_swept = |statement: &Statement| {
        let bounds = statement.domain.iter().flat_map(|part| &part.inequalities).filter(|bound| bound.mentions(var));
        let writes = statement.accesses.iter().filter(|access| access.writes).flat_map(|access| &access.cases);
        let is_upper = |bound: &QuasiAffine| bound.terms().len() == 2 && bound.coefficient(time) == -1;
        bounds.clone().next().is_none()
            || (bounds.clone().all(is_upper)
                && statement.loops[0].step > 0
                && !writes.flat_map(|case| &case.subscripts).flatten().any(|subscript| subscript.mentions(time)))
    };
    reducible(scop, at).is_some() && scop.statements.iter().all(is_swept)
}

/// Ever more sweeps, each about twice the last, up to half of those in `full`. The caches behave as at full size.
pub fn fewer_sweeps(scop: &Scop, full: &[i64]) -> Vec<Sizes> {
    let Some((at, &count)) = full.iter().enumerate().find(|&(at, _)| counts_sweeps(scop, at)) else {
        return Vec::new();
    };
    let counts = (1..63).rev().map(|halvings| count >> halvings).filter(|&count| count >= LEAST_SWEEPS);
    counts.map(|count| Sizes(vec![(at, count)])).collect()
}

/// An eighth, a quarter and half of each size in `full`, as far as they differ.
pub fn smaller_sizes(scop: &Scop, full: &[i64]) -> Vec<Sizes> {
    // With other data a conditional write could reach memory that is not restored.
    let mut accesses = scop.statements.iter().flat_map(|statement| &statement.accesses);
    let is_safe = accesses.all(|access| access.certain || !access.writes || scop[access.array].path.is_empty());
    let large: Vec<_> = (0..full.len()).filter(|&at| full[at] > LEAST_SIZE && reducible(scop, at).is_some()).collect();
    let divided = |by: i64| Sizes(large.iter().map(|&at| (at, LEAST_SIZE.max(full[at] / by))).collect());
    let mut all = Vec::from([8, 4, 2].map(divided));
    all.retain(|sizes| is_safe && !sizes.is_full());
    all.dedup();
    all
}

impl Sizes {
    pub fn is_full(&self) -> bool {
        self.0.is_empty()
    }

    /// About how many times more instances the region has at the `full` sizes than at these.
    pub fn reduction(&self, scop: &Scop, full: &[i64]) -> f64 {
        if self.is_full() {
            return 1.0;
        }
        let mut reduced = full.to_vec();
        self.0.iter().for_each(|&(at, value)| reduced[at] = value);
        let mut deepest: Vec<_> = scop.statements.iter().collect();
        deepest.sort_by_key(|statement| std::cmp::Reverse(statement.depth()));
        deepest.truncate(COUNTED_STATEMENTS);
        let instances = |sizes: Extents| -> f64 {
            let trips = |statement: &Statement, depth| sizes.of(&statement.domain, &Var::Counter(depth).into()) as f64;
            let in_box =
                |statement: &&Statement| (0..statement.depth()).map(|depth| trips(statement, depth)).product::<f64>();
            deepest.iter().map(in_box).sum()
        };
        instances(Extents(full.to_vec())) / instances(Extents(reduced))
    }

    /// Each with its parameter's name.
    pub fn named<'a>(&'a self, scop: &'a Scop) -> impl Iterator<Item = (String, i64)> + 'a {
        self.0.iter().map(|&(at, value)| (scop.parameters[at].name.clone(), value))
    }

    /// As in `m=500,n=600`, and empty for the full size.
    pub fn show(&self, scop: &Scop) -> String {
        let each = self.0.iter().filter_map(|&(at, value)| Some(format!("{}={value}", reducible(scop, at)?)));
        each.collect::<Vec<_>>().join(",")
    }

    /// The sizes that [`Sizes::show`] gave `text` for. Anything that exceeds `full` or is not a size is left out.
    pub fn read(scop: &Scop, full: &[i64], text: &str) -> Sizes {
        let one = |pair: &str| {
            let (name, value) = pair.split_once('=')?;
            let at = (0..full.len()).find(|&at| reducible(scop, at) == Some(name))?;
            Some((at, value.parse().ok().filter(|value| (1..full[at]).contains(value))?))
        };
        Sizes(text.split(',').filter_map(one).collect())
    }

    /// Each with the variable or macro that it is for.
    pub fn settings<'a>(&self, scop: &'a Scop) -> Result<Vec<(&'a str, i64)>> {
        let named = |&(at, value): &(usize, i64)| Some((reducible(scop, at)?, value));
        self.0
            .iter()
            .map(named)
            .collect::<Option<_>>()
            .ok_or_else(|| Error::internal("a screened size cannot be reduced"))
    }

    /// `code` at these sizes.
    pub fn around(&self, scop: &Scop, code: &str) -> Result<String> {
        let settings = self.0.iter().zip(self.settings(scop)?);
        Ok(settings
            .fold(code.to_owned(), |code, (&(at, _), (name, value))| instrument::resized(scop, at, name, value, &code)))
    }
}
