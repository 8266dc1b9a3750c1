//! Turns a skeleton and a genome into recipe steps.

use super::genome::{BandGenes, Genome, PointGenes};
use super::model::Hardware;
use super::profile::Stride;
use super::skeleton::{Band, Node, Skeleton};
use crate::diagnostic::Result;
use crate::poly::{Polyhedron, Quasi};
use crate::recipe::schedule_step;
use crate::schedule::{Link, Links};
use crate::schedule::{Rows, Stamp};
use crate::scop::{Scop, StatementId};

/// A step on the loop of one dimension of a piece: its name, and its arguments after the level.
struct Mark {
    piece: usize,
    dimension: usize,
    name: &'static str,
    arguments: String,
}

struct Nest<'a> {
    skeleton: &'a Skeleton,
    scop: &'a Scop,
    genome: &'a Genome,
    hardware: &'a Hardware,
    stamps: Vec<Stamp>,
    /// The pieces left over from a split. They are small, and keep plain loops.
    rims: Vec<usize>,
    marks: Vec<Mark>,
}

/// Pieces that share the loops chosen so far.
#[derive(Clone)]
struct Group {
    pieces: Vec<usize>,
    links: Links,
    /// Whether a loop around them is parallel.
    threaded: bool,
}

pub fn steps(skeleton: &Skeleton, genome: &Genome, hardware: &Hardware) -> Result<String> {
    let scop = skeleton.region.scop();
    let stamps =
        scop.ids().map(|statement| Stamp { statement, filter: Polyhedron::default(), times: Vec::new() }).collect();
    let mut nest = Nest { skeleton, scop, genome, hardware, stamps, rims: Vec::new(), marks: Vec::new() };
    let all = Group {
        pieces: (0..scop.statements.len()).collect(),
        links: Links::of(skeleton.region.dependences()),
        threaded: hardware.threads < 2,
    };
    nest.node(&skeleton.root, all)?;
    let rows = Rows(nest.stamps);
    let origins = rows.levels(scop).1;
    let step = |mark: &Mark| {
        let level = origins[mark.piece].iter().position(|&dimension| dimension == mark.dimension)? + 1;
        Some(format!("{}({}, {level}{})\n", mark.name, mark.piece, mark.arguments))
    };
    Ok(skeleton.preparation.clone()
        + &schedule_step(&rows.show(scop))
        + &nest.marks.iter().filter_map(step).collect::<String>())
}

impl Nest<'_> {
    fn statement(&self, piece: usize) -> StatementId {
        self.stamps[piece].statement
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
            pieces.iter().filter(|_| several).for_each(|&piece| self.stamps[piece].times.push((at as i64).into()));
            place(self, at, Group { links: group.links.among(&pieces), pieces, threaded: group.threaded })?;
        }
        Ok(())
    }

    fn node(&mut self, node: &Node, group: Group) -> Result<()> {
        match node {
            Node::Band(band, child) => self.band(*band, child, group),
            Node::Leaf(_) => self.sequence(&group, group.links.parts(&group.pieces), |_, _, _| Ok(())),
            Node::Sequence(children) => {
                let own = |statements: Vec<usize>| {
                    group
                        .pieces
                        .iter()
                        .copied()
                        .filter(|&piece| statements.contains(&self.statement(piece).0))
                        .collect()
                };
                self.sequence(&group, children.iter().map(Node::statements).map(own).collect(), |nest, at, part| {
                    nest.node(&children[at], part)
                })
            }
        }
    }

    /// Adds a loop around the group. It becomes the parallel one if `genes` ask for that and it can be.
    fn add_loop(
        &mut self,
        group: &mut Group,
        genes: &BandGenes,
        may_be_parallel: bool,
        row: &dyn Fn(StatementId) -> Quasi,
    ) -> Result<()> {
        let of_piece = |piece| row(self.statement(piece));
        let parallel = !group.threaded && genes.parallel && may_be_parallel && !group.links.cross(&of_piece)?;
        group.links = group.links.inside(&of_piece)?;
        group.pieces.iter().for_each(|&piece| {
            let time = row(self.statement(piece));
            self.stamps[piece].times.push(time);
        });
        if parallel {
            group.threaded = true;
            self.mark(group.pieces[0], "parallel", if genes.dynamic { ", \"dynamic\"".into() } else { String::new() });
        }
        Ok(())
    }

    /// Marks the piece's latest loop.
    fn mark(&mut self, piece: usize, name: &'static str, arguments: String) {
        self.marks.push(Mark { piece, dimension: self.stamps[piece].times.len() - 1, name, arguments });
    }

    fn band(&mut self, index: usize, child: &Node, mut group: Group) -> Result<()> {
        let (band, genes) = (&self.skeleton.bands[index], &self.genome.bands[index]);
        if genes.interior {
            for piece in group.pieces.clone() {
                self.split(band, genes, piece, &mut group)?;
            }
        }
        let tiled: Vec<_> = genes.tile_order.iter().copied().filter(|&row| genes.sizes[row] > 0).collect();
        let tile = |row: usize, id| band.row(row, id).floor(genes.sizes[row]);
        let crossed = |row: &usize| group.links.cross(&|piece| tile(*row, self.statement(piece))).unwrap_or(true);
        // Where every tile loop carries a dependence, the tiles of one wavefront are still independent.
        let wavefront = !group.threaded && genes.parallel && tiled.len() > 1 && tiled.iter().all(crossed);
        for (at, &row) in tiled.iter().enumerate() {
            self.add_loop(&mut group, genes, true, &|id| {
                if wavefront && at == 0 { tile(row, id) + tile(tiled[1], id) } else { tile(row, id) }
            })?;
        }
        self.points(index, child, group, &[])
    }

    /// Cuts a reduction such as `k < j` at the tile's corner. The instances before the corner read
    /// nothing that the tile writes, so they can run first, as a dense kernel.
    fn split(&mut self, band: &Band, genes: &BandGenes, piece: usize, group: &mut Group) -> Result<()> {
        let id = self.statement(piece);
        let (profile, mut tests) = (&band.profiles[&id], Vec::new());
        if profile.depth < band.depth() || self.stamps[piece].filter != Polyhedron::default() {
            return Ok(());
        }
        for (early, row) in band.early_reductions(self.scop, id).into_iter().filter(|pair| genes.sizes[pair.1] > 1) {
            tests.push(band.row(row, id).floor(genes.sizes[row]) * genes.sizes[row] - early - 1);
        }
        let (mut filter, mut members) = (Polyhedron::default(), vec![piece]);
        for test in tests {
            members.push(self.stamps.len());
            self.stamps.push(Stamp {
                filter: filter.clone().with_inequality(-test.clone() - 1),
                ..self.stamps[piece].clone()
            });
            filter = filter.with_inequality(test);
        }
        self.stamps[piece].filter = filter;
        self.rims.extend(&members[1..]);
        group.pieces.extend(&members[1..]);
        let ends = |end: usize| if end == piece { members.clone() } else { vec![end] };
        let narrowed = |link: &Link, source: usize, target: usize| Link {
            source,
            target,
            tied: link
                .tied
                .clone()
                .intersect(&self.stamps[source].filter)
                .intersect(&self.stamps[target].filter.map(Quasi::on_target)),
        };
        let pairs = |link: &Link| {
            ends(link.source)
                .into_iter()
                .flat_map(|source| ends(link.target).into_iter().map(move |target| (source, target)))
                .map(|(a, b)| narrowed(link, a, b))
                .collect::<Vec<_>>()
        };
        group.links = Links::filtered(group.links.0.iter().flat_map(pairs))?;
        Ok(())
    }

    /// Adds the loops inside a tile, after those for the rows in `done`.
    fn points(&mut self, index: usize, child: &Node, mut group: Group, done: &[usize]) -> Result<()> {
        let (band, genes) = (&self.skeleton.bands[index], &self.genome.bands[index]);
        if done.len() == band.rows.len() {
            return self.node(child, group);
        }
        let parts = if genes.fused { Vec::new() } else { group.links.parts(&group.pieces) };
        if parts.len() > 1 {
            return self.sequence(&group.clone(), parts, |nest, _, part| nest.points(index, child, part, done));
        }
        let weight = |&piece: &usize| {
            (
                band.profiles[&self.statement(piece)].depth,
                !self.rims.contains(&piece),
                self.scop[self.statement(piece)].accesses.len(),
            )
        };
        let leader = group.pieces.iter().copied().max_by_key(weight).unwrap_or_default();
        let profile = &band.profiles[&self.statement(leader)];
        let plain = PointGenes::plain(profile.natural_order());
        let own = if self.rims.contains(&leader) { &plain } else { &genes.statements[&self.statement(leader)] };
        let row = own.order.iter().copied().find(|row| !done.contains(row)).unwrap_or_default();
        let is_last = done.len() + 1 == band.rows.len();
        let unrolled: Vec<_> = done
            .iter()
            .copied()
            .filter(|&outer| {
                own.skew && is_last && (own.unroll[outer] > 1 || own.vector.is_some_and(|vector| vector.0 == outer))
            })
            .collect();
        let skewed = |id| unrolled.iter().fold(band.row(row, id), |sum, &outer| sum + band.row(outer, id));
        let is_innermost = is_last && !profile.has_inner;
        self.add_loop(&mut group, genes, !is_innermost || profile.depth == 1, &skewed)?;

        if done.is_empty() && own.pack {
            self.pack(band, leader, own);
        }
        if own.unroll[row] > 1 {
            self.mark(leader, "unroll", format!(", {}", own.unroll[row]));
        }
        if let Some((_, halvings)) = own.vector.filter(|vector| vector.0 == row) {
            self.mark(leader, "vectorize", format!(", {}", (self.hardware.lanes(profile) >> halvings).max(2)));
        } else if is_innermost
            && profile.written(row) == Stride::Zero
            && own.unroll.iter().all(|&copies| copies == 1)
            && own.vector.is_none()
        {
            self.mark(leader, "scalar_repl", String::new());
        }
        self.points(index, child, group, &[done, &[row]].concat())
    }

    /// Packs each operand that is read along the vector row and reused along another, with the
    /// vector's dimension last.
    fn pack(&mut self, band: &Band, piece: usize, genes: &PointGenes) {
        let id = self.statement(piece);
        let (profile, along) =
            (&band.profiles[&id], genes.vector.map_or(genes.order[genes.order.len() - 1], |vector| vector.0));
        for (access, last) in profile.reused_along(along) {
            let dimensions = 0..self.scop[self.scop[id].accesses[access].array].dimensions();
            let order: Vec<_> = dimensions.filter(|&at| at != last).chain([last]).map(|at| at + 1).collect();
            self.mark(piece, "pack", format!(", [{}], {order:?}", access));
        }
    }
}
