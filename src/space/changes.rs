//! The changes that matter to an affine schedule: to one statement's row, to a whole dimension, to a choice of fusion, and
//! to the split. Each gives a wish, which [`Schedules::complete`] makes legal.

use std::collections::HashSet;

use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rayon::prelude::*;

use super::schedules::{Schedules, Wanted};
use super::{Class, Point};
use crate::math::Echelon;
use crate::model::StatementId;

/// Good rows have one counter, or two for a skew, and small factors.
const FACTORS: [i64; 4] = [1, -1, 2, -2];
/// Only the busiest statements get changes of their own.
const STATEMENT_LIMIT: usize = 12;
/// The coefficients that are completed for one list of changes, which takes a fraction of a second, and for a whole beam.
const WORK: usize = 100_000;
const BEAM_WORK: usize = 8 * WORK;
const LEAST_CHANGES: usize = 8;
/// The classes that are carried from one step of the beam to the next. A loop's way inward leads through worse orders.
const BEAM: usize = 6;
/// The second pass lets outer loops suit the inner ones that the first has chosen.
const PASSES: usize = 2;

impl Schedules<'_> {
    fn statements(&self) -> &[StatementId] {
        let all = &self.locality.by_weight;
        &all[..all.len().min(STATEMENT_LIMIT)]
    }

    fn values(&self, class: Class) -> impl Iterator<Item = i64> + Clone + use<> {
        let (low, high) = self.affine.bounds().0[class as usize];
        FACTORS.into_iter().filter(move |value| (low..=high).contains(value))
    }

    /// The rows of no counter, of one and of two.
    fn rows(&self, depth: usize) -> Vec<Vec<i64>> {
        let mut rows = vec![vec![0; depth]];
        for counter in 0..depth {
            let sparse: Vec<_> =
                rows.iter().filter(|row| row.iter().filter(|&&factor| factor != 0).count() < 2).cloned().collect();
            for (mut row, factor) in
                self.values(Class::Iterator).flat_map(|factor| sparse.iter().map(move |row| (row.clone(), factor)))
            {
                row[counter] = factor;
                rows.push(row);
            }
        }
        rows
    }

    /// Gives the statement a `row` of iterator coefficients in the loop at `level`. Between cuts its other rows make way, so
    /// that it is an interchange. The other classes are completed anew.
    fn set_row(&self, point: &mut Point, id: StatementId, level: usize, row: &[i64]) {
        let coefficients = self.affine.coefficients();
        let (vars, loops) = (coefficients.of_statement(id, Class::Iterator), self.affine.loops());
        let mut rows: Vec<_> = loops.iter().map(|&dimension| point[dimension][vars.clone()].to_vec()).collect();
        if self.affine.has_cuts() {
            let inner = rows.split_off(level);
            rows.push(row.to_vec());
            let mut basis = Echelon::default();
            rows.iter().for_each(|row| _ = basis.add(row.clone()));
            rows.extend(inner.into_iter().filter(|row| basis.add(row.clone()).unwrap_or(false)));
            rows.resize(loops.len(), vec![0; vars.len()]);
        } else {
            rows[level] = row.to_vec();
        }
        for (&dimension, row) in loops.iter().zip(rows) {
            if point[dimension][vars.clone()] != row {
                point[dimension][vars.clone()].copy_from_slice(&row);
                point[dimension][coefficients.of(Class::Iterator).end..].fill(0);
            }
        }
    }

    /// Each other row for the statement. With `together`, all statements that have counters of those names get it.
    fn row_changes(&self, point: &Point, id: StatementId, level: usize, together: bool) -> Vec<Wanted> {
        let counters = &self.affine.coefficients().counters;
        let change = |row: Vec<i64>| {
            let mut point = point.clone();
            for other in self.scop.ids().filter(|&other| together || other == id) {
                let factor = |name| counters[id.0].iter().position(|own| own == name).map_or(0, |at| row[at]);
                let named: Vec<_> = counters[other.0].iter().map(factor).collect();
                if named.iter().map(|factor| factor.abs()).sum::<i64>()
                    == row.iter().map(|factor| factor.abs()).sum::<i64>()
                {
                    self.set_row(&mut point, other, level, &named);
                }
            }
            Wanted { point, statement: Some(id) }
        };
        self.rows(counters[id.0].len()).into_iter().map(change).collect()
    }

    /// Each other value of one of the statement's coefficients of a class.
    fn shifts(&self, point: &Point, id: StatementId, dimension: usize, class: Class) -> Vec<Wanted> {
        let vars = self.affine.coefficients().of_statement(id, class);
        let settings = vars.flat_map(|var| self.values(class).chain([0]).map(move |value| (var, value)));
        let change = |(var, value): (usize, i64)| {
            let mut point = point.clone();
            point[dimension][var] = value;
            Wanted { point, statement: Some(id) }
        };
        settings.filter(|&(var, value)| point[dimension][var] != value).map(change).collect()
    }

    /// Changes to the cut before the loop at `level`: the statement's loop is cut before it or after it, is fused with the
    /// one before, or goes ahead of that.
    fn fusion_changes(&self, point: &Point, id: StatementId, level: usize) -> Vec<Wanted> {
        if !self.affine.has_cuts() {
            return Vec::new();
        }
        let first = self.affine.coefficients().of(Class::Constant).start;
        let position = |level: usize, id: usize| point[2 * level][first + id];
        let count = self.scop.statements.len();
        let is_in_loop = |other: usize| (0..=level).all(|outer| position(outer, other) == position(outer, id.0));
        // Positions are doubled, to leave room between them.
        let moved = |by: i64, is_moved: &dyn Fn(usize) -> bool| {
            let mut point = point.clone();
            for other in 0..count {
                let is_moved = is_in_loop(other) && is_moved(other);
                point[2 * level][first + other] = 2 * position(level, other) + if is_moved { by } else { 0 };
                point[2 * level + 2][first + other] += if is_moved { count as i64 } else { 0 };
            }
            Wanted { point, statement: Some(id) }
        };
        vec![
            moved(1, &|other| other >= id.0),
            moved(1, &|other| other > id.0),
            moved(-2, &|_| true),
            moved(-3, &|_| true),
        ]
    }

    /// Two loops change places for all statements, and so the dimension that carries each dependence does.
    fn split_changes(&self, point: &Point, level: usize) -> Vec<Wanted> {
        let loops = self.affine.loops();
        let swapped = |&inner: &usize| {
            let mut point = point.clone();
            point.swap(loops[level], inner);
            Wanted { point, statement: None }
        };
        loops[level + 1..].iter().map(swapped).collect()
    }

    fn wishes(&self, point: &Point, statements: &[StatementId], level: usize, class: Class) -> Vec<Wanted> {
        let dimension = self.affine.loops()[level];
        let of_statement = |&id: &StatementId| match class {
            Class::Iterator => [false, true].map(|together| self.row_changes(point, id, level, together)).concat(),
            Class::Parameter => self.shifts(point, id, dimension, class),
            Class::Constant => {
                [self.fusion_changes(point, id, level), self.shifts(point, id, dimension, class)].concat()
            }
        };
        let splits = if class == Class::Iterator { self.split_changes(point, level) } else { Vec::new() };
        splits.into_iter().chain(statements.iter().flat_map(of_statement)).collect()
    }

    /// The different legal points for the wishes, or for as many of them as have so much `work` in coefficients.
    fn completed(&self, mut wishes: Vec<Wanted>, work: usize, random: &mut impl Rng) -> Vec<Point> {
        let mut seen = HashSet::new();
        wishes.retain(|wanted| seen.insert(wanted.point.clone()));
        let size = self.affine.coefficients().len() * self.affine.loops().len();
        let wishes = wishes.into_iter().choose_multiple(random, (work / size.max(1)).max(LEAST_CHANGES));
        let mut points: Vec<_> = wishes.par_iter().filter_map(|wanted| self.complete(wanted)).collect();
        seen.clear();
        points.retain(|point| seen.insert(point.clone()));
        points
    }

    /// The points that differ in a class of coefficients of one of the loops at `levels`. Cuts count as constants.
    pub fn changes(&self, point: &Point, levels: &[usize], class: Class, random: &mut impl Rng) -> Vec<Point> {
        self.completed(
            levels.iter().flat_map(|&level| self.wishes(point, self.statements(), level, class)).collect(),
            WORK,
            random,
        )
    }

    /// The point after one change, of a kind that is drawn first. The busiest statements are the likeliest to get it.
    pub fn changed(&self, point: &Point, random: &mut impl Rng) -> Option<Point> {
        let loops = self.affine.loops();
        let level = (0..loops.len()).choose(random)?;
        let id = *if random.random() { self.locality.heavy() } else { self.statements() }.choose(random)?;
        let wishes = match random.random_range(0..10) {
            0..=3 => self.row_changes(point, id, level, false),
            4 | 5 => self.row_changes(point, id, level, true),
            6 => self.split_changes(point, level),
            7 if self.affine.has_cuts() => self.fusion_changes(point, id, level),
            8 => self.shifts(point, id, loops[level], Class::Parameter),
            _ => self.shifts(point, id, loops[level], Class::Constant),
        };
        self.complete(wishes.choose(random)?)
    }

    /// A point with some statements' rows from `mate`, or with its inner dimensions.
    pub fn crossed(&self, parent: &Point, mate: &Point, random: &mut impl Rng) -> Option<Point> {
        let mut point = parent.clone();
        if point.len() > 1 && random.random() {
            let from = random.random_range(1..point.len());
            point[from..].clone_from_slice(&mate[from..]);
        } else {
            for id in self.scop.ids().filter(|_| random.random()) {
                for var in Class::ALL.into_iter().flat_map(|class| self.affine.coefficients().of_statement(id, class)) {
                    self.affine.loops().into_iter().for_each(|dimension| point[dimension][var] = mate[dimension][var]);
                }
            }
        }
        self.complete(&Wanted { point, statement: None })
    }

    /// The cheapest point that is found of each class of the heavy statements' iterator coefficients, the cheapest first. A
    /// beam goes from `start` through the loops at `levels`, outermost first, and in each through the statements.
    pub fn classes(&self, start: &Point, levels: &[usize], random: &mut impl Rng) -> Vec<Point> {
        let mut found = vec![(self.estimate(start), start.clone())];
        let heavy = self.locality.heavy().iter().take(STATEMENT_LIMIT);
        let steps: Vec<_> = levels.iter().flat_map(|&level| heavy.clone().map(move |&id| (level, id))).collect();
        for &(level, id) in steps.iter().cycle().take(PASSES * steps.len()).take_while(|_| !crate::os::interrupted()) {
            let wishes =
                found.iter().take(BEAM).flat_map(|(_, point)| self.wishes(point, &[id], level, Class::Iterator));
            let points = self.completed(wishes.collect(), WORK.min(BEAM_WORK / (PASSES * steps.len())), random);
            found.par_extend(points.into_par_iter().map(|point| (self.estimate(&point), point)));
            found.sort_by(|one, other| one.0.cycles.total_cmp(&other.0.cycles));
            let mut seen = HashSet::new();
            found.retain(|(estimate, _)| seen.insert(estimate.class.clone()));
        }
        found.into_iter().map(|(_, point)| point).collect()
    }
}
