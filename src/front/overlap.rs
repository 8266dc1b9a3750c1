//! Finds the arrays whose addresses the guard cannot know on entry. Their accesses are ordered with
//! respect to everything that they might overlap.

use super::symbols::{Storage, Variable};
use crate::diagnostic::{Error, Result};
use crate::isl::Set;
use crate::poly::Var;
use crate::scop::{Access, ArrayId, Fact, Scop, Type};

/// The points `Temporary(0..count)` that the first `count` subscripts of an access take.
fn rows(access: &Access, count: usize) -> Option<Set> {
    let mut pieces = Vec::new();
    for case in &access.cases {
        pieces.push(case.graph(0..count)?);
    }
    Some(Set::of(&pieces).without(|var| matches!(var, Var::Counter(_))))
}

/// Whether the guard can compute, without touching memory that the original does not, a range of
/// addresses for each block of the array.
fn is_bounded(scop: &Scop, id: ArrayId) -> Result<bool> {
    let array = &scop[id];
    let Some(pointer) = array.last_pointer() else { return Ok(true) };
    let own = array.dimensions_of(pointer);
    let loads_pointers = array.path[..pointer].iter().any(|step| !step.strides().is_empty());
    let (mut certain, mut possible) = (Set::empty(), Set::empty());
    for (statement, access) in scop.accesses_to(id) {
        if access.cases.iter().any(|case| case.subscripts[..own.end].contains(&None)) {
            let references = statement.body.references();
            let reference =
                references.iter().find(|reference| std::ptr::eq(&statement.accesses[reference.access], access));
            if loads_pointers || !reference.is_some_and(|reference| scop.is_predictable(access, reference)) {
                return Ok(false);
            }
        } else if let Some(touched) = loads_pointers.then(|| rows(access, own.start)).flatten() {
            let set = if access.certain { &mut certain } else { &mut possible };
            *set = set.union(&touched);
        }
    }
    possible.is_subset(&certain)
}

/// Fills in `scop.entangled` and `unbounded`. `roots` has each array's variable.
pub fn entangle(scop: &mut Scop, roots: &[&Variable]) -> Result<()> {
    for id in scop.array_ids() {
        scop.arrays[id.0].unbounded = !is_bounded(scop, id)?;
    }
    let restricted = |id: ArrayId| {
        roots[id.0].storage == Storage::Parameter
            && matches!(roots[id.0].ty, Type::Pointer { restrict: true, .. })
            && scop[id].last_pointer() == Some(0)
    };
    let direct = |id: ArrayId| {
        scop[id].last_pointer().is_none()
            || (roots[id.0].storage == Storage::Parameter && scop[id].last_pointer() == Some(0))
    };
    let (mut entangled, mut facts) = (Vec::new(), Vec::new());
    for (a, b) in
        scop.array_ids().flat_map(|a| scop.array_ids().map(move |b| (a, b))).filter(|pair| scop[pair.0].unbounded)
    {
        let one_block =
            scop[a].path[..scop[a].last_pointer().unwrap_or(0)].iter().all(|step| step.strides().is_empty());
        let apart = scop[b].is_private()
            || (scop[a].is_sibling(&scop[b]) && (a != b || one_block))
            || (restricted(a) && direct(b))
            || (restricted(b) && direct(a));
        if apart || !(scop.is_written(a) || scop.is_written(b)) {
            continue;
        }
        if !scop[a].element.may_alias(scop[b].element) {
            facts.extend([a, b].map(|id| Fact::HasType(scop[id].first(scop[id].path.len()), scop[id].element)));
            continue;
        }
        let outside_the_loops = |id: ArrayId| {
            scop.entry
                .iter()
                .chain(&scop.epilogue)
                .find(|statement| statement.accesses.iter().any(|access| access.array == id))
        };
        if let Some(statement) = outside_the_loops(b).or(outside_the_loops(a)) {
            let message = format!(
                "`{}` is accessed at places that depend on data, and might overlap `{}`",
                scop[a].label(),
                scop[b].label()
            );
            return Err(Error::refused(message)
                .at(statement.place.clone())
                .remedy("declare the pointer `restrict`, or copy sizes and counters to local variables"));
        }
        entangled.push((a, b));
    }
    scop.entangled = entangled;
    scop.assumptions.facts.extend(facts);
    Ok(())
}
