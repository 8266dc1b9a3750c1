//! Panels of columns that a tile updates in place, pass after pass, as in a QR factorisation or a triangular solve. In the
//! array each row of such a panel has a page of its own, so the passes are faster on a dense copy.

use std::collections::BTreeMap;

use super::profile::{Profile, Stride};
use super::source_trees::{Row, value_of};
use crate::model::{ArrayId, Case, Scop, StatementId};

/// The arrays with such a panel for each tile of `row`, which is `at` that place in a band with these `profiles`.
pub fn updated(scop: &Scop, profiles: &BTreeMap<StatementId, Profile>, at: usize, row: &Row) -> Vec<ArrayId> {
    let is_panel = |&array: &ArrayId| {
        let uses = || {
            let all =
                profiles.iter().flat_map(|(&id, profile)| profile.uses.iter().map(move |used| (id, profile, used)));
            all.filter(move |(id, _, used)| scop[*id].accesses[used.access].array == array)
        };
        let stays_in_tile = uses().all(|(id, _, used)| {
            let access = &scop[id].accesses[used.access];
            let follows_row = |case: &Case| {
                let column = case.subscripts.last().cloned().flatten();
                column.is_some_and(|column| (column - value_of(row, id.0)).as_constant().is_some())
            };
            access.certain && access.cases.iter().all(follows_row)
        });
        let is_reused = uses().any(|(_, profile, used)| {
            used.strides[at].0 == Stride::Unit
                && profile.rows().any(|other| used.strides[other].0 == Stride::Zero)
                && (!used.writes || profile.has_inner)
        });
        stays_in_tile && is_reused && uses().any(|(.., used)| used.writes)
    };
    scop.array_ids().filter(|&array| scop[array].dimensions() > 1 && !scop.has_alias(array)).filter(is_panel).collect()
}
