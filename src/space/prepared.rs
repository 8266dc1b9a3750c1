//! A region after its temporaries have been given storage of their own.

use std::collections::BTreeSet;

use super::Extents;
use crate::deps::Kind;
use crate::model::{ArrayId, Kind as Node};
use crate::recipe::parse_schedule;
use crate::transform::steps::{Expand, Privatize, Reassociate, Reschedule, Substitute};
use crate::transform::{AffineSchedule, Named, Region, Step, steady_value};

/// An expansion may have this many times the elements of the largest array, or else this few.
const GROWTH: f64 = 2.0;
const FEW: f64 = 1e5;
/// An expansion along so many loops frees those of a matrix product.
const PRODUCT_LOOPS: usize = 2;

/// How many of a region's arrays get a try. Each try analyses a new copy of the region, which is kept.
pub(super) fn arrays_to_try(region: &Region) -> usize {
    /// The statements in all copies. One takes about 8 KB, as much as this many dependences.
    const STATEMENTS_COPIED: usize = 6000;
    const DEPENDENCES_PER_STATEMENT: usize = 40;
    let size = region.scop().statements.len() + region.dependences().list.len() / DEPENDENCES_PER_STATEMENT;
    STATEMENTS_COPIED / size.max(1)
}

/// The arrays with an element that is written more than once.
pub(super) fn rewritten(region: &Region) -> BTreeSet<ArrayId> {
    let outputs = region.dependences().list.iter().filter(|dependence| dependence.kind == Kind::Output);
    outputs.map(|dependence| dependence.array).collect()
}

#[derive(Clone)]
pub struct Prepared {
    /// The steps that make `region` from the user's.
    pub steps: Vec<Step>,
    pub region: Region,
}

impl Prepared {
    pub fn plain(region: &Region) -> Prepared {
        Prepared { steps: Vec::new(), region: region.clone() }
    }

    /// The steps that give the prepared region's statements these times.
    pub fn scheduled(&self, schedule: Named<AffineSchedule>) -> Vec<Step> {
        self.steps.iter().cloned().chain([Reschedule { schedule }.into()]).collect()
    }

    /// The steps of a point whose schedule has this text, as in a row of a run's table.
    pub fn recall(&self, schedule: &str) -> Option<Vec<Step>> {
        Some(self.scheduled(parse_schedule(self.region.scop(), "", schedule).ok()?.schedule))
    }

    pub(super) fn then(&self, step: Step) -> Option<Prepared> {
        let mut plan = self.region.unchanged();
        plan.apply(&step).ok()?;
        Some(Prepared { region: plan.region, steps: self.steps.iter().cloned().chain([step]).collect() })
    }

    /// Privatises each temporary, or else expands it along at most `loops` loops, if that removes
    /// dependences and takes little memory.
    pub fn along(region: &Region, loops: usize, extents: &Extents) -> Prepared {
        let scop = region.scop();
        let mut prepared = Prepared::plain(region);
        let largest = |region: &Region, first: usize| {
            region.scop().array_ids().skip(first).map(|id| extents.elements(region.scop(), id)).fold(0.0, f64::max)
        };
        let limit = std::cell::LazyCell::new(|| (GROWTH * largest(region, 0)).max(FEW));
        let mut reused = rewritten(region);
        // Threads can share a reduction only while it is a scalar.
        reused.retain(|&array| scop.accesses_to(array).all(|(_, access)| access.update.is_none()));
        for name in reused.into_iter().take(arrays_to_try(region)).map(|id| scop[id].label()) {
            let expansions = (1..=loops).rev().map(|loops| Expand::new(name.clone(), Some(loops)).into());
            let steps = [Privatize { variable: name.clone() }.into()].into_iter().chain(expansions);
            let mut tries = steps.filter_map(|step| prepared.then(step));
            let small = tries.find(|new| largest(&new.region, prepared.region.scop().arrays.len()) <= *limit);
            let count = |prepared: &Prepared| prepared.region.dependences().list.len();
            prepared = small.filter(|new| count(new) < count(&prepared)).unwrap_or(prepared);
        }
        prepared
    }

    pub fn freest(region: &Region, extents: &Extents) -> Prepared {
        Prepared::along(region, PRODUCT_LOOPS, extents)
    }

    /// The freest preparation once elements are read in place of their copies, if there are copies in more loops than an
    /// expansion frees, and with a loop between them and a use.
    fn without_copies(region: &Region, extents: &Extents) -> Option<Prepared> {
        let scop = region.scop();
        let is_deep_copy = |&scalar: &ArrayId| {
            steady_value(scop, scalar).is_some_and(|(setter, value)| {
                let depth = scop[setter].depth();
                let is_used_inside = scop.accesses_to(scalar).any(|(user, _)| user.depth() > depth);
                matches!(value.kind, Node::Reference(_)) && depth > PRODUCT_LOOPS && is_used_inside
            })
        };
        let direct = scop
            .array_ids()
            .filter(is_deep_copy)
            .take(arrays_to_try(region))
            .fold(Prepared::plain(region), |old, scalar| {
                old.then(Substitute { variable: scop[scalar].label() }.into()).unwrap_or(old)
            });
        let Prepared { steps, region } =
            (!direct.steps.is_empty()).then(|| Prepared::freest(&direct.region, extents))?;
        Some(Prepared { steps: [direct.steps, steps].concat(), region })
    }

    /// Lets accumulations change places: those of integers, or with `reals` all of them. The first
    /// kind is worth it only where it frees one statement from another.
    pub(super) fn reassociated(&self, reals: bool) -> Option<Prepared> {
        let scop = self.region.scop();
        let arrays = scop.array_ids().filter(|&id| scop.is_written(id) && (reals || scop[id].element.is_integer()));
        let prepared = arrays
            .take(arrays_to_try(&self.region))
            .fold(self.clone(), |old, id| old.then(Reassociate { variable: scop[id].label() }.into()).unwrap_or(old));
        let scop = prepared.region.scop();
        let dependences = prepared.region.dependences();
        let frees = dependences
            .edges
            .iter()
            .any(|edge| (reals || edge.source != edge.target) && dependences.commutes(scop, edge));
        frees.then_some(prepared)
    }

    /// The different preparations worth trying, the freest first.
    pub fn all(region: &Region, extents: &Extents, reals: bool) -> Vec<Prepared> {
        let mut all =
            vec![Prepared::without_copies(region, extents).unwrap_or_else(|| Prepared::freest(region, extents))];
        if !all[0].steps.is_empty() {
            all.extend([Prepared::along(region, 1, extents), Prepared::plain(region)]);
        }
        let shape = |region: &Region| {
            region
                .scop()
                .arrays
                .iter()
                .map(|array| array.dimensions())
                .chain([region.scop().statements.len()])
                .collect::<Vec<_>>()
        };
        all.dedup_by_key(|prepared| shape(&prepared.region));
        all.into_iter().map(|prepared| prepared.reassociated(reals).unwrap_or(prepared)).collect()
    }
}
