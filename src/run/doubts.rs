//! What a search has to say about its own figures.

use std::time::Duration;

use super::store::{Row, Status};
use crate::diagnostic::{Error, Result};
use crate::evaluate::{Event, Setup, Steps, Tolerance, count};
use crate::search::Stop;
use crate::transform::Step;

/// A use of the budget is named if it took this share of the time.
const NOTABLE_SHARE: f64 = 0.05;

/// The warning about candidates whose results differ from the original's, if there are any.
pub fn dropped<'a>(rows: impl Iterator<Item = &'a Row>, tolerance: Tolerance) -> Option<String> {
    let wrong: Vec<_> = rows.filter(|row| row.status == Status::Wrong).collect();
    let first = wrong.first()?;
    let count = count(wrong.len(), "candidate");
    let remedy = if tolerance == Tolerance::Fused { "" } else { "; if that is rounding you accept, raise --tolerance" };
    Some(format!("warning: dropped {count} whose results differ (row {}: {}){remedy}", first.id, first.note))
}

/// The warning about candidates that were lost to a fault of polyseek's, if there are any.
pub fn lost<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<String> {
    let lost: Vec<_> = rows.filter(|row| row.status == Status::InternalError).collect();
    let first = lost.first()?;
    let count = count(lost.len(), "candidate");
    Some(format!("warning: lost {count} (row {}: {}); please report this, with the input file", first.id, first.note))
}

/// Why none of the rows has run, if none has. `uses` are what the time was spent on.
pub fn untried<'a>(rows: impl Iterator<Item = &'a Row>, stop: &Stop, uses: &[(&str, Duration)]) -> Option<String> {
    let rows: Vec<_> = rows.collect();
    if rows.iter().any(|row| row.status.has_run()) {
        return None;
    }
    Some(match (stop, rows.first()) {
        (Stop::Interrupted, _) => "the search was interrupted first".into(),
        (Stop::Budget, _) => {
            let total: Duration = uses.iter().map(|(_, time)| *time).sum();
            let mut notable: Vec<_> = uses.iter().filter(|(_, time)| *time >= total.mul_f64(NOTABLE_SHARE)).collect();
            notable.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
            let named: Vec<_> =
                notable.iter().map(|(what, time)| format!("{what} ({:.1} s)", time.as_secs_f64())).collect();
            format!("the budget went on {}; give a larger --budget", named.join(", "))
        }
        (_, Some(first)) => format!("none could be built (row {}: {})", first.id, first.note),
        (_, None) => "the search found no legal one to propose".into(),
    })
}

/// Warnings about the `named` events, given the original's `counts`. A metric that is never read is refused.
pub fn uncounted(setup: &Setup, named: &[Event], counts: &[Option<u64>]) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for (event, count) in setup.events.iter().zip(counts) {
        let unread = format!("`{event}` is not counted on the CPU that runs the region");
        match (count, setup.metric == Some(*event)) {
            (None, true) => {
                return Err(Error::refused(unread).remedy(
                    "on a hybrid CPU, allow polyseek a performance core; otherwise measure time or task-clock",
                ));
            }
            (Some(0), true) => {
                warnings
                    .push(format!("warning: `{event}` counts nothing in the original, so no candidate can beat it"));
            }
            (None, false) if named.contains(event) => warnings.push(format!("warning: {unread}")),
            _ => {}
        }
    }
    Ok(warnings)
}

/// Says which values a winner relies on, since with others it gains nothing.
pub fn specialised(winner: &Steps) -> Option<String> {
    let values = winner
        .list
        .iter()
        .find_map(|step| if let Step::Specialize(step) = step { Some(&step.values) } else { None })?;
    let facts: Vec<_> = values.iter().map(|(name, value)| format!("{name} == {value}")).collect();
    Some(format!("note: the new loops run only if {}; --general tunes for any values", facts.join(" and ")))
}

/// Says which instructions a winner adds to those of the flags, since without them it gains nothing.
pub fn added_instructions(winner: &Steps) -> Option<String> {
    let set =
        winner.list.iter().find_map(|step| if let Step::Instructions(step) = step { Some(step.set) } else { None })?;
    Some(format!(
        "note: the new loops run only on processors with {}, in builds by gcc 12 or later; -march=x86-64 in the flags tunes for any",
        set.name()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_greatest_uses_of_the_budget_are_named() {
        let uses = [("reading", 10), ("compiling", 900), ("generating", 4000)]
            .map(|(what, ms)| (what, Duration::from_millis(ms)));
        let reason = untried([].iter(), &Stop::Budget, &uses).unwrap();
        assert_eq!(reason, "the budget went on generating (4.0 s), compiling (0.9 s); give a larger --budget");
    }

    #[test]
    fn a_metric_that_is_not_read_is_refused_and_one_that_counts_nothing_draws_a_warning() {
        let events = vec![Event::Cycles, Event::Instructions];
        let setup = Setup { events, metric: Some(Event::Cycles), ..Setup::plain() };
        let warnings = |named: &[Event], counts: [Option<u64>; 2]| uncounted(&setup, named, &counts);
        assert!(warnings(&[], [None, None]).unwrap_err().message.contains("`cycles` is not counted"));
        assert!(warnings(&[], [Some(0), None]).unwrap().concat().contains("`cycles` counts nothing"));
        assert!(warnings(&[Event::Instructions], [Some(5), None]).unwrap().concat().contains("`instructions` is not"));
        assert!(warnings(&[], [Some(5), None]).unwrap().is_empty());
    }
}
