//! The tuning space: candidates built from tileable bands.
//!
//! A *skeleton* is a legal tree of permutable bands, after optional privatisation and expansion. A
//! *genome* chooses tile sizes for each band, and for each statement in it the order inside tiles,
//! unrolling, vectors and packing. `nest` turns the two into steps, `model` proposes first genomes
//! from strides and cache sizes, `lanes` proposes others that keep the source's loops, and `moves` varies them.
//! `template` writes one as a recipe with parameters. Before all that, `simplified` may specialise and coalesce.
//! `drawn` adds skeletons as a search goes on.

mod assumption;
mod columns;
mod cycles;
mod diamonds;
mod drawn;
mod genome;
mod hardware;
mod lanes;
mod model;
mod moves;
mod nest;
mod operands;
mod profile;
mod rims;
mod section;
mod simplified;
mod skeleton;
mod source_trees;
mod storage;
mod template;
mod traits;

use std::collections::BTreeMap;
use std::time::Duration;

use rand::Rng;
use rand::seq::IndexedRandom;

pub use genome::Genome;
pub use hardware::Hardware;

use self::drawn::Drawn;
use self::skeleton::Skeleton;
use super::{Extents, Prepared};
use crate::diagnostic::Result;
use crate::recipe::Template;
use crate::transform::{AffineSchedule, Named, Region, Step, Uncarried};

/// The least and the most time that isl's scheduler gets for one tree.
const PATIENCE: [Duration; 2] = [Duration::from_millis(700), Duration::from_secs(3)];

/// Within those it gets this part of the budget, so that a dozen trees take a fifth of it at worst.
const BUDGET_PARTS: u32 = 60;

/// A random candidate is a seed after fewer changes than this. With these odds each of its tiles then gets one of
/// these sizes, which small inputs cross the edges of.
const DRAWN_CHANGES: i32 = 6;
const SMALL_TILE_ODDS: f64 = 0.7;
const SMALL_TILES: [i64; 5] = [2, 3, 4, 8, 16];
/// With these odds that seed is of one of the first few drawn skeletons, which take time to make.
const DRAWN_ODDS: f64 = 0.15;
const DRAWN_SKELETONS: usize = 3;

/// Where the seeds without threads stand among the others: last in the first and the second four.
const SERIAL_PLACES: [usize; 2] = [3, 7];

/// A list of neighbours holds the genes of at most this many statements in all, at up to a kilobyte each.
const GENE_LIMIT: usize = 100_000;

/// A seed with lanes comes early if its estimate is within the first factor of the best, and is left out beyond the second.
const LANE_ESTIMATES: [f64; 2] = [1.6, 3.0];
/// So many of them take turns with the model's first seeds. The later ones have every third place.
const EARLY_LANE_SEEDS: usize = 4;

/// What candidates may do beyond keeping every bit for every input.
#[derive(Clone, Copy, Debug, Default)]
pub struct Liberties<'a> {
    /// Floating-point sums may change their order.
    pub reassociate: bool,
    /// The new loops may hold only for the small values that were seen.
    pub specialise: bool,
    /// The integers that are known to take other values too.
    pub varying: &'a [String],
    /// Whether skeletons come from the source and from isl alone.
    pub draws_none: bool,
}

pub struct Tuning {
    /// Those for the model's seeds, and from `first_for_lanes` on those whose temporaries suit lanes.
    skeletons: Vec<Skeleton>,
    first_for_lanes: usize,
    /// Of those, the ones from here on have the source's nests fused.
    first_pipeline: usize,
    /// Their numbers follow those of the others.
    drawn: Option<Drawn>,
    hardware: Hardware,
}

impl Tuning {
    /// The space at guessed sizes.
    pub fn new(region: &Region, hardware: Hardware) -> Result<Tuning> {
        Tuning::within(Duration::MAX, region, hardware, &BTreeMap::new(), Liberties::default())
    }

    /// The space for a search that has `budget` left, of which building it should take a small part. `seen` has the values
    /// of the region's integers by name, as far as they are known.
    pub fn within(
        budget: Duration,
        region: &Region,
        hardware: Hardware,
        seen: &BTreeMap<String, i64>,
        Liberties { reassociate, specialise, varying, draws_none }: Liberties,
    ) -> Result<Tuning> {
        let hardware = hardware.for_region(region.scop());
        let patience = (budget / BUDGET_PARTS).clamp(PATIENCE[0], PATIENCE[1]);
        let simple =
            simplified::simplified(region, seen, &|name| specialise && !varying.iter().any(|other| other == name));
        let tiled = || {
            let sizes = Extents::seen(simple.region.scop(), seen);
            let mut all = Prepared::all(&simple.region, &sizes, reassociate);
            all.iter_mut().for_each(|prepared| drop(prepared.steps.splice(0..0, simple.steps.clone())));
            skeleton::all(all, &sizes, &skeleton::OBJECTIVES, patience)
        };
        let for_lanes = |start: &Prepared| {
            let sizes = Extents::seen(start.region.scop(), seen);
            skeleton::all(storage::for_lanes(start, &sizes, reassociate), &sizes, &[None], patience)
        };
        let starts = [Some(simple.clone()), (!simple.steps.is_empty()).then(|| Prepared::plain(region))];
        let (tiled, for_lanes) =
            rayon::join(tiled, || starts.iter().flatten().map(for_lanes).collect::<Result<Vec<_>>>());
        let mut skeletons = tiled?;
        let first_for_lanes = skeletons.len();
        skeletons.extend(for_lanes?.into_iter().flatten());
        let pipeline = skeletons.get(first_for_lanes).map(Skeleton::pipelined).transpose()?.flatten();
        let first_pipeline = skeletons.len();
        skeletons.extend(pipeline);
        let drawn = Drawn::beside(&skeletons, patience).filter(|_| !draws_none);
        Ok(Tuning { skeletons, first_for_lanes, first_pipeline, drawn, hardware })
    }

    fn skeleton(&self, genome: &Genome) -> &Skeleton {
        let drawn = || self.drawn.as_ref()?.get(genome.skeleton - self.skeletons.len());
        self.skeletons.get(genome.skeleton).or_else(drawn).expect("a genome is made from its skeleton")
    }

    /// The model's first candidate for a skeleton from the fusion or the affine space.
    pub fn later_seed(&self, number: usize) -> Option<Genome> {
        let skeleton = self.drawn.as_ref()?.get(number)?;
        let first = model::seeds(std::slice::from_ref(skeleton), &model::STYLES, &self.hardware).into_iter().next()?;
        Some(Genome { skeleton: self.skeletons.len() + number, ..first })
    }

    /// The steps that give a legal schedule the first legal tiles and vectors that the model would try, if there are any.
    pub fn tiled(
        prepared: &Prepared,
        schedule: &AffineSchedule,
        hardware: Hardware,
        sizes: &Extents,
    ) -> Result<Vec<Step>> {
        let scop = prepared.region.scop();
        let hardware = hardware.for_region(scop);
        let uncarried = Uncarried::of(scop, prepared.region.dependences())?;
        let tree = source_trees::of_schedule(&schedule.tree(scop), &uncarried)?;
        let skeleton = [Skeleton::of_tree(prepared.clone(), tree, sizes, &uncarried)?];
        let steps = |seed| {
            Some(
                hardware
                    .step()
                    .into_iter()
                    .chain(nest::steps(&skeleton[0], &seed, &hardware).ok()?)
                    .collect::<Vec<_>>(),
            )
        };
        // The plan has the preparation already.
        let is_legal = |steps: &Vec<Step>| {
            let own: Vec<_> = steps.iter().filter(|step| !prepared.steps.contains(step)).cloned().collect();
            prepared.region.unchanged().then(&own).is_ok_and(|plan| plan.check().is_ok())
        };
        let first = model::seeds(&skeleton, &model::STYLES, &hardware).into_iter().filter_map(steps).find(is_legal);
        Ok(first.unwrap_or_else(|| prepared.scheduled(Named::over_counters(scop, schedule.clone()))))
    }

    /// Those that come near the best by their estimates, and the others.
    fn lane_seeds(&self) -> [Vec<Genome>; 2] {
        let skeletons = self.skeletons.iter().enumerate().skip(self.first_for_lanes);
        let mut ranked: Vec<_> =
            skeletons.flat_map(|(index, skeleton)| lanes::seeds(skeleton, index, &self.hardware)).collect();
        // The estimates know nothing of caches, so the best of a pipeline is put beside the best of all.
        let least = ranked.iter().map(|seed| seed.0).fold(f64::INFINITY, f64::min);
        if let Some(pipeline) = ranked.iter_mut().find(|seed| seed.1.skeleton >= self.first_pipeline) {
            pipeline.0 = if pipeline.0 <= LANE_ESTIMATES[0] * least { least.next_down() } else { pipeline.0 };
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let within = |factor: f64| ranked.partition_point(|seed| seed.0 <= factor * ranked[0].0);
        let [near, hopeful] = LANE_ESTIMATES.map(within);
        let early = near.min(EARLY_LANE_SEEDS);
        [&ranked[..early], &ranked[early..hopeful]].map(|part| part.iter().map(|seed| seed.1.clone()).collect())
    }

    /// The model's candidates, the most promising first. With threads the first two also come without them, since
    /// the cost of a poor parallel loop would hide how good the rest of them is. The source's own parallel loops lead.
    pub fn seeds(&self) -> Vec<Genome> {
        let tiled = &self.skeletons[..self.first_for_lanes];
        let mut seeds = model::seeds(tiled, &model::STYLES, &self.hardware);
        let [early, late] = self.lane_seeds();
        let places = (0..early.len()).map(|rank| 2 * rank + 1).chain((1..).map(|rank| 3 * (EARLY_LANE_SEEDS + rank)));
        for (place, genome) in places.zip(early.into_iter().chain(late)) {
            seeds.insert(place.min(seeds.len()), genome);
        }
        let serial: Vec<_> = seeds.iter().filter(|_| self.hardware.threads > 1).take(2).map(Genome::serial).collect();
        for (place, genome) in SERIAL_PLACES.into_iter().zip(serial) {
            seeds.insert(place.min(seeds.len()), genome);
        }
        model::as_written(tiled).into_iter().chain(seeds).collect()
    }

    /// The genomes one change away, the most promising first.
    pub fn neighbours(&self, genome: &Genome) -> Vec<Genome> {
        let skeleton = self.skeleton(genome);
        let size: usize = genome.bands.iter().map(|band| band.statements.len()).sum();
        let changes = moves::changes(skeleton, genome, &self.hardware).into_iter().take(GENE_LIMIT / size.max(1));
        changes.map(|change| change.applied_to(skeleton, genome)).collect()
    }

    pub fn mutate(&self, genome: &Genome, random: &mut impl Rng) -> Genome {
        let skeleton = self.skeleton(genome);
        let changes = moves::changes(skeleton, genome, &self.hardware);
        changes.choose(random).map_or_else(|| genome.clone(), |change| change.applied_to(skeleton, genome))
    }

    /// Takes each band's choices from either parent. Parents of different skeletons give the first.
    pub fn cross(&self, first: &Genome, second: &Genome, random: &mut impl Rng) -> Genome {
        let pick = |(a, b): (&genome::BandGenes, &genome::BandGenes)| if random.random() { a } else { b }.clone();
        let other = if first.skeleton == second.skeleton { second } else { first };
        Genome { skeleton: first.skeleton, bands: first.bands.iter().zip(&other.bands).map(pick).collect() }
    }

    /// A random candidate.
    pub fn draw(&self, random: &mut impl Rng) -> Option<Genome> {
        let later = random.random_bool(DRAWN_ODDS).then(|| self.later_seed(random.random_range(0..DRAWN_SKELETONS)));
        let mut genome = later.flatten().or_else(|| self.seeds().choose(random).cloned())?;
        for _ in 0..random.random_range(0..DRAWN_CHANGES) {
            genome = self.mutate(&genome, random);
        }
        for tile in genome.bands.iter_mut().flat_map(|band| &mut band.tiles) {
            if random.random_bool(SMALL_TILE_ODDS) {
                tile.size = *SMALL_TILES.choose(random)?;
            }
        }
        Some(genome)
    }

    /// The first seed with one level of tiles, as a recipe with parameters, whose names end in `suffix`.
    pub fn template(region: &Region, hardware: Hardware, suffix: &str, is_usable: section::Test) -> Result<Template> {
        let hardware = hardware.for_region(region.scop());
        let sizes = Extents::guessed(region.scop());
        let build = |objectives| skeleton::all(Prepared::all(region, &sizes, false), &sizes, objectives, PATIENCE[1]);
        // The first objective wins unless it falls short, and the others take much longer.
        let mut skeletons = build(&skeleton::OBJECTIVES[..1])?;
        if skeletons.iter().all(|skeleton| model::shortfall(skeleton) > 0) {
            skeletons = build(&skeleton::OBJECTIVES)?;
        }
        let seeds = model::seeds(&skeletons, &[model::Style::Blocks], &hardware);
        let Some(genome) = seeds.into_iter().next() else { return Ok(Template::default()) };
        template::template(&skeletons[genome.skeleton], &genome.bands, &hardware, suffix, is_usable)
    }

    /// The names of the numbers that [`Tuning::traits`] gives.
    pub const TRAITS: [&str; traits::COUNT] = traits::NAMES;

    /// A candidate's choices as a row of a table.
    pub fn traits(&self, genome: &Genome) -> Vec<i64> {
        traits::of(self.skeleton(genome), genome).to_vec()
    }

    /// The steps of a candidate.
    pub fn steps(&self, genome: &Genome) -> Result<Vec<Step>> {
        let steps = nest::steps(self.skeleton(genome), genome, &self.hardware)?;
        Ok(self.hardware.step().into_iter().chain(steps).collect())
    }
}
