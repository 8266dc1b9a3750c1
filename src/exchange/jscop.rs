//! Polly's JSCoP: JSON with a domain, a schedule and the accesses of each statement, in isl's notation.

use serde::Deserialize;
use serde_json::{Value, json};

use super::matching::{self, Counters};
use super::notation::{self, Tuple, union};
use crate::diagnostic::{Error, Result};
use crate::math::isl::Relation;
use crate::math::{Polyhedron, QuasiAffine, Var};
use crate::model::{Access, Scop, StatementId};
use crate::transform::Schedule;

#[derive(Deserialize)]
struct File {
    statements: Vec<Statement>,
}

#[derive(Deserialize)]
struct Statement {
    domain: String,
    schedule: String,
}

/// The statement's time, with `change` applied to each expression.
fn times(
    schedule: &Schedule,
    id: StatementId,
    tuple: &Tuple,
    change: &dyn Fn(&QuasiAffine) -> QuasiAffine,
) -> Vec<String> {
    let pieces = schedule.pieces.iter().filter(|piece| piece.statement == id);
    let rows = |piece| notation::rows(schedule, piece).iter().map(|row| Some(change(row))).collect::<Vec<_>>();
    pieces.map(|piece| tuple.map("", &rows(piece), &piece.filter.map(change))).collect()
}

pub fn write(scop: &Scop, schedule: &Schedule) -> String {
    let parameters = notation::parameters(scop);
    let array_name = |access: &Access| format!("MemRef_{}", scop[access.array].label().replace('.', "__"));
    let statement = |id: StatementId| {
        let tuple = Tuple::of(scop, id);
        let mut accesses = Vec::new();
        for access in &scop[id].accesses {
            let is_whole = access.cases.len() == 1;
            let cases = access.cases.iter().map(|case| {
                tuple.map(
                    &array_name(access),
                    &case.subscripts,
                    &if is_whole { Polyhedron::default() } else { case.domain.clone() },
                )
            });
            let relation = union(&parameters, cases);
            let kinds = [("read", access.reads), ("write", access.writes)].into_iter().filter(|kind| kind.1);
            accesses.extend(kinds.map(|(kind, _)| json!({"kind": kind, "relation": relation})));
        }
        json!({
            "name": tuple.name,
            "domain": union(&parameters, [tuple.set(&scop[id].domain)]),
            "schedule": union(&parameters, times(schedule, id, &tuple, &QuasiAffine::clone)),
            "accesses": accesses,
        })
    };
    let statements: Vec<_> = scop.ids().map(statement).collect();
    format!(
        "{:#}\n",
        json!({"name": scop.function, "context": union(&parameters, [":".to_owned()]), "statements": statements})
    )
}

fn parsed<T: for<'a> Deserialize<'a>>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| Error::refused(format!("it is not JSCoP: {cause}")))
}

pub fn read(text: &str) -> Result<Vec<Relation>> {
    parsed::<File>(text)?
        .statements
        .iter()
        .map(|statement| Relation::read(&statement.domain, &statement.schedule))
        .collect()
}

/// The names before the arrow of a set.
fn parameters_of(set: &str) -> Vec<String> {
    let list = set.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or("", |(list, _)| list);
    list.split(',').map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
}

/// Polly takes parameters by their positions, so each schedule lists all of the file's.
pub fn write_into(scop: &Scop, schedule: &Schedule, text: &str) -> Result<String> {
    let relations = read(text)?;
    let mut file: Value = parsed(text)?;
    let theirs = parameters_of(file["context"].as_str().unwrap_or_default());
    let mut names = vec![None; scop.parameters.len()];
    for (at, name) in theirs.iter().enumerate() {
        matching::parameter(scop, at, name).into_iter().for_each(|index| names[index] = Some(name.clone()));
    }
    for (id, (times_there, relation)) in scop.ids().zip(matching::times(scop, &relations)?.into_iter().zip(&relations))
    {
        let Counters { ours, .. } = Counters::of(scop, id, &times_there.domain)?;
        let change = |value: &QuasiAffine| {
            let own =
                value.substitute(&|var| if let Var::Counter(depth) = var { Some(ours[depth].clone()) } else { None });
            own.substitute(&|var| match var {
                Var::Parameter(index) if names[index].is_none() => scop.parameters[index].likely.map(QuasiAffine::from),
                _ => None,
            })
        };
        let counters = (0..scop[id].depth()).map(|depth| format!("i{depth}")).collect();
        let tuple = Tuple {
            name: relation.name(),
            counters,
            parameters: names.iter().map(|name| name.clone().unwrap_or("?".into())).collect(),
        };
        let written = union(&theirs, times(schedule, id, &tuple, &change));
        if written.contains('?') {
            return Err(Error::refused(format!("the schedule of {id} needs a parameter that it lacks")));
        }
        let statement = file.get_mut("statements").and_then(|all| all.get_mut(id.0)?.as_object_mut());
        statement
            .ok_or_else(|| Error::refused("a statement is not an object"))?
            .insert("schedule".into(), written.into());
    }
    Ok(format!("{file:#}\n"))
}
