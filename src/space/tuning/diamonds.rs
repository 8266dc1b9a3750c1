//! Diamond tiles. A row such as `2t + i` leans one way in time, and its mirror image `2t - i` leans the other. Tiles between
//! both are diamonds, and all those side by side can start at once, where skewed tiles have to wait for their neighbours.

use super::source_trees::{Row, value_of};
use crate::diagnostic::Result;
use crate::math::{Atom, QuasiAffine};
use crate::transform::Uncarried;

/// The mirror image of `row` that no dependence runs against, if it leans along the `time` row and has one.
pub fn mirror(time: &Row, row: &Row, uncarried: &Uncarried) -> Result<Option<Row>> {
    // A statement that lags in the row does so for a window that reaches both ways, or only ahead.
    for keeps_lag in [true, false] {
        let reflected = |(&id, value): (&usize, &QuasiAffine)| {
            let &Atom::Var(counter) = time.get(&id)?.as_atom()? else { return None };
            let slope = Some(value.coefficient(counter)).filter(|&slope| slope > 0)?;
            let lag = if keeps_lag { 2 * value.constant } else { value.constant };
            Some((id, QuasiAffine::from(counter) * (2 * slope) - value + lag))
        };
        let Some(image) = row.iter().map(reflected).collect::<Option<Row>>().filter(|image| image != row) else {
            return Ok(None);
        };
        if !uncarried.are_violated_by(&|id| value_of(&image, id))? {
            return Ok(Some(image));
        }
    }
    Ok(None)
}
