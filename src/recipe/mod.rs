//! Recipes: scripts that say how to transform each region. Every candidate of a search is one.
//!
//! `script` and `term` read the text, `bind` gives its parameters values, and `run` takes the calls
//! that remain through `steps`.

mod bind;
mod call;
mod region;
mod run;
mod script;
mod steps;
mod term;

use std::collections::BTreeMap;

pub use bind::{Choices, Parameter, Recipe};
pub use region::{Plan, Region};
pub use run::{Target, Topic};
pub use script::Script;
pub use term::Constants;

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

/// A recipe that polyseek itself has written.
pub fn own(text: &str) -> Result<Recipe> {
    Script::parse("recipe", text)?.bind(&Constants::new())
}

/// The plans for one region, from steps that concern it alone. There is at least one.
pub fn plans(region: &Region, steps: &str) -> Result<Vec<Plan>> {
    let mut applied = own(steps)?.apply(std::slice::from_ref(region))?;
    Ok(applied.plans.remove(&0).unwrap_or_else(|| vec![region.unchanged()]))
}

/// The first of [`plans`].
pub fn plan(region: &Region, steps: &str) -> Result<Plan> {
    plans(region, steps).map(|mut plans| plans.swap_remove(0))
}

impl Plan {
    /// The plan after some further steps.
    pub fn then(&self, steps: &str) -> Result<Plan> {
        let mut plan = self.clone();
        own(steps)?.calls.iter().try_for_each(|call| steps::apply(&mut plan, call)).map(|()| plan)
    }
}

#[cfg(test)]
mod tests;
