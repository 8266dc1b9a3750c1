//! The part of each array that a region accesses, in terms of its parameters.

use std::ops::Range;

use super::shape::{Part, Shape, is_chain};
use crate::diagnostic::{Error, Result};
use crate::math::isl::Set;
use crate::math::{Op, Polyhedron, QuasiAffine, Var};
use crate::model::{Access, ArrayId, Case, Scop, Statement};

/// The guard's text grows with the square of an array's parts. Past this many, one box stands for them all.
const PART_LIMIT: usize = 16;
/// Enough accesses for an array that is cleared, updated and read.
const EXACT_LIMIT: usize = 4;

/// Where an array is accessed, for all the parameter values that the guard lets through.
pub struct Extent {
    /// The condition that it is accessed at all.
    pub used: QuasiAffine,
    /// For each step of its path, the least and greatest offset, where some subscript there is known.
    pub offsets: Vec<Option<(QuasiAffine, QuasiAffine)>>,
    /// The conditions for those offsets to be right, and for distinct subscripts to name distinct written elements.
    pub conditions: Vec<QuasiAffine>,
}

fn cases(scop: &Scop, id: ArrayId) -> Vec<&Case> {
    scop.accesses_to(id).flat_map(|(_, access)| &access.cases).collect()
}

/// The domains of the cases, each with its subscripts in `dimensions` as `Var::Temporary`, if those are known.
fn graphs(cases: &[&Case], dimensions: Range<usize>) -> Vec<Polyhedron> {
    let mut pieces = Vec::new();
    for case in cases {
        pieces.extend(case.graph(dimensions.clone()).filter(|piece| !pieces.contains(piece)));
    }
    pieces
}

fn without_counters(graphs: &[Polyhedron]) -> Set {
    let project =
        |piece: &Polyhedron| Set::of(std::slice::from_ref(piece)).without(|var| matches!(var, Var::Counter(_)));
    graphs.iter().map(project).fold(Set::empty(), |all, piece| all.union(&piece))
}

/// The values, as `Var::Temporary`, of the known subscripts in `dimensions`.
pub fn subscripts(scop: &Scop, id: ArrayId, dimensions: Range<usize>) -> Set {
    without_counters(&graphs(&cases(scop, id), dimensions))
}

/// What is `known` of the variables of `piece`.
fn known_of(piece: &[Polyhedron], known: &Set) -> Set {
    let vars: Vec<_> = piece.iter().flat_map(Polyhedron::vars).collect();
    known.without(|var| !vars.contains(&var))
}

/// The condition that `piece` has a point.
fn happens(piece: &[Polyhedron], known: &Set) -> Result<QuasiAffine> {
    without_counters(piece).as_condition(&known_of(piece, known))
}

/// Whether the access has one expression on a domain that is not convex, as in blocks of which the last is partial.
fn is_ragged(access: &Access) -> bool {
    access.cases.len() > 1 && access.cases.iter().all(|case| case.subscripts == access.cases[0].subscripts)
}

struct Measurer<'a> {
    scop: &'a Scop,
    id: ArrayId,
    cases: Vec<&'a Case>,
    known: &'a Set,
    /// Where the array is accessed, unless that has too many cases to be one set.
    used: Option<Set>,
}

impl Measurer<'_> {
    /// The least and greatest of `values` in one dimension, for parameters in `valid`.
    fn extremes(&self, values: &Set, dimension: usize, valid: &Set) -> Result<(QuasiAffine, QuasiAffine)> {
        let unbounded = || {
            Error::too_hard(format!("the subscripts of `{}` have no bound", self.scop[self.id].label()))
                .at(self.scop.place.clone())
        };
        let extreme =
            |greatest| values.extreme(Var::Temporary(dimension), greatest)?.ok_or_else(unbounded)?.as_expression(valid);
        Ok((extreme(false)?, extreme(true)?))
    }

    /// Whether a subscript adds an inner counter to that of a loop with a step. Floors make the ends slow to find, so only
    /// a few `graphs` count.
    fn is_in_blocks(&self, graphs: &[Polyhedron]) -> bool {
        let has_blocks = |(statement, access): (&Statement, &Access)| {
            let mut subscripts = access.cases.iter().flat_map(|case| case.subscripts.iter().flatten());
            subscripts.any(|subscript| {
                let mut loops =
                    (0..statement.depth()).filter(|&at| subscript.mentions_any(&|var| var == Var::Counter(at)));
                loops.any(|at| statement.loops[at].step.abs() > 1) && loops.next().is_some()
            })
        };
        graphs.len() <= EXACT_LIMIT && self.scop.accesses_to(self.id).any(has_blocks)
    }

    /// The least and greatest known subscript in one dimension, if there is one.
    fn range(&self, dimension: usize) -> Result<Option<(QuasiAffine, QuasiAffine)>> {
        let graphs = graphs(&self.cases, dimension..dimension + 1);
        if let Some(used) = &self.used {
            let exact = without_counters(&graphs).intersect(self.known);
            let values = exact.without_floors();
            if values.is_empty()? {
                return Ok(None);
            }
            // Without its floors, a loop in blocks seems to run past its last block, into whatever array comes next.
            let in_blocks = self.is_in_blocks(&graphs).then(|| self.extremes(&exact, dimension, used).ok()).flatten();
            return in_blocks.map_or_else(|| self.extremes(&values, dimension, used), Ok).map(Some);
        }
        // An access that does not happen gives this empty range, whose ends can be scaled without overflow.
        let no_low = QuasiAffine::from(i64::from(i32::MAX));
        let no_high = QuasiAffine::from(i64::from(i32::MIN));
        let mut lows = Vec::new();
        let mut highs = Vec::new();
        for piece in graphs.chunks(1) {
            let known = known_of(piece, self.known);
            let values = without_counters(piece).intersect(&known).without_floors();
            if !values.is_empty()? {
                let (low, high) = self.extremes(&values, dimension, &values.parameters())?;
                let happens = values.parameters().as_condition(&known)?;
                lows.push(QuasiAffine::apply(Op::Select, vec![happens.clone(), low, no_low.clone()]));
                highs.push(QuasiAffine::apply(Op::Select, vec![happens, high, no_high.clone()]));
            }
        }
        Ok((!lows.is_empty()).then(|| (QuasiAffine::apply(Op::Min, lows), QuasiAffine::apply(Op::Max, highs))))
    }

    /// The box of the known subscripts in `dimensions`, if there are any.
    fn whole(&self, dimensions: Range<usize>) -> Result<Option<Part>> {
        let ranges = dimensions.map(|dimension| self.range(dimension)).collect::<Result<Option<_>>>()?;
        Ok(ranges.map(|ranges| Part { happens: 1.into(), ranges }))
    }

    /// The box of some cases that have one domain, unless they never happen.
    fn part(&self, cases: &[&Case], dimensions: Range<usize>) -> Result<Option<Part>> {
        let happens = happens(&graphs(cases, 0..0), self.known)?;
        let mut ranges = Vec::new();
        for dimension in dimensions {
            let mut lows = Vec::new();
            let mut highs = Vec::new();
            for group in Set::groups(&graphs(cases, dimension..dimension + 1)) {
                let values = without_counters(group).intersect(&known_of(group, self.known)).without_floors();
                if values.is_empty()? {
                    return Ok(None);
                }
                let (low, high) = self.extremes(&values, dimension, &values.parameters())?;
                lows.push(low);
                highs.push(high);
            }
            ranges.push((QuasiAffine::apply(Op::Min, lows), QuasiAffine::apply(Op::Max, highs)));
        }
        Ok(Some(Part { happens, ranges }))
    }

    /// A box for each domain and each packed field, unless those are too many.
    fn parts(&self, dimensions: Range<usize>) -> Result<Option<Vec<Part>>> {
        let fields = |case: &Case| -> Vec<_> {
            case.subscripts[dimensions.start..dimensions.end - 1]
                .iter()
                .flatten()
                .map(QuasiAffine::as_constant)
                .collect()
        };
        let mut groups: Vec<Vec<&Case>> = Vec::new();
        for &case in self.cases.iter().filter(|case| !case.subscripts[dimensions.clone()].contains(&None)) {
            match groups.iter_mut().find(|group| group[0].domain == case.domain && fields(group[0]) == fields(case)) {
                Some(group) => group.push(case),
                None => groups.push(vec![case]),
            }
        }
        let mut parts: Vec<Part> = Vec::new();
        for group in &groups {
            let Some(part) = self.part(group, dimensions.clone())? else { continue };
            match parts.iter_mut().find(|other| other.ranges == part.ranges) {
                Some(other) => other.happens = QuasiAffine::apply(Op::Or, vec![other.happens.clone(), part.happens]),
                None => parts.push(part),
            }
            if parts.len() > PART_LIMIT {
                return Ok(None);
            }
        }
        Ok(Some(parts))
    }

    /// The known subscripts at one step of the array's path, if there are any.
    fn shape(&self, step: usize) -> Result<Option<Shape<'_>>> {
        let array = &self.scop[self.id];
        let strides = array.path[step].strides();
        if strides.is_empty() {
            return Ok(None);
        }
        let dimensions = array.dimensions_of(step);
        let box_is_loose = strides.len() > 1
            && (!is_chain(strides) || self.scop.accesses_to(self.id).any(|(_, access)| is_ragged(access)));
        let parts = if box_is_loose { self.parts(dimensions.clone())? } else { None };
        let parts = match parts {
            Some(parts) if parts.len() > 1 => parts,
            _ => Vec::from_iter(self.whole(dimensions)?),
        };
        Ok((!parts.is_empty()).then_some(Shape { strides, parts }))
    }
}

impl Extent {
    pub fn of(scop: &Scop, id: ArrayId, known: &Set) -> Result<Extent> {
        Extent::of_cases(scop, id, cases(scop, id), known)
    }

    /// Where some of the array's accesses lead.
    pub fn of_cases(scop: &Scop, id: ArrayId, cases: Vec<&Case>, known: &Set) -> Result<Extent> {
        let array = &scop[id];
        let is_simple = (0..array.dimensions())
            .map(|at| at..at + 1)
            .chain(std::iter::once(0..0))
            .all(|dimensions| Set::groups(&graphs(&cases, dimensions)).len() == 1);
        let domains = graphs(&cases, 0..0);
        let used = is_simple.then(|| without_counters(&domains).intersect(known));
        let condition = match &used {
            Some(used) => used.as_condition(known)?,
            None => {
                let each = domains.chunks(1).map(|piece| happens(piece, known));
                QuasiAffine::apply(Op::Or, each.collect::<Result<_>>()?)
            }
        };
        let measurer = Measurer { scop, id, cases, known, used };
        let mut extent = Extent { used: condition, offsets: Vec::new(), conditions: Vec::new() };
        for step in 0..array.path.len() {
            let shape = measurer.shape(step)?;
            extent.offsets.push(shape.as_ref().map(Shape::offsets));
            let Some(shape) = shape else { continue };
            extent.conditions.extend(if scop.is_written(id) { shape.is_distinct() } else { shape.ascends() });
            if array.narrow {
                let (least, greatest) = shape.offsets();
                let fits = [QuasiAffine::from(0).at_most(&least), greatest.at_most(&i64::from(i32::MAX).into())];
                extent.conditions.extend(fits);
            }
        }
        Ok(extent)
    }
}
