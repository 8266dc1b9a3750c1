//! Recipes: scripts that say how to transform each region. Every candidate of a search is one.

mod region;
mod script;
mod steps;

use std::collections::BTreeMap;

pub use region::{Plan, Region};
pub use script::Script;

use crate::diagnostic::Result;

/// The version that this release writes, and the newest that it reads.
pub const FORMAT: i64 = 1;

/// The step that gives the statements these times.
pub fn schedule_step(rows: &str) -> String {
    let stamps: Vec<_> = rows.split("; ").map(|stamp| format!("\"{stamp}\"")).collect();
    format!("schedule({})\n", stamps.join(",\n         "))
}

/// A whole recipe from the steps of some regions, which are numbered from 0 here.
pub fn assemble(comment: &str, steps: &BTreeMap<usize, String>) -> String {
    let comment: String = comment.lines().map(|line| format!("# {line}\n")).collect();
    steps.iter().fold(format!("{comment}recipe({FORMAT})\n"), |text, (region, steps)| {
        format!("{text}\nregion({})\n{steps}", region + 1)
    })
}

/// The plan for one region, from steps that concern it alone.
pub fn plan(region: &Region, steps: &str) -> Result<Plan> {
    let mut plans = Script::parse("recipe", steps, &BTreeMap::new())?.apply(std::slice::from_ref(region))?;
    Ok(plans.remove(&0).unwrap_or_else(|| region.unchanged()))
}

#[cfg(test)]
mod tests;
