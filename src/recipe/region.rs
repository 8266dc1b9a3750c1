//! A region with its dependences, and a plan for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::deps::Dependences;
use crate::diagnostic::Result;
use crate::schedule::{Legal, Schedule};
use crate::scop::Scop;

struct Analysed {
    scop: Scop,
    dependences: Dependences,
    /// The regions that storage steps have made from this one, by step.
    derived: Mutex<HashMap<String, Region>>,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Region(Arc<Analysed>);

impl Region {
    pub fn new(scop: Scop) -> Result<Region> {
        Ok(Region(Arc::new(Analysed { dependences: Dependences::of(&scop)?, scop, derived: Mutex::default() })))
    }

    pub fn scop(&self) -> &Scop {
        &self.0.scop
    }

    pub fn dependences(&self) -> &Dependences {
        &self.0.dependences
    }

    /// The region that `make` turns this one into. It is made once for each `step`.
    pub(super) fn derive(&self, step: String, make: impl FnOnce() -> Result<Scop>) -> Result<Region> {
        let derived = || self.0.derived.lock().unwrap_or_else(PoisonError::into_inner);
        let known = derived().get(&step).cloned();
        let region = known.map_or_else(|| Region::new(make()?), Ok)?;
        Ok(derived().entry(step).or_insert(region).clone())
    }

    pub fn unchanged(&self) -> Plan {
        Plan { region: self.clone(), schedule: Schedule::original(self.scop()), steps: Vec::new() }
    }
}

/// A schedule that has not been checked yet.
#[derive(Clone)]
pub struct Plan {
    pub region: Region,
    pub schedule: Schedule,
    /// The steps that made it, with their arguments worked out.
    pub steps: Vec<String>,
}

impl Plan {
    pub fn check(&self) -> Result<Legal<'_>> {
        Legal::check(self.region.scop(), self.region.dependences(), self.schedule.clone())
    }

    /// The steps, for a comment above the generated code.
    pub fn description(&self) -> String {
        self.steps.join("\n").replace("\", \"S", "\",\n         \"S")
    }
}
