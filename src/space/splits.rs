//! The legal schedules of every split at once. No dimension is told beforehand which dependences to carry: a row need only
//! keep those that are still open, and closes whichever it happens to satisfy strongly.
//!
//! Dimensions alternate. An even one is a *cut*, whose constants put statements in sequence. An odd one is a loop, inside the
//! bounds. So the source's own order is a point, and so is every way to fuse, distribute and permute its loops.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::rules::{Rule, rules};
use super::{Bounds, Class, Coefficients, Point};
use crate::deps::Dependences;
use crate::diagnostic::Result;
use crate::math::{Generator, Polytope};
use crate::model::{Scop, StatementId};
use crate::transform::components;

/// With more coefficients in a row, or more edges, completing the thousands of points that a heuristic ranks takes minutes.
const COEFFICIENT_LIMIT: usize = 400;
const EDGE_LIMIT: usize = 2000;
/// A generator takes up to some hundred kilobytes.
const GENERATORS_KEPT: usize = 512;

pub struct Splits {
    pub coefficients: Coefficients,
    pub bounds: Bounds,
    /// The number of loop dimensions.
    pub levels: usize,
    /// The two statements of each edge, and its rule.
    edges: Vec<([usize; 2], Rule)>,
    /// The weakly legal rows, by the edges that are open.
    generators: Mutex<HashMap<Vec<usize>, Arc<Generator>>>,
}

/// A schedule down to some dimension.
#[derive(Clone)]
struct Prefix {
    rows: Point,
    open: Vec<usize>,
    /// Statements that no cut has parted have the same number.
    groups: Vec<usize>,
}

impl Splits {
    /// `None` if the region is too large, or the bounds forbid the source's rows or the 0 that completes a row.
    pub fn build(scop: &Scop, dependences: &Dependences, bounds: Bounds) -> Result<Option<Splits>> {
        let coefficients = Coefficients::of_scop(scop);
        let edges = dependences.essential(scop)?;
        let has_zero = bounds.0.iter().all(|&(low, high)| low <= 0 && 0 <= high);
        let (low, high) = bounds.0[Class::Iterator as usize];
        let mut loops = scop.statements.iter().flat_map(|statement| &statement.loops);
        let has_source = loops.all(|nest| (low..=high).contains(&nest.step.signum()));
        if !has_zero || !has_source || coefficients.len() > COEFFICIENT_LIMIT || edges.len() > EDGE_LIMIT {
            return Ok(None);
        }
        let (rules, _) = rules(scop, &edges, &coefficients)?;
        let edges = edges.iter().map(|edge| [edge.source.0, edge.target.0]).zip(rules).collect();
        let levels = scop.statements.iter().map(|statement| statement.depth()).max().unwrap_or(0);
        Ok(Some(Splits { coefficients, bounds, levels, edges, generators: Mutex::default() }))
    }

    pub fn dimensions(&self) -> usize {
        2 * self.levels + 1
    }

    fn generator(&self, open: &[usize]) -> Option<Arc<Generator>> {
        let known = || self.generators.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(generator) = known().get(open) {
            return Some(generator.clone());
        }
        let weak = open.iter().flat_map(|&edge| self.edges[edge].1.weak.clone()).collect();
        let polytope = Polytope::new(self.coefficients.ranges(&self.bounds), weak);
        let generator = Arc::new(Generator::unprojected(&polytope, vec![0; self.coefficients.len()])?);
        let mut known = known();
        if known.len() >= GENERATORS_KEPT {
            known.clear();
        }
        known.insert(open.to_vec(), generator.clone());
        Some(generator)
    }

    /// The prefix after the cut that is nearest to the `wanted` positions. A statement goes later where a dependence demands it.
    fn cut(&self, prefix: &Prefix, wanted: &[i64]) -> Prefix {
        let ends = |&edge: &usize| self.edges[edge].0;
        let mut positions = wanted.to_vec();
        while let Some([source, target]) =
            prefix.open.iter().map(ends).find(|&[from, to]| positions[from] > positions[to])
        {
            positions[target] = positions[source];
        }
        let mut parts: Vec<_> = prefix.groups.iter().copied().zip(positions.iter().copied()).collect();
        let own = parts.clone();
        parts.sort_unstable();
        parts.dedup();
        let groups: Vec<_> = own.iter().map(|part| parts.partition_point(|other| other < part)).collect();
        let first_of = |group: usize| parts.partition_point(|part| part.0 < group);
        let mut row = vec![0; self.coefficients.of(Class::Constant).start];
        row.extend(groups.iter().zip(&prefix.groups).map(|(new, &old)| (new - first_of(old)) as i64));
        let open = prefix.open.iter().copied().filter(|edge| groups[ends(edge)[0]] == groups[ends(edge)[1]]).collect();
        Prefix { rows: [prefix.rows.clone(), vec![row]].concat(), open, groups }
    }

    /// Positions that keep the cut which `prefix` ends with, and part the statements that pass `test` as far as cycles allow.
    fn distributed(&self, prefix: &Prefix, test: impl Fn(usize) -> bool) -> Vec<i64> {
        let count = prefix.groups.len();
        let mut positions: Vec<_> = prefix.groups.iter().map(|group| (group * count) as i64).collect();
        let parts = components(count, prefix.open.iter().map(|&edge| self.edges[edge].0.into()));
        for (rank, part) in (0..).zip(parts) {
            part.into_iter().filter(|&id| test(id)).for_each(|id| positions[id] += rank);
        }
        positions
    }

    /// The legal point nearest to `wanted`, whose coefficients are granted in the order of `priority`. Loops are distributed
    /// where that lets more statements have their rows. `None` if the rows leave a cycle of dependences open.
    pub fn nearest(&self, wanted: &Point, priority: &[usize]) -> Option<Point> {
        let count = self.coefficients.counters.len();
        let constants = self.coefficients.of(Class::Constant);
        let mut prefix = Prefix { rows: Vec::new(), open: (0..self.edges.len()).collect(), groups: vec![0; count] };
        for pair in wanted.chunks_exact(2) {
            let wishes: Vec<_> = priority.iter().map(|&var| (var, pair[1][var])).collect();
            let attempt = |positions: &[i64]| {
                let inside = self.cut(&prefix, positions);
                let row = self.generator(&inside.open)?.complete(&wishes);
                let is_denied = |id: usize| {
                    let vars = |class| self.coefficients.of_statement(StatementId(id), class);
                    vars(Class::Iterator).chain(vars(Class::Parameter)).any(|var| row[var] != pair[1][var])
                };
                let denied: Vec<_> = (0..count).filter(|&id| is_denied(id)).collect();
                Some((inside, row, denied))
            };
            let mut best = attempt(&pair[0][constants.clone()])?;
            if !best.2.is_empty() {
                let groups = &best.0.groups;
                let apart =
                    attempt(&self.distributed(&best.0, |id| best.2.iter().any(|&other| groups[other] == groups[id])))?;
                best = if apart.2.len() < best.2.len() { apart } else { best };
            }
            let (mut inside, row, _) = best;
            inside.open.retain(|&edge| self.edges[edge].1.strong.iter().any(|constraint| constraint.value(&row) < 0));
            inside.rows.push(row);
            prefix = inside;
        }
        // At equal times statements run in the source's order, so only the dependences that lead backward need more.
        let is_legal = |end: &Prefix| end.open.iter().all(|&edge| self.edges[edge].0.is_sorted());
        let end = self.cut(&prefix, &wanted.last()?[constants]);
        let end = if is_legal(&end) { end } else { self.cut(&prefix, &self.distributed(&end, |_| true)) };
        is_legal(&end).then_some(end.rows)
    }
}
