//! Runs a strategy against a stored table, with no compiling.

use std::collections::{HashMap, HashSet};

use super::store::Row;
use crate::diagnostic::{Error, Result};
use crate::search::{Judge, Score, Shard, Stop, Strategy};
use crate::space::{Order, Point, Schedules};

/// A result this close to the table's best counts as having found it.
const NEAR: f64 = 1.05;

#[derive(Clone, Debug)]
pub struct Replay {
    /// The number of different points that the strategy asked for.
    pub runs: usize,
    /// The number it had asked for when it first came within 5% of the best.
    pub runs_to_near_best: Option<usize>,
    pub best_found: Option<f64>,
    pub best_in_table: f64,
    /// The seconds of each different program among those points, in order.
    pub programs: Vec<Score>,
}

struct Table<'a> {
    space: &'a Schedules<'a>,
    seconds: HashMap<&'a str, Score>,
    seen: HashSet<Point>,
    programs: HashSet<Order>,
    limit: usize,
    result: Replay,
}

impl Judge<Point> for Table<'_> {
    fn judge(&mut self, points: &[Point]) -> Result<Vec<Score>, Stop> {
        let one = |point: &Point| {
            let schedule = self.space.affine.coefficients().show(point);
            let program = self.space.program(point)?;
            let missing = || {
                Error::refused(format!("the table has no row for {schedule}"))
                    .remedy("replay on an exhaustive run of the same file, with the same --bounds, --order and --split")
            };
            let score = *self.seconds.get(schedule.as_str()).ok_or_else(missing)?;
            if self.seen.len() == self.limit {
                return Err(Stop::Candidates);
            }
            self.seen.insert(point.clone());
            let result = &mut self.result;
            result.programs.extend(self.programs.insert(program).then_some(score));
            result.best_found = result.best_found.into_iter().chain(score).reduce(f64::min);
            result.runs_to_near_best = result
                .runs_to_near_best
                .or(score.filter(|&score| score <= NEAR * result.best_in_table).map(|_| self.seen.len()));
            Ok(score)
        };
        points.iter().map(one).collect()
    }

    fn judged(&self) -> usize {
        self.seen.len()
    }
}

pub fn replay<'a>(
    space: &Schedules<'a>,
    rows: &[Row],
    strategy: &dyn Strategy<Schedules<'a>>,
    (seed, shard): (u64, Shard),
    limit: Option<usize>,
) -> Result<Replay> {
    let best = rows.iter().filter_map(|row| row.seconds).reduce(f64::min);
    let best_in_table = best.ok_or_else(|| {
        Error::refused("the table has no timed row").remedy("replay on the folder of an exhaustive run")
    })?;
    let mut table = Table {
        space,
        seconds: rows.iter().map(|row| (row.schedule.as_str(), row.seconds)).collect(),
        seen: HashSet::new(),
        programs: HashSet::new(),
        limit: limit.unwrap_or(usize::MAX),
        result: Replay { runs: 0, runs_to_near_best: None, best_found: None, best_in_table, programs: Vec::new() },
    };
    match strategy.search(space, &mut table, seed, shard) {
        Err(Stop::Failed(error)) => Err(error),
        _ => Ok(Replay { runs: table.seen.len(), ..table.result }),
    }
}
