//! Further skeletons, from polyseek's own spaces: fusion structures, and the affine classes that promise most. They are made
//! one at a time as a search asks for them, so a short one pays for none.

use std::collections::HashSet;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::skeleton::Skeleton;
use super::source_trees::{self, Row};
use crate::diagnostic::Result;
use crate::math::QuasiAffine;
use crate::math::isl::Tree;
use crate::space::fusion::Structure;
use crate::space::{Affine, Bounds, Extents, Fusions, Prepared, Schedules, Splits};
use crate::transform::{AffineSchedule, Uncarried};

/// From each space. An hour's search does not get through more.
const SOURCE_LIMIT: usize = 128;
/// Most sources repeat a tree. After so many in a row the search gets its turn again.
const REPEAT_LIMIT: usize = 8;

/// With more statements, listing the sources would take seconds of a search that is better spent on its many bands.
const STATEMENT_LIMIT: usize = 16;

enum Source {
    Fusion(Structure),
    Affine(AffineSchedule),
}

/// The rows of each band, whatever their order and direction, which a genome may choose anyway or which never pays.
type Outline = Vec<Vec<Row>>;

struct Sources {
    fusions: Option<Fusions>,
    uncarried: Option<Uncarried>,
    left: std::vec::IntoIter<Source>,
}

pub struct Drawn {
    prepared: Prepared,
    sizes: Extents,
    patience: Duration,
    state: Mutex<(Option<Sources>, HashSet<Outline>)>,
    skeletons: Vec<OnceLock<Option<Skeleton>>>,
}

fn outline_of(rows: &[Row]) -> Vec<Row> {
    let forward = |value: &QuasiAffine| {
        if value.terms().first().is_some_and(|term| term.1 < 0) { -value.clone() } else { value.clone() }
    };
    let mut rows: Vec<Row> =
        rows.iter().map(|row| row.iter().map(|(&id, value)| (id, forward(value))).collect()).collect();
    rows.sort();
    rows
}

fn outline(tree: &Tree) -> Outline {
    match tree {
        Tree::Band(rows, child) => [vec![outline_of(rows)], outline(child)].concat(),
        Tree::Sequence(children) => children.iter().flat_map(outline).collect(),
        Tree::Leaf(_) => Vec::new(),
    }
}

impl Drawn {
    /// For the region of the first of the skeletons that there are already.
    pub fn beside(known: &[Skeleton], patience: Duration) -> Option<Drawn> {
        let first = known.first().filter(|first| first.region.scop().statements.len() <= STATEMENT_LIMIT)?;
        let alike = known.iter().filter(|skeleton| skeleton.preparation == first.preparation);
        let outlines = alike.map(|skeleton| skeleton.bands.iter().map(|band| outline_of(&band.rows)).collect());
        Some(Drawn {
            prepared: Prepared { steps: first.preparation.clone(), region: first.region.clone() },
            sizes: first.sizes.clone(),
            patience,
            state: Mutex::new((None, outlines.collect())),
            skeletons: (0..2 * SOURCE_LIMIT).map(|_| OnceLock::new()).collect(),
        })
    }

    fn classes(&self) -> Result<Vec<AffineSchedule>> {
        let (scop, dependences) = (self.prepared.region.scop(), self.prepared.region.dependences());
        let Some(affine) = Splits::build(scop, dependences, Bounds::default())?.map(Affine::AnySplit) else {
            return Ok(Vec::new());
        };
        let space = Schedules::new(&affine, scop, &self.sizes.0)?;
        let levels: Vec<_> = (0..affine.loops().len()).collect();
        let points = space.start().map(|start| space.classes(&start, &levels, &mut ChaCha8Rng::seed_from_u64(0)));
        Ok(points.iter().flatten().take(SOURCE_LIMIT).map(|point| affine.coefficients().rows(point)).collect())
    }

    /// The two spaces take turns. One that is too large for this region has none.
    fn sources(&self) -> Sources {
        let (scop, dependences) = (self.prepared.region.scop(), self.prepared.region.dependences());
        let (fusions, uncarried) = (Fusions::of(scop, dependences).ok(), Uncarried::of(scop, dependences).ok());
        let structures = fusions.iter().flat_map(|fusions| fusions.spread(SOURCE_LIMIT)).map(Source::Fusion);
        let classes = self.classes().unwrap_or_default().into_iter().map(Source::Affine);
        let mut all: Vec<_> = structures.enumerate().chain(classes.enumerate()).collect();
        all.sort_by_key(|(rank, _)| *rank);
        Sources { fusions, uncarried, left: all.into_iter().map(|(_, source)| source).collect::<Vec<_>>().into_iter() }
    }

    fn next(&self) -> Option<Skeleton> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let (sources, outlines) = &mut *state;
        let Sources { fusions, uncarried, left } = sources.get_or_insert_with(|| self.sources());
        let region = &self.prepared.region;
        let uncarried = uncarried.as_ref()?;
        let tree = |source| match source {
            Source::Fusion(structure) => fusions.as_ref()?.tree(region, &structure, self.patience).ok(),
            Source::Affine(schedule) => source_trees::of_schedule(&schedule.tree(region.scop()), uncarried).ok(),
        };
        let tree = left.take(REPEAT_LIMIT).filter_map(tree).find(|tree| outlines.insert(outline(tree)))?;
        Skeleton::of_tree(self.prepared.clone(), tree, &self.sizes, uncarried).ok()
    }

    /// The skeleton of this number, if it has one. The earlier ones are made first, so it is the same whenever it is asked for.
    pub fn get(&self, number: usize) -> Option<&Skeleton> {
        self.skeletons.get(..=number)?.iter().map(|slot| slot.get_or_init(|| self.next())).last()?.as_ref()
    }
}
