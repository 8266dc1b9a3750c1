//! The output of `deps`.

use serde_json::{Value, json};

use super::{count, table};
use crate::backend::show_statement;
use crate::deps::{Dependence, Kind};
use crate::diagnostic::Result;
use crate::math::{Notation, Var};
use crate::model::{Scop, Statement, StatementId};
use crate::run::vectors;
use crate::transform::Region;

/// The level, from 1, of the loop that carries the dependence.
fn carrier(scop: &Scop, dependence: &Dependence) -> Option<usize> {
    (dependence.depth < scop[dependence.source].shared_depth(&scop[dependence.target])).then_some(dependence.depth + 1)
}

fn counters(scop: &Scop, statement: &Statement) -> Vec<String> {
    (0..statement.depth()).map(|depth| scop.name(statement, Var::Counter(depth))).collect()
}

pub fn text(region: &Region, number: usize) -> Result<String> {
    let scop = region.scop();
    let sizes =
        [count(scop.statements.len(), "statement"), count(region.dependences().list.len(), "dependence")].join(", ");
    Ok(format!("{}: region {number}, in {}: {sizes}\n\n{}", scop.place, scop.function, listing(region)?))
}

/// The statements, and then the dependences.
pub fn listing(region: &Region) -> Result<String> {
    let scop = region.scop();
    let statement = |id: StatementId| {
        vec![
            format!("{id}({})", counters(scop, &scop[id]).join(", ")),
            format!("line {}", scop[id].place.line),
            show_statement(scop, &scop[id]),
        ]
    };
    let dependence = |(dependence, vector): (&Dependence, Vec<String>)| {
        let carried = carrier(scop, dependence).map_or("within an iteration".into(), |level| {
            format!("carried by {}", scop[dependence.source].loops[level - 1].counter)
        });
        let carried = if vector.is_empty() { "between nests".into() } else { carried };
        vec![
            format!("{} -> {}", dependence.source, dependence.target),
            dependence.kind.name().into(),
            scop[dependence.array].label(),
            format!("({})", vector.join(", ")),
            carried,
        ]
    };
    Ok(format!(
        "{}\n{}",
        table(&scop.ids().map(statement).collect::<Vec<_>>(), 3),
        table(&vectors(region)?.into_iter().map(dependence).collect::<Vec<_>>(), 5)
    ))
}

pub fn json(region: &Region) -> Result<Value> {
    let scop = region.scop();
    let statement = |id: StatementId| {
        let statement: &Statement = &scop[id];
        let name = |var| scop.name(statement, var);
        let domain: Vec<_> = statement.domain.iter().map(|piece| piece.show(Notation::mathematics(&name))).collect();
        let accesses: Vec<_> = statement
            .accesses
            .iter()
            .map(|access| json!({"array": scop[access.array].label(), "reads": access.reads, "writes": access.writes}))
            .collect();
        json!({"name": id.to_string(), "file": statement.place.file, "line": statement.place.line, "counters": counters(scop, statement), "text": show_statement(scop, statement), "domain": domain, "accesses": accesses})
    };
    let dependence = |(dependence, vector): (&Dependence, Vec<String>)| {
        let name = |var| {
            if let Var::Target(_) = var {
                scop.name(&scop[dependence.target], var) + "'"
            } else {
                scop.name(&scop[dependence.source], var)
            }
        };
        json!({
            "source": dependence.source.to_string(),
            "target": dependence.target.to_string(),
            "kind": dependence.kind.name(),
            "array": scop[dependence.array].label(),
            "accesses": [dependence.accesses.0, dependence.accesses.1],
            "level": carrier(scop, dependence),
            "vector": vector,
            "polyhedron": dependence.polyhedron.show(Notation::mathematics(&name)),
        })
    };
    let threads = if scop.is_parallel() {
        "parallel"
    } else if scop.is_in_team() {
        "team"
    } else {
        "one"
    };
    Ok(json!({
        "function": scop.function,
        "file": scop.place.file,
        "line": scop.place.line,
        "threads": threads,
        "reorders_reals": scop.reorders_reals(),
        "parameters": scop.parameters.iter().map(|parameter| &parameter.name).collect::<Vec<_>>(),
        "statements": scop.ids().map(statement).collect::<Vec<_>>(),
        "dependences": vectors(region)?.into_iter().map(dependence).collect::<Vec<_>>(),
    }))
}

pub fn graphviz(regions: &[Region]) -> Result<String> {
    let quoted = |text: String| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let mut lines = vec!["digraph dependences {".to_owned(), "  node [shape=box, fontname=monospace];".into()];
    for (region, number) in regions.iter().zip(1..) {
        let scop = region.scop();
        lines.push(format!("  subgraph cluster_{number} {{\n    label={};", quoted(scop.place.to_string())));
        lines.extend(scop.ids().map(|id| {
            format!("    r{number}_{id} [label={}];", quoted(format!("{id}: {}", show_statement(scop, &scop[id]))))
        }));
        for (dependence, vector) in vectors(region)? {
            let label = quoted(format!(
                "{} {} ({})",
                dependence.kind.name(),
                scop[dependence.array].label(),
                vector.join(", ")
            ));
            let style = match dependence.kind {
                Kind::Flow => "solid",
                Kind::Anti => "dashed",
                Kind::Output => "dotted",
            };
            lines.push(format!(
                "    r{number}_{} -> r{number}_{} [label={label}, style={style}];",
                dependence.source, dependence.target
            ));
        }
        lines.push("  }".into());
    }
    Ok(lines.join("\n") + "\n}\n")
}
