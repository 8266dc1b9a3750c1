//! Carries out a recipe's calls: which file and regions they are for, and a plan for each.

use std::collections::BTreeMap;

use super::call::Call;
use super::print::NEXT_PIECE;
use super::{Recipe, read};
use crate::diagnostic::{Error, Kind, Place, Result};
use crate::transform::signature::{Formal, Signature, Transformation, Values};
use crate::transform::steps::Temporary;
use crate::transform::{Plan, Region, Step};

/// The version that this release writes, and the newest that it reads.
pub const FORMAT: i64 = 1;

/// No function has more loop nests.
const NEST_LIMIT: i64 = 9999;

const RECIPE: Signature = Signature { name: "recipe", formals: &[Formal::Required("format")] };
const SOURCE: Signature = Signature { name: "source", formals: &[Formal::Required("name")] };
const DESTINATION: Signature = Signature { name: "destination", ..SOURCE };
const PROCEDURE: Signature = Signature { name: "procedure", ..SOURCE };
const REGION: Signature = Signature { name: "region", formals: &[Formal::Required("number")] };
const CUT: Signature = Signature { name: "cut", formals: &[Formal::Required("region"), Formal::Required("before")] };
/// After `procedure` it names loop nests, and otherwise a marked region.
const NESTS: Signature = Signature { name: "loop", formals: &[Formal::Required("first"), Formal::Number("last", 0)] };
const MARKED_LOOP: Signature = Signature { name: "loop", formals: &[Formal::Required("first")] };

/// For each region that is cut, by its position before any is: the ascending positions of the C statements that begin
/// its later parts.
pub type Cuts = BTreeMap<usize, Vec<usize>>;

/// The lines of a recipe that make these cuts.
pub fn print_cuts(cuts: &Cuts) -> String {
    cuts.iter().map(|(index, positions)| format!("cut({}, {positions:?})\n", index + 1)).collect()
}

/// What the recipe itself says about its input and output.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub source: Option<String>,
    pub destination: Option<String>,
    pub procedures: Vec<String>,
    /// The first and last of the procedure's loop nests in each region, in the source's order.
    pub nests: Vec<(usize, usize)>,
    pub cuts: Cuts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Code,
    Dependences,
    Loops,
}

/// The plans of each region that has steps, by its position. The first whose guard passes runs.
pub type Plans = BTreeMap<usize, Vec<Plan>>;

#[derive(Default)]
pub struct Applied {
    pub plans: Plans,
    /// The steps that made them, likewise by region.
    pub steps: BTreeMap<usize, Vec<Step>>,
    /// What `print` steps ask for, with the plan as it then stood.
    pub printouts: Vec<(Topic, Plan)>,
    pub warnings: Vec<(Place, String)>,
}

fn nests(call: &Call) -> Result<(usize, usize)> {
    let arguments = call.matched(&NESTS)?;
    let first = arguments.number("first", 0..=NEST_LIMIT)?;
    let last = arguments.optional_number("last", first..=NEST_LIMIT)?.unwrap_or(first);
    Ok((first as usize, last as usize))
}

fn add_cuts(call: &Call, cuts: &mut Cuts) -> Result<()> {
    let arguments = call.matched(&CUT)?;
    let index = arguments.number("region", 1..=NEST_LIMIT)? as usize - 1;
    for position in arguments.numbers("before", 1..=i32::MAX.into())? {
        let positions = cuts.entry(index).or_default();
        if let Err(at) = positions.binary_search(&(position as usize)) {
            positions.insert(at, position as usize);
        }
    }
    Ok(())
}

impl Recipe {
    pub fn target(&self) -> Result<Target> {
        let mut target = Target::default();
        for call in &self.calls {
            let name = |signature| call.matched(signature)?.text("name").map(|name| Some(name.to_owned()));
            let mut note = || {
                match call.name.as_str() {
                    "recipe" if call.matched(&RECIPE)?.number("format", 1..=1 << 30)? > FORMAT => {
                        return Err(Error::refused(format!("this polyseek reads recipes up to format {FORMAT}"))
                            .remedy("upgrade polyseek"));
                    }
                    "source" => target.source = name(&SOURCE)?,
                    "destination" => target.destination = name(&DESTINATION)?,
                    "procedure" => {
                        target.procedures =
                            call.matched(&PROCEDURE)?.texts("name")?.into_iter().map(String::from).collect()
                    }
                    "loop" if !target.procedures.is_empty() => target.nests.push(nests(call)?),
                    "cut" => add_cuts(call, &mut target.cuts)?,
                    _ => {}
                }
                if !target.nests.is_empty() && !target.cuts.is_empty() {
                    return Err(Error::refused("`cut` cannot be used on the nests that `loop` chooses")
                        .remedy("give each part a `loop` of its own"));
                }
                if !target.nests.is_empty() && target.procedures.len() > 1 {
                    return Err(Error::refused("`loop` counts the nests of one procedure, and several are named")
                        .remedy("choose among their regions with `region`"));
                }
                Ok(())
            };
            note().map_err(|error: Error| error.at(call.place.clone()))?;
        }
        target.nests.sort_unstable();
        target.nests.dedup();
        Ok(target)
    }

    /// The position of the region that each call is for.
    fn homes(&self, regions: usize) -> Result<Vec<usize>> {
        let target = self.target()?;
        let mut current = 0;
        let mut home = |call: &Call| {
            current = match call.name.as_str() {
                "region" => call.matched(&REGION)?.number("number", 1..=regions as i64)? as usize - 1,
                "loop" if target.nests.is_empty() => {
                    call.matched(&MARKED_LOOP)?.number("first", 0..=regions as i64 - 1)? as usize
                }
                "loop" => target.nests.binary_search(&nests(call)?).unwrap_or(0),
                _ => current,
            };
            (current < regions)
                .then_some(current)
                .ok_or_else(|| Error::refused("the file has no such region").remedy("`polyseek deps` lists them"))
        };
        self.calls.iter().map(|call| home(call).map_err(|error| error.at(call.place.clone()))).collect()
    }

    pub fn has_steps(&self) -> bool {
        self.calls.iter().any(|call| !is_frame(&call.name))
    }

    /// The steps for one of `regions` regions, as a recipe for that region alone.
    pub fn steps_of(&self, index: usize, regions: usize) -> Result<String> {
        let steps = self
            .calls
            .iter()
            .zip(self.homes(regions)?)
            .filter(|(call, home)| *home == index && !is_frame(&call.name) && !call.name.starts_with("print"));
        Ok(steps.map(|(call, _)| format!("{call}\n")).collect())
    }

    /// The variables that `temporary` names, each with the position of its region among `regions`.
    pub fn temporaries(&self, regions: usize) -> Result<Vec<(usize, String)>> {
        let calls = self.calls.iter().zip(self.homes(regions)?).filter(|(call, _)| call.name == "temporary");
        let variable =
            |call: &Call| Ok::<_, Error>(call.matched(&Temporary::SIGNATURES[0])?.text("variable")?.to_owned());
        calls.map(|(call, index)| Ok((index, variable(call).map_err(|error| error.at(call.place.clone()))?))).collect()
    }

    pub fn apply(&self, regions: &[Region]) -> Result<Applied> {
        self.apply_first(regions, self.calls.len())
    }

    fn apply_first(&self, regions: &[Region], count: usize) -> Result<Applied> {
        let mut applied = Applied::default();
        for (call, index) in self.calls[..count].iter().zip(self.homes(regions.len())?) {
            applied.add(call, index, &regions[index]).map_err(|error| error.at(call.place.clone()))?;
        }
        Ok(applied)
    }

    /// Gives `error`, which `test` raised on some plan, the place of the step since which it has failed. If it ran
    /// out of time, that is the first step to do so, since trying each later one would take as long again.
    pub fn blame(
        &self,
        regions: &[Region],
        (index, variant): (usize, usize),
        test: impl Fn(&Plan) -> Result<()>,
        error: Error,
    ) -> Error {
        let after = |count: usize| {
            let applied = self.apply_first(regions, count)?;
            applied.plans.get(&index).and_then(|plans| plans.get(variant)).map_or(Ok(()), &test)
        };
        let mut positions = 0..self.calls.len();
        let last = self.calls.len().saturating_sub(1);
        let culprit = match error.kind {
            Kind::TooHard => positions.find(|&at| at == last || after(at + 1).is_err_and(|met| met.kind == error.kind)),
            _ => positions.rfind(|&at| after(at).is_ok()),
        };
        match culprit {
            Some(at) => error.at(self.calls[at].place.clone()),
            None => error,
        }
    }
}

/// Whether a call says what the steps are for, and is not one itself.
fn is_frame(name: &str) -> bool {
    matches!(name, "recipe" | "region" | "cut" | "loop" | "source" | "destination" | "procedure" | "format")
}

/// What the comment above the generated code says of a call. That has a variant's facts, as each plan stands apart.
fn quotation(call: &Call, step: &Step) -> Option<String> {
    match step {
        Step::Variant(variant) if variant.facts.value.is_empty() => None,
        Step::Variant(_) => Some(Call { name: "known".into(), ..call.clone() }.to_string()),
        Step::Reschedule(_) => Some(call.to_string().replace("\", \"S", &format!("\"{NEXT_PIECE}\"S"))),
        _ => Some(call.to_string()),
    }
}

impl Applied {
    fn add(&mut self, call: &Call, index: usize, region: &Region) -> Result<()> {
        if is_frame(&call.name) {
            return Ok(());
        }
        let plans = self.plans.entry(index).or_default();
        if plans.is_empty() || call.name == "variant" {
            plans.push(region.unchanged());
        }
        let Some(plan) = plans.last_mut() else { return Ok(()) };
        match call.name.as_str() {
            "print" | "print_code" => self.printouts.push((Topic::Code, plan.clone())),
            "print_dep" => self.printouts.push((Topic::Dependences, plan.clone())),
            "print_space" | "print_structure" => self.printouts.push((Topic::Loops, plan.clone())),
            _ => {
                let step = read::step(call, plan)?;
                let before = plan.warnings.len();
                plan.apply(&step)?;
                plan.quotations.extend(quotation(call, &step));
                self.warnings
                    .extend(plan.warnings[before..].iter().map(|warning| (call.place.clone(), warning.clone())));
                self.steps.entry(index).or_default().push(step);
            }
        }
        Ok(())
    }
}
