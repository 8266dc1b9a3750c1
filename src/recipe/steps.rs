//! What each step of a recipe does. Pieces count from 0, and loop levels from 1.

use std::collections::BTreeMap;

use super::Plan;
use super::script::{Call, Value};
use crate::diagnostic::{Error, Result};
use crate::schedule::{Copy, Marks, PieceId, Rows, expand, privatize};
use crate::scop::{ArrayId, Scop};

const SIGNATURES: [&str; 8] = [
    "privatize(\"name\")",
    "expand(\"name\"[, loops])",
    "schedule(\"S0: (i, j)\", ...)",
    "unroll(piece, level, copies)",
    "vectorize(piece, level, lanes)",
    "scalar_repl(piece, level)",
    "pack(piece, level, [access, ...], [dimension, ...][, padding])",
    "parallel(piece, level[, \"static\" | \"dynamic\" | \"guided\"[, chunk]])",
];

pub fn apply(plan: &mut Plan, call: &Call, constants: &BTreeMap<String, i64>) -> Result<()> {
    use Value::{List, Number, Text};
    match (call.name.as_str(), &call.arguments[..]) {
        ("privatize" | "expand", [Text(name), rest @ ..]) => storage(plan, call, name, rest)?,
        ("schedule", stamps) if stamps.iter().all(|stamp| matches!(stamp, Text(_))) => {
            let text: Vec<_> = stamps
                .iter()
                .filter_map(|stamp| if let Text(text) = stamp { Some(text.as_str()) } else { None })
                .collect();
            let rows = Rows::parse(plan.region.scop(), "", &text.join("; "), &|name| constants.get(name).copied());
            plan.schedule = rows.map_err(|error| Error { place: None, ..error })?.schedule(plan.region.scop());
        }
        ("unroll", &[Number(piece), Number(level), Number(copies @ 1..=64)]) => {
            mark(plan, piece, level, |marks| marks.unroll = copies)?
        }
        ("vectorize", &[Number(piece), Number(level), Number(lanes @ (1 | 2 | 4 | 8 | 16 | 32 | 64))]) => {
            mark(plan, piece, level, |marks| marks.lanes = lanes)?
        }
        ("scalar_repl", &[Number(piece), Number(level)]) => mark(plan, piece, level, |marks| marks.registers = true)?,
        ("pack", [Number(piece), Number(level), List(accesses), List(order), padding @ ..]) => {
            let padding = match padding {
                [] => 1,
                &[Number(padding @ 1..=1024)] => padding,
                _ => return Err(misuse(call)),
            };
            let copy = copy(plan, *piece, accesses, order, padding)?;
            mark(plan, *piece, *level, |marks| marks.copies.push(copy.clone()))?;
        }
        ("parallel", [Number(piece), Number(level), rest @ ..]) => {
            let clauses = match rest {
                [] => String::new(),
                [Text(kind)] if is_schedule_kind(kind) => format!("schedule({kind})"),
                [Text(kind), Number(chunk @ 1..1_000_000)] if is_schedule_kind(kind) => {
                    format!("schedule({kind}, {chunk})")
                }
                _ => return Err(misuse(call)),
            };
            mark(plan, *piece, *level, |marks| marks.parallel = Some(clauses.clone()))?;
        }
        _ => return Err(misuse(call)),
    }
    if plan
        .schedule
        .pieces
        .iter()
        .any(|piece| piece.levels.iter().fold(1, |copies: i64, level| copies.saturating_mul(level.marks.unroll)) > 1024)
    {
        return Err(Error::refused("a statement would be copied more than 1024 times").remedy("unroll less"));
    }
    plan.steps.push(call.to_string());
    Ok(())
}

fn is_schedule_kind(kind: &str) -> bool {
    matches!(kind, "static" | "dynamic" | "guided")
}

fn misuse(call: &Call) -> Error {
    match SIGNATURES.iter().find(|signature| signature.starts_with(&format!("{}(", call.name))) {
        Some(signature) => Error::refused(format!("these arguments do not fit {signature}"))
            .remedy("copies go up to 64, and lanes are a power of two up to 64"),
        None => Error::refused(format!("unknown step `{}`", call.name))
            .remedy(format!("the steps are {}", SIGNATURES.join(", "))),
    }
}

fn array(scop: &Scop, name: &str) -> Result<ArrayId> {
    let names =
        || scop.array_ids().filter(|&id| scop.is_written(id)).map(|id| scop[id].label()).collect::<Vec<_>>().join(", ");
    let found = scop.array_ids().find(|&id| scop[id].label() == name);
    found.ok_or_else(|| {
        Error::refused(format!("the region has no variable `{name}`")).remedy(format!("it writes {}", names()))
    })
}

fn storage(plan: &mut Plan, call: &Call, name: &str, rest: &[Value]) -> Result<()> {
    if plan.steps.iter().any(|step| !step.starts_with("privatize") && !step.starts_with("expand")) {
        return Err(Error::refused(format!("{} comes too late", call.name))
            .remedy("put privatize and expand before the region's other steps"));
    }
    let (region, scop) = (&plan.region, plan.region.scop());
    let array = array(scop, name)?;
    let derived = region.derive(call.to_string(), || match (call.name.as_str(), rest) {
        ("privatize", []) => privatize(scop, array),
        ("expand", []) => expand(scop, region.dependences(), array, None),
        ("expand", &[Value::Number(loops @ 1..)]) => expand(scop, region.dependences(), array, Some(loops as usize)),
        _ => Err(misuse(call)),
    })?;
    *plan = Plan { steps: std::mem::take(&mut plan.steps), ..derived.unchanged() };
    Ok(())
}

fn piece(plan: &Plan, number: i64) -> Result<PieceId> {
    let found = plan.schedule.ids().find(|id| id.0 as i64 == number);
    found.ok_or_else(|| {
        Error::refused(format!("there is no piece {number}; they run from 0 to {}", plan.schedule.pieces.len() - 1))
    })
}

/// Changes the marks of a loop, for every piece in it.
fn mark(plan: &mut Plan, number: i64, level: i64, change: impl Fn(&mut Marks)) -> Result<()> {
    let id = piece(plan, number)?;
    let depth = plan.schedule[id].depth();
    if !(1..=depth as i64).contains(&level) {
        return Err(Error::refused(format!("piece {number} has no loop at level {level}; it lies in {depth} loops")));
    }
    for inside in plan.schedule.inside(id, level as usize - 1) {
        change(&mut plan.schedule[inside].levels[level as usize - 1].marks);
    }
    Ok(())
}

fn copy(plan: &Plan, number: i64, accesses: &[Value], order: &[Value], padding: i64) -> Result<Copy> {
    let (scop, statement) = (plan.region.scop(), plan.schedule[piece(plan, number)?].statement);
    let indices = |values: &[Value], shift: i64| {
        values
            .iter()
            .map(|value| if let Value::Number(number) = value { usize::try_from(number - shift).ok() } else { None })
            .collect::<Option<Vec<_>>>()
    };
    let own = &scop[statement].accesses;
    let accesses = indices(accesses, 0).filter(|list| {
        !list.is_empty()
            && list.iter().all(|&at| at < own.len())
            && list.iter().all(|&at| own[at].array == own[list[0]].array)
    });
    let accesses = accesses.ok_or_else(|| {
        Error::refused(format!("expected accesses to one array, numbered from 0 to {}", own.len().saturating_sub(1)))
    })?;
    let (array, dimensions) = (own[accesses[0]].array, scop[own[accesses[0]].array].dimensions());
    let order = indices(order, 1)
        .filter(|order| dimensions > 0 && order.len() == dimensions && (0..dimensions).all(|at| order.contains(&at)));
    let order = order.ok_or_else(|| {
        Error::refused(format!("expected each dimension of `{}`, from 1 to {dimensions}, once", scop[array].label()))
    })?;
    Ok(Copy { array, accesses: accesses.into_iter().map(|at| (statement, at)).collect(), order, padding })
}
