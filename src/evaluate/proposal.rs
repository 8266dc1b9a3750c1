//! The one form that the points of every space take on their way to being timed.

use std::collections::BTreeMap;
use std::time::Duration;

use super::steps::{Code, Steps};
use crate::diagnostic::{Error, Result};
use crate::math::isl::{in_time, with_deadline};
use crate::recipe::{self, Constants, Parameter, Script};
use crate::space::{
    Coefficients, Extents, Fusions, Genome, Hardware, Order, Orders, Point, Prepared, Setting, Structure, Tuning,
};
use crate::transform::{AffineSchedule, Named, Plan, Region, Step};

/// The time for the steps or the loops of one candidate, where only the winner matters.
pub const GENERATION_LIMIT: Duration = Duration::from_secs(4);

pub struct Proposal {
    /// What the table shows, and what tells proposals apart.
    pub label: String,
    /// An error if a step of a recipe does not apply.
    pub steps: Result<Steps>,
    /// The plans that the steps make, if reading a recipe has made them already.
    plans: Option<Vec<Plan>>,
    /// The values of the table's last columns.
    pub coefficients: Vec<i64>,
    /// Its execution order, if that is known without generating code.
    pub order: Option<Order>,
}

/// What turns a schedule of a space into steps.
pub struct Lowerer<'a> {
    pub prepared: &'a Prepared,
    /// For the tuner's first tiles and vectors, if it gets those.
    pub tiling: Option<(Hardware, Extents)>,
}

impl Lowerer<'_> {
    fn steps(&self, schedule: Named<AffineSchedule>) -> Result<Steps> {
        let steps = match &self.tiling {
            Some((hardware, sizes)) => in_time(|| Tuning::tiled(self.prepared, &schedule.value, *hardware, sizes))?,
            None => self.prepared.scheduled(schedule),
        };
        Ok(Steps::new(steps))
    }
}

impl Proposal {
    pub fn of_point(
        coefficients: &Coefficients,
        lowerer: &Lowerer,
        orders: &Orders,
        point: &Point,
    ) -> Result<Proposal> {
        let label = coefficients.show(point);
        let order = orders.key(&coefficients.rows(point))?;
        let steps = lowerer.steps(coefficients.schedule(point));
        Ok(Proposal { steps, plans: None, label, coefficients: point.concat(), order: Some(order) })
    }

    /// `None` if isl's scheduler finds no bands within its `patience`. The table gets the part of each statement.
    pub fn of_structure(
        fusions: &Fusions,
        lowerer: &Lowerer,
        structure: &Structure,
        patience: Duration,
    ) -> Option<Proposal> {
        let region = &lowerer.prepared.region;
        let schedule = Named::over_counters(region.scop(), fusions.schedule(region, structure, patience).ok()?);
        let part = |id| structure.iter().position(|part| part.contains(&id)).map(|part| part as i64);
        let coefficients = region.scop().ids().filter_map(part).collect();
        Some(Proposal {
            label: recipe::print_schedule(&schedule),
            steps: lowerer.steps(schedule),
            plans: None,
            coefficients,
            order: None,
        })
    }

    /// `None` if the genome has no steps, or they take too long to find.
    pub fn of_genome(tuning: &Tuning, genome: &Genome) -> Option<Proposal> {
        let steps = in_time(|| tuning.steps(genome)).ok()?;
        Some(Proposal::of_steps(steps, tuning.traits(genome)))
    }

    pub fn of_steps(steps: Vec<Step>, coefficients: Vec<i64>) -> Proposal {
        Proposal {
            label: recipe::print_line(&steps),
            steps: Ok(Steps::new(steps)),
            plans: None,
            coefficients,
            order: None,
        }
    }

    /// `None` if the setting breaks a constraint.
    pub fn of_setting(tunable: &Tunable, region: &Region, setting: &Setting) -> Option<Proposal> {
        let names = tunable.parameters.iter().map(|parameter| parameter.name.clone());
        let values: Constants = names.zip(setting.iter().copied()).collect();
        let label = values.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join("; ");
        let (steps, plans) = match tunable.applied(region, &label)? {
            Ok((steps, plans)) => (Ok(steps), Some(plans)),
            Err(error) => (Err(error), None),
        };
        Some(Proposal { steps, plans, label, coefficients: setting.clone(), order: None })
    }

    /// The code of the region that it was proposed for, if its steps are legal. See [`Code::of`] for `seen`.
    pub fn code(&self, region: &Region, seen: Option<&BTreeMap<String, i64>>) -> Result<Code> {
        match &self.plans {
            Some(plans) => Code::of(plans, seen),
            None => Code::of(&region.plans(&self.steps.as_ref().map_err(Error::clone)?.list)?, seen),
        }
    }
}

/// A recipe to tune for one region of a file.
#[derive(Clone, Copy)]
pub struct Tunable<'a> {
    pub script: &'a Script,
    /// The parameters to search, and the values of those that the user has fixed.
    pub parameters: &'a [Parameter],
    pub fixed: &'a Constants,
    /// The region's position, and the number of regions.
    pub region: (usize, usize),
}

impl Tunable<'_> {
    /// The steps and plans for a label, which sets the parameters. `None` if that breaks a constraint.
    pub fn applied(&self, region: &Region, label: &str) -> Option<Result<(Steps, Vec<Plan>)>> {
        let values = recipe::generated(label).ok()?.constants.into_iter().chain(self.fixed.clone()).collect();
        let (index, regions) = self.region;
        let calls = self.script.bind(&values).ok()?.steps_of(index, regions).ok()?;
        Some(with_deadline(GENERATION_LIMIT, || Steps::worded(region, format!("{label}\n{calls}"))))
    }
}

/// Names such as `t1.S0.i`: the dimension, the statement and the term.
pub fn coefficient_columns(coefficients: &Coefficients, dimensions: usize) -> Vec<String> {
    (1..=dimensions)
        .flat_map(|dimension| coefficients.names().into_iter().map(move |name| format!("t{dimension}.{name}")))
        .collect()
}
