//! A recipe's parameters, and what its `print` steps show.

use serde_json::{Value, json};

use super::{dependences, table};
use crate::backend::{generate, show_statement};
use crate::diagnostic::Result;
use crate::math::{Notation, Polyhedron};
use crate::recipe::{Choices, Parameter, Recipe, Topic};
use crate::transform::{PieceId, Plan};

pub fn json(recipe: &Recipe) -> Value {
    let parameter = |Parameter { name, value, choices, .. }: &Parameter| match choices {
        Choices::Listed(values) => json!({"name": name, "default": value, "values": values}),
        Choices::Range { low, high, step } => {
            json!({"name": name, "default": value, "low": low, "high": high, "step": step})
        }
    };
    json!({
        "parameters": recipe.parameters.iter().map(parameter).collect::<Vec<_>>(),
        "constraints": recipe.constraints,
        "constants": recipe.constants,
    })
}

pub fn text(recipe: &Recipe) -> String {
    let parameters = recipe
        .parameters
        .iter()
        .map(|parameter| vec![format!("{} = {}", parameter.name, parameter.value), parameter.choices.to_string()]);
    let constants =
        recipe.constants.iter().map(|(name, value)| vec![format!("{name} = {value}"), "not searched".into()]);
    let constraints = recipe.constraints.iter().map(|constraint| format!("  require({constraint})\n"));
    table(&parameters.chain(constants).collect::<Vec<_>>(), 2) + &constraints.collect::<String>()
}

/// The tree of loops, each with its level and what it counts for each statement.
fn loops(plan: &Plan, pieces: &[PieceId], depth: usize) -> String {
    let scop = plan.region.scop();
    let indent = "  ".repeat(depth);
    let show = |id: PieceId, what: &dyn Fn(Notation) -> String| {
        what(Notation::mathematics(&|var| scop.name(&scop[plan.schedule[id].statement], var)))
    };
    let child = |child: &[PieceId]| {
        let piece = &plan.schedule[child[0]];
        if piece.depth() == depth {
            let filter = Some(show(child[0], &|notation| piece.filter.show(notation)))
                .filter(|_| piece.filter != Polyhedron::default());
            let filter = filter.map_or(String::new(), |filter| format!("  if {filter}"));
            return format!(
                "{indent}statement {}: {}{filter}\n",
                child[0].0,
                show_statement(scop, &scop[piece.statement])
            );
        }
        let mut values: Vec<_> = child
            .iter()
            .map(|&id| show(id, &|notation| notation.show(&plan.schedule[id].levels[depth].value)))
            .collect();
        values.dedup();
        format!("{indent}L{} = {}\n{}", depth + 1, values.join(" | "), loops(plan, child, depth + 1))
    };
    plan.schedule.children(pieces, depth).into_iter().map(child).collect()
}

/// A plan that is not legal yet has no code, so it shows its loops.
pub fn printout(topic: Topic, plan: &Plan) -> Result<String> {
    let code = (topic == Topic::Code).then(|| plan.check().and_then(|legal| generate(&legal)).ok()).flatten();
    match (topic, code) {
        (Topic::Dependences, _) => dependences::listing(&plan.region),
        (_, Some(code)) => Ok(code.loops.join("\n")),
        _ => Ok(loops(plan, &plan.schedule.in_order(), 0)),
    }
}
