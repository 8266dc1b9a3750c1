//! A schedule as rows of quasi-affine expressions for each statement, and the loop tree that those make.

use super::tree::{FACTOR_LIMIT, Level, Piece, Schedule};
use crate::diagnostic::{Error, Result};
use crate::math::isl::Set;
use crate::math::{Atom, Echelon, Op, Polyhedron, QuasiAffine, Var};
use crate::model::{Scop, Statement, StatementId};

/// Building the tree recurses once for each row, so this bounds its stack.
const ROW_LIMIT: usize = 2100;
/// The further pieces for each statement, on average. The test that they partition it takes their square.
const PIECE_LIMIT: usize = 32;

/// The schedule of the instances of a statement that pass a filter. A missing row is 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PieceSchedule {
    pub statement: StatementId,
    pub filter: Polyhedron,
    pub rows: Vec<QuasiAffine>,
}

/// One piece for each statement, in order, then any further ones for statements that are split.
///
/// Instances run in lexicographic order of their rows. Where those are equal, statements run in the
/// source's order, each with its remaining loops as in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineSchedule(pub Vec<PieceSchedule>);

impl PieceSchedule {
    /// All of a statement's instances.
    pub fn whole(statement: StatementId, rows: Vec<QuasiAffine>) -> PieceSchedule {
        PieceSchedule { statement, filter: Polyhedron::default(), rows }
    }
}

/// Whether a recipe could say it. A tuner's tiles might grow past that.
fn has_small_divisors(value: &QuasiAffine) -> bool {
    value.terms().iter().all(|(atom, _)| match atom {
        Atom::Var(_) => true,
        Atom::Apply(Op::Floor(divisor), _) if *divisor > FACTOR_LIMIT => false,
        Atom::Apply(_, operands) => operands.iter().all(has_small_divisors),
    })
}

/// Whether the filters give every instance of the statement exactly one time.
fn is_partition(statement: &Statement, pieces: &[&PieceSchedule]) -> Result<bool> {
    if let [only] = pieces
        && only.filter == Polyhedron::default()
    {
        return Ok(true);
    }
    let domain = Set::of(&statement.domain);
    let mut covered = Set::empty();
    for piece in pieces {
        let instances = domain.intersect(&Set::of(std::slice::from_ref(&piece.filter)));
        if !instances.intersect(&covered).is_empty()? {
            return Ok(false);
        }
        covered = covered.union(&instances);
    }
    domain.is_subset(&covered)
}

impl AffineSchedule {
    /// The remedy for one that is not well formed.
    pub const ADVICE: &str =
        "give every statement its times, as in \"S0: (i, j); S1: (i + 1, j)\"; `polyseek deps` lists the statements";

    /// Checks that every instance has exactly one time. That says nothing of the dependences.
    pub fn check(&self, scop: &Scop) -> Result<()> {
        let refusal = |message: String| Err(Error::refused(message).remedy(AffineSchedule::ADVICE));
        if self.dimensions() > ROW_LIMIT || self.0.len() > (1 + PIECE_LIMIT) * scop.statements.len() + 1 {
            return refusal(format!("more than {ROW_LIMIT} dimensions, or {PIECE_LIMIT} pieces a statement"));
        }
        let mut expressions = self.0.iter().flat_map(|piece| piece.rows.iter().chain(piece.filter.constraints()));
        if !expressions.all(has_small_divisors) {
            return refusal(format!("a floor divides by more than {FACTOR_LIMIT}"));
        }
        for id in scop.ids() {
            let pieces: Vec<_> = self.0.iter().filter(|piece| piece.statement == id).collect();
            if pieces.is_empty() {
                return refusal(format!("{id} has no schedule"));
            }
            if !is_partition(&scop[id], &pieces)? {
                return refusal(format!("{id} has instances with no time, or with two"));
            }
        }
        Ok(())
    }

    pub fn dimensions(&self) -> usize {
        self.0.iter().map(|piece| piece.rows.len()).max().unwrap_or(0)
    }

    pub fn row(&self, piece: usize, dimension: usize) -> QuasiAffine {
        self.0[piece].rows.get(dimension).cloned().unwrap_or_default()
    }

    /// The loop tree. A dimension in which the statements at hand differ only by constants is a
    /// sequence, and any other a loop.
    pub fn tree(&self, scop: &Scop) -> Schedule {
        self.tree_with_dimensions(scop).0
    }

    /// The loop tree, and for each piece the dimension that each of its loops came from.
    pub fn tree_with_dimensions(&self, scop: &Scop) -> (Schedule, Vec<Vec<usize>>) {
        let without_loops = |piece: &PieceSchedule| Piece {
            statement: piece.statement,
            filter: piece.filter.clone(),
            levels: Vec::new(),
            positions: Vec::new(),
        };
        let mut builder = TreeBuilder {
            schedule: self,
            scop,
            pieces: self.0.iter().map(without_loops).collect(),
            dimensions: vec![Vec::new(); self.0.len()],
        };
        let mut all: Vec<_> = (0..self.0.len()).collect();
        all.sort_by_key(|&at| self.0[at].statement);
        builder.place(all, 0, &mut 0);
        (Schedule { pieces: builder.pieces }, builder.dimensions)
    }
}

struct TreeBuilder<'a> {
    schedule: &'a AffineSchedule,
    scop: &'a Scop,
    pieces: Vec<Piece>,
    dimensions: Vec<Vec<usize>>,
}

impl TreeBuilder<'_> {
    /// Places the pieces of `group` from `dimension` on. `next` is the next free position.
    fn place(&mut self, mut group: Vec<usize>, dimension: usize, next: &mut i64) {
        let schedule = self.schedule;
        if dimension == schedule.dimensions() {
            return group.into_iter().for_each(|at| self.complete(at, next));
        }
        let time = |at: usize| schedule.row(at, dimension);
        let first = time(group[0]);
        let repeats = |at: usize| {
            time(at).is_affine()
                && !is_independent(&self.pieces[at].levels, &time(at), self.scop[self.pieces[at].statement].depth())
        };
        let is_step = |&at: &usize| !time(at).has_counter() && (time(at) - &first).as_constant().is_some();
        if group.iter().all(is_step) || (group.len() == 1 && repeats(group[0])) {
            group.sort_by_key(|&at| time(at).constant);
            return group
                .chunk_by(|&a, &b| time(a) == time(b))
                .for_each(|part| self.place(part.to_vec(), dimension + 1, next));
        }
        for &at in &group {
            self.pieces[at].levels.push(time(at).into());
            self.pieces[at].positions.push(*next);
            self.dimensions[at].push(dimension);
        }
        *next += 1;
        self.place(group, dimension + 1, &mut 0);
    }

    /// Gives a piece loops of its own for the counters that its times leave free.
    fn complete(&mut self, at: usize, next: &mut i64) {
        let piece = &mut self.pieces[at];
        let statement = &self.scop[piece.statement];
        for counter in (0..statement.depth()).map(|depth| statement.forward(depth)) {
            if is_independent(&piece.levels, &counter, statement.depth()) {
                piece.levels.push(counter.into());
            }
        }
        piece.positions.push(*next);
        piece.positions.resize(piece.depth() + 1, 0);
        *next += 1;
    }
}

/// Whether the affine `value` can vary while the affine ones among `levels` stay fixed.
pub fn is_independent(levels: &[Level], value: &QuasiAffine, depth: usize) -> bool {
    let mut basis = Echelon::default();
    let mut values = levels.iter().map(|level| &level.value).filter(|value| value.is_affine()).chain([value]);
    let add = |_, value: &QuasiAffine| basis.add((0..depth).map(|at| value.coefficient(Var::Counter(at))).collect());
    values.try_fold(false, add).unwrap_or(true)
}
