//! A cheap measure of what a schedule costs, from the strides and the reuse of its loops. It compiles nothing, asks isl
//! nothing, and is good only for ranking.

use super::order::Orders;
use crate::math::{Echelon, Row, Var};
use crate::model::{ArrayId, Scop, StatementId};
use crate::transform::{AffineSchedule, Piece};

/// Common sizes of the first two caches, in lines, each with the cycles that a miss costs when it is prefetched.
const CACHES: [(f64, f64); 2] = [(512.0, 1.5), (16384.0, 5.0)];
const LINE_BYTES: f64 = 64.0;
/// What compilers use unless they are told otherwise.
const VECTOR_BYTES: f64 = 32.0;
/// The cycles for one operand, for one that lies in another row each time, and for starting a loop.
const OPERAND_CYCLES: f64 = 0.5;
const FAR_CYCLES: f64 = 0.5;
const LOOP_CYCLES: f64 = 8.0;
/// The cycles of a pass that waits for the last one's sum, or for an element that the last one stored.
const SUM_CYCLES: f64 = 4.0;
const RECURRENCE_CYCLES: f64 = 8.0;
/// Vectors that run backward are shuffled. A store that stays put in the loop around lets the compiler unroll and jam.
const BACKWARD_FACTOR: f64 = 1.3;
const JAMMED_FACTOR: f64 = 0.85;
/// Statements that share a loop and an array find some of it in the cache.
const FUSED_FACTOR: f64 = 0.99;
/// A further counter in a row, a reversal or a shift seldom gains, and makes the bounds more complex. The first two count for
/// more than they cost, so that other loop orders are tried before such variants of one.
const SKEW_FACTOR: f64 = 1.2;
const REVERSAL_FACTOR: f64 = 1.15;
/// So does each of them in a light statement, or a statement that shares the innermost loop, by this factor on the whole.
const CLUTTER_FACTOR: f64 = 1.025;
const SHIFT_FACTOR: f64 = 1.003;
/// A shallower statement inside the innermost loop is a test in each pass, which also keeps a sum out of its register.
const INTRUDED_FACTOR: f64 = 1.5;
/// A loop that skips most of its values tests each one.
const SPARSE_FACTOR: f64 = 2.0;
/// A statement with this share of the busiest one's instances is heavy. So many of those are described to a learner.
const HEAVY_SHARE: f64 = 0.1;
const DESCRIBED: usize = 4;
/// The numbers that describe one of them, and of those the ones that name its innermost loops.
const TRAITS: usize = 12;
const NAMED_LOOPS: usize = 3;

/// The elements of an array that a statement names with one linear part.
struct Reference {
    array: ArrayId,
    bytes: f64,
    is_real: bool,
    /// For each subscript, the factor of each counter. Data that decides one is taken to depend on all.
    matrix: Vec<Vec<f64>>,
    /// The constants of the element that is written, and of those that are read.
    written: Option<Vec<f64>>,
    read: Vec<Vec<f64>>,
}

struct Work {
    ranges: Vec<(i64, i64)>,
    instances: f64,
    references: Vec<Reference>,
}

pub struct Locality {
    works: Vec<Work>,
    /// All statements, the busiest first, and how many of them are heavy.
    pub by_weight: Vec<StatementId>,
    heavy: usize,
}

/// What is known of a schedule before it is compiled.
pub struct Estimate {
    pub cycles: f64,
    /// The heavy statements' loops, each reduced by those around it. Schedules that agree in them are a class.
    pub class: Vec<Vec<Row>>,
    /// Numbers to learn from.
    pub features: Vec<f64>,
}

/// One statement under a schedule.
struct Nest {
    rows: Vec<Row>,
    /// For each of those loops, outermost first: how the counters move in one pass, and about how many passes it has.
    moves: Vec<Vec<f64>>,
    trips: Vec<f64>,
    /// The depth of the innermost in the tree, and whether some loop skips values.
    depth: usize,
    is_sparse: bool,
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

/// The columns of the inverse of rows that are 0 in the leading columns of all earlier ones.
fn inverse_columns(rows: &[Row], leading: &[usize]) -> Vec<Vec<f64>> {
    let real: Vec<Vec<_>> =
        rows.iter().map(|row| row.coefficients.iter().map(|&factor| factor as f64).collect()).collect();
    let column = |level: usize| {
        let mut solution = vec![0.0; rows.len()];
        for at in (0..rows.len()).rev() {
            solution[leading[at]] = (f64::from(at == level) - dot(&real[at], &solution)) / real[at][leading[at]];
        }
        solution
    };
    (0..rows.len()).map(column).collect()
}

impl Nest {
    fn of(piece: &Piece, work: &Work) -> Nest {
        let (mut basis, mut depth) = (Echelon::default(), 0);
        for (at, level) in piece.levels.iter().enumerate() {
            let coefficients =
                (0..work.ranges.len()).map(|counter| level.value.coefficient(Var::Counter(counter))).collect();
            if basis.add(coefficients).unwrap_or(false) {
                depth = at;
            }
        }
        let Echelon { rows, leading } = basis;
        let mut moves = if rows.len() == work.ranges.len() { inverse_columns(&rows, &leading) } else { Vec::new() };
        let is_sparse = moves.iter().flatten().any(|step| step.fract() != 0.0);
        let mut trips = Vec::new();
        for steps in &mut moves {
            let least = steps.iter().map(|step| step.abs()).filter(|&step| step > 1e-9).fold(1.0, f64::min);
            steps.iter_mut().for_each(|step| *step /= least);
            let passes = steps.iter().zip(&work.ranges).map(|(step, (low, high))| (high - low + 1) as f64 / step.abs());
            trips.push(passes.fold(f64::INFINITY, f64::min).max(1.0));
        }
        Nest { rows, moves, trips, depth, is_sparse }
    }

    /// How the reference's subscripts move in one pass of the loop at `level`.
    fn stride(&self, reference: &Reference, level: usize) -> Vec<f64> {
        reference.matrix.iter().map(|factors| dot(factors, &self.moves[level])).collect()
    }

    /// The cache lines that the loops from `level` inward touch.
    fn lines(&self, work: &Work, level: usize) -> f64 {
        let of_reference = |reference: &Reference| {
            let mut spans = vec![1.0; reference.matrix.len()];
            let (mut points, mut neighbours) = (1.0, 1.0f64);
            for inner in level..self.trips.len() {
                let stride = self.stride(reference, inner);
                spans.iter_mut().zip(&stride).for_each(|(span, step)| *span += step.abs() * (self.trips[inner] - 1.0));
                points *= if is_still(&stride) { 1.0 } else { self.trips[inner] };
                let along = along_row(&stride).filter(|&step| step != 0.0);
                neighbours = along.map_or(neighbours, |step| {
                    neighbours.max((LINE_BYTES / reference.bytes / step.abs()).min(self.trips[inner]))
                });
            }
            spans.iter().product::<f64>().min(points) / neighbours
        };
        work.references.iter().map(of_reference).sum()
    }

    /// The misses in a cache of so many lines. What one pass of a loop touches is reused by the next, if it fits.
    fn misses(&self, work: &Work, capacity: f64) -> f64 {
        match (0..=self.trips.len()).find(|&level| self.lines(work, level) <= capacity).unwrap_or(self.trips.len()) {
            0 => 0.0,
            fitting => {
                let instances: f64 = self.trips[fitting - 1..].iter().product();
                self.lines(work, fitting - 1) * (work.instances / instances).max(1.0)
            }
        }
    }

    /// The least cycles that a pass of the innermost loop waits for an earlier one.
    fn latency(&self, work: &Work) -> f64 {
        let Some(innermost) = self.moves.len().checked_sub(1) else { return 0.0 };
        let of_reference = |reference: &Reference| {
            let (written, stride) = (reference.written.as_ref()?, self.stride(reference, innermost));
            if is_still(&stride) {
                return (reference.is_real && reference.read.contains(written)).then_some(SUM_CYCLES);
            }
            let is_behind = |read: &Vec<f64>| {
                let gap: Vec<_> = written.iter().zip(read).map(|(ahead, behind)| ahead - behind).collect();
                let passes = dot(&gap, &stride) / dot(&stride, &stride);
                passes > 0.0 && gap.iter().zip(&stride).all(|(gap, step)| (gap - passes * step).abs() < 1e-9)
            };
            reference.read.iter().any(is_behind).then_some(RECURRENCE_CYCLES)
        };
        work.references.iter().filter_map(of_reference).fold(0.0, f64::max)
    }

    /// For each reference, its step along a row in the innermost loop, or `None` if it crosses rows.
    fn steps(&self, work: &Work) -> Vec<Option<f64>> {
        let innermost = self.moves.len().checked_sub(1);
        let step = |reference| innermost.map_or(Some(0.0), |level| along_row(&self.stride(reference, level)));
        work.references.iter().map(step).collect()
    }

    fn suits_vectors(&self, work: &Work) -> bool {
        self.latency(work) == 0.0 && self.steps(work).iter().all(|step| step.is_some_and(|step| step.abs() <= 1.0))
    }

    /// The cycles of one instance, without its misses.
    fn cycles(&self, work: &Work, in_vectors: bool) -> f64 {
        let steps = self.steps(work);
        let operands = |(reference, step): (&Reference, &Option<f64>)| {
            let count = (reference.read.len() + usize::from(reference.written.is_some())) as f64;
            let share = if in_vectors { reference.bytes / VECTOR_BYTES } else { 1.0 };
            match *step {
                Some(0.0) => 0.0,
                Some(step) => {
                    count * share * OPERAND_CYCLES * if in_vectors && step < 0.0 { BACKWARD_FACTOR } else { 1.0 }
                }
                None => count * (OPERAND_CYCLES + FAR_CYCLES),
            }
        };
        let operands: f64 = work.references.iter().zip(&steps).map(operands).sum();
        let is_jammed =
            |around| work.references.iter().any(|one| one.written.is_some() && is_still(&self.stride(one, around)));
        let factor =
            if in_vectors && self.moves.len().checked_sub(2).is_some_and(is_jammed) { JAMMED_FACTOR } else { 1.0 };
        (factor * operands).max(self.latency(work)) + LOOP_CYCLES / self.trips.last().unwrap_or(&LOOP_CYCLES)
    }
}

fn is_still(stride: &[f64]) -> bool {
    along_row(stride) == Some(0.0)
}

/// The step of the last subscript, if no other moves.
fn along_row(stride: &[f64]) -> Option<f64> {
    stride.split_last().map_or(Some(0.0), |(&last, others)| others.iter().all(|step| step.abs() < 1e-9).then_some(last))
}

fn references(scop: &Scop, id: StatementId) -> Vec<Reference> {
    let depth = scop[id].depth();
    let mut all = Vec::<Reference>::new();
    for (access, case) in scop[id].accesses.iter().filter_map(|access| Some((access, access.cases.first()?))) {
        let factors = |subscript: &Option<crate::math::QuasiAffine>| {
            let factor = |var| subscript.as_ref().map_or(LINE_BYTES, |subscript| subscript.coefficient(var) as f64);
            (0..depth).map(Var::Counter).map(factor).collect()
        };
        let matrix: Vec<_> = case.subscripts.iter().map(factors).collect();
        let constants: Vec<_> =
            case.subscripts.iter().map(|one| one.as_ref().map_or(0.0, |one| one.constant as f64)).collect();
        let at =
            all.iter().position(|other| other.array == access.array && other.matrix == matrix).unwrap_or(all.len());
        if at == all.len() {
            let element = scop[access.array].element;
            let (bytes, is_real) = (element.bytes() as f64, !element.is_integer());
            all.push(Reference { array: access.array, bytes, is_real, matrix, written: None, read: Vec::new() });
        }
        all[at].read.extend(access.reads.then(|| constants.clone()));
        all[at].written = access.writes.then_some(constants).or(all[at].written.take());
    }
    all
}

impl Locality {
    /// At the sizes of `orders`.
    pub fn of(scop: &Scop, orders: &Orders) -> Locality {
        let work = |id: StatementId| {
            let ranges = orders.ranges(id).map_or_else(|| vec![(0, 0); scop[id].depth()], <[_]>::to_vec);
            let instances = ranges.iter().map(|(low, high)| (high - low + 1) as f64).product();
            Work { ranges, instances, references: references(scop, id) }
        };
        let works: Vec<_> = scop.ids().map(work).collect();
        let mut by_weight: Vec<_> = scop.ids().collect();
        by_weight.sort_by(|one, other| works[other.0].instances.total_cmp(&works[one.0].instances));
        let heavy =
            by_weight.partition_point(|id| works[id.0].instances >= HEAVY_SHARE * works[by_weight[0].0].instances);
        Locality { works, by_weight, heavy }
    }

    pub fn heavy(&self) -> &[StatementId] {
        &self.by_weight[..self.heavy]
    }

    /// The loops that two statements really share. A shift may have moved one's iterations wholly past the other's.
    fn shared_loops(&self, [one, other]: [&Piece; 2], orders: &Orders) -> usize {
        let range = |piece: &Piece, level: usize| {
            let value = orders.fixed(&piece.levels[level].value);
            let terms = (0..).map(Var::Counter).zip(&self.works[piece.statement.0].ranges);
            terms.fold([value.constant as f64; 2], |[least, greatest], (var, &(low, high))| {
                let [a, b] = [low, high].map(|end| value.coefficient(var) as f64 * end as f64);
                [least + a.min(b), greatest + a.max(b)]
            })
        };
        let overlaps = |&level: &usize| {
            let [one, other] = [range(one, level), range(other, level)];
            one[0] <= other[1] && other[0] <= one[1]
        };
        (0..one.shared_depth(other)).take_while(overlaps).count()
    }

    /// `schedule` has one piece for each statement, with affine rows.
    pub fn estimate(&self, scop: &Scop, orders: &Orders, schedule: &AffineSchedule) -> Estimate {
        let pieces = schedule.tree(scop).pieces;
        let nests: Vec<_> = pieces.iter().zip(&self.works).map(|(piece, work)| Nest::of(piece, work)).collect();
        let suit_vectors: Vec<_> = nests.iter().zip(&self.works).map(|(nest, work)| nest.suits_vectors(work)).collect();
        let (mut cycles, mut clutter, mut features) = (0.0, 0.0, Vec::new());
        for &StatementId(id) in &self.by_weight {
            let (piece, nest, work) = (&pieces[id], &nests[id], &self.works[id]);
            let (mut in_vectors, mut fused, mut company, mut is_intruded) = (suit_vectors[id], 0, 0, false);
            for other in (0..pieces.len()).filter(|&other| other != id) {
                let shared = self.shared_loops([piece, &pieces[other]], orders);
                let is_used = |own: &Reference| self.works[other].references.iter().any(|one| one.array == own.array);
                fused = fused.max(if work.references.iter().any(is_used) { shared } else { 0 });
                if shared > nest.depth {
                    // One that runs in only some passes puts a test in the loop, or cuts it in pieces.
                    in_vectors &= suit_vectors[other] || nests[other].depth < nest.depth;
                    is_intruded |= nests[other].depth < nest.depth;
                    company += 1 + usize::from(nests[other].depth != nest.depth);
                }
            }
            let factors = || nest.rows.iter().flat_map(|row| &row.coefficients);
            let skews = factors().map(|factor| factor.abs()).sum::<i64>() as f64 - nest.rows.len() as f64;
            let reversals = factors().filter(|&&factor| factor < 0).count() as f64;
            let is_shifted = |value: &crate::math::QuasiAffine| orders.fixed(value).constant != 0;
            let shifts = piece.levels.iter().filter(|level| is_shifted(&level.value)).count() as f64;
            let misses = CACHES.map(|(capacity, _)| nest.misses(work, capacity));
            let own = work.instances * nest.cycles(work, in_vectors) * if nest.is_sparse { SPARSE_FACTOR } else { 1.0 }
                + misses.iter().zip(CACHES).map(|(misses, (_, cycles))| misses * cycles).sum::<f64>();
            let own = own
                * FUSED_FACTOR.powi(fused.min(nest.depth) as i32)
                * if is_intruded { INTRUDED_FACTOR } else { 1.0 }
                * SKEW_FACTOR.powf(skews)
                * REVERSAL_FACTOR.powf(reversals)
                * SHIFT_FACTOR.powf(shifts);
            cycles += own;
            clutter += if self.heavy().contains(&StatementId(id)) { company as f64 } else { skews + reversals };
            if features.len() < DESCRIBED * TRAITS {
                let traits =
                    [own.ln(), f64::from(in_vectors), misses[0].ln_1p(), misses[1].ln_1p(), skews, reversals, shifts];
                features.extend(traits.into_iter().chain([fused as f64, company as f64]));
                // A loop's row as one number, in balanced ternary.
                let number = |row: &Row| row.coefficients.iter().fold(0.0, |sum, &factor| 3.0 * sum + factor as f64);
                features.extend(nest.rows.iter().rev().map(number).chain([0.0; NAMED_LOOPS]).take(NAMED_LOOPS));
            }
        }
        cycles *= CLUTTER_FACTOR.powf(clutter);
        features.push(cycles.ln());
        Estimate { cycles, class: self.heavy().iter().map(|id| nests[id.0].rows.clone()).collect(), features }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recipe::parse_schedule;
    use crate::testing::region_of;

    #[test]
    fn loop_orders_are_ranked_by_their_strides_and_told_apart_by_class() {
        let region = region_of("bench_kernels/matmult.c");
        let orders = Orders::new(region.scop(), &[300]).unwrap();
        let locality = Locality::of(region.scop(), &orders);
        let estimate = |rows: &str| {
            let step = parse_schedule(region.scop(), "", &format!("S0: (0); S1: (1, {rows})")).unwrap();
            locality.estimate(region.scop(), &orders, &step.schedule.value)
        };
        let cycles = ["i, k, j", "i, k, -j", "i, j, k", "j, k, i"].map(|rows| estimate(rows).cycles);
        assert!(cycles.is_sorted_by(|cheaper, dearer| cheaper < dearer), "{cycles:?}");
        assert_eq!(estimate("i, k, j").class, estimate("2 * i, k + i, j + n").class);
        assert_ne!(estimate("i, k, j").class, estimate("k, i, j").class);
    }
}
