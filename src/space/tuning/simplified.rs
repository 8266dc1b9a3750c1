//! The steps that make a region simpler before anything is chosen: small values become constants, and loops that walk
//! one range become one.

use std::collections::BTreeMap;

use crate::math::Var;
use crate::model::{Array, Home, Scop, StatementId, Value};
use crate::space::{Extents, Prepared};
use crate::transform::steps::{Coalesce, Specialize};
use crate::transform::{Depth, LoopId, PieceId, Region};

/// Windows, strides, paddings and counts of channels are seldom greater, and sizes seldom less.
const SMALL: i64 = 9;
/// The other loops around some statement must have so many iterations together.
const LARGE: i64 = 1000;
/// Each try of a step analyses a new copy of the region.
const COALESCED_LIMIT: usize = 8;

/// Whether the integer of this name may be made a constant.
type MayFix<'a> = &'a dyn Fn(&str) -> bool;

/// The small integers that shape inner loops or subscripts. One that bounds an outermost loop is a size or a number of
/// steps, which the next run may well change, and so are all where the data is only a small sample.
fn small_values(scop: &Scop, seen: &BTreeMap<String, i64>, may_fix: MayFix) -> BTreeMap<String, i64> {
    let sizes = Extents::seen(scop, seen);
    let trips = |id: StatementId| -> Vec<_> {
        (0..scop[id].depth()).map(|depth| sizes.of(&scop[id].domain, &Var::Counter(depth).into())).collect()
    };
    let is_large =
        |trips: Vec<i64>| trips.into_iter().filter(|&count| count > SMALL).fold(1, i64::saturating_mul) >= LARGE;
    if !scop.ids().map(trips).any(is_large) {
        return BTreeMap::new();
    }
    let bounds = || scop.statements.iter().flat_map(|statement| &statement.domain).flat_map(|part| part.constraints());
    let is_inner = |var| matches!(var, Var::Counter(1..));
    let is_size =
        |var| bounds().any(|bound| bound.mentions(var) && bound.has_counter() && !bound.mentions_any(&is_inner));
    let parameters = scop.parameters.iter().enumerate().filter_map(|(at, parameter)| match &parameter.value {
        Value::Source { text, .. } if parameter.likely.is_none() && !is_size(Var::Parameter(at)) => {
            Some((text, &parameter.name))
        }
        _ => None,
    });
    let is_sole_use = |name: &&String| scop.parameters.iter().all(|parameter| parameter.name != **name);
    let data = scop.steady_integers().map(|integer| &integer.name).filter(is_sole_use).map(|name| (name, name));
    // A name that stands for an element or a call may not be safe to evaluate before the guard has passed.
    let is_variable = |text: &String| {
        let is_plain = |array: &Array| array.path.is_empty() && matches!(array.home, Home::Outside { .. });
        scop.arrays.iter().any(|array| array.name == *text && is_plain(array))
    };
    let value = |(text, name): (&String, &String)| Some((text.clone(), *seen.get(name)?));
    let values = parameters.chain(data).filter(|(text, name)| is_variable(text) && may_fix(name)).filter_map(value);
    values.filter(|(_, value)| (0..=SMALL).contains(value)).collect()
}

fn specialised(start: &Prepared, seen: &BTreeMap<String, i64>, may_fix: MayFix) -> Option<Prepared> {
    let all = small_values(start.region.scop(), seen, may_fix);
    let with = |values: BTreeMap<_, _>| (!values.is_empty()).then(|| start.then(Specialize { values }.into()))?;
    // An integer that is only data is refused, and any parameter is taken.
    let is_parameter = |name: &String| start.region.scop().parameters.iter().any(|parameter| parameter.name == *name);
    let is_taken =
        |(name, value): &(String, i64)| is_parameter(name) || with([(name.clone(), *value)].into()).is_some();
    with(all.clone()).or_else(|| with(all.into_iter().filter(is_taken).collect()))
}

fn coalesced(start: &Prepared) -> Option<Prepared> {
    let scop = start.region.scop();
    let mut tried = Vec::new();
    let mut loops = scop.ids().flat_map(|id| (1..scop[id].depth()).map(move |inner| (id, inner - 1)));
    loops.find_map(|(id, depth)| {
        let outer = scop[id].loops[depth].id;
        (!tried.contains(&outer)).then(|| tried.push(outer))?;
        let target = LoopId { piece: PieceId(id.0), depth: Depth(depth) };
        start.then(Coalesce { target }.into())
    })
}

/// `seen` has the values of the region's integers by name, as far as they are known.
pub fn simplified(region: &Region, seen: &BTreeMap<String, i64>, may_fix: MayFix) -> Prepared {
    let plain = Prepared::plain(region);
    let start = specialised(&plain, seen, may_fix).unwrap_or(plain);
    std::iter::successors(Some(start.clone()), coalesced).take(COALESCED_LIMIT + 1).last().unwrap_or(start)
}
