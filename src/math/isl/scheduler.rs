//! isl's Pluto-like scheduler.

use std::collections::BTreeMap;
use std::time::Duration;

use super::convert;
use super::deadline::after;
use super::ffi::{self, Owned, Raw, c_text, size};
use crate::diagnostic::{Error, Result};
use crate::math::QuasiAffine;

/// What the scheduler aims for, beyond short dependence distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Objective {
    /// Fuse only the statements that lie on a cycle of dependences.
    Distribute,
    /// Fuse where that costs no band any depth.
    DeepBands,
    /// Fuse as much as possible.
    Fuse,
    /// Like `Distribute`, with a parallel loop outermost in every band.
    OuterParallel,
}

/// A schedule over sets that are known by their numbers.
#[derive(Clone, Debug)]
pub enum Tree {
    /// Loops, outermost first, each with an expression for every set.
    Band(Vec<BTreeMap<usize, QuasiAffine>>, Box<Tree>),
    Sequence(Vec<Tree>),
    Leaf(Vec<usize>),
}

const BUDGET: u64 = 3_000_000;

/// Schedules `domain`, whose sets are named `S0`, `S1` and so on, so that `dependences` hold and the pairs that are `close`
/// run soon after each other. All are in isl's text form.
pub fn compute_schedule(
    domain: &str,
    [dependences, close]: [&str; 2],
    objective: Objective,
    limit: Duration,
) -> Result<Tree> {
    let context = ffi::context_within(BUDGET);
    // SAFETY: each call gets null or live objects of the types that it expects.
    unsafe {
        let distribute = matches!(objective, Objective::Distribute | Objective::OuterParallel);
        ffi::isl_options_set_schedule_serialize_sccs(context, distribute.into());
        ffi::isl_options_set_schedule_whole_component(context, (objective == Objective::Fuse).into());
        ffi::isl_options_set_schedule_maximize_band_depth(context, (objective != Objective::Fuse).into());
        ffi::isl_options_set_schedule_outer_coincidence(context, (objective == Objective::OuterParallel).into());
        ffi::isl_options_set_schedule_max_coefficient(context, 4);
        ffi::isl_options_set_schedule_max_constant_term(context, 16);
        let map = ffi::isl_union_map_read_from_str(context, c_text(dependences).as_ptr());
        let domain = ffi::isl_union_set_read_from_str(context, c_text(domain).as_ptr());
        let mut constraints = ffi::isl_schedule_constraints_on_domain(domain);
        if objective == Objective::OuterParallel {
            constraints = ffi::isl_schedule_constraints_set_coincidence(constraints, ffi::isl_union_map_copy(map));
        }
        constraints = ffi::isl_schedule_constraints_set_proximity(
            constraints,
            ffi::isl_union_map_read_from_str(context, c_text(close).as_ptr()),
        );
        constraints = ffi::isl_schedule_constraints_set_validity(constraints, map);
        let compute = || ffi::isl_schedule_constraints_compute_schedule(constraints);
        let schedule = Owned(ffi::with_watchdog(context, after(limit, true), compute), ffi::isl_schedule_free);
        if schedule.0.is_null() {
            return Err(Error::too_hard("isl's scheduler found no schedule within its budget"));
        }
        ffi::context();
        tree(ffi::isl_schedule_get_root(schedule.0))
    }
}

/// Takes ownership of a schedule node. Code 0 of `enum isl_schedule_node_type` is a band.
unsafe fn tree(raw: Raw) -> Result<Tree> {
    let node = Owned(raw, ffi::isl_schedule_node_free);
    unsafe {
        let children = 0..size(ffi::isl_schedule_node_n_children(node.0))?;
        let children =
            children.map(|at| tree(ffi::isl_schedule_node_get_child(node.0, at))).collect::<Result<Vec<_>>>()?;
        if children.is_empty() {
            return leaf(&node);
        }
        let below = Tree::Sequence(children);
        if size(ffi::isl_schedule_node_get_type(node.0))? != 0 {
            return Ok(below);
        }
        let rows = Owned(ffi::isl_schedule_node_band_get_partial_schedule(node.0), ffi::isl_multi_union_pw_aff_free);
        let members = 0..size(ffi::isl_schedule_node_band_n_member(node.0))?;
        let rows = members.map(|at| row(ffi::isl_multi_union_pw_aff_get_union_pw_aff(rows.0, at)));
        Ok(Tree::Band(rows.collect::<Result<_>>()?, Box::new(below)))
    }
}

unsafe fn leaf(node: &Owned) -> Result<Tree> {
    unsafe {
        let domain = Owned(ffi::isl_schedule_node_get_domain(node.0), ffi::isl_union_set_free);
        let list = Owned(ffi::isl_union_set_get_set_list(domain.0), ffi::isl_set_list_free);
        let mut sets = Vec::new();
        for at in 0..size(ffi::isl_set_list_size(list.0))? {
            let set = Owned(ffi::isl_set_list_get_at(list.0, at), ffi::isl_set_free);
            sets.push(convert::number(&ffi::rust_text(ffi::isl_set_get_tuple_name(set.0))?)?);
        }
        sets.sort_unstable();
        Ok(Tree::Leaf(sets))
    }
}

unsafe fn row(raw: Raw) -> Result<BTreeMap<usize, QuasiAffine>> {
    unsafe {
        let row = Owned(raw, ffi::isl_union_pw_aff_free);
        let list = Owned(ffi::isl_union_pw_aff_get_pw_aff_list(row.0), ffi::isl_pw_aff_list_free);
        let mut forms = BTreeMap::new();
        for at in 0..size(ffi::isl_pw_aff_list_size(list.0))? {
            let function = Owned(ffi::isl_pw_aff_list_get_at(list.0, at), ffi::isl_pw_aff_free);
            let set = convert::number(&convert::id(ffi::isl_pw_aff_get_tuple_id(function.0, ffi::DIM_IN))?)?;
            let pieces = convert::pw_aff(ffi::isl_pw_aff_copy(function.0))?;
            forms.extend(pieces.into_iter().next().map(|piece| (set, piece.1)));
        }
        Ok(forms)
    }
}
