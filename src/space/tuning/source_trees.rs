//! Trees of bands that keep the source's loops: as they are written, or with neighbouring nests fused into a pipeline.
//!
//! In a pipeline each nest lags behind the earlier ones by as many rows as it reads ahead. A temporary between two nests
//! then lives for only a few rows, and can be contracted.

use std::collections::BTreeMap;

use crate::diagnostic::Result;
use crate::math::QuasiAffine;
use crate::math::isl::Tree;
use crate::model::Scop;
use crate::transform::{Schedule, Uncarried};

/// The most rows by which a nest lags behind the one before. Few windows reach further.
const LAG_LIMIT: i64 = 8;
/// Each nest is tried against the dependences of all before it, so longer regions are left as they are.
const STATEMENT_LIMIT: usize = 64;

/// A loop's expression for each statement in it.
pub type Row = BTreeMap<usize, QuasiAffine>;

/// A row for one statement. It is 0 for a statement that isl leaves out of it.
pub fn value_of(row: &Row, statement: usize) -> QuasiAffine {
    row.get(&statement).cloned().unwrap_or(0.into())
}

pub fn as_written(scop: &Scop, uncarried: &Uncarried) -> Result<Tree> {
    of_schedule(&Schedule::original(scop), uncarried)
}

/// The same for any loops. The schedule has one piece for each statement.
pub fn of_schedule(schedule: &Schedule, uncarried: &Uncarried) -> Result<Tree> {
    banded(schedule, &schedule.in_order().into_iter().map(|id| id.0).collect::<Vec<_>>(), 0, uncarried)
}

/// The loops under `depth`, with perfectly nested ones in one band as far as they permute.
fn banded(schedule: &Schedule, group: &[usize], depth: usize, uncarried: &Uncarried) -> Result<Tree> {
    let statement = |id: usize| &schedule.pieces[id];
    let child = |part: &[usize]| {
        let uncarried = uncarried.among(part);
        let mut rows = Vec::new();
        let mut inner = uncarried.clone();
        let shared = statement(part[0]).shared_depth(statement(part[part.len() - 1]));
        for level in depth..shared {
            let row = |id| statement(id).levels[level].value.clone();
            if level > depth && uncarried.are_violated_by(&row)? {
                break;
            }
            inner = inner.inside(&row)?;
            rows.push(part.iter().map(|&id| (id, row(id))).collect());
        }
        let below = depth + rows.len();
        Ok(if rows.is_empty() {
            Tree::Leaf(part.to_vec())
        } else {
            Tree::Band(rows, Box::new(banded(schedule, part, below, &inner)?))
        })
    };
    Ok(Tree::Sequence(
        group.chunk_by(|&a, &b| statement(a).shared_depth(statement(b)) > depth).map(child).collect::<Result<_>>()?,
    ))
}

/// `None` if no two nests can be fused.
pub fn pipelined(scop: &Scop, uncarried: &Uncarried) -> Result<Option<Tree>> {
    let all: Vec<_> = (0..scop.statements.len()).collect();
    if all.len() > STATEMENT_LIMIT {
        return Ok(None);
    }
    let mut fuser = Fuser { scop, original: Schedule::original(scop), fusions: 0 };
    let tree = fuser.tree(&all, 0, uncarried, false)?;
    Ok((fuser.fusions > 0).then_some(tree))
}

struct Fuser<'a> {
    scop: &'a Scop,
    original: Schedule,
    fusions: usize,
}

impl Fuser<'_> {
    /// The loop at `depth` around a nest, so many iterations late.
    fn row(&self, nest: &[usize], depth: usize, lag: i64) -> Row {
        nest.iter().map(|&id| (id, self.scop.statements[id].forward(depth) + lag)).collect()
    }

    /// The row with a further nest in it, which waits for what it needs. Inside a fused loop nests join only if they keep
    /// in step, so that the innermost loops need no tests and can run in lanes.
    fn joined(
        &self,
        row: &Row,
        nest: &[usize],
        depth: usize,
        uncarried: &Uncarried,
        in_step: bool,
    ) -> Result<Option<Row>> {
        let statements = &self.scop.statements;
        let Some((&last, latest)) = row.last_key_value() else { return Ok(None) };
        let is_innermost = row.keys().chain(nest).all(|&id| statements[id].depth() == depth + 1);
        let in_step = in_step || is_innermost;
        let among = uncarried.among(&row.keys().chain(nest).copied().collect::<Vec<_>>());
        let is_alike = statements[last].domain == statements[nest[0]].domain;
        if statements[last].loops[depth].step != statements[nest[0]].loops[depth].step || (in_step && !is_alike) {
            return Ok(None);
        }
        for lag in 0..=if in_step { 0 } else { LAG_LIMIT } {
            let both: Row = row.clone().into_iter().chain(self.row(nest, depth, latest.constant + lag)).collect();
            let value = |id| both[&id].clone();
            if !(among.are_violated_by(&value)? || (in_step && among.are_carried_by(&value)?)) {
                return Ok(Some(both));
            }
        }
        Ok(None)
    }

    fn tree(&mut self, group: &[usize], depth: usize, uncarried: &Uncarried, is_fused: bool) -> Result<Tree> {
        let statements = &self.scop.statements;
        // Each child's statements, with its loop if it has one, and whether that holds several nests.
        let mut children = Vec::<(Vec<usize>, Row, bool)>::new();
        for nest in group.chunk_by(|&a, &b| statements[a].shared_depth(&statements[b]) > depth) {
            if statements[nest[0]].depth() <= depth {
                children.push((nest.to_vec(), Row::new(), false));
            } else if let Some(last) = children.last_mut()
                && let Some(row) = self.joined(&last.1, nest, depth, uncarried, is_fused)?
            {
                *last = (row.keys().copied().collect(), row, true);
                self.fusions += 1;
            } else {
                children.push((nest.to_vec(), self.row(nest, depth, 0), false));
            }
        }
        let child = |(members, row, has_several): (Vec<usize>, Row, bool)| {
            if row.is_empty() {
                return Ok(Tree::Leaf(members));
            }
            let uncarried = uncarried.among(&members);
            let before = self.fusions;
            let inner = uncarried.inside(&|id| row[&id].clone())?;
            let inside = self.tree(&members, depth + 1, &inner, is_fused || has_several)?;
            match has_several || self.fusions > before {
                true => Ok(Tree::Band(vec![row], Box::new(inside))),
                false => banded(&self.original, &members, depth, &uncarried),
            }
        };
        Ok(Tree::Sequence(children.into_iter().map(child).collect::<Result<_>>()?))
    }
}
