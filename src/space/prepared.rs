//! A region after its temporaries have been given storage of their own.

use crate::deps::Kind;
use crate::recipe::{self, Region};

#[derive(Clone)]
pub struct Prepared {
    /// The steps that make `region` from the user's.
    pub steps: String,
    pub region: Region,
}

impl Prepared {
    pub fn plain(region: &Region) -> Prepared {
        Prepared { steps: String::new(), region: region.clone() }
    }

    /// Privatises each temporary, or else expands it along at most `loops` loops, if that removes dependences.
    pub fn along(region: &Region, loops: usize) -> Prepared {
        let (scop, mut prepared) = (region.scop(), Prepared::plain(region));
        let is_reused =
            |&id: &_| region.dependences().list.iter().any(|one| one.array == id && one.kind == Kind::Output);
        for name in scop.array_ids().filter(is_reused).map(|id| scop[id].label()) {
            let tries = [format!("privatize(\"{name}\")\n"), format!("expand(\"{name}\", {loops})\n")];
            let found =
                tries.into_iter().find_map(|step| Some((recipe::plan(&prepared.region, &step).ok()?.region, step)));
            let before = prepared.region.dependences().list.len();
            if let Some((region, step)) = found.filter(|found| found.0.dependences().list.len() < before) {
                prepared = Prepared { steps: prepared.steps + &step, region };
            }
        }
        prepared
    }

    /// Two loops free a product's, and need no more memory than a matrix.
    pub fn freest(region: &Region) -> Prepared {
        Prepared::along(region, 2)
    }

    /// Lets accumulations change places: those of integers, or with `reals` all of them. It is kept only
    /// where the first kind frees one statement from another.
    fn reassociated(&self, reals: bool) -> Option<Prepared> {
        let (scop, mut prepared) = (self.region.scop(), self.clone());
        for array in scop.array_ids().filter(|&id| scop.is_written(id) && (reals || scop[id].element.is_integer())) {
            let step = format!("reassociate(\"{}\")\n", scop[array].label());
            if let Ok(plan) = recipe::plan(&prepared.region, &step) {
                prepared = Prepared { steps: prepared.steps + &step, region: plan.region };
            }
        }
        let (scop, dependences) = (prepared.region.scop(), prepared.region.dependences());
        let frees = dependences
            .edges
            .iter()
            .any(|edge| (reals || edge.source != edge.target) && dependences.commutes(scop, edge));
        frees.then_some(prepared)
    }

    /// The different preparations worth trying, the freest first.
    pub fn all(region: &Region, reals: bool) -> Vec<Prepared> {
        let mut all = vec![Prepared::freest(region), Prepared::along(region, 1), Prepared::plain(region)];
        all.dedup_by_key(|own| {
            (
                own.region.scop().statements.len(),
                own.region.scop().arrays.iter().map(|array| array.dimensions()).collect::<Vec<_>>(),
            )
        });
        all.into_iter().map(|own| own.reassociated(reals).unwrap_or(own)).collect()
    }
}
