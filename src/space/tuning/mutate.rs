//! Small changes to a genome.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::genome::{BandGenes, Genome, PointGenes};
use super::model::{self, Hardware, STYLES};
use super::skeleton::{Band, Skeleton};

const SIZES: [i64; 18] = [0, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 0];
const COPIES: [i64; 9] = [1, 2, 3, 4, 5, 6, 8, 12, 16];
/// The most copies of one statement.
const COPY_LIMIT: i64 = 32;

/// A value of `scale` a step or two from `value`.
fn nudge(scale: &[i64], value: i64, random: &mut impl Rng) -> i64 {
    if value == 0 {
        return scale.choose(random).copied().unwrap_or(0);
    }
    let at = (0..scale.len()).min_by_key(|&at| (scale[at] - value).abs()).unwrap_or(0);
    let step = [-3, -2, -1, -1, 1, 1, 2, 3].choose(random).copied().unwrap_or(1);
    scale[at.saturating_add_signed(step).min(scale.len() - 1)]
}

fn reorder(order: &mut Vec<usize>, random: &mut impl Rng) {
    let moved = order.remove(random.random_range(0..order.len()));
    order.insert(random.random_range(0..=order.len()), moved);
}

pub fn mutate(skeleton: &Skeleton, genome: &Genome, hardware: &Hardware, random: &mut impl Rng) -> Genome {
    let mut child = genome.clone();
    let indices: Vec<_> = (0..skeleton.bands.len()).collect();
    // Deep bands take the time.
    let Ok(&chosen) = indices.choose_weighted(random, |&at| 20f64.powi(skeleton.bands[at].depth() as i32)) else {
        return child;
    };
    // Bands with the same choices usually want the same change.
    let shape = |genes: &BandGenes| {
        (genes.sizes.clone(), genes.tile_order.clone(), genes.statements.values().cloned().collect::<Vec<_>>())
    };
    let (together, seed) = (random.random_bool(0.7), random.random());
    for at in indices
        .into_iter()
        .filter(|&at| at == chosen || (together && shape(&genome.bands[at]) == shape(&genome.bands[chosen])))
    {
        change(
            &skeleton.bands[at],
            &mut child.bands[at],
            skeleton.objective.is_none(),
            hardware,
            &mut ChaCha8Rng::seed_from_u64(seed),
        );
    }
    child
}

fn change(band: &Band, genes: &mut BandGenes, from_source: bool, hardware: &Hardware, random: &mut impl Rng) {
    let row = random.random_range(0..band.rows.len());
    match random.random_range(0..if hardware.threads > 1 { 22 } else { 20 }) {
        0..=6 => {
            let hot = band.profiles.iter().max_by_key(|(_, profile)| (profile.depth, profile.uses.len()));
            let width = hot.map_or(1, |(id, profile)| window(&genes.statements[id], row, hardware.lanes(profile)));
            let size = nudge(&SIZES, genes.sizes[row], random);
            genes.sizes[row] = if size == 0 { 0 } else { ((size + width / 2) / width).max(1) * width };
        }
        7 | 8 => reorder(&mut genes.tile_order, random),
        9 => {
            let flag = if random.random() { &mut genes.fused } else { &mut genes.interior };
            *flag = !*flag;
        }
        10 => *genes = model::band(band, STYLES[random.random_range(0..STYLES.len())], from_source, hardware),
        20 => genes.dynamic = !genes.dynamic,
        21 => genes.parallel = !genes.parallel,
        _ => {
            let deepest: Vec<_> =
                band.profiles.iter().filter(|(_, profile)| profile.depth == band.depth()).map(|(&id, _)| id).collect();
            let Some(&id) = deepest.choose(random) else { return };
            let (old, lanes) = (genes.statements[&id].clone(), hardware.lanes(&band.profiles[&id]));
            let mut new = old.clone();
            change_points(&mut new, row, random);
            // A tile that was a whole number of unrolled passes stays one.
            for (row, size) in genes.sizes.iter_mut().enumerate().filter(|(_, size)| **size > 1) {
                let (before, after) = (window(&old, row, lanes), window(&new, row, lanes));
                *size = if *size == before { after } else { ((*size + after / 2) / after).max(1) * after };
            }
            let together = random.random_bool(0.7);
            genes
                .statements
                .iter_mut()
                .filter(|(other, own)| **other == id || (together && **own == old))
                .for_each(|(_, own)| *own = new.clone());
        }
    }
}

/// The iterations of `row` that one pass of the unrolled body covers.
fn window(genes: &PointGenes, row: usize, lanes: i64) -> i64 {
    genes.unroll[row] * genes.vector.filter(|vector| vector.0 == row).map_or(1, |vector| (lanes >> vector.1).max(2))
}

fn change_points(genes: &mut PointGenes, row: usize, random: &mut impl Rng) {
    match random.random_range(0..10) {
        0..=4 => {
            genes.unroll[row] = nudge(&COPIES, genes.unroll[row], random);
            while genes.unroll.iter().product::<i64>() > COPY_LIMIT {
                let largest = (0..genes.unroll.len())
                    .filter(|&other| other != row)
                    .max_by_key(|&other| genes.unroll[other])
                    .unwrap_or(row);
                genes.unroll[largest] -= 1;
            }
        }
        5 | 6 => reorder(&mut genes.order, random),
        7 => {
            genes.vector = genes
                .vector
                .map_or(Some((row, 0)), |(row, halvings)| random.random_bool(0.6).then_some((row, 1 - halvings)))
        }
        8 => genes.vector = Some((row, 0)),
        _ => {
            let flag = if random.random() { &mut genes.pack } else { &mut genes.skew };
            *flag = !*flag;
        }
    }
}
