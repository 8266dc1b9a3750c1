//! First guesses, from strides, reuse and the machine's sizes. Measurement decides among them.

use super::genome::{BandGenes, Genome, PointGenes};
use super::profile::{Profile, Stride};
use super::skeleton::{Band, Skeleton};
use crate::isl::Objective;

#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    /// The data caches of levels 1 and 2, in bytes.
    pub caches: [i64; 2],
    pub vector_bytes: i64,
    pub registers: i64,
    pub threads: usize,
}

impl Hardware {
    pub(super) fn lanes(&self, profile: &Profile) -> i64 {
        (self.vector_bytes / profile.bytes).max(2)
    }
}

/// Independent chains that hide the latency of an addition.
const CHAINS: i64 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Register tiles with packing where there is reuse, vectors or interleaved chains elsewhere.
    Kernel,
    /// The same, with every band of two or more rows tiled.
    TiledKernel,
    /// The loop around a recurrence runs in vector lanes.
    OuterVector,
    /// The loop around a recurrence is unrolled and jammed.
    OuterJam,
    /// Square tiles, with the innermost loop left to the compiler.
    Tiled,
    /// Only the order of the loops changes.
    Plain,
}

pub const STYLES: [Style; 6] =
    [Style::Kernel, Style::OuterVector, Style::TiledKernel, Style::OuterJam, Style::Tiled, Style::Plain];

/// For an accumulation with reuse along two more rows: the row to vectorise, the one to unroll, and
/// the one that accumulates.
fn product_rows(profile: &Profile) -> Option<[usize; 3]> {
    let reduction = *profile.reductions().last().filter(|_| !profile.has_inner)?;
    let free = || profile.rows().filter(|&row| profile.written(row) != Stride::Zero);
    let vector = free().min_by_key(|&row| (profile.written(row) != Stride::Unit, profile.count(row, Stride::Far)))?;
    let other = free()
        .filter(|&row| row != vector && profile.count(row, Stride::Zero) > 0)
        .max_by_key(|&row| profile.count(row, Stride::Zero))?;
    Some([vector, other, reduction])
}

fn ending_with(profile: &Profile, last: &[usize]) -> Vec<usize> {
    (0..profile.moves.len()).filter(|row| !last.contains(row)).chain(last.iter().copied()).collect()
}

pub fn points(profile: &Profile, style: Style, hardware: &Hardware) -> PointGenes {
    let mut genes = PointGenes::plain(profile.natural_order());
    let Some(&innermost) = genes.order.last().filter(|_| !matches!(style, Style::Tiled | Style::Plain)) else {
        return genes;
    };
    if let Some([vector, other, reduction]) = product_rows(profile) {
        // The accumulators take three quarters of the registers.
        genes.unroll[vector] = if hardware.registers >= 32 { 4 } else { 2 };
        genes.unroll[other] = 6;
        return PointGenes {
            order: ending_with(profile, &[other, vector, reduction]),
            vector: Some((vector, 0)),
            pack: true,
            ..genes
        };
    }
    let is_free = |row: usize| !profile.serial[row] && profile.written(row) != Stride::Zero;
    if !profile.has_inner
        && profile.moves[innermost]
        && is_free(innermost)
        && profile.count(innermost, Stride::Far) == 0
    {
        genes.vector = Some((innermost, 0));
        profile.reductions().last().into_iter().for_each(|&row| genes.unroll[row] = CHAINS / 2);
        return genes;
    }
    // What is innermost is a chain, so the loop around it has to supply independent work.
    let chain = if profile.has_inner {
        None
    } else {
        profile.rows().filter(|&row| profile.serial[row]).min_by_key(|&row| profile.cost(row))
    };
    let outer = profile.rows().filter(|&row| Some(row) != chain).max_by_key(|&row| (is_free(row), row));
    let Some(outer) =
        outer.filter(|_| profile.has_inner || chain.is_some()).filter(|&row| !profile.has_inner || is_free(row))
    else {
        return genes;
    };
    genes.order = ending_with(profile, &[outer].into_iter().chain(chain).collect::<Vec<_>>());
    let contiguous = profile.count(outer, Stride::Far) == 0 && is_free(outer);
    if style == Style::OuterVector || (contiguous && style != Style::OuterJam) {
        genes.vector = Some((outer, 0));
        genes.unroll[outer] = if contiguous { 4 } else { 1 };
    } else {
        genes.unroll[outer] = CHAINS;
    }
    genes.skew = profile.serial[outer];
    genes
}

pub fn band(band: &Band, style: Style, from_source: bool, hardware: &Hardware) -> BandGenes {
    let rows = band.rows.len();
    let own = |profile: &Profile| {
        points(profile, if profile.depth < band.depth() && band.depth() > 2 { Style::Plain } else { style }, hardware)
    };
    let statements = band.profiles.iter().map(|(&id, profile)| (id, own(profile))).collect();
    let mut genes = BandGenes {
        sizes: vec![0; rows],
        tile_order: (0..rows).collect(),
        fused: from_source,
        interior: false,
        parallel: true,
        dynamic: false,
        statements,
    };
    let Some((id, hot)) = band.profiles.iter().max_by_key(|(_, profile)| (profile.depth, profile.uses.len())) else {
        return genes;
    };
    let (lead, skewed) = (
        genes.statements[id].clone(),
        band.rows.iter().flat_map(|row| row.values()).any(|value| value.terms().len() > 1),
    );
    let shares_cycle = band.profiles.len() > 1;
    match (style, product_rows(hot)) {
        (Style::Plain, _) => {}
        (Style::Tiled, _) => genes.sizes.fill(if rows > 1 { 32 } else { 0 }),
        (_, Some([vector, other, reduction])) => {
            // A packed panel fills most of L1, and the rows that pass over it a quarter of L2.
            let width = lead.unroll[vector] * hardware.lanes(hot);
            genes.sizes.fill(1);
            genes.sizes[vector] = width;
            genes.sizes[reduction] = (hardware.caches[0] * 2 / 3 / (width * hot.bytes)).clamp(32, 512);
            genes.sizes[other] = (hardware.caches[1] / 4 / (genes.sizes[reduction] * hot.bytes) / 6).clamp(4, 80) * 6;
            if shares_cycle && style == Style::TiledKernel {
                genes.sizes[other] = 48;
            }
            genes.tile_order = ending_with(hot, &[reduction, other, vector]);
            genes.interior = shares_cycle;
        }
        _ if rows > 1 && (skewed || style == Style::TiledKernel) => {
            // Long innermost rows suit vectors; the others share out half of L2.
            let (innermost, across) = (lead.order[rows - 1], if rows > 3 { 16 } else { 32 });
            genes.sizes.fill(if style == Style::TiledKernel { across / 2 } else { across });
            genes.sizes[innermost] =
                if rows > 3 { 0 } else { (hardware.caches[1] / 8 / (across * hot.bytes)).clamp(64, 1024) };
            genes.interior = shares_cycle && !skewed;
        }
        _ if shares_cycle && !from_source => {
            if let Some(row) = (0..rows).find(|&row| lead.unroll[row] > 1 && hot.written(row) != Stride::Zero) {
                (genes.sizes[row], genes.interior) =
                    (lead.unroll[row] * lead.vector.map_or(1, |_| hardware.lanes(hot)), true);
            }
        }
        _ => {}
    }
    genes.dynamic = genes.interior;
    genes
}

pub fn seeds(skeletons: &[Skeleton], hardware: &Hardware) -> Vec<Genome> {
    let mut ranked = Vec::new();
    for (index, skeleton) in skeletons.iter().enumerate() {
        let distance = [Some(Objective::Distribute), None, Some(Objective::DeepBands)]
            .iter()
            .position(|&own| own == skeleton.objective)
            .unwrap_or(3);
        // A skeleton whose deepest statements lie in shallow bands can tile less.
        let deepest = skeleton.bands.iter().map(Band::depth).max().unwrap_or(0);
        let reach = skeleton
            .bands
            .iter()
            .filter(|band| band.depth() == deepest && !band.is_outer)
            .map(|band| band.rows.len())
            .min()
            .unwrap_or(0);
        for (rank, style) in STYLES.into_iter().enumerate() {
            let bands =
                skeleton.bands.iter().map(|found| band(found, style, skeleton.objective.is_none(), hardware)).collect();
            ranked.push((2 * rank + distance + deepest - reach.min(deepest), Genome { skeleton: index, bands }));
        }
    }
    ranked.sort_by_key(|pair| pair.0);
    let mut seeds = Vec::new();
    for (_, genome) in ranked {
        if !seeds.contains(&genome) {
            seeds.push(genome);
        }
    }
    seeds
}
