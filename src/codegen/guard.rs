//! The test on entry that the model's assumptions hold.

use std::collections::BTreeSet;

use super::print::Printer;
use crate::diagnostic::{Error, Result};
use crate::isl::Set;
use crate::poly::{Op, Polyhedron, Quasi, Var};
use crate::scop::{ArrayId, Fact, Home, Scop, Step};

/// Where an array is accessed, for all the parameter values that the guard lets through.
pub struct Extent {
    /// The condition that it is accessed at all.
    pub used: Quasi,
    /// For each step of its path, the least and greatest offset, where some subscript there is known.
    pub offsets: Vec<Option<(Quasi, Quasi)>>,
    /// The conditions for distinct subscripts to name distinct elements.
    pub distinct: Vec<Quasi>,
}

/// The values, as `Var::Temporary`, of the known subscripts in `dimensions`.
pub fn subscripts(scop: &Scop, id: ArrayId, dimensions: std::ops::Range<usize>) -> Set {
    let mut pieces = Vec::new();
    for case in scop.accesses_to(id).flat_map(|(_, access)| &access.cases) {
        pieces.extend(case.graph(dimensions.clone()).filter(|piece| !pieces.contains(piece)));
    }
    let project =
        |piece: &Polyhedron| Set::of(std::slice::from_ref(piece)).without(|var| matches!(var, Var::Counter(_)));
    pieces.iter().map(project).fold(Set::empty(), |all, piece| all.union(&piece))
}

impl Extent {
    pub fn of(scop: &Scop, id: ArrayId, known: &Set) -> Result<Extent> {
        let array = &scop[id];
        let used = subscripts(scop, id, 0..0).intersect(known);
        let mut extent = Extent { used: used.as_condition(known)?, offsets: Vec::new(), distinct: Vec::new() };
        for (at, step) in array.path.iter().enumerate() {
            let mut offsets = Some((Quasi::default(), Quasi::default())).filter(|_| !step.strides().is_empty());
            for (dimension, stride) in array.dimensions_of(at).zip(step.strides()).rev() {
                let values = subscripts(scop, id, dimension..dimension + 1).intersect(known).without_floors();
                let (Some((least, greatest)), false) = (offsets, values.is_empty()?) else {
                    offsets = None;
                    break;
                };
                let unbounded = || {
                    Error::too_hard(format!("the subscripts of `{}` have no bound", array.label()))
                        .at(scop.place.clone())
                };
                let low =
                    values.extreme(Var::Temporary(dimension), false)?.ok_or_else(unbounded)?.as_expression(&used)?;
                let high =
                    values.extreme(Var::Temporary(dimension), true)?.ok_or_else(unbounded)?.as_expression(&used)?;
                if stride.as_constant().is_none() {
                    extent.distinct.push(
                        if scop.is_written(id) { greatest.clone() - &least + 1 } else { 0.into() }.at_most(stride),
                    );
                }
                let scaled = |value| Quasi::apply(Op::Product, vec![value, stride.clone()]);
                offsets = Some((least + scaled(low), greatest + scaled(high)));
            }
            if let Some((least, greatest)) = offsets.as_ref().filter(|_| array.narrow) {
                extent.distinct.extend([Quasi::from(0).at_most(least), greatest.at_most(&i64::from(i32::MAX).into())]);
            }
            extent.offsets.push(offsets);
        }
        Ok(extent)
    }
}

fn fact(prefix: &str, fact: &Fact) -> String {
    match fact {
        Fact::Expands(call, body) => format!("{prefix}same(({call}), ({body}))"),
        Fact::Unset(name) => format!("{prefix}unset({name})"),
        Fact::Constant(name, ty) => format!("{prefix}constant({name}, {})", ty.spelling()),
        Fact::HasType(text, ty) => format!("{prefix}is({text}, {})", ty.spelling()),
        Fact::Equals(text, value) => format!("({text}) == {value}"),
    }
}

/// Prints `head a && b && ...;`, wrapped.
pub fn conjunction(printer: &mut Printer, head: &str, tests: &[String]) {
    const WIDTH: usize = 90;
    let mut line = format!("{head} {}", tests.first().map_or("1", String::as_str));
    for test in tests.iter().skip(1) {
        if line.len() + test.len() > WIDTH {
            printer.line(std::mem::replace(&mut line, "   ".into()));
        }
        line = format!("{line} && {test}");
    }
    printer.line(line + ";");
}

/// Declares `flag`, and leaves it true if the generated loops may run.
pub fn print(printer: &mut Printer, scop: &Scop, flag: &str, more: &BTreeSet<Fact>) -> Result<()> {
    let assumptions = &scop.assumptions;
    let sizes = Set::of(std::slice::from_ref(&assumptions.sizes));
    let mut tests: Vec<_> = assumptions.facts.union(more).map(|found| fact(&printer.names.prefix, found)).collect();
    let conditions =
        Quasi::apply(Op::And, [vec![assumptions.sizes.as_condition()], assumptions.conditions.clone()].concat());
    let show =
        |printer: &Printer, test: &Quasi| {
            let parts = test.operands(Op::And).into_iter().filter(|part| *part != 1.into());
            parts
                .map(|part| {
                    if part.operands(Op::Or).len() > 1 {
                        printer.names.operand(&part)
                    } else {
                        printer.names.show(&part)
                    }
                })
                .collect::<Vec<_>>()
        };
    tests.extend(show(printer, &conditions));

    let mut extents = Vec::new();
    for id in scop
        .array_ids()
        .filter(|&id| matches!(scop[id].home, Home::Outside { .. }) && scop.accesses_to(id).next().is_some())
    {
        let (array, extent) = (&scop[id], Extent::of(scop, id, &sizes)?);
        let mut own = show(printer, &Quasi::apply(Op::And, extent.distinct.clone()));
        // An array cannot overlap another, but the pointer that a rebuild puts in its place could.
        let whole = |&at: &usize| {
            matches!(array.path[at], Step::Index { pointer: false, .. })
                && (at == 0 || array.path[at - 1].strides().is_empty())
        };
        tests.extend(
            (0..array.path.len()).filter(whole).map(|at| format!("{}array({})", printer.names.prefix, array.first(at))),
        );
        // A subscript must not run from one row, or one field, into the next.
        for (at, offsets) in extent
            .offsets
            .iter()
            .enumerate()
            .skip(1)
            .filter(|(at, _)| matches!(array.path[*at], Step::Index { pointer: false, .. }))
        {
            let Some((least, greatest)) = offsets else { continue };
            own.extend(show(printer, &Quasi::from(0).at_most(least)));
            own.push(format!(
                "{} < {}length({})",
                printer.names.operand(greatest),
                printer.names.prefix,
                array.first(at)
            ));
        }
        match extent.used.as_constant() {
            Some(0) => continue,
            Some(_) => tests.extend(own),
            None if own.is_empty() => {}
            None => tests.push(format!("(!{} || ({}))", printer.names.operand(&extent.used), own.join(" && "))),
        }
        extents.push((id, extent));
    }
    let mut seen = BTreeSet::new();
    tests.retain(|test| seen.insert(test.clone()));
    conjunction(printer, &format!("int {flag} ="), &tests);
    super::overlap::print(printer, scop, flag, &extents, &sizes)
}
