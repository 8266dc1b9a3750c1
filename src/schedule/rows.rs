//! A schedule as a time stamp for each statement, and its text: `S0: (i, j); S1: (i + k, j)`.

use super::{Cursor, Level, Lexeme, Piece, Schedule};
use crate::diagnostic::Result;
use crate::poly::{Notation, Polyhedron, Quasi, Row, Var};
use crate::scop::{Scop, Statement};

const ROW_LIMIT: usize = 200;

/// For each statement, its time in each dimension. A missing dimension is 0.
///
/// Instances run in lexicographic order of their times. At equal times statements run in the
/// source's order, each with its remaining loops as in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rows(pub Vec<Vec<Quasi>>);

/// The meaning of a name in an expression about `statement`.
pub fn lookup(scop: &Scop, statement: &Statement, name: &str) -> Option<Quasi> {
    let mut vars = (0..statement.depth()).map(Var::Counter).chain((0..scop.parameters.len()).map(Var::Parameter));
    vars.find(|&var| scop.name(statement, var) == name).map(Quasi::from)
}

impl Rows {
    /// `origin` names where the text came from, for messages.
    pub fn parse(scop: &Scop, origin: &str, text: &str) -> Result<Rows> {
        let example = |error: crate::diagnostic::Error| error.remedy("give every statement its times, as in \"S0: (i, j); S1: (i + 1, j)\"; `polyseek deps` lists the statements");
        Rows::read(scop, Cursor::new(origin, text)).map_err(example)
    }

    fn read(scop: &Scop, mut cursor: Cursor) -> Result<Rows> {
        let mut rows = vec![None; scop.statements.len()];
        loop {
            let mut before = cursor.clone();
            let id = match cursor.advance()? {
                Lexeme::End => break,
                Lexeme::LineEnd | Lexeme::Mark(";") => continue,
                Lexeme::Name(name) => scop.ids().find(|id| id.to_string() == name),
                _ => None,
            };
            let id = id.ok_or_else(|| before.error(format!("expected a statement, from S0 to S{}", rows.len() - 1)))?;
            cursor.expect(":")?;
            cursor.expect("(")?;
            let times = cursor.list(")", |cursor| cursor.affine(&|name| lookup(scop, &scop[id], name)))?;
            if times.len() > ROW_LIMIT {
                return Err(before.error(format!("more than {ROW_LIMIT} dimensions")));
            }
            if rows[id.0].replace(times).is_some() {
                return Err(before.error(format!("{id} is given twice")));
            }
        }
        let missing = rows.iter().position(Option::is_none);
        missing.map_or(Ok(Rows(rows.into_iter().flatten().collect())), |missing| Err(cursor.error(format!("S{missing} has no schedule"))))
    }

    pub fn show(&self, scop: &Scop) -> String {
        let one = |(id, times): (crate::scop::StatementId, &Vec<Quasi>)| {
            let name = |var| scop.name(&scop[id], var);
            let times: Vec<_> = times.iter().map(|time| Notation::mathematics(&name).show(time)).collect();
            format!("{id}: ({})", times.join(", "))
        };
        scop.ids().zip(&self.0).map(one).collect::<Vec<_>>().join("; ")
    }

    pub fn dimensions(&self) -> usize {
        self.0.iter().map(Vec::len).max().unwrap_or(0)
    }

    pub fn time(&self, statement: usize, dimension: usize) -> Quasi {
        self.0[statement].get(dimension).cloned().unwrap_or_default()
    }

    /// The loop tree. A dimension in which the statements at hand differ only by constants is a
    /// sequence, and any other a loop.
    pub fn schedule(&self, scop: &Scop) -> Schedule {
        let piece = |statement| Piece { statement, filter: Polyhedron::default(), levels: Vec::new(), positions: Vec::new() };
        let mut pieces: Vec<_> = scop.ids().map(piece).collect();
        self.nest(scop, &mut pieces, (0..self.0.len()).collect(), 0, &mut 0);
        Schedule { pieces }
    }

    /// Places the statements of `group` from `dimension` on. `next` is the next free position.
    fn nest(&self, scop: &Scop, pieces: &mut [Piece], mut group: Vec<usize>, dimension: usize, next: &mut i64) {
        if dimension == self.dimensions() {
            for id in group {
                let piece = &mut pieces[id];
                for depth in 0..scop.statements[id].depth() {
                    let counter = scop.statements[id].forward(depth);
                    if is_independent(&piece.levels, &counter, scop.statements[id].depth()) {
                        piece.levels.push(counter.into());
                    }
                }
                piece.positions.push(*next);
                piece.positions.resize(piece.depth() + 1, 0);
                *next += 1;
            }
            return;
        }
        let (time, first) = (|id: usize| self.time(id, dimension), self.time(group[0], dimension));
        let repeats = |id: usize| time(id).is_affine() && !is_independent(&pieces[id].levels, &time(id), scop.statements[id].depth());
        let is_step = |&id: &usize| !time(id).has_counter() && (time(id) - &first).as_constant().is_some();
        if group.iter().all(is_step) || (group.len() == 1 && repeats(group[0])) {
            group.sort_by_key(|&id| time(id).constant);
            for part in group.chunk_by(|&a, &b| time(a) == time(b)) {
                self.nest(scop, pieces, part.to_vec(), dimension + 1, next);
            }
            return;
        }
        for &id in &group {
            pieces[id].levels.push(time(id).into());
            pieces[id].positions.push(*next);
        }
        *next += 1;
        self.nest(scop, pieces, group, dimension + 1, &mut 0);
    }
}

/// Whether the affine `value` can vary while the affine ones among `levels` stay fixed.
pub fn is_independent(levels: &[Level], value: &Quasi, depth: usize) -> bool {
    let row = |value: &Quasi| Row { coefficients: (0..depth).map(|at| value.coefficient(Var::Counter(at))).collect(), constant: 0 };
    let mut basis: Vec<(usize, Row)> = Vec::new();
    let mut added = false;
    for value in levels.iter().map(|level| &level.value).filter(|value| value.is_affine()).chain([value]) {
        let reduced = basis.iter().try_fold(row(value), |row, (column, pivot)| row.cancel(pivot, *column).map(Row::tightened));
        let Ok(reduced) = reduced else { return true };
        let column = reduced.coefficients.iter().position(|&coefficient| coefficient != 0);
        added = column.is_some();
        basis.extend(column.map(|column| (column, reduced)));
    }
    added
}
