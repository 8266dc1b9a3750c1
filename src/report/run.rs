//! The closing summary of a search.

use super::count;
use crate::record::{Row, Status};
use crate::search::{Finish, Replay, Stop};

const BINS: usize = 10;
const BAR_WIDTH: usize = 40;

pub fn duration(seconds: f64) -> String {
    let (value, unit) = [(1.0, "s"), (1e3, "ms"), (1e6, "µs")]
        .into_iter()
        .map(|(scale, unit)| (seconds * scale, unit))
        .find(|pair| pair.0 >= 1.0)
        .unwrap_or((seconds * 1e9, "ns"));
    format!("{value:.*} {unit}", if value < 10.0 { 2 } else { usize::from(value < 100.0) })
}

/// The speed-ups in bins of equal ratio, the fastest first.
fn histogram(rows: &[&Row]) -> String {
    let logs: Vec<_> =
        rows.iter().filter_map(|row| row.speedup).filter(|&speedup| speedup > 0.0).map(f64::ln).collect();
    let (low, high) =
        logs.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| (low.min(value), high.max(value)));
    let Some(width) = Some((high - low) / BINS as f64).filter(|&width| width > 0.0) else { return String::new() };
    let mut counts = [0usize; BINS];
    logs.iter().for_each(|value| counts[(((value - low) / width) as usize).min(BINS - 1)] += 1);
    let (most, edge) = (counts.iter().copied().max().unwrap_or(1), |bin: usize| (low + width * bin as f64).exp());
    let line = |bin: usize| {
        format!(
            "  {:7.2}x to {:7.2}x {:5} {}",
            edge(bin),
            edge(bin + 1),
            counts[bin],
            "#".repeat((counts[bin] * BAR_WIDTH).div_ceil(most))
        )
    };
    (0..BINS).rev().map(|bin| line(bin).trim_end().to_owned() + "\n").collect()
}

pub fn summary(place: &str, rows: &[&Row], stop: &Stop, finish: &Finish) -> String {
    let tally = Status::ALL.map(|status| (rows.iter().filter(|row| row.status == status).count(), status.name()));
    let tally: Vec<_> =
        tally.iter().filter(|pair| pair.0 > 0).map(|(number, name)| format!("{number} {name}")).collect();
    let reason = match stop {
        Stop::Budget => "the budget ran out",
        Stop::Candidates => "that is the limit",
        Stop::Interrupted => "interrupted",
        _ => "the search is complete",
    };
    let (before, after) = (duration(finish.baseline_seconds), duration(finish.best_seconds));
    let source = if finish.confirmed { ", in the real program" } else { "" };
    let verdict = match (&finish.steps, finish.counts) {
        (Some(steps), Some([before, after])) => {
            format!("best: {before:.0} -> {after:.0} counted, {:.2}x fewer\n{steps}", before / after)
        }
        (Some(steps), None) => format!(
            "best: {before} -> {after}, {:.2}x faster{source}\n{steps}",
            finish.baseline_seconds / finish.best_seconds
        ),
        (None, _) => format!("no candidate clearly beats the original ({before}{source}), so it stays as it is\n"),
    };
    let tally = if tally.is_empty() { String::new() } else { format!(" ({})", tally.join(", ")) };
    format!(
        "{place}: {}{tally}; {reason}\n{}{}",
        count(rows.len(), "candidate"),
        histogram(rows),
        verdict.trim_end().replace('\n', "\n  ") + "\n"
    )
}

pub fn replay(replay: &Replay) -> String {
    let found = replay.best_found.map_or("nothing".into(), duration);
    let near = replay.runs_to_near_best.map_or("never".into(), |runs| format!("after {}", count(runs, "run")));
    format!(
        "{} found {found}; the table's best is {}; within 5% of it: {near}\n",
        count(replay.runs, "run"),
        duration(replay.best_in_table)
    )
}
