//! Puts the value of a scalar in the place of each use.
//!
//! ```c
//! for (i) { t = x[i]; for (j) y[j] += t * A[i][j]; }  // before
//! for (i) for (j) y[j] += (double)x[i] * A[i][j];     // after
//! ```

use crate::diagnostic::Result;
use crate::transform::signature::{Argument, Arguments, Formal, Signature, Transformation};
use crate::transform::{self, Plan};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Substitute {
    pub variable: String,
}

impl Transformation for Substitute {
    const SIGNATURES: &'static [Signature] =
        &[Signature { name: "substitute", formals: &[Formal::Required("variable")] }];

    fn read(arguments: &dyn Arguments) -> Result<Substitute> {
        Ok(Substitute { variable: arguments.text("variable")?.to_owned() })
    }

    fn write(&self) -> Vec<(&'static str, Argument)> {
        vec![("variable", self.variable.as_str().into())]
    }

    fn apply(&self, plan: &mut Plan) -> Result<()> {
        plan.restate(self.name(), self, |region| transform::substitute(region.scop(), region.variable(&self.variable)?))
    }
}
