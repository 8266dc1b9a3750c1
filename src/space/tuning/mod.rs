//! The tuning space: candidates built from tileable bands.
//!
//! A *skeleton* is a legal tree of permutable bands, after optional privatisation and expansion. A
//! *genome* chooses tile sizes for each band, and for each statement in it the order inside tiles,
//! unrolling, vectors and packing. `nest` turns the two into a recipe, `model` proposes first genomes
//! from strides and cache sizes, and `mutate` varies them.

mod draft;
mod genome;

mod model;
mod mutate;
mod nest;
mod profile;
mod skeleton;

use rand::Rng;
use rand::seq::IndexedRandom;

pub use genome::Genome;
pub use model::Hardware;

use self::skeleton::Skeleton;
use crate::diagnostic::Result;
use crate::recipe::{Plan, Region};

pub struct Tuning {
    skeletons: Vec<Skeleton>,
    hardware: Hardware,
}

impl Tuning {
    pub fn new(region: &Region, hardware: Hardware, _sizes: Option<&[i64]>) -> Result<Tuning> {
        Ok(Tuning { skeletons: skeleton::all(region)?, hardware })
    }

    /// The model's candidates, the most promising first.
    pub fn seeds(&self) -> Vec<Genome> {
        model::seeds(&self.skeletons, &self.hardware)
    }

    /// A neighbour of `genome`, one change away.
    pub fn mutate(&self, genome: &Genome, random: &mut impl Rng) -> Genome {
        mutate::mutate(&self.skeletons[genome.skeleton], genome, &self.hardware, random)
    }

    /// Takes each band's choices from either parent. Parents of different skeletons give the first.
    pub fn cross(&self, first: &Genome, second: &Genome, random: &mut impl Rng) -> Genome {
        let pick = |(a, b): (&genome::BandGenes, &genome::BandGenes)| if random.random() { a } else { b }.clone();
        let other = if first.skeleton == second.skeleton { second } else { first };
        Genome { skeleton: first.skeleton, bands: first.bands.iter().zip(&other.bands).map(pick).collect() }
    }

    /// A random candidate. Its tiles are often small, so that small inputs cross their edges.
    pub fn draw(&self, random: &mut impl Rng) -> Option<Genome> {
        let mut genome = self.seeds().choose(random)?.clone();
        for _ in 0..random.random_range(0..6) {
            genome = self.mutate(&genome, random);
        }
        for size in genome.bands.iter_mut().flat_map(|band| &mut band.sizes) {
            if random.random_bool(if *size > 0 { 0.7 } else { 0.25 }) {
                *size = *[2, 3, 4, 8, 16].choose(random)?;
            }
        }
        Some(genome)
    }

    /// The first seed as a recipe with parameters, whose names end in `suffix`.
    pub fn draft(&self, suffix: &str, is_usable: &dyn Fn(&Plan) -> bool) -> Result<String> {
        let Some(genome) = self.seeds().into_iter().next() else { return Ok(String::new()) };
        draft::draft(&self.skeletons[genome.skeleton], &genome.bands, &self.hardware, suffix, is_usable)
    }

    /// The recipe steps of a candidate.
    pub fn steps(&self, genome: &Genome) -> Result<String> {
        nest::steps(&self.skeletons[genome.skeleton], genome, &self.hardware)
    }
}
