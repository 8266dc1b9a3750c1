//! How one statement behaves along each row of a band.

use super::genome::{Packing, PointGenes, Tile};
use crate::diagnostic::Result;
use crate::lower::{dot_length, lane_bytes};
use crate::math::{QuasiAffine, Row, Var, gauss};
use crate::model::{Case, Scop, Statement, StatementId, Step, Update};
use crate::space::Extents;
use crate::transform::{Level, Uncarried, UncarriedEdge, is_independent};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// The same element again.
    Zero,
    /// The neighbouring element.
    Unit,
    Far,
}

pub struct Use {
    pub access: usize,
    pub writes: bool,
    /// Along each row of the band: the stride, and the array's last dimension that moves.
    pub strides: Vec<(Stride, Option<usize>)>,
}

pub struct Profile {
    pub depth: usize,
    /// Whether the statement has more than one instance along each row.
    pub moves: Vec<bool>,
    /// Whether it depends on itself along each row, with the other loops fixed.
    pub serial: Vec<bool>,
    /// Its accesses to arrays.
    pub uses: Vec<Use>,
    /// Whether loops further inside still run over it.
    pub has_inner: bool,
    /// Whether it reads an array that it writes.
    pub is_in_place: bool,
    /// The size of the widest element that it accesses.
    pub bytes: i64,
    /// The size of the widest number that it computes with.
    pub lane_bytes: i64,
    /// If it sums products of narrow integers, the most that a lane can take at once. Otherwise 1.
    pub dot: i64,
    /// About how many values each row takes, and how many instances there are.
    pub extents: Vec<i64>,
    pub instances: f64,
    /// About how many iterations its own innermost loop has.
    pub length: i64,
    /// The row along which it is a sum that may be reassociated, and contiguous.
    pub summed: Option<usize>,
    /// A row along which only one iteration writes what the others read, and a form that is 0 there.
    pub pivot: Option<(usize, QuasiAffine)>,
}

/// The weights in [`Profile::cost`]. An access that crosses rows takes a new cache line in every iteration, and a store
/// also has to write it back. A recurrence keeps vectors out, but stays in the cache, so it is less bad than that.
const FAR_ACCESS_COST: usize = 4;
const FAR_STORE_COST: usize = 2;
const RECURRENCE_COST: usize = 3;

/// How far a subscript moves in one iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Move {
    None,
    /// To the nearest whole number, by at most 1.
    Near,
    Far,
}

/// How `subscript` moves along each row of `basis` while the others stay fixed. The basis has one row for each counter.
fn moves_along(basis: &[Level], subscript: &QuasiAffine) -> Result<Vec<Move>> {
    let depth = basis.len();
    // The columns are the counters, the rows of the basis, and the subscript. Each form says what one of those is.
    let definition = |value: &QuasiAffine, defined: usize| {
        let counters = (0..depth).map(|at| value.coefficient(Var::Counter(at)));
        Row { coefficients: counters.chain((0..=depth).map(|at| -i64::from(at == defined))).collect(), constant: 0 }
    };
    let mut rows = basis.iter().enumerate().map(|(at, row)| definition(&row.value, at)).collect();
    let mut form = [definition(subscript, depth)];
    // That leaves a multiple of the subscript as a sum of the rows.
    gauss(&mut rows, &mut form, &(0..depth).collect::<Vec<_>>())?;
    let size = |column: usize| i128::from(form[0].coefficients[column]).abs();
    let along = |at: usize| match size(depth + at) {
        0 => Move::None,
        factor if 2 * factor < 3 * size(2 * depth) => Move::Near,
        _ => Move::Far,
    };
    Ok((0..depth).map(along).collect())
}

/// An access's stride along each row, which is given by its place in `basis`, and the last dimension that moves.
fn strides(
    case: &Case,
    is_contiguous: bool,
    basis: &[Level],
    places: &[Option<usize>],
) -> Vec<(Stride, Option<usize>)> {
    // A subscript that is not affine, or that overflows, may go anywhere.
    let known: Vec<_> = case.subscripts.iter().map(|subscript| moves_along(basis, subscript.as_ref()?).ok()).collect();
    let stride = |place: &Option<usize>| {
        let along = |moves: &Vec<Move>| place.map_or(Move::None, |at| moves[at]);
        let moves: Vec<_> = known.iter().map(|moves| moves.as_ref().map_or(Move::Far, along)).collect();
        let stride = match moves.iter().position(|&step| step != Move::None) {
            None => Stride::Zero,
            Some(at) if at + 1 == moves.len() && moves[at] == Move::Near && is_contiguous => Stride::Unit,
            Some(_) => Stride::Far,
        };
        (stride, moves.iter().rposition(|&step| step != Move::None))
    };
    places.iter().map(stride).collect()
}

impl Profile {
    /// Whether it walks along the rows of an array in `inner`, crosses them in `outer`, and comes to each element only once.
    pub fn streams_rows(&self, outer: usize, inner: usize) -> bool {
        let streams = |own: &Use| {
            let is_reused = self.rows().any(|row| own.strides[row].0 == Stride::Zero && self.extents[row] > 1);
            own.strides[inner].0 == Stride::Unit && own.strides[outer].0 == Stride::Far && !is_reused
        };
        !self.has_inner && self.uses.iter().any(streams)
    }

    pub fn of(
        scop: &Scop,
        sizes: &Extents,
        id: StatementId,
        outer: &[QuasiAffine],
        band: &[QuasiAffine],
        uncarried: &Uncarried,
    ) -> Result<Profile> {
        let statement = &scop[id];
        let depth = statement.depth();
        // A basis: the independent rows, outermost first, filled up with the counters.
        let mut basis = Vec::<Level>::new();
        let mut places = Vec::new();
        for row in outer.iter().chain(band).cloned().chain((0..depth).map(|at| statement.forward(at))) {
            let fits = row.is_affine() && is_independent(&basis, &row, depth);
            places.push(fits.then_some(basis.len()));
            basis.extend(fits.then(|| row.into()));
        }
        let (in_band, inner) = places[outer.len()..].split_at(band.len());

        let mut uses = Vec::new();
        for (at, access) in
            statement.accesses.iter().enumerate().filter(|(_, access)| scop[access.array].dimensions() > 0)
        {
            let Some(case) = access.cases.first() else { continue };
            let is_contiguous = matches!(scop[access.array].path.last(), Some(Step::Index { .. }));
            uses.push(Use {
                access: at,
                writes: access.writes,
                strides: strides(case, is_contiguous, &basis, in_band),
            });
        }
        let serial = |place: &Option<usize>, uncarried: &Uncarried| {
            let Some(moved) = *place else { return Ok(false) };
            let mut others = basis.iter().enumerate().filter(|(at, _)| *at != moved);
            others
                .try_fold(uncarried.among(&[id.0]), |uncarried, (_, level)| uncarried.inside(&|_| level.value.clone()))?
                .are_carried_by(&|_| basis[moved].value.clone())
        };
        let bytes = uses
            .iter()
            .map(|used: &Use| scop[statement.accesses[used.access].array].element.bytes() as i64)
            .max()
            .unwrap_or(size_of::<f64>() as i64);
        let mut profile = Profile {
            depth,
            moves: in_band.iter().map(Option::is_some).collect(),
            serial: in_band.iter().map(|place| serial(place, uncarried)).collect::<Result<_>>()?,
            has_inner: inner.iter().any(Option::is_some),
            is_in_place: statement.accesses.iter().any(|write| {
                write.writes && statement.accesses.iter().any(|read| read.reads && read.array == write.array)
            }),
            bytes,
            lane_bytes: lane_bytes(scop, statement).map_or(bytes, |bytes| bytes as i64),
            dot: dot_length(scop, statement),
            extents: band.iter().map(|row| sizes.of(&statement.domain, row)).collect(),
            instances: (0..depth).map(|at| sizes.of(&statement.domain, &Var::Counter(at).into()) as f64).product(),
            length: depth.checked_sub(1).map_or(1, |at| sizes.of(&statement.domain, &Var::Counter(at).into())),
            summed: None,
            pivot: None,
            uses,
        };
        if statement.accesses.iter().any(|access| access.update == Some(Update::Sum)) {
            profile.summed = profile.reductions().into_iter().find(|&row| profile.count(row, Stride::Far) == 0);
        }
        for (row, form) in profile.collisions(statement) {
            let apart = |edge: &UncarriedEdge, sign: i64| {
                let side = form.clone() * sign - 1;
                UncarriedEdge {
                    pairs: edge.pairs.clone().with_inequality(side.on_target()).with_inequality(side),
                    ..*edge
                }
            };
            let sides = Uncarried(
                uncarried.among(&[id.0]).0.iter().flat_map(|edge| [apart(edge, 1), apart(edge, -1)]).collect(),
            );
            if profile.pivot.is_none() && !serial(&in_band[row], &sides)? {
                profile.pivot = Some((row, form));
                profile.serial[row] = false;
            }
        }
        Ok(profile)
    }

    /// Where a write that runs along a serial row meets a read of the same array that stays put.
    fn collisions(&self, statement: &Statement) -> Vec<(usize, QuasiAffine)> {
        let last = |used: &Use| statement.accesses[used.access].cases.first()?.subscripts.last()?.clone();
        let array = |used: &Use| statement.accesses[used.access].array;
        let Some(write) = self.uses.iter().find(|used| used.writes) else { return Vec::new() };
        let rows = self.rows().filter(|&row| self.serial[row] && write.strides[row].0 == Stride::Unit);
        let reads = |row: usize| {
            self.uses.iter().filter(move |read| array(read) == array(write) && read.strides[row].0 == Stride::Zero)
        };
        rows.flat_map(|row| reads(row).filter_map(move |read| Some((row, last(write)? - last(read)?)))).collect()
    }

    pub fn count(&self, row: usize, stride: Stride) -> usize {
        self.uses.iter().filter(|used| used.strides[row].0 == stride).count()
    }

    /// The stride of what it writes. A scalar's is zero.
    pub fn written(&self, row: usize) -> Stride {
        self.uses.iter().find(|used| used.writes).map_or(Stride::Zero, |used| used.strides[row].0)
    }

    pub fn rows(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.moves.len()).filter(|&row| self.moves[row])
    }

    /// The rows along which it accumulates into one element.
    pub fn reductions(&self) -> Vec<usize> {
        self.rows().filter(|&row| self.written(row) == Stride::Zero).collect()
    }

    /// The reads that move along `along` and are reused along another row: each access, and the
    /// dimension that moves.
    pub fn reused_along(&self, along: usize) -> impl Iterator<Item = (usize, usize)> + '_ {
        let is_reused = |used: &&Use| {
            self.rows().any(|row| used.strides[row].0 == Stride::Zero && self.written(row) != Stride::Zero)
        };
        self.uses
            .iter()
            .filter(|used| !used.writes)
            .filter(is_reused)
            .filter_map(move |used| Some((used.access, used.strides[along].1?)))
    }

    /// The reads to pack: each access, and the dimension that becomes its last. Scalars of a product run
    /// along the innermost row.
    pub fn packed(&self, genes: &PointGenes) -> Vec<(usize, usize)> {
        let innermost = genes.order[genes.order.len() - 1];
        let mut packed: Vec<_> = self
            .reused_along(genes.vector.map_or(innermost, |vector| vector.0))
            .filter(|_| !matches!(genes.packing, Packing::None | Packing::Columns))
            .collect();
        let scalars = self.reused_along(innermost).filter(|read| {
            matches!(genes.packing, Packing::All | Packing::Panels) && !packed.iter().any(|other| other.0 == read.0)
        });
        packed.extend(scalars.collect::<Vec<_>>());
        packed
    }

    /// The number of `tiles` outside a packed copy of the access: the rest do not move it.
    pub fn packing_depth(&self, access: usize, tiles: &[Tile]) -> usize {
        let moves = |tile: &Tile| {
            self.uses.iter().any(|used| used.access == access && used.strides[tile.row].0 != Stride::Zero)
        };
        tiles.iter().rposition(moves).map_or(0, |at| at + 1)
    }

    /// How badly a row would do as the innermost loop.
    pub fn cost(&self, row: usize) -> usize {
        FAR_ACCESS_COST * self.count(row, Stride::Far)
            + FAR_STORE_COST * usize::from(self.written(row) == Stride::Far)
            + RECURRENCE_COST * usize::from(self.serial[row] && self.summed != Some(row))
    }

    /// The band's order, with the row that suits it best moved innermost.
    pub fn natural_order(&self) -> Vec<usize> {
        let best = self.rows().min_by_key(|&row| (self.cost(row), std::cmp::Reverse(row))).filter(|_| !self.has_inner);
        (0..self.moves.len()).filter(|&row| Some(row) != best).chain(best).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subscripts_move_along_skewed_and_scaled_rows() {
        let [t, i] = [0, 1].map(|depth| QuasiAffine::from(Var::Counter(depth)));
        // With 2t + i fixed, a step of t takes i back by 2.
        let skewed = [t.clone(), t.clone() * 2 + i.clone()].map(Level::from);
        assert_eq!(moves_along(&skewed, &t).unwrap(), [Move::Near, Move::None]);
        assert_eq!(moves_along(&skewed, &(i.clone() + 5)).unwrap(), [Move::Far, Move::Near]);
        // A step of 2i moves 2i by 1, and 3i by one and a half.
        let scaled = [t, i.clone() * 2].map(Level::from);
        assert_eq!(moves_along(&scaled, &(i.clone() * 2)).unwrap(), [Move::None, Move::Near]);
        assert_eq!(moves_along(&scaled, &(i * 3)).unwrap(), [Move::None, Move::Far]);
    }
}
