//! The part of the guard that keeps written memory apart from everything else.

use super::extent::{Extent, subscripts};
use super::in_place::coincidence;
use super::inspection::Inspector;
use super::points::visit_points;
use super::shape::BEYOND_ALL;
use crate::diagnostic::{Error, Result};
use crate::lir::{self, Addresses, Coincidence, Inspection, Node, Offsets, Pair, Place, Span, Stage};
use crate::math::isl::Set;
use crate::math::{Op, Polyhedron, QuasiAffine, Var};
use crate::model::{self, Array, ArrayId, Expr, Probe, Scalar, Scop, Subscript, TypeName};
use crate::transform::Schedule;

/// The arrays that lie in one object, behind one pointer, or behind the pointers of one table.
struct Block<'a> {
    /// The first of them.
    id: ArrayId,
    array: &'a Array,
    members: Vec<(ArrayId, &'a Extent)>,
    is_written: bool,
    /// The step whose subscripts give its ends, or `None` if it is all of an object.
    measured_step: Option<usize>,
    /// The subscripts before the last pointer, if they can differ.
    rows: Option<Set>,
    /// The subscripts of its last pointer that are computed, each with its probe.
    computed: Vec<(Probe<'a>, &'a Expr)>,
    /// The latest of its arrays' [`Scop::rounds`].
    round: usize,
}

/// The order in which blocks are measured. Each stage runs only if those before it found no overlap, so no subscript
/// or row is found from elements that the region would have overwritten first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Affine,
    /// It has computed subscripts, or a table of rows.
    Loaded,
    /// It has subscripts that may trap, and this round.
    MayTrap(usize),
}

impl Block<'_> {
    fn rank(&self) -> Rank {
        match self.round {
            0 if self.rows.is_none() && self.computed.is_empty() => Rank::Affine,
            0 => Rank::Loaded,
            round => Rank::MayTrap(round),
        }
    }

    fn may_overlap(&self, other: &Block) -> bool {
        (self.is_written || other.is_written) && !(self.is_object() && other.is_object())
    }

    fn may_overlap_itself(&self) -> bool {
        self.is_written && self.rows.is_some()
    }

    fn is_object(&self) -> bool {
        self.array.last_pointer().is_none()
    }

    fn row_dimensions(&self) -> usize {
        self.array.last_pointer().map_or(0, |at| self.array.dimensions_of(at).start)
    }

    /// The offsets that `extents` reach at its measured step. They are widened later if it `is_inspected`.
    fn affine_offsets(&self, extents: &[&Extent], is_inspected: bool) -> Option<Offsets> {
        let step = self.measured_step?;
        let has_several = extents.len() > 1 || is_inspected;
        let mut lows = Vec::new();
        let mut highs = Vec::new();
        for extent in extents {
            let Some((low, high)) = &extent.offsets[step] else { continue };
            let used = if has_several { extent.used.clone() } else { 1.into() };
            lows.push(QuasiAffine::apply(Op::Select, vec![used.clone(), low.clone(), BEYOND_ALL.into()]));
            highs.push(QuasiAffine::apply(Op::Select, vec![used, high.clone(), (-BEYOND_ALL).into()]));
        }
        if lows.is_empty() {
            lows.push(BEYOND_ALL.into());
            highs.push((-BEYOND_ALL).into());
        }
        Some(Offsets {
            used: QuasiAffine::apply(Op::Or, extents.iter().map(|extent| extent.used.clone()).collect()),
            least: QuasiAffine::apply(Op::Min, lows),
            greatest: QuasiAffine::apply(Op::Max, highs),
        })
    }

    /// The reads of a flat array under a test of counters and sizes that is not affine, as that of a convolution's padding.
    /// Their boxes reach beyond the array.
    fn padded_reads<'s>(&self, scop: &'s Scop) -> Vec<(Probe<'s>, lir::Expr)> {
        let (Some(step), [(id, _)], None) = (self.array.last_pointer(), &self.members[..], &self.rows) else {
            return Vec::new();
        };
        let strides = self.array.path[step].strides();
        if self.is_written || strides.len() == 1 || !self.computed.is_empty() {
            return Vec::new();
        }
        let is_fixed =
            |read: ArrayId| scop[read].is_private() && scop[read].dimensions() == 0 && !scop.is_written(read);
        let with_offset = |probe: Probe<'s>| {
            let mut is_plain = probe.conditions.is_some() && probe.reads().into_iter().all(is_fixed);
            // A privatised scalar is no reference, but it changes, and the guard lies outside its scope.
            let is_known = |expr: &model::Expr| expr.ty.is_integer() && !matches!(expr.kind, model::Kind::Local(_));
            probe.evaluated.iter().for_each(|test| test.each(&mut |expr| is_plain &= is_known(expr)));
            let terms = probe.reference.affine()?.into_iter().skip(self.row_dimensions()).zip(strides);
            let offset = terms.fold(QuasiAffine::default(), |sum, (value, stride)| {
                sum + QuasiAffine::apply(Op::Product, vec![value.clone(), stride.clone()])
            });
            is_plain.then(|| {
                (probe, lir::Expr::leaf(lir::Kind::Index(offset, TypeName::Builtin(Scalar::Long)), Scalar::Long))
            })
        };
        let probes = scop.probes_where(|reference, access| reference.array == *id && !access.certain);
        probes.into_iter().filter_map(with_offset).collect()
    }

    /// Its offsets, unless it is all of an object, or else the loops that find them.
    fn reach(&self, inspector: &mut Inspector) -> Result<(Option<Offsets>, Option<Inspection>)> {
        let scop = inspector.scop;
        let mut inspected: Vec<_> =
            self.computed.iter().map(|(probe, index)| (probe, lir::Expr::of(index, &[]))).collect();
        let mut extents: Vec<_> = self.members.iter().map(|member| member.1).collect();
        let padded = self.padded_reads(scop);
        let unpadded;
        if inspector.may_be_rough {
            inspector.is_rough |= !padded.is_empty();
        } else if !padded.is_empty() {
            let is_padded = |access| padded.iter().any(|(probe, _)| std::ptr::eq(probe.access, access));
            let others = scop.accesses_to(self.id).filter(|(_, access)| !is_padded(*access));
            unpadded = Extent::of_cases(
                scop,
                self.id,
                others.flat_map(|(_, access)| &access.cases).collect(),
                inspector.known,
            )?;
            extents = vec![&unpadded];
            inspected.extend(padded.iter().map(|(probe, offset)| (probe, offset.clone())));
        }
        let mut offsets = self.affine_offsets(&extents, !inspected.is_empty());
        let Some(affine) = offsets.take_if(|_| !inspected.is_empty()) else { return Ok((offsets, None)) };
        let least = inspector.temporaries.fresh();
        let greatest = inspector.temporaries.fresh();
        let mut loops = Vec::new();
        for (probe, subscript) in &inspected {
            loops.extend(inspector.widening(probe, subscript, [least, greatest])?);
        }
        Ok((None, Some(Inspection { least: (least, affine.least), greatest: (greatest, affine.greatest), loops })))
    }

    fn span(&self, inspector: &mut Inspector) -> Result<Span> {
        let (mut offsets, inspection) = self.reach(inspector)?;
        if let Some(inspection) = &inspection {
            let least = QuasiAffine::from(inspection.least.0);
            let greatest = QuasiAffine::from(inspection.greatest.0);
            offsets = Some(Offsets { used: least.at_most(&greatest), least, greatest });
        }
        let row: Vec<_> = (0..self.row_dimensions()).map(|_| inspector.temporaries.fresh()).collect();
        let place = match &self.rows {
            None => Place::Contiguous(Addresses { array: self.id, row: vec![0.into(); row.len()], offsets }),
            Some(rows) => {
                let addresses = Addresses { array: self.id, row: row.iter().map(|&var| var.into()).collect(), offsets };
                let visit = |point: &[QuasiAffine]| {
                    let choose = row.iter().zip(point).map(|(&var, value)| Node::SetIndex(var, value.clone()));
                    let visit = Node::VisitRow(addresses.clone());
                    Node::Let(Vec::new(), choose.chain([visit]).collect())
                };
                let dimensions: Vec<_> = (0..row.len()).map(Var::Temporary).collect();
                Place::Rows(visit_points(rows, &dimensions, inspector.known, inspector.temporaries, &visit)?)
            }
        };
        Ok(Span { array: self.id, is_written: self.is_written, inspection, row, place })
    }
}

fn blocks<'a>(scop: &'a Scop, extents: &'a [(ArrayId, Extent)], known: &Set) -> Result<Vec<Block<'a>>> {
    let mut blocks: Vec<Block> = Vec::new();
    for &(id, ref extent) in extents.iter().filter(|(id, _)| !scop[*id].is_private() && !scop[*id].unbounded) {
        let array = &scop[id];
        let to_pointer = ..array.last_pointer().unwrap_or(0);
        let holds_it =
            |block: &Block| block.array.is_sibling(array) && block.array.path[to_pointer] == array.path[to_pointer];
        let measured_step =
            array.last_pointer().or(array.path.first().filter(|first| !first.strides().is_empty()).map(|_| 0));
        let at = blocks.iter().position(holds_it).unwrap_or_else(|| {
            blocks.push(Block {
                id,
                array,
                members: Vec::new(),
                is_written: false,
                measured_step,
                rows: None,
                computed: Vec::new(),
                round: 0,
            });
            blocks.len() - 1
        });
        blocks[at].members.push((id, extent));
        blocks[at].is_written |= scop.is_written(id);
        // An object has a size, which spares the guard a look at computed subscripts.
        let mut cases = scop.accesses_to(id).flat_map(|(_, access)| &access.cases);
        if array.last_pointer().is_none() && cases.any(|case| case.subscripts.contains(&None)) {
            blocks[at].measured_step = None;
        }
    }
    for block in blocks.iter_mut().filter(|block| block.row_dimensions() > 0) {
        let dimensions = 0..block.row_dimensions();
        let rows = block
            .members
            .iter()
            .fold(Set::empty(), |all, (id, _)| all.union(&subscripts(scop, *id, dimensions.clone())))
            .intersect(known);
        let first = dimensions.fold(Polyhedron::default(), |first, at| first.with_equality(Var::Temporary(at).into()));
        block.rows = (!rows.is_subset(&Set::of(&[first]))?).then_some(rows);
    }
    let probes = scop.probes();
    let rounds = scop.rounds(&probes);
    for probe in probes {
        let id = probe.reference.array;
        let subscript =
            scop[id].last_pointer().map(|step| &probe.reference.subscripts[scop[id].dimensions_of(step).end - 1]);
        let block = blocks.iter_mut().find(|block| block.members.iter().any(|member| member.0 == id));
        let (Some(block), Some(Subscript::Computed(index))) = (block, subscript) else { continue };
        let round = rounds[id.0].ok_or_else(|| Error::internal("an array's subscripts need its own range"))?;
        block.round = block.round.max(round);
        block.computed.push((probe, index));
    }
    Ok(blocks)
}

/// What makes each array of one block an array of the other, if only one is written and the schedule allows that.
fn in_place(scop: &Scop, schedule: &Schedule, a: &Block, b: &Block) -> Result<Vec<Coincidence>> {
    let (written, read) = if a.is_written { (a, b) } else { (b, a) };
    let mut coincidences = Vec::new();
    for (array, _) in read.members.iter().filter(|_| !read.is_written) {
        let mut found =
            written.members.iter().filter_map(|other| coincidence(scop, schedule, other.0, *array).transpose());
        let Some(first) = found.next().transpose()? else { return Ok(Vec::new()) };
        coincidences.push(first);
    }
    Ok(coincidences)
}

/// The memory of every block, whether or not it could overlap another.
pub fn all_spans(extents: &[(ArrayId, Extent)], inspector: &mut Inspector) -> Result<Vec<Span>> {
    blocks(inspector.scop, extents, inspector.known)?.iter().map(|block| block.span(inspector)).collect()
}

/// The blocks that could overlap, in the order in which they are measured.
pub struct Blocks<'a> {
    list: Vec<Block<'a>>,
    pairs: Vec<Pair>,
}

impl<'a> Blocks<'a> {
    pub fn of(
        scop: &'a Scop,
        schedule: &Schedule,
        extents: &'a [(ArrayId, Extent)],
        known: &Set,
    ) -> Result<Blocks<'a>> {
        let all = blocks(scop, extents, known)?;
        let matters = |block: &Block| {
            block.may_overlap_itself() || all.iter().any(|other| other.id != block.id && block.may_overlap(other))
        };
        let kept: Vec<_> = all.iter().map(matters).collect();
        let mut list: Vec<_> = all.into_iter().zip(kept).filter_map(|(block, kept)| kept.then_some(block)).collect();
        list.sort_by_key(Block::rank);
        let mut pairs = Vec::new();
        for (a, b) in (0..list.len()).flat_map(|a| (a + 1..list.len()).map(move |b| (a, b))) {
            if list[a].may_overlap(&list[b]) {
                pairs.push(Pair { spans: [a, b], in_place: in_place(scop, schedule, &list[a], &list[b])? });
            }
        }
        Ok(Blocks { list, pairs })
    }

    pub fn stages(&self, inspector: &mut Inspector) -> Result<Vec<Stage>> {
        let mut stages = Vec::new();
        let mut numbers = 0..0;
        for alike in self.list.chunk_by(|a, b| a.rank() == b.rank()) {
            numbers = numbers.end..numbers.end + alike.len();
            let spans = alike.iter().map(|block| block.span(inspector)).collect::<Result<_>>()?;
            let pairs = self.pairs.iter().filter(|pair| numbers.contains(&pair.spans[1]));
            stages.push(Stage { spans, pairs: pairs.cloned().collect() });
        }
        Ok(stages)
    }
}
