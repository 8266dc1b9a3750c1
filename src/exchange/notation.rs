//! A region's sets and maps as isl writes them.

use crate::math::{Notation, Polyhedron, QuasiAffine, Var};
use crate::model::{Scop, StatementId};
use crate::transform::{Piece, Schedule};

/// The words that isl's parser takes for its own, in any case.
const KEYWORDS: [&str; 18] = [
    "exists", "and", "or", "implies", "not", "infty", "infinity", "nan", "min", "max", "rat", "true", "false", "ceild",
    "floord", "mod", "ceil", "floor",
];

pub fn spelled(name: String) -> String {
    if KEYWORDS.iter().any(|word| name.eq_ignore_ascii_case(word)) { format!("{name}_of_source") } else { name }
}

pub fn parameters(scop: &Scop) -> Vec<String> {
    scop.parameters.iter().map(|parameter| spelled(parameter.name.clone())).collect()
}

/// The 2d + 1 rows of a piece, in which positions and loops alternate. All pieces get as many as the deepest.
pub fn rows(schedule: &Schedule, piece: &Piece) -> Vec<QuasiAffine> {
    let depth = schedule.pieces.iter().map(Piece::depth).max().unwrap_or(0);
    let position = |level: usize| piece.positions.get(level).map_or(0, |&position| position).into();
    let value = |level: usize| piece.levels.get(level).map(|level| level.value.clone()).unwrap_or_default();
    (0..depth).flat_map(|level| [position(level), value(level)]).chain([position(depth)]).collect()
}

/// How one statement is written.
pub struct Tuple {
    pub name: String,
    pub counters: Vec<String>,
    pub parameters: Vec<String>,
}

impl Tuple {
    pub fn of(scop: &Scop, id: StatementId) -> Tuple {
        let counters = (0..scop[id].depth()).map(|depth| spelled(scop.name(&scop[id], Var::Counter(depth)))).collect();
        Tuple { name: id.to_string(), counters, parameters: parameters(scop) }
    }

    fn with<T>(&self, work: impl FnOnce(Notation) -> T) -> T {
        work(Notation::mathematics(&|var| match var {
            Var::Counter(depth) => self.counters[depth].clone(),
            Var::Parameter(index) => self.parameters[index].clone(),
            other => crate::math::isl_name(other),
        }))
    }

    /// ` : ...` for a union of constraints, or nothing if it always holds.
    fn condition(&self, pieces: &[Polyhedron]) -> String {
        match pieces {
            [] => " : false".into(),
            [only] if *only == Polyhedron::default() => String::new(),
            _ => format!(
                " : {}",
                pieces
                    .iter()
                    .map(|piece| format!("({})", self.with(|it| piece.show(it))))
                    .collect::<Vec<_>>()
                    .join(" or ")
            ),
        }
    }

    pub fn set(&self, pieces: &[Polyhedron]) -> String {
        format!("{}[{}]{}", self.name, self.counters.join(", "), self.condition(pieces))
    }

    /// To the tuple called `target`, in which a missing value may be any.
    pub fn map(&self, target: &str, values: &[Option<QuasiAffine>], filter: &Polyhedron) -> String {
        let value = |(at, value): (usize, &Option<QuasiAffine>)| {
            value.as_ref().map_or(format!("any_{at}"), |value| format!("({})", self.with(|it| it.show(value))))
        };
        let values: Vec<_> = values.iter().enumerate().map(value).collect();
        format!(
            "{} -> {target}[{}]{}",
            self.set(&[Polyhedron::default()]),
            values.join(", "),
            self.condition(std::slice::from_ref(filter))
        )
    }
}

/// The parts as one set or map.
pub fn union(parameters: &[String], parts: impl IntoIterator<Item = String>) -> String {
    format!("[{}] -> {{ {} }}", parameters.join(", "), parts.into_iter().collect::<Vec<_>>().join("; "))
}
