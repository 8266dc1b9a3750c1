//! The point generator: it fixes one variable at a time, in order.
//!
//! The Fourier-Motzkin projections onto the first k variables give variable k its range once the
//! earlier ones are fixed. They are added to the solver's constraints, so propagation applies them.
//! A rational projection has integer holes, and a large one is cut short, so every value is also
//! confirmed by finding a whole point behind it.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::project::Elimination;
use super::solver::Mark;
use super::{Answer, Constraint, Polytope, Row, Solver, lp};

pub type Point = Vec<i64>;

/// Projections are kept up to this many rows, and computed for blocks up to this many variables.
const PROJECTION_ROWS: usize = 160;
const PROJECTION_VARIABLES: usize = 24;
/// A projection with more constraints than this goes through LP redundancy removal.
const UNPRUNED_ROWS: usize = 24;
/// Branchings allowed for confirming one value, where giving up only costs variety.
const QUICK_BUDGET: usize = 60;

/// What a caller would like one variable to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wish {
    /// The possible value nearest this one.
    Near(i64),
    /// Any possible value, with equal odds.
    Random,
}

/// The points of a non-empty polytope.
#[derive(Clone)]
pub struct Generator {
    solver: Solver,
    /// A point inside the solver's current ranges.
    witness: Point,
}

impl Generator {
    /// `witness` is a point of the polytope.
    pub fn new(polytope: &Polytope, witness: Point) -> Option<Generator> {
        let Generator { mut solver, witness } = Generator::unprojected(polytope, witness)?;
        let implied: Vec<_> = polytope.blocks().iter().flat_map(|block| projections(polytope, block)).collect();
        let mut implied = Polytope::new(polytope.bounds.clone(), implied).constraints;
        implied.retain(|constraint| !polytope.constraints.contains(constraint));
        solver.add(&implied).then_some(Generator { solver, witness })
    }

    /// The same without projections. It is far quicker to make, and searches more for each point.
    pub fn unprojected(polytope: &Polytope, witness: Point) -> Option<Generator> {
        Some(Generator { solver: Solver::new(polytope).filter(|_| polytope.contains(&witness))?, witness })
    }

    /// The variable's range, given the variables fixed so far. Not every value in it need be possible.
    pub fn range(&self, var: usize) -> (i64, i64) {
        self.solver.ranges()[var]
    }

    /// The solver's work so far.
    pub fn work(&self) -> u64 {
        self.solver.work()
    }

    /// Fixes `var` if a point with that value is found within `budget`. Returns the answer's kind:
    /// `Some(true)` fixed, `Some(false)` impossible, `None` unknown.
    fn fix_within(&mut self, var: usize, value: i64, budget: usize) -> Option<bool> {
        let mark = self.solver.mark();
        let answer = match self.solver.narrow(var, value, value) {
            true if self.witness[var] == value => return Some(true),
            true => self.solver.repair(&self.witness, mark, budget),
            false => Answer::Empty,
        };
        if let Answer::Found(point) = answer {
            self.witness = point;
            return Some(true);
        }
        self.solver.undo(mark);
        (answer == Answer::Empty).then_some(false)
    }

    /// Fixes `var` if that is quickly seen to be possible.
    pub fn try_fix(&mut self, var: usize, value: i64) -> bool {
        self.fix_within(var, value, QUICK_BUDGET) == Some(true)
    }

    /// Fixes `var` if and only if that is possible. A hard case asks an LP for the range first.
    fn fix(&mut self, var: usize, value: i64) -> bool {
        self.fix_within(var, value, QUICK_BUDGET).unwrap_or_else(|| {
            let (low, high) = self.solver.range_by_lp(var);
            (low..=high).contains(&value) && self.fix_within(var, value, usize::MAX) == Some(true)
        })
    }

    /// The values that `var` is quickly seen to allow.
    pub fn values(&mut self, var: usize) -> Vec<i64> {
        let (low, high) = self.range(var);
        let mark = self.solver.mark();
        let known = self.witness[var];
        let possible = |&value: &i64| {
            let possible = value == known || self.try_fix(var, value);
            self.solver.undo(mark);
            possible
        };
        let values: Vec<_> = (low..=high).filter(possible).collect();
        values
    }

    /// Fixes `var` at `value`, which [`Generator::values`] has just listed.
    pub fn choose(&mut self, var: usize, value: i64) {
        self.fix_within(var, value, usize::MAX);
    }

    /// Grants the wishes in the order given, then sets the other variables as near 0 as it can.
    pub fn grant(&self, wishes: &[(usize, Wish)], random: &mut impl Rng) -> Point {
        let mut state = self.clone();
        let rest = (0..self.witness.len()).map(|var| (var, Wish::Near(0)));
        for (var, wish) in wishes.iter().copied().chain(rest) {
            let (low, high) = state.range(var);
            if low == high {
                continue;
            }
            let mut values: Vec<_> = (low..=high).collect();
            match wish {
                Wish::Near(target) => values.sort_by_key(|value| ((value - target).abs(), value.abs(), -value)),
                Wish::Random => values.shuffle(random),
            }
            // The witness's own value is among them, and always succeeds.
            values.into_iter().any(|value| state.try_fix(var, value));
        }
        state.witness
    }

    /// Completes a partial point, whose values are kept as far as they are possible, toward 0.
    pub fn complete(&self, partial: &[(usize, i64)]) -> Point {
        let wishes: Vec<_> = partial.iter().map(|&(var, value)| (var, Wish::Near(value))).collect();
        self.grant(&wishes, &mut rand_chacha::ChaCha8Rng::seed_from_u64(0))
    }

    /// A random point. Fixing variables in turn favours thin parts of the polytope, so `sweeps`
    /// rounds of a walk whose stationary distribution is uniform follow.
    pub fn draw(&self, sweeps: usize, random: &mut impl Rng) -> Point {
        let wishes: Vec<_> = (0..self.witness.len()).map(|var| (var, Wish::Random)).collect();
        let mut point = self.grant(&wishes, random);
        for var in (0..sweeps).flat_map(|_| 0..wishes.len()) {
            let (low, high) = self.range(var);
            let old = point[var];
            point[var] = random.random_range(low..=high);
            let holds = |&index: &usize| self.solver.constraints()[index].value(&point) >= 0;
            if point[var] != old && !self.solver.watchers(var).iter().all(holds) {
                point[var] = old;
            }
        }
        point
    }

    /// Every distinct assignment of `vars` that some point has, in lexicographic order, each as a
    /// whole point that is completed toward 0. Memory does not grow with their number.
    pub fn stream(&self, vars: Vec<usize>) -> impl Iterator<Item = Point> + use<> {
        let state = self.clone();
        let first = Level { mark: state.solver.mark(), next: i64::MIN };
        Stream { state, vars, levels: vec![first] }
    }
}

struct Level {
    mark: Mark,
    /// The least value not tried yet.
    next: i64,
}

struct Stream {
    state: Generator,
    vars: Vec<usize>,
    levels: Vec<Level>,
}

impl Iterator for Stream {
    type Item = Point;

    fn next(&mut self) -> Option<Point> {
        loop {
            let depth = self.levels.len().checked_sub(1)?;
            self.state.solver.undo(self.levels[depth].mark);
            let Some(&var) = self.vars.get(depth) else {
                self.levels.pop();
                return Some(self.state.complete(&[]));
            };
            let (low, high) = self.state.range(var);
            match (low.max(self.levels[depth].next)..=high).find(|&value| self.state.fix(var, value)) {
                Some(value) => {
                    self.levels[depth].next = value + 1;
                    self.levels.push(Level { mark: self.state.solver.mark(), next: i64::MIN });
                }
                None => _ = self.levels.pop(),
            }
        }
    }
}

/// The constraints of the block's successive projections, last variable first, as far as they fit.
fn projections(polytope: &Polytope, block: &[usize]) -> Vec<Constraint> {
    if !(2..=PROJECTION_VARIABLES).contains(&block.len()) {
        return Vec::new();
    }
    let of_block =
        polytope.constraints.iter().filter(|constraint| constraint.terms.iter().any(|term| block.contains(&term.0)));
    let mut rows: Vec<Row> = of_block.map(|constraint| constraint.to_row(block)).collect();
    if rows.len() > PROJECTION_ROWS || rows.is_empty() {
        return Vec::new();
    }
    for &var in block {
        let (low, high) = polytope.bounds[var];
        rows.extend(
            [Constraint::new([(var, 1)], -low), Constraint::new([(var, -1)], high)].map(|end| end.to_row(block)),
        );
    }
    let mut elimination = Elimination::new(rows);
    let mut projections = Vec::new();
    for column in (1..block.len()).rev() {
        if elimination.eliminate(column, PROJECTION_ROWS).is_err() {
            break;
        }
        // Those rows that bound the next variable.
        let rows = elimination.rows().into_iter().filter(|row| row.coefficients[column - 1] != 0);
        let constraints = rows.map(|row| Constraint::from_row(&row, block)).filter(Constraint::is_modest).collect();
        let constraints = Polytope::new(polytope.bounds.clone(), constraints).constraints;
        let crowded = constraints.len() > UNPRUNED_ROWS;
        projections.extend(if crowded { lp::without_redundant(constraints, &polytope.bounds) } else { constraints });
    }
    projections
}
