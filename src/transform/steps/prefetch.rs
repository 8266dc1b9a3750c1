//! In an innermost loop that crosses the rows of an array, asks early for the elements of a later iteration. In the loop
//! around an innermost one that walks along the rows, it asks for the same columns of later rows.
//!
//! ```c
//! for (k) s += B[k][j];                              // before
//! for (k) { prefetch(&B[k + 8][j]); s += B[k][j]; }  // after, with a distance of 8
//! ```

use crate::diagnostic::Result;
use crate::transform::signature::{Argument, Arguments, Formal, Signature, Transformation};
use crate::transform::{LoopId, Plan};

/// More lines than this do not stay in a first-level cache until they are used.
const DISTANCE_LIMIT: i64 = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prefetch {
    pub target: LoopId,
    /// In iterations. 0 prefetches nothing.
    pub distance: i64,
}

impl Transformation for Prefetch {
    const SIGNATURES: &'static [Signature] =
        &[Signature { name: "prefetch", formals: &[Formal::STATEMENT, Formal::LEVEL, Formal::Required("distance")] }];

    fn read(arguments: &dyn Arguments) -> Result<Prefetch> {
        Ok(Prefetch { target: arguments.loop_id()?, distance: arguments.number("distance", 0..=DISTANCE_LIMIT)? })
    }

    fn write(&self) -> Vec<(&'static str, Argument)> {
        self.target.written_with([("distance", self.distance.into())])
    }

    fn apply(&self, plan: &mut Plan) -> Result<()> {
        plan.mark(self.target, |marks| marks.ahead = self.distance)
    }
}
