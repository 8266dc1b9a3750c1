//! Compiles the new loops for wider vector instructions than the user's flags name. The guard asks the processor for them.
//!
//! ```c
//! for (i) S;                                                  // before
//! if (the CPU has AVX2) for (i) S, with AVX2; else for (i) S; // after
//! ```

use crate::diagnostic::{Error, Result};
use crate::model::InstructionSet;
use crate::transform::Plan;
use crate::transform::signature::{Argument, Arguments, Formal, Signature, Transformation};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instructions {
    pub set: InstructionSet,
}

impl Transformation for Instructions {
    const SIGNATURES: &'static [Signature] = &[Signature { name: "instructions", formals: &[Formal::Required("set")] }];

    fn read(arguments: &dyn Arguments) -> Result<Instructions> {
        let name = arguments.text("set")?;
        let set = InstructionSet::ALL.into_iter().find(|set| set.name().eq_ignore_ascii_case(name));
        set.map(|set| Instructions { set }).ok_or_else(|| {
            Error::refused(format!("there is no instruction set `{name}`")).remedy("write \"avx2\" or \"avx512\"")
        })
    }

    fn write(&self) -> Vec<(&'static str, Argument)> {
        vec![("set", self.set.name().into())]
    }

    fn apply(&self, plan: &mut Plan) -> Result<()> {
        if let Some(reason) = plan.region.scop().surroundings.stays_in_function {
            return Err(Error::refused(format!("these loops cannot have instructions of their own: {reason}"))
                .remedy("leave out this step, and name the instructions in the flags, as with -march=native"));
        }
        plan.instructions = Some(self.set);
        Ok(())
    }
}
