//! Turns a skeleton and a genome into steps.

use std::collections::{BTreeMap, BTreeSet};

use super::assumption::assumption;
use super::genome::{BandGenes, Genome, Packing, PointGenes, Tile};
use super::hardware::Hardware;
use super::operands::{packed, updated};
use super::profile::Stride;
use super::skeleton::{Band, Node, Skeleton};
use crate::diagnostic::{Error, Result};
use crate::math::{Polyhedron, QuasiAffine, Var};
use crate::model::{ArrayId, Scop, StatementId};
use crate::transform::steps::{
    Align, Contract, Datacopy, Mask, Pack, Parallel, Prefetch, Reschedule, ScalarReplace, Serial, Unroll, Vectorize,
};
use crate::transform::{
    AffineSchedule, Depth, Layout, LoopId, PieceId, PieceSchedule, Policy, Step, Uncarried, UncarriedEdge,
};

/// A wider tile is no use as a panel: it is more than a register tile, so its rows are not read in one pass.
const PANEL_LIMIT: i64 = 128;

/// A step on the loop of one dimension of a piece. That loop's depth is known only when the schedule is whole.
struct Mark {
    piece: usize,
    dimension: usize,
    step: Box<dyn FnOnce(LoopId) -> Step>,
}

struct Nest<'a> {
    skeleton: &'a Skeleton,
    scop: &'a Scop,
    genome: &'a Genome,
    threads: i64,
    schedules: Vec<PieceSchedule>,
    /// The pieces left over from a split. They are small, and keep plain loops.
    rims: Vec<usize>,
    /// The pieces that lie on one side of a pivot.
    cuts: BTreeSet<usize>,
    /// The pieces that lie in the rim of some row, and the bands and rows whose rims have been cut off each other piece.
    edges: BTreeSet<usize>,
    trimmed: BTreeSet<(usize, usize, usize)>,
    /// For each piece, the dimension of its loop over each of the source's, by their depths.
    dimensions: BTreeMap<(usize, usize), usize>,
    /// The arrays whose columns are copied, each with the time of the loops around that.
    copied: BTreeSet<(ArrayId, Vec<QuasiAffine>)>,
    marks: Vec<Mark>,
}

/// Pieces that share the loops chosen so far.
#[derive(Clone)]
struct Group {
    pieces: Vec<usize>,
    uncarried: Uncarried,
    /// Whether a loop around them is parallel, and how many that could be have been passed over.
    threaded: bool,
    passed: usize,
}

pub fn steps(skeleton: &Skeleton, genome: &Genome, hardware: &Hardware) -> Result<Vec<Step>> {
    let scop = skeleton.region.scop();
    let schedules = scop.ids().map(|statement| PieceSchedule::whole(statement, Vec::new())).collect();
    let mut nest = Nest {
        skeleton,
        scop,
        genome,
        threads: hardware.threads as i64,
        schedules,
        rims: Vec::new(),
        cuts: BTreeSet::new(),
        edges: BTreeSet::new(),
        trimmed: BTreeSet::new(),
        dimensions: BTreeMap::new(),
        copied: BTreeSet::new(),
        marks: Vec::new(),
    };
    let all = Group {
        pieces: (0..scop.statements.len()).collect(),
        uncarried: Uncarried::of(scop, skeleton.region.dependences())?,
        threaded: hardware.threads < 2,
        passed: 0,
    };
    nest.node(&skeleton.root, all)?;
    let schedule = AffineSchedule(nest.schedules);
    let (_, dimensions) = schedule.tree_with_dimensions(scop);
    // A dimension in which a piece does not move makes no loop.
    let step = |mark: Mark| {
        let depth = dimensions[mark.piece].iter().position(|&dimension| dimension == mark.dimension)?;
        Some((mark.step)(LoopId { piece: PieceId(mark.piece), depth: Depth(depth) }))
    };
    let marks: Vec<_> = nest.marks.into_iter().filter_map(step).collect();
    let mut steps = skeleton.preparation.clone();
    if marks.iter().any(|mark| matches!(mark, Step::Datacopy(_) | Step::Pack(_))) {
        steps.extend(assumption(skeleton, genome));
    }
    steps.push(Reschedule::new(scop, schedule).into());
    steps.extend(marks);
    steps.extend(skeleton.contracted.iter().map(|&array| Contract { variable: scop[array].label() }.into()));
    if scop.is_parallel() && !steps.iter().any(|step| matches!(step, Step::Parallel(_))) {
        steps.push(Serial.into());
    }
    Ok(steps)
}

impl Nest<'_> {
    fn statement(&self, piece: usize) -> StatementId {
        self.schedules[piece].statement
    }

    /// Runs `parts` one after another, and places each with `place`.
    fn sequence(
        &mut self,
        group: &Group,
        parts: Vec<Vec<usize>>,
        mut place: impl FnMut(&mut Self, usize, Group) -> Result<()>,
    ) -> Result<()> {
        let several = parts.iter().filter(|part| !part.is_empty()).count() > 1;
        for (at, pieces) in parts.into_iter().enumerate().filter(|(_, part)| !part.is_empty()) {
            pieces.iter().filter(|_| several).for_each(|&piece| self.schedules[piece].rows.push((at as i64).into()));
            place(self, at, Group { uncarried: group.uncarried.among(&pieces), pieces, ..*group })?;
        }
        Ok(())
    }

    fn node(&mut self, node: &Node, group: Group) -> Result<()> {
        match node {
            Node::Band(band, child) => self.band(*band, child, group),
            Node::Leaf(_) => self.sequence(&group, group.uncarried.components(&group.pieces), |_, _, _| Ok(())),
            Node::Sequence(children) => {
                let pieces_of = |statements: Vec<usize>| {
                    group
                        .pieces
                        .iter()
                        .copied()
                        .filter(|&piece| statements.contains(&self.statement(piece).0))
                        .collect()
                };
                self.sequence(
                    &group,
                    children.iter().map(Node::statements).map(pieces_of).collect(),
                    |nest, at, part| nest.node(&children[at], part),
                )
            }
        }
    }

    /// Whether a loop over `row` runs along one that the source has in parallel.
    fn was_parallel(&self, group: &Group, row: &dyn Fn(StatementId) -> QuasiAffine) -> bool {
        group.pieces.iter().map(|&piece| self.statement(piece)).any(|id| {
            let mut loops = self.scop[id].loops.iter().enumerate();
            loops.any(|(depth, nest)| {
                self.scop.threads.parallel_loop(nest.id).is_some() && row(id).mentions(Var::Counter(depth))
            })
        })
    }

    /// Adds a loop around the group. It becomes the parallel one if `genes` ask for that and it can be.
    fn add_loop(
        &mut self,
        group: &mut Group,
        genes: &BandGenes,
        may_be_parallel: bool,
        row: &dyn Fn(StatementId) -> QuasiAffine,
    ) -> Result<()> {
        let of_piece = |piece| row(self.statement(piece));
        let may_be_parallel = if genes.as_written { self.was_parallel(group, row) } else { may_be_parallel };
        let possible = !group.threaded && may_be_parallel && group.uncarried.allow_parallel(&of_piece)?;
        let parallel = possible && group.passed >= genes.serial_loops;
        group.passed += usize::from(possible);
        group.uncarried = group.uncarried.inside(&of_piece)?;
        group.pieces.iter().for_each(|&piece| {
            let time = row(self.statement(piece));
            self.schedules[piece].rows.push(time);
        });
        if parallel {
            group.threaded = true;
            let policy = genes.dynamic.then_some(Policy::Dynamic);
            self.mark(group.pieces[0], move |target| Parallel::new(target, policy));
        }
        Ok(())
    }

    /// Marks the piece's latest loop.
    fn mark<S: Into<Step>>(&mut self, piece: usize, step: impl FnOnce(LoopId) -> S + 'static) {
        self.mark_at(piece, self.schedules[piece].rows.len() - 1, step);
    }

    fn mark_at<S: Into<Step>>(&mut self, piece: usize, dimension: usize, step: impl FnOnce(LoopId) -> S + 'static) {
        self.marks.push(Mark { piece, dimension, step: Box::new(|target| step(target).into()) });
    }

    /// Cuts the rims of a band's row off the group's pieces. Returns the parts in the order in which they run.
    fn cut_rims(&mut self, band: &Band, row: usize, group: &mut Group) -> Vec<Vec<usize>> {
        let inside = group.pieces.clone();
        let uncarried = group.uncarried.clone();
        let counter = Var::Counter(band.depth_of(row));
        let mut before = Vec::new();
        let mut after = Vec::new();
        for bound in &band.interiors[row] {
            let first = self.schedules.len();
            for &piece in &inside {
                let whole = self.schedules[piece].clone();
                let rim = self.schedules.len();
                self.schedules[piece].filter = whole.filter.clone().with_inequality(bound.clone());
                self.schedules
                    .push(PieceSchedule { filter: whole.filter.with_inequality(-bound.clone() - 1), ..whole });
                self.edges.insert(rim);
                let outer = self.dimensions.range((piece, 0)..(piece + 1, 0));
                let copies: Vec<_> = outer.map(|(&(_, depth), &at)| ((rim, depth), at)).collect();
                self.dimensions.extend(copies);
            }
            let in_rim = |piece: usize| first + inside.iter().take_while(|&&other| other != piece).count();
            let copy = |edge: &UncarriedEdge| UncarriedEdge {
                source: in_rim(edge.source),
                target: in_rim(edge.target),
                ..edge.clone()
            };
            group.uncarried.0.extend(uncarried.0.iter().map(copy));
            let runs_first = bound.coefficient(counter) * band.row(row, self.statement(first)).coefficient(counter) > 0;
            if runs_first { &mut before } else { &mut after }.push((first..self.schedules.len()).collect());
        }
        before.into_iter().chain([inside]).chain(after.into_iter().rev()).collect()
    }

    fn band(&mut self, index: usize, child: &Node, mut group: Group) -> Result<()> {
        let band = &self.skeleton.bands[index];
        let genes = &self.genome.bands[index];
        if genes.interior {
            for piece in group.pieces.clone() {
                self.split(band, genes, piece, &mut group)?;
            }
        }
        let tiles = &genes.tiles;
        if let Some(&first) = tiles.first().filter(|tile| genes.diamonds && band.mirrors.contains_key(&tile.row)) {
            self.add_loop(&mut group, genes, false, &|id| band.diamond_strip(first, id))?;
        }
        let outside = self.schedules[group.pieces[0]].rows.len();
        let tile = |at: usize, id| band.row(tiles[at].row, id).floor(tiles[at].size);
        let carries =
            |at: usize| group.uncarried.are_carried_by(&|piece| tile(at, self.statement(piece))).unwrap_or(true);
        // Where every tile loop carries a dependence, the tiles of one wavefront are still independent.
        let wavefront = !group.threaded && genes.serial_loops == 0 && tiles.len() > 1 && (0..tiles.len()).all(carries);
        for (at, &Tile { row, size }) in tiles.iter().enumerate() {
            let extent = band.hottest().map_or(i64::MAX, |hot| hot.1.extents[row]);
            self.add_loop(&mut group, genes, extent >= self.threads * size, &|id| {
                if wavefront && at == 0 { tile(0, id) + tile(1, id) } else { tile(at, id) }
            })?;
        }
        self.points(index, outside, child, group, &[])
    }

    /// Cuts a reduction such as `k < j` at the tile's corner. The instances before the corner read
    /// nothing that the tile writes, so they can run first, as a dense kernel.
    fn split(&mut self, band: &Band, genes: &BandGenes, piece: usize, group: &mut Group) -> Result<()> {
        let id = self.statement(piece);
        let profile = &band.profiles[&id];
        let mut tests = Vec::new();
        if profile.depth < band.depth() || self.schedules[piece].filter != Polyhedron::default() {
            return Ok(());
        }
        for (early, row) in &band.early[&id] {
            tests.extend(
                genes.size(*row).filter(|&size| size > 1).map(|size| band.row(*row, id).floor(size) * size - early - 1),
            );
        }
        let mut filter = Polyhedron::default();
        let mut members = vec![piece];
        for test in tests {
            members.push(self.schedules.len());
            self.schedules.push(PieceSchedule {
                filter: filter.clone().with_inequality(-test.clone() - 1),
                ..self.schedules[piece].clone()
            });
            filter = filter.with_inequality(test);
        }
        self.schedules[piece].filter = filter;
        self.rims.extend(&members[1..]);
        group.pieces.extend(&members[1..]);
        let ends = |end: usize| if end == piece { members.clone() } else { vec![end] };
        let narrowed = |edge: &UncarriedEdge, source: usize, target: usize| UncarriedEdge {
            source,
            target,
            commutes: edge.commutes,
            suits_threads: edge.suits_threads,
            pairs: edge
                .pairs
                .clone()
                .intersect(&self.schedules[source].filter)
                .intersect(&self.schedules[target].filter.map(QuasiAffine::on_target)),
        };
        let pairs = |edge: &UncarriedEdge| {
            ends(edge.source)
                .into_iter()
                .flat_map(|source| ends(edge.target).into_iter().map(move |target| (source, target)))
                .map(|(a, b)| narrowed(edge, a, b))
                .collect::<Vec<_>>()
        };
        group.uncarried = Uncarried::filtered(group.uncarried.0.iter().flat_map(pairs))?;
        Ok(())
    }

    /// Adds the loops inside a tile, after those for the rows in `done`. The band's tile loops begin at
    /// dimension `outside`.
    fn points(&mut self, index: usize, outside: usize, child: &Node, mut group: Group, done: &[usize]) -> Result<()> {
        let band = &self.skeleton.bands[index];
        let genes = &self.genome.bands[index];
        if done.len() == band.rows.len() {
            return self.node(child, group);
        }
        let parts = if genes.fused { Vec::new() } else { group.uncarried.components(&group.pieces) };
        if parts.len() > 1 {
            return self
                .sequence(&group.clone(), parts, |nest, _, part| nest.points(index, outside, child, part, done));
        }
        let weight = |&piece: &usize| {
            (
                band.profiles[&self.statement(piece)].depth,
                !self.rims.contains(&piece),
                self.scop[self.statement(piece)].accesses.len(),
            )
        };
        let leader = group
            .pieces
            .iter()
            .copied()
            .max_by_key(weight)
            .ok_or_else(|| Error::internal("a band with no statement"))?;
        let profile = &band.profiles[&self.statement(leader)];
        let own = &genes.statements[&self.statement(leader)];
        let points = &match self.edges.contains(&leader) {
            _ if self.rims.contains(&leader) => PointGenes::plain(profile.natural_order()),
            true => own.in_rim(|row| band.interiors.get(row).is_some_and(|bounds| !bounds.is_empty())),
            false => own.clone(),
        };
        let row = points.order.iter().copied().find(|row| !done.contains(row));
        let row = row.ok_or_else(|| Error::internal("an order that lacks a row of its band"))?;
        let has_rims = genes.rims && band.interiors.get(row).is_some_and(|bounds| !bounds.is_empty());
        if has_rims && !self.edges.contains(&leader) && self.trimmed.insert((leader, index, row)) {
            let parts = self.cut_rims(band, row, &mut group);
            return self.sequence(&group, parts, |nest, _, part| nest.points(index, outside, child, part, done));
        }
        let is_last = done.len() + 1 == band.rows.len();
        if let Some((_, form)) =
            profile.pivot.as_ref().filter(|pivot| pivot.0 == row && is_last && group.pieces.len() == 1)
            && self.cuts.insert(leader)
        {
            let parts = self.cut(leader, form);
            return self.sequence(&group, parts, |nest, _, part| nest.points(index, outside, child, part, done));
        }
        let unrolled: Vec<_> =
            done.iter().copied().filter(|&outer| points.skew && is_last && points.window(outer) > 1).collect();
        let skewed = |id| unrolled.iter().fold(band.row(row, id), |sum, &outer| sum + band.row(outer, id));
        let is_innermost = is_last && !profile.has_inner;
        let has_shares = genes.size(row).unwrap_or(profile.extents[row]) >= self.threads * points.window(row);
        let is_worth_threads = !is_innermost || profile.depth == 1 || self.was_parallel(&group, &skewed);
        self.add_loop(&mut group, genes, has_shares && is_worth_threads, &skewed)?;

        let dimension = self.schedules[leader].rows.len() - 1;
        self.dimensions.extend(group.pieces.iter().map(|&piece| ((piece, band.depth_of(row)), dimension)));
        match points.packing {
            _ if !done.is_empty() => {}
            Packing::Strided | Packing::Reused | Packing::Updated => self.pack_for_lanes(band, &group, points),
            Packing::Columns => self.copy_columns(band, genes, leader, points, outside),
            _ => self.pack(band, genes, leader, points, outside),
        }
        if points.unroll[row] > 1 {
            let copies = points.unroll[row];
            self.mark(leader, move |target| Unroll { target, copies, must_jam: false });
        }
        if points.ahead > 0 && is_innermost {
            let distance = points.ahead;
            self.mark(leader, move |target| Prefetch { target, distance });
        }
        if points.next_rows && done.len() + 2 == band.rows.len() && !profile.has_inner {
            self.mark(leader, |target| Prefetch { target, distance: 1 });
        }
        if let Some((_, lanes)) = points.vector.filter(|vector| vector.0 == row) {
            self.mark(leader, move |target| Vectorize { target, lanes });
            if points.masked {
                self.mark(leader, |target| Mask { target });
            }
            if points.aligned && is_innermost {
                self.mark(leader, |target| Align { target });
            }
        } else if is_innermost
            && profile.written(row) == Stride::Zero
            && points.unroll.iter().all(|&copies| copies == 1)
            && points.vector.is_none()
        {
            self.mark(leader, |target| ScalarReplace { target });
        }
        self.points(index, outside, child, group, &[done, &[row]].concat())
    }

    /// Cuts a piece into the instances before, at and after the zero of `form`.
    fn cut(&mut self, piece: usize, form: &QuasiAffine) -> Vec<Vec<usize>> {
        let whole = self.schedules[piece].clone();
        let first = self.schedules.len();
        let part = |filter| PieceSchedule { filter, ..whole.clone() };
        self.schedules[piece] = part(whole.filter.clone().with_inequality(-form.clone() - 1));
        self.schedules.push(part(whole.filter.clone().with_equality(form.clone())));
        self.schedules.push(part(whole.filter.clone().with_inequality(form.clone() - 1)));
        self.cuts.extend([first, first + 1]);
        self.rims.push(first);
        vec![vec![piece], vec![first], vec![first + 1]]
    }

    /// Packs operands for the lanes of the source's own loops: outside the loop that reuses them, or else for each tile.
    fn pack_for_lanes(&mut self, band: &Band, group: &Group, points: &PointGenes) {
        let Some((row, lanes)) = points.vector else { return };
        let scop = self.scop;
        if points.packing == Packing::Updated {
            let statements: Vec<_> = group.pieces.iter().map(|&piece| &scop[self.statement(piece)]).collect();
            for (array, dimension) in updated(scop, &self.skeleton.sizes, &statements, band.depth_of(row)) {
                let array = scop[array].label();
                let layout = Layout { contiguous: Some(dimension), padding: Some(lanes) };
                self.mark(group.pieces[0], move |target| Datacopy { target, array, layout });
            }
        }
        let mut by_array = BTreeMap::<_, Vec<_>>::new();
        for &piece in &group.pieces {
            let statement = &scop[self.statement(piece)];
            for operand in packed(scop, &self.skeleton.sizes, statement, band.depth_of(row), points.packing) {
                let outer =
                    self.dimensions.get(&(piece, operand.reused_at)).filter(|_| operand.reused_at < band.outer_rows);
                let place = outer.copied().unwrap_or(self.schedules[piece].rows.len() - 1);
                let key = (statement.accesses[operand.access].array, operand.dimension, place);
                by_array.entry(key).or_default().push((piece, operand.access));
            }
        }
        for ((array, dimension, place), accesses) in by_array {
            let padding = Some(lanes);
            // One copy can serve several statements only by naming the array.
            if accesses.len()
                == scop.statements.iter().flat_map(|all| &all.accesses).filter(|access| access.array == array).count()
            {
                let layout = Layout { contiguous: Some(dimension), padding };
                let array = scop[array].label();
                self.mark_at(accesses[0].0, place, move |target| Datacopy { target, array, layout });
                continue;
            }
            for part in accesses.chunk_by(|a, b| a.0 == b.0) {
                let dimensions = scop[array].dimensions();
                let accesses = part.iter().map(|(_, access)| *access).collect();
                self.mark_at(part[0].0, place, move |target| Pack {
                    accesses,
                    padding,
                    ..Pack::transposing(target, 0, dimensions, dimension)
                });
            }
        }
    }

    /// Copies the panels of columns just inside the last tile loop along the lanes.
    fn copy_columns(&mut self, band: &Band, genes: &BandGenes, piece: usize, points: &PointGenes, outside: usize) {
        let Some((row, lanes)) = points.vector else { return };
        let Some(tile) = genes.tiles.iter().rposition(|tile| tile.row == row) else { return };
        let is_last = tile + 1 == genes.tiles.len();
        let dimension = if is_last { self.schedules[piece].rows.len() - 1 } else { outside + tile + 1 };
        for &array in &band.columns[row] {
            if self.copied.insert((array, self.schedules[piece].rows[..dimension].to_vec())) {
                let array = self.scop[array].label();
                let layout = Layout { contiguous: None, padding: Some(lanes) };
                self.mark_at(piece, dimension, move |target| Datacopy { target, array, layout });
            }
        }
    }

    /// Packs operands just inside the last tile loop that moves them. On a cycle other pieces write
    /// them there, so they are packed for each tile.
    fn pack(&mut self, band: &Band, genes: &BandGenes, piece: usize, points: &PointGenes, outside: usize) {
        let id = self.statement(piece);
        for (access, last) in band.profiles[&id].packed(points) {
            let dimensions = self.scop[self.scop[id].accesses[access].array].dimensions();
            // The loop over the panels lies inside the copy.
            let along = points.vector.map(|vector| vector.0).filter(|&row| {
                let is_vector = band.profiles[&id].reused_along(row).any(|(reused, _)| reused == access);
                points.packing == Packing::Panels && !band.is_cyclic && is_vector
            });
            let panels =
                along.and_then(|row| genes.tiles.iter().rposition(|tile| tile.row == row && tile.size <= PANEL_LIMIT));
            let depth = band.profiles[&id].packing_depth(access, &genes.tiles[..panels.unwrap_or(genes.tiles.len())]);
            let panel = panels.map_or(0, |at| genes.tiles[at].size);
            let dimension = if band.is_cyclic || depth == genes.tiles.len() {
                self.schedules[piece].rows.len() - 1
            } else {
                outside + depth
            };
            self.mark_at(piece, dimension, move |target| Pack {
                panel,
                ..Pack::transposing(target, access, dimensions, last)
            });
        }
    }
}
