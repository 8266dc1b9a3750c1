//! Seeds that keep the source's loops, and run one loop of each nest in lanes, whatever its depth. All that lies inside that
//! loop runs in those lanes, with its temporaries in registers.
//!
//! Every loop is a candidate, with some copies along it and along one other loop of its band or of the band
//! around it. `cycles` ranks them.

use std::collections::BTreeMap;

use super::cycles::{self, Copies, accumulators};
use super::genome::{BandGenes, Genome, Packing, PointGenes, Tile};
use super::hardware::Hardware;
use super::operands::{packed, updated};
use super::profile::Stride;
use super::skeleton::{Band, Node, Skeleton};
use crate::lir::Statement;
use crate::lower::{can_vectorize, with_shared_locals};
use crate::math::Var;
use crate::model::{ArrayId, Scop, StatementId};

/// The copies that are considered along the lanes, and along another loop.
const ACROSS: [i64; 5] = [1, 2, 3, 4, 6];
const DOWN: [i64; 5] = [1, 2, 3, 4, 6];
/// The most copies along the lanes of a loop that has nothing inside it, and accumulates nothing.
const FLAT_COPIES: i64 = 2;
/// The most operations in a tile's body. Longer ones gain little, and take long to compile.
const BODY_LIMIT: usize = 500;
/// The choices that are kept for each loop, and for each nest.
const KEPT_A_LOOP: usize = 2;
const KEPT: usize = 6;
/// A choice with this many times the cycles of the best is not worth a seed.
const HOPELESS: f64 = 4.0;
/// A statement with less than this share of the instances does not decide the width of the lanes.
const MINOR_SHARE: f64 = 0.2;
/// The cycles for each element of a transposing copy.
const COPY_CYCLES: f64 = 1.5;
/// A sum of at most so many products is unrolled whole.
const SHORT_SUM: i64 = 7;
/// An innermost loop that is no longer is taken for the programmer's own register block.
const SHORT_BLOCK: i64 = 8;
/// More statements would make the ranking slow, and their nests are cut into parts anyway.
const STATEMENT_LIMIT: usize = 64;

/// Genes for some bands, and the cycles that their nests take with them. Other bands stay as they are.
#[derive(Clone, Default)]
struct Choice {
    cycles: f64,
    bands: Vec<(usize, BandGenes)>,
}

struct Planner<'a> {
    skeleton: &'a Skeleton,
    scop: &'a Scop,
    hardware: &'a Hardware,
    bodies: Vec<Statement>,
}

/// A register tile: a band's row in lanes with its copies, and another row with its own.
#[derive(Clone, Copy)]
struct Shape {
    row: usize,
    lanes: i64,
    across: i64,
    /// The band of the other row, which is the same or the one around it.
    other_band: usize,
    other: usize,
    down: i64,
}

/// The seeds with their estimates, the best first.
pub fn seeds(skeleton: &Skeleton, index: usize, hardware: &Hardware) -> Vec<(f64, Genome)> {
    let scop = skeleton.region.scop();
    if scop.statements.len() > STATEMENT_LIMIT {
        return Vec::new();
    }
    let bodies = scop.statements.iter().map(|statement| Statement::of(&statement.body, &statement.accesses)).collect();
    let planner = Planner { skeleton, scop, hardware, bodies };
    let genome = |choice: Choice| {
        let mut bands: Vec<_> = skeleton.bands.iter().map(Band::unchanged).collect();
        choice.bands.into_iter().for_each(|(at, genes)| bands[at] = genes);
        (choice.cycles, Genome { skeleton: index, bands })
    };
    planner.choices(&skeleton.root).into_iter().filter(|choice| !choice.bands.is_empty()).map(genome).collect()
}

fn best(mut choices: Vec<Choice>, count: usize) -> Vec<Choice> {
    choices.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
    let limit = choices.first().map_or(0.0, |first| HOPELESS * first.cycles);
    choices.into_iter().take(count).filter(|choice| choice.cycles <= limit).collect()
}

impl Planner<'_> {
    /// The best choices for a part of the tree. There is always one.
    fn choices(&self, node: &Node) -> Vec<Choice> {
        match node {
            Node::Leaf(statements) => {
                let cycles = statements.iter().map(|&id| self.scalar_cycles(StatementId(id))).sum();
                vec![Choice { cycles, bands: Vec::new() }]
            }
            Node::Sequence(children) => {
                let mut lists: Vec<_> = children.iter().map(|child| self.choices(child)).collect();
                // The genes of the costliest come last, and so decide on copies of the loops around them all.
                lists.sort_by(|a, b| a[0].cycles.total_cmp(&b[0].cycles));
                // Each nest takes its second choice at the same time, since nests seldom affect one another.
                let joined = |rank: usize| {
                    lists.iter().map(|list| list.get(rank).unwrap_or(&list[0])).fold(Choice::default(), |all, part| {
                        Choice { cycles: all.cycles + part.cycles, bands: [all.bands, part.bands.clone()].concat() }
                    })
                };
                (0..lists.iter().map(Vec::len).max().unwrap_or(1)).map(joined).collect()
            }
            Node::Band(at, child) => {
                let rows = 0..self.skeleton.bands[*at].rows.len();
                let ways = rows.flat_map(|row| [(row, Packing::Strided), (row, Packing::Updated)]);
                let here = ways.flat_map(|(row, packing)| best(self.along(*at, row, packing), KEPT_A_LOOP));
                let here = here.flat_map(|choice| {
                    [self.with_dots(&choice), self.with_block(&choice), Some(choice)].into_iter().flatten()
                });
                best(here.chain(self.choices(child)).collect(), KEPT)
            }
        }
    }

    fn trips(&self, id: StatementId, depth: usize) -> i64 {
        self.skeleton.sizes.of(&self.scop[id].domain, &Var::Counter(depth).into())
    }

    fn instances(&self, id: StatementId) -> f64 {
        (0..self.scop[id].depth()).map(|depth| self.trips(id, depth) as f64).product()
    }

    fn scalar_cycles(&self, id: StatementId) -> f64 {
        let Some(depth) = self.scop[id].depth().checked_sub(1) else { return 0.0 };
        let var = Var::Counter(depth);
        let innermost = Copies { var, count: self.trips(id, depth) };
        let tile =
            cycles::Tile { copies: [Copies { var, count: 1 }; 2], lanes: 1, innermost, arranged: &[], accumulators: 1 };
        self.instances(id) * tile.cycles(self.scop, &self.bodies[id.0], self.hardware)
    }

    fn runs_in_lanes(&self, band: &Band, row: usize, id: StatementId) -> bool {
        let var = Var::Counter(band.depth_of(row));
        !band.ordered[row].contains(&id) && can_vectorize(&with_shared_locals(&self.bodies[id.0], var), var)
    }

    /// The choices with this row of a band in lanes.
    fn along(&self, at: usize, row: usize, packing: Packing) -> Vec<Choice> {
        let band = &self.skeleton.bands[at];
        let mut copied_back = Vec::new();
        if packing == Packing::Updated {
            let statements: Vec<_> = band.profiles.keys().map(|&id| &self.scop[id]).collect();
            let arrays = updated(self.scop, &self.skeleton.sizes, &statements, band.depth_of(row));
            copied_back.extend(arrays.into_iter().map(|(array, _)| array));
            if copied_back.is_empty() {
                return Vec::new();
            }
        }
        let free: BTreeMap<_, _> = band.profiles.iter().filter(|(id, _)| self.runs_in_lanes(band, row, **id)).collect();
        let most = free.values().map(|profile| profile.instances).fold(0.0, f64::max);
        let major = free.iter().filter(|(_, profile)| profile.instances >= MINOR_SHARE * most);
        let Some((&lead_id, &lead)) = major.max_by_key(|(_, profile)| profile.lane_bytes) else { return Vec::new() };
        let extent = lead.extents[row];
        let lanes = self.hardware.lanes(lead.lane_bytes).min((extent.max(2) as u64).next_power_of_two() as i64);
        let mut size = 0;
        band.profiles.keys().for_each(|id| self.bodies[id.0].each(&mut |_| size += 1));

        let bands = &self.skeleton.bands;
        let around = (0..at).rfind(|&outer| bands[outer].outer_rows < band.outer_rows);
        let rows = [at].into_iter().chain(around).flat_map(|at| (0..bands[at].rows.len()).map(move |row| (at, row)));
        let others = rows.filter(|&other| other != (at, row) && bands[other.0].ordered[other.1].is_empty());
        let heights = others.flat_map(|other| DOWN[1..].iter().map(move |&down| (other, down))).chain([((at, row), 1)]);
        let shapes = heights.flat_map(|((other_band, other), down)| {
            ACROSS.map(|across| Shape { row, lanes, across, other_band, other, down })
        });
        let lead_in = |shape: &Shape| &bands[shape.other_band].profiles[lead_id];
        // With no chain to hide, copies pay only for the loop's own steps, or by sharing an operand.
        let has_chains = lead.has_inner || !lead.reductions().is_empty();
        let pays = |shape: &Shape| {
            has_chains
                || (shape.across <= FLAT_COPIES
                    && (shape.down == 1 || lead_in(shape).count(shape.other, Stride::Zero) > 0))
        };
        let fits = |shape: &Shape| {
            let copies = shape.across * shape.down;
            pays(shape)
                && (shape.across == 1 || shape.across * lanes <= extent)
                && shape.down <= lead_in(shape).extents[shape.other]
                && (copies == 1 || copies as usize * size <= BODY_LIMIT)
        };
        shapes.filter(fits).map(|shape| self.choice(at, shape, &copied_back)).collect()
    }

    /// The loops that accumulate come last, so that their elements stay in registers.
    fn order(&self, band: &Band, shape: Shape) -> Vec<usize> {
        let accumulates =
            |row| band.hottest().is_some_and(|(_, hot)| hot.written(row) == Stride::Zero && !hot.has_inner);
        let mut order: Vec<_> = (0..band.rows.len()).collect();
        order.sort_by_key(|&row| row != shape.row && accumulates(row));
        order
    }

    /// The arrays in `copied_back` are transposed for each tile.
    fn choice(&self, at: usize, shape: Shape, copied_back: &[ArrayId]) -> Choice {
        let band = &self.skeleton.bands[at];
        let Shape { row, lanes, across, other_band, other, down } = shape;
        let mut points = PointGenes::plain(self.order(band, shape));
        let mut around = self.skeleton.bands[other_band].unchanged();
        match other_band == at {
            true => points.unroll[other] = down,
            false => around.statements.values_mut().for_each(|points| points.unroll[other] = down),
        }
        points.unroll[row] = across;
        points.vector = Some((row, lanes));
        points.packing = if copied_back.is_empty() { Packing::Strided } else { Packing::Updated };
        points.masked = self.hardware.has_masks(lanes);
        let mut genes = band.unchanged();
        genes.rims = true;
        genes.statements.values_mut().for_each(|each| *each = points.clone());

        let depth = band.depth_of(row);
        // There and back.
        let copied = |&array: &ArrayId| 2.0 * COPY_CYCLES * self.skeleton.sizes.elements(self.scop, array);
        let mut cycles = copied_back.iter().map(copied).sum::<f64>() / lanes as f64;
        for &id in band.profiles.keys() {
            let operands = packed(self.scop, &self.skeleton.sizes, &self.scop[id], depth, points.packing);
            if !copied_back.is_empty() || operands.iter().any(|operand| operand.reused_at >= band.depth_of(0)) {
                genes.tiles = vec![Tile { row, size: points.window(row) }];
            }
            let copied = |reused_at: usize| COPY_CYCLES * self.instances(id) / self.trips(id, reused_at) as f64;
            cycles += operands.iter().map(|operand| copied(operand.reused_at)).sum::<f64>() / lanes as f64;
            let mut arranged = [&self.skeleton.contracted, copied_back].concat();
            arranged.extend(operands.iter().map(|operand| self.scop[id].accesses[operand.access].array));
            cycles += match self.runs_in_lanes(band, row, id) {
                true => self.tiled_cycles(band, id, shape, &points.order, &arranged),
                false => self.scalar_cycles(id),
            };
        }
        Choice {
            cycles,
            bands: [(at, genes)].into_iter().chain((other_band != at).then_some((other_band, around))).collect(),
        }
    }

    /// The genes of a choice's bands, and then those of the bands inside its first.
    fn with_inner_bands(&self, choice: &Choice) -> Option<Vec<(usize, BandGenes)>> {
        let &(at, _) = choice.bands.first()?;
        let bands = &self.skeleton.bands;
        let inner = (at + 1..bands.len()).take_while(|&inner| bands[inner].outer_rows > bands[at].outer_rows);
        Some(choice.bands.iter().cloned().chain(inner.map(|at| (at, bands[at].unchanged()))).collect())
    }

    /// The same choice with the source's own register block unrolled whole, if it has one. That takes the place of other
    /// copies, but for as many vectors as the registers hold.
    fn with_block(&self, choice: &Choice) -> Option<Choice> {
        let mut all = self.with_inner_bands(choice)?;
        let (outer, inner) = all.split_at_mut(choice.bands.len());
        let mut height = None;
        for (at, genes) in inner {
            let Some((_, hot)) = self.skeleton.bands[*at].hottest().filter(|(_, hot)| !hot.has_inner) else { continue };
            let Some(row) = hot.rows().last().filter(|&row| hot.written(row) == Stride::Unit) else { continue };
            if (2..=SHORT_BLOCK).contains(&hot.extents[row]) {
                genes.statements.values_mut().for_each(|points| points.unroll[row] = hot.extents[row]);
                height = height.max(Some(hot.extents[row]));
            }
        }
        // The accumulators take three quarters of the registers.
        let across = (3 * self.hardware.registers / 4 / height?).max(1);
        for genes in outer.iter_mut().map(|(_, genes)| genes) {
            for points in genes.statements.values_mut() {
                for (row, copies) in points.unroll.iter_mut().enumerate() {
                    *copies = if points.vector.is_some_and(|vector| vector.0 == row) { across.min(*copies) } else { 1 };
                }
                genes.tiles.iter_mut().for_each(|tile| tile.size = points.window(tile.row));
            }
        }
        Some(Choice { cycles: choice.cycles, bands: all })
    }

    /// The same choice with its sums of narrow products unrolled for dot products, if it has any.
    fn with_dots(&self, choice: &Choice) -> Option<Choice> {
        let bands = &self.skeleton.bands;
        let mut all = self.with_inner_bands(choice)?;
        let before = all.clone();
        for (at, genes) in &mut all {
            let Some((_, hot)) = bands[*at].hottest().filter(|(_, hot)| hot.dot > 1 && !hot.has_inner) else {
                continue;
            };
            for points in genes.statements.values_mut() {
                let Some(&row) = points.order.last().filter(|&&row| hot.written(row) == Stride::Zero) else { continue };
                let is_short = hot.extents[row] <= SHORT_SUM;
                points.unroll[row] = if is_short { hot.extents[row] } else { self.hardware.dot_length(hot.dot) };
            }
        }
        (all != before).then_some(Choice { cycles: choice.cycles, bands: all })
    }

    /// Whole tiles, and single vectors for what is left of each row.
    fn tiled_cycles(&self, band: &Band, id: StatementId, shape: Shape, order: &[usize], arranged: &[ArrayId]) -> f64 {
        let statement = &self.scop[id];
        let profile = &band.profiles[&id];
        let depth = if profile.has_inner { statement.depth() - 1 } else { band.depth_of(order[order.len() - 1]) };
        let innermost = Copies { var: Var::Counter(depth), count: self.trips(id, depth) };
        let neighbours =
            band.profiles.keys().filter(|&&other| self.scop[other].shared_depth(statement) == statement.depth());
        let accumulators = neighbours.map(|other| accumulators(&self.bodies[other.0], innermost.var) as i64).sum();
        let body = with_shared_locals(&self.bodies[id.0], Var::Counter(band.depth_of(shape.row)));
        let other_band = &self.skeleton.bands[shape.other_band];
        let cycles = |across, down| {
            let copies = [(band.depth_of(shape.row), across), (other_band.depth_of(shape.other), down)];
            let copies = copies.map(|(depth, count)| Copies { var: Var::Counter(depth), count });
            cycles::Tile { copies, lanes: shape.lanes, innermost, arranged, accumulators }.cycles(
                self.scop,
                &body,
                self.hardware,
            )
        };
        let [width, height] = [profile.extents[shape.row], other_band.profiles[&id].extents[shape.other]];
        let rest = width % (shape.across * shape.lanes);
        let padded_rest = (rest + shape.lanes - 1) / shape.lanes * shape.lanes;
        let a_row = |down| {
            ((width - rest) as f64 * cycles(shape.across, down) + padded_rest as f64 * cycles(1, down)) / width as f64
        };
        let low_share = (height % shape.down) as f64 / height as f64;
        profile.instances * ((1.0 - low_share) * a_row(shape.down) + low_share * a_row(1))
    }
}
