//! First guesses, from strides, reuse and the machine's sizes. Measurement decides among them.

use super::genome::{BandGenes, Genome, Packing, PointGenes, Tile};
use super::hardware::Hardware;
use super::profile::{Profile, Stride};
use super::skeleton::{Band, Skeleton};
use crate::math::isl::Objective;

// These numbers only place the seeds. The search halves and doubles every size from there.

/// Independent chains that hide the latency of an addition: about 4 cycles, with two begun in each.
const CHAINS: i64 = 8;
/// Chains that run in vector lanes, and copies that share an element, also need registers for what they load.
const VECTOR_CHAINS: i64 = CHAINS / 2;
/// A vector that is gathered lane by lane keeps the load units busy, so more copies than these gain nothing.
const GATHERED_CHAINS: i64 = 2;
/// The iterations by which a prefetch leads: with the chains above, about the latency of a miss in L2.
pub const PREFETCH_DISTANCE: i64 = 8;

/// A product's register tile is one vector wide for each so many registers: its column of accumulators, the vector
/// that they are multiplied by, and one to spare. That is 2 vectors with 16 registers, and 4 with 32.
const REGISTERS_PER_COLUMN: i64 = 8;
/// So it is at most this many rows high, and the accumulators take three quarters of the registers.
const REGISTER_ROWS: i64 = REGISTERS_PER_COLUMN - 2;
/// The fewest iterations of a product's reduction in a tile that pay for loading and storing its accumulators.
const LEAST_DEPTH: i64 = 32;
/// With this many that cost is under a percent, and more would only narrow the block that fits L2.
const MOST_DEPTH: i64 = 512;
/// The most bytes in a packed block: the largest buffer that needs no allocation.
const BLOCK_BYTES: i64 = 256 << 10;
/// Streamed panels take this many times L2 together. That is to stay within one core's reach of L3, whose size is not
/// known, while the other operand is packed again as seldom as possible.
const STREAMED_CACHES: i64 = 6;
/// Resident panels take this many eighths of L2. The other operand and the result pass through the rest.
const RESIDENT_EIGHTHS: i64 = 5;
/// On a cycle a tile is this many register tiles high. The work on its diagonal runs in plain loops and grows with it.
const CYCLIC_STRIPS: i64 = 8;

/// The rows of a stencil that are computed together, and share their loads.
const STRIP: i64 = 4;
/// A stencil reads one array and writes another.
const STENCIL_ARRAYS: i64 = 2;
/// The time steps that a strip goes through while it is in L2. Each keeps two more rows there.
const TIME_STEPS: i64 = 8;
/// With three dimensions of space those are planes, so both the steps and the strip are halved.
const VOLUME_TIME_STEPS: i64 = TIME_STEPS / 2;
const VOLUME_STRIP: i64 = STRIP / 2;
/// The strips across a tile of such a plane: enough to outweigh its skewed edges, and at most a square tile's side.
const PLANE_STRIPS: [i64; 2] = [2, SQUARE_TILE / STRIP];
/// The strips that a thread takes at a time. At a thousand rows that makes eight tiles to share out.
const THREAD_STRIPS: i64 = 32;

/// The width of a diamond: in rows for a plane, and in rows of each plane for a volume, which streams through it.
const DIAMOND_ROWS: i64 = 64;
const VOLUME_DIAMOND_ROWS: i64 = 24;

/// The side of a square tile. Three such tiles of `double` fit an L1 of 32 KB.
pub const SQUARE_TILE: i64 = 32;
/// A tile with long rows gives one array this part of L2 in each plane: half of L2, for about four arrays or planes.
const PLANES_IN_CACHE: i64 = 8;
/// Such a row has at least several vectors, to outweigh its two ends, and at most a whole row of the usual size.
const ROW_LENGTHS: [i64; 2] = [64, 1024];

/// The places in the order of the seeds that a skeleton falls back if its costly statements lack one row of a band.
const PLACES_PER_LOST_ROW: f64 = 3.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// For a product, each strip of one operand meets all the packed panels of the other. For a stencil,
    /// strips of rows stream through a few time steps. Vector stores are aligned.
    Stream,
    /// `Stream`, but a product's panels are deep and few enough to stay in L2. It suits a slow L3. A stencil streams
    /// through diamonds.
    Resident,
    /// For a product, register tiles over a packed block in L2. Elsewhere vectors or interleaved chains.
    Blocks,
    /// For a product, register tiles over a packed panel in L1. Elsewhere `Blocks` with every band tiled.
    Panels,
    /// For a product, register tiles on the arrays themselves. Elsewhere the loop around a recurrence
    /// runs in vector lanes.
    Direct,
    /// The loop around a recurrence is unrolled and jammed.
    OuterJam,
    /// Square tiles, with the innermost loop left to the compiler.
    Tiled,
    /// Only the order of the loops changes.
    Plain,
}

pub const STYLES: [Style; 8] = [
    Style::Stream,
    Style::Resident,
    Style::Blocks,
    Style::Direct,
    Style::Panels,
    Style::OuterJam,
    Style::Tiled,
    Style::Plain,
];

/// For an accumulation with reuse along two more rows: the row to vectorise, the one to unroll, and
/// the one that accumulates.
fn product_rows(profile: &Profile) -> Option<[usize; 3]> {
    let reduction = *profile.reductions().last().filter(|_| !profile.has_inner)?;
    let free = || profile.rows().filter(|&row| profile.written(row) != Stride::Zero);
    let vector = free().min_by_key(|&row| (profile.written(row) != Stride::Unit, profile.count(row, Stride::Far)))?;
    let others = free().filter(|&row| row != vector && profile.count(row, Stride::Zero) > 0);
    Some([vector, others.max_by_key(|&row| profile.count(row, Stride::Zero))?, reduction])
}

pub(super) fn ending_with(profile: &Profile, last: &[usize]) -> Vec<usize> {
    (0..profile.moves.len()).filter(|row| !last.contains(row)).chain(last.iter().copied()).collect()
}

/// The accumulators take three quarters of the registers, less if several operands need the rest.
fn product_points(
    profile: &Profile,
    [vector, other, reduction]: [usize; 3],
    style: Style,
    hardware: &Hardware,
) -> PointGenes {
    let mut genes = PointGenes::plain(ending_with(profile, &[other, vector, reduction]));
    let lanes = hardware.lanes(profile.lane_bytes).min(1 << profile.extents[vector].max(2).ilog2());
    let across = (hardware.registers / REGISTERS_PER_COLUMN).clamp(1, (profile.extents[vector] / lanes).max(1));
    let operands = profile.reused_along(vector).count().max(1) as i64;
    let down = ((hardware.registers - operands * (across + 1)) / across).clamp(1, REGISTER_ROWS);
    // Equal blocks leave no remainder of a short loop.
    let blocks = (profile.extents[other] + down - 1) / down;
    genes.unroll[vector] = across;
    genes.unroll[reduction] = hardware.dot_length(profile.dot);
    genes.unroll[other] = (profile.extents[other] + blocks - 1) / blocks;
    let fits = profile.extents[vector] * profile.extents[reduction] * profile.bytes <= hardware.caches[0];
    let is_strided = profile.count(vector, Stride::Far) > 0;
    let packing = match style {
        Style::Stream if !fits => Packing::Panels,
        Style::Blocks if !fits => Packing::All,
        Style::Panels if !fits => Packing::Vectors,
        _ if is_strided => Packing::Vectors,
        _ => Packing::None,
    };
    PointGenes { vector: Some((vector, lanes)), packing, ..genes }
}

pub fn points(profile: &Profile, style: Style, hardware: &Hardware) -> PointGenes {
    let style = if style == Style::Resident { Style::Stream } else { style };
    let mut genes = PointGenes::plain(profile.natural_order());
    let lanes = hardware.lanes(profile.lane_bytes);
    let Some(&innermost) = genes.order.last().filter(|_| !matches!(style, Style::Tiled | Style::Plain)) else {
        return genes;
    };
    if let Some(rows) = product_rows(profile).filter(|_| style != Style::OuterJam) {
        return product_points(profile, rows, style, hardware);
    }
    let is_free = |row: usize| !profile.serial[row] && profile.written(row) != Stride::Zero;
    let is_summed = profile.summed == Some(innermost) && style != Style::OuterJam;
    if !profile.has_inner
        && profile.moves[innermost]
        && (is_free(innermost) || is_summed)
        && profile.count(innermost, Stride::Far) == 0
    {
        genes.vector = Some((innermost, lanes));
        genes.aligned = style == Style::Stream && !is_summed;
        // Copies that share an element save its loads and stores.
        let shared = profile.rows().filter(|&row| row != innermost && profile.count(row, Stride::Zero) > 0);
        let shared = shared
            .max_by_key(|&row| profile.written(row) == Stride::Zero)
            .filter(|&row| is_summed || profile.written(row) == Stride::Zero || style == Style::OuterJam);
        shared.or(is_summed.then_some(innermost)).into_iter().for_each(|row| genes.unroll[row] = VECTOR_CHAINS);
        return genes;
    }
    // What is innermost is a chain, so the loop around it has to supply independent work.
    let chains = profile.rows().filter(|&row| profile.serial[row] && !profile.has_inner);
    let chain = chains.min_by_key(|&row| (profile.cost(row), std::cmp::Reverse(row)));
    let outer = profile.rows().filter(|&row| Some(row) != chain).max_by_key(|&row| (is_free(row), row));
    let Some(outer) = outer.filter(|&row| if profile.has_inner { is_free(row) } else { chain.is_some() }) else {
        return genes;
    };
    genes.order = ending_with(profile, &[outer].into_iter().chain(chain).collect::<Vec<_>>());
    let contiguous = profile.count(outer, Stride::Far) == 0 && is_free(outer);
    if style == Style::Direct || (contiguous && style != Style::OuterJam) {
        genes.vector = Some((outer, lanes));
        genes.unroll[outer] = if contiguous { VECTOR_CHAINS } else { GATHERED_CHAINS };
    } else {
        genes.unroll[outer] = CHAINS;
    }
    genes.skew = profile.serial[outer];
    if style == Style::Stream && chain.is_some_and(|chain| profile.count(chain, Stride::Far) > 0) {
        genes.vector = genes.vector.or(is_free(outer).then_some((outer, lanes)));
        genes.ahead = PREFETCH_DISTANCE;
        genes.unroll[outer] = if genes.vector.is_some() { GATHERED_CHAINS } else { CHAINS };
    }
    genes
}

fn product_tiles(
    hot: &Profile,
    [vector, other, reduction]: [usize; 3],
    lead: &PointGenes,
    style: Style,
    hardware: &Hardware,
    cyclic: bool,
) -> Vec<Tile> {
    let width = lead.window(vector);
    let height = lead.window(other);
    let [l1, l2] = hardware.caches;
    let operands = hot.reused_along(vector).count().max(1) as i64;
    // A panel takes half of L1. The rest is for the other operand and the result.
    let deep = (l1 / 2 / (width * hot.bytes * operands)).clamp(LEAST_DEPTH, MOST_DEPTH);
    // Likewise a block takes half of L2.
    let block = |unit: i64| ((l2 / 2).min(BLOCK_BYTES) / (deep * hot.bytes * operands) / unit).max(1) * unit;
    let tile = |row, size| Tile { row, size };
    // Panels of this depth that take about `room` bytes together. Equal tiles leave no narrow one.
    let panels = |deep: i64, room: i64| {
        let most = (room / (deep * hot.bytes * operands)).max(width);
        let wide = (hot.extents[vector] / (hot.extents[vector] / most + 1) / width + 1) * width;
        vec![tile(vector, wide), tile(reduction, deep), tile(other, height), tile(vector, width)]
    };
    let tiles = match style {
        // Panels come from L3 as fast as they are used.
        Style::Stream if !cyclic => panels(deep, STREAMED_CACHES * l2),
        // Only the strip has to stay in L1. The panels are less deep, so that more of them fit L2.
        Style::Resident if !cyclic => panels(
            (l1 / 2 / (height * hot.bytes * operands)).clamp(LEAST_DEPTH, MOST_DEPTH / 2),
            RESIDENT_EIGHTHS * l2 / 8,
        ),
        Style::Blocks if !cyclic => vec![tile(vector, block(width)), tile(reduction, deep), tile(other, height)],
        Style::Blocks => vec![tile(other, CYCLIC_STRIPS * height), tile(vector, width), tile(reduction, deep)],
        // Rows that are not packed use the cache's lines and sets worse, so half as many fit.
        Style::Direct if cyclic => {
            vec![tile(reduction, deep / 2), tile(other, block(height)), tile(vector, width), tile(other, height)]
        }
        Style::Direct => vec![tile(reduction, deep / 2), tile(other, block(height)), tile(vector, width)],
        _ => vec![
            tile(reduction, deep),
            tile(other, if cyclic { CYCLIC_STRIPS * height } else { block(height) }),
            tile(vector, width),
        ],
    };
    let rest = (0..hot.moves.len()).filter(|row| ![vector, other, reduction].contains(row)).map(|row| tile(row, 1));
    let fits = !cyclic && hot.extents[vector] * hot.extents[reduction] * hot.bytes <= l1;
    if fits { Vec::new() } else { rest.chain(tiles).collect() }
}

/// For a stencil whose first row is time. The last tile loop moves a thin strip on, so that what it needs
/// of the strips before is still in L2.
fn stream_tiles(hot: &Profile, hardware: &Hardware) -> Vec<Tile> {
    let rows = hot.moves.len();
    let tile = |row, size| Tile { row, size };
    let is_volume = rows > 3;
    let steps = if is_volume { VOLUME_TIME_STEPS } else { TIME_STEPS };
    let length = hot.length;
    // The length of row at which L2 is full: each array has two rows for a step, and those of the strip.
    // A tile takes half of that.
    let room = hardware.caches[1] / (STENCIL_ARRAYS * hot.bytes * (2 * steps + STRIP));
    let across = match rows {
        3 if length > room => vec![tile(2, room / 2)],
        // Threads need tiles to share out.
        3 => Vec::from_iter((hardware.threads > 1).then(|| tile(1, THREAD_STRIPS * STRIP))),
        _ => (2..rows - 1)
            .map(|row| tile(row, (room / length.max(1) / 2 / STRIP).clamp(PLANE_STRIPS[0], PLANE_STRIPS[1]) * STRIP))
            .collect(),
    };
    [vec![tile(0, steps)], across, vec![tile(1, if is_volume { VOLUME_STRIP } else { STRIP })]].concat()
}

/// For such a stencil, the tiles that have diamonds outermost, if it can have them.
fn diamond_tiles(band: &Band) -> Option<Vec<Tile>> {
    let tile = |row, size| Tile { row, size };
    let tiles = match band.rows.len() {
        3 => vec![tile(1, DIAMOND_ROWS), tile(0, TIME_STEPS), tile(1, STRIP)],
        rows => vec![tile(rows - 2, VOLUME_DIAMOND_ROWS), tile(1, VOLUME_STRIP)],
    };
    band.mirrors.contains_key(&tiles[0].row).then_some(tiles)
}

pub fn band(band: &Band, style: Style, from_source: bool, hardware: &Hardware) -> BandGenes {
    let rows = band.rows.len();
    let is_product = band.hottest().is_some_and(|hot| product_rows(hot.1).is_some());
    let is_resident = style == Style::Resident;
    // On a cycle the panels would go stale.
    let style = match style {
        Style::Stream | Style::Resident if is_product && band.is_cyclic => Style::Direct,
        Style::Resident if !is_product => Style::Stream,
        _ => style,
    };
    let depth = band.depth();
    let points_of = |profile: &Profile| {
        let genes = points(profile, if profile.depth < depth && depth > 2 { Style::Plain } else { style }, hardware);
        // Whole vectors that overlap are a cheaper way to the aligned part than masks.
        let can_overlap = genes.aligned && !profile.is_in_place;
        PointGenes { masked: !can_overlap && genes.vector.is_some_and(|(_, lanes)| hardware.has_masks(lanes)), ..genes }
    };
    let statements = band.profiles.iter().map(|(&id, profile)| (id, points_of(profile))).collect();
    let mut genes = BandGenes { fused: from_source, statements, ..band.unchanged() };
    let Some((id, hot)) = band.hottest() else { return genes };
    let lead = genes.statements[&id].clone();
    let shared = band.profiles.len() > 1;
    let skewed = band.rows.iter().flat_map(|row| row.values()).any(|value| value.terms().len() > 1);
    let all = |size: &dyn Fn(usize) -> i64| {
        (0..rows).map(|row| Tile { row, size: size(row) }).filter(|tile| tile.size > 0).collect()
    };
    match (style, product_rows(hot).filter(|_| style != Style::OuterJam)) {
        (Style::Plain, _) => {}
        (Style::Tiled, _) => genes.tiles = all(&|_| if rows > 1 { SQUARE_TILE } else { 0 }),
        (_, Some(product)) => {
            genes.interior = !band.early[&id].is_empty() && band.is_cyclic;
            genes.tiles = product_tiles(hot, product, &lead, style, hardware, genes.interior);
        }
        (Style::Stream, _) if rows > 2 && skewed && lead.vector.is_some_and(|vector| vector.0 == rows - 1) => {
            // In a volume a square of rows shares more loads than a strip of as many.
            let copies: &[i64] = if rows > 3 { &[VOLUME_STRIP; 2] } else { &[STRIP] };
            for points in genes.statements.values_mut() {
                points.unroll[rows - 1 - copies.len()..rows - 1].copy_from_slice(copies);
            }
            let diamonds = is_resident.then(|| diamond_tiles(band)).flatten();
            genes.diamonds = diamonds.is_some();
            genes.tiles = diamonds.unwrap_or_else(|| stream_tiles(hot, hardware));
        }
        _ if rows > 1 && (skewed || style == Style::Panels) => {
            // Long innermost rows suit vectors; the others share out half of L2.
            let innermost = lead.order[rows - 1];
            let across = if rows > 3 { SQUARE_TILE / 2 } else { SQUARE_TILE };
            let length =
                (hardware.caches[1] / PLANES_IN_CACHE / (across * hot.bytes)).clamp(ROW_LENGTHS[0], ROW_LENGTHS[1]);
            let across = |row: usize| (if style == Style::Panels { across / 2 } else { across }).max(lead.window(row));
            genes.tiles = all(&|row| {
                if row != innermost {
                    across(row)
                } else if rows > 3 || hot.serial[row] {
                    0
                } else {
                    length
                }
            });
            genes.interior = shared && !skewed;
        }
        _ if shared && !from_source => {
            // The statements part inside a tile of one unrolled pass.
            let unrolled = (0..rows)
                .find(|&row| lead.unroll[row] > 1)
                .filter(|&row| hot.written(row) != Stride::Zero || !band.is_cyclic);
            genes.tiles.extend(unrolled.map(|row| Tile { row, size: lead.window(row) }));
            genes.interior = unrolled.is_some();
            let has_columns = unrolled.is_some_and(|row| !band.columns[row].is_empty());
            if has_columns && style == Style::Stream && !is_resident {
                genes.statements.values_mut().for_each(|points| points.packing = Packing::Columns);
            }
        }
        _ => {}
    }
    genes.dynamic = genes.interior || !band.early[&id].is_empty();
    genes
}

/// How much less a skeleton can tile because its costly statements lie in shallow bands.
pub fn shortfall(skeleton: &Skeleton) -> usize {
    let leaves = || skeleton.bands.iter().filter(|band| !band.is_outer);
    let lost = leaves().map(|band| band.cost() * band.depth().saturating_sub(band.rows.len()) as f64).sum::<f64>();
    (PLACES_PER_LOST_ROW * lost / leaves().map(Band::cost).sum::<f64>().max(1.0)).round() as usize
}

/// The source's own loops, with the same ones parallel, if it has such.
pub fn as_written(skeletons: &[Skeleton]) -> Option<Genome> {
    // The last preparation expands nothing.
    let index = skeletons.iter().rposition(|skeleton| skeleton.objective.is_none())?;
    let shared = skeletons[index].region.scop().threads.parallel_loops();
    let dynamic = shared.iter().any(|shared| shared.is_dynamic);
    let genes = |band: &Band| BandGenes { dynamic, as_written: true, ..band.unchanged() };
    (!shared.is_empty()).then(|| Genome { skeleton: index, bands: skeletons[index].bands.iter().map(genes).collect() })
}

pub fn seeds(skeletons: &[Skeleton], styles: &[Style], hardware: &Hardware) -> Vec<Genome> {
    let mut ranked = Vec::new();
    for (index, skeleton) in skeletons.iter().enumerate() {
        let usual = [Some(Objective::Distribute), None, Some(Objective::DeepBands)];
        let distance = usual.iter().position(|&objective| objective == skeleton.objective).unwrap_or(usual.len());
        for (rank, &style) in styles.iter().enumerate() {
            let bands =
                skeleton.bands.iter().map(|each| band(each, style, skeleton.objective.is_none(), hardware)).collect();
            // The two ways to stream share the first place.
            ranked.push((rank.saturating_sub(1) + distance + shortfall(skeleton), Genome { skeleton: index, bands }));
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
