//! A survey, and the outcome of `tune --hot`, in words.

use serde_json::{Value, json};

use super::run::duration;
use super::{count, roofline, table};
use crate::survey::{Class, HotRegion, NestRow, Record, Standing, Survey};

pub fn percent(share: f64) -> String {
    // Nothing short of all is called 100%.
    if share < 1.0 && share > 0.999 { "99.9%".into() } else { format!("{:.1}%", 100.0 * share) }
}

pub fn calls(nest: &NestRow) -> String {
    format!("{}{}", if nest.are_calls_exact { "" } else { "~" }, nest.calls)
}

pub fn standing(nest: &NestRow) -> &'static str {
    match nest.status {
        Standing::Taken => "yes",
        Standing::Partly => "in part",
        Standing::Refused => "no",
    }
}

/// Its sizes, and why it is not taken.
pub fn details(nest: &NestRow) -> Vec<String> {
    let total: f64 = nest.sizes.iter().map(|class| class.seconds).sum();
    let share = |seconds: f64| {
        if nest.sizes.len() > 1 { format!(" ({} of its time)", percent(seconds / total)) } else { String::new() }
    };
    let sized = nest.sizes.iter().filter(|class| !class.sizes.is_empty());
    let mut lines: Vec<_> = sized.map(|class| format!("{class}{}", share(class.seconds))).collect();
    if let Some(obstacle) = &nest.obstacle {
        let place = if obstacle.place.is_empty() { String::new() } else { format!("{}: ", obstacle.place) };
        lines.push(format!("{place}{}", obstacle.reason));
        lines.extend(obstacle.rewrite.iter().map(|rewrite| format!("help: {rewrite}")));
    }
    lines
}

pub fn survey_headline(survey: &Survey) -> String {
    let taken =
        survey.nests.iter().filter(|nest| nest.status == Standing::Taken).fold(0.0, |sum, nest| sum + nest.share);
    let ran = if survey.is_complete { "ran for" } else { "was stopped after" };
    format!("the program {ran} {}, {} of it in nests that are taken", duration(survey.seconds), percent(taken))
}

pub fn survey_rest(survey: &Survey) -> String {
    let [others, outside] = [survey.other_nests_share, survey.outside_loops_share].map(percent);
    format!("{others} in nests under 1% each, and {outside} outside any loop")
}

pub fn survey(survey: &Survey) -> String {
    let header = ["nest", "function", "taken", "share", "time", "calls"].map(String::from).to_vec();
    let row = |nest: &NestRow| {
        let place = format!("{}:{}", nest.file, nest.line);
        vec![
            place,
            nest.function.clone(),
            standing(nest).into(),
            percent(nest.share),
            duration(nest.seconds),
            calls(nest),
        ]
    };
    let rows = table(&[header].into_iter().chain(survey.nests.iter().map(row)).collect::<Vec<_>>(), 3);
    let mut text = survey_headline(survey) + "\n";
    let below = [Vec::new()].into_iter().chain(survey.nests.iter().map(details));
    for (row, details) in rows.lines().zip(below).filter(|_| !survey.nests.is_empty()) {
        text += &format!("{row}\n");
        text.extend(details.iter().map(|line| format!("      {}\n", line.replace('\n', "\n      "))));
    }
    format!("{text}  {}\n", survey_rest(survey))
}

/// What a class's search found, in one line.
pub fn search(class: &Class) -> String {
    match (&class.outcome, &class.untried) {
        (_, Some(reason)) => format!("not searched: {reason}"),
        (Some(outcome), _) if outcome.changed => {
            let [before, after] = [outcome.baseline_seconds, outcome.best_seconds];
            format!("{} -> {} a call, {:.2}x", duration(before), duration(after), before / after)
        }
        (Some(outcome), _) => {
            let untried = outcome.untried.as_ref().map(|reason| format!("no candidate was tried: {reason}"));
            untried.unwrap_or("no candidate beats the original".into())
        }
        (None, None) => "not searched yet".into(),
    }
}

/// How near that is to the machine's limit.
pub fn limit(class: &Class) -> Option<String> {
    roofline::lines(class.outcome.as_ref()?.roofline.as_ref()?).into_iter().next()
}

/// What has become of a region, and then each reason for which its guard has failed.
pub fn region_lines(region: &HotRegion) -> Vec<String> {
    let verdict = match (&region.gain, &region.unchanged) {
        (_, Some(reason)) => format!("stays as it is: {reason}"),
        _ if region.calls == 0 => "stays as it is: the program does not call it".into(),
        _ if region.steps.is_empty() => "stays as it is".into(),
        (Some(gain), _) => format!(
            "{:.2}x faster in the program; {} of its calls pass the guard",
            gain.baseline_seconds / gain.best_seconds,
            percent(gain.guard_share)
        ),
        (None, _) => "changed, but not tried in the program".into(),
    };
    let failures = region.guard_failures.iter().map(|failure| {
        format!("no new loops can run in {}: {}", count(failure.calls as usize, "call"), failure.reason)
    });
    [verdict].into_iter().chain(failures).collect()
}

/// What the whole program has gained.
pub fn verdict(record: &Record) -> String {
    let has_changes = record.regions().iter().any(|region| !region.steps.is_empty());
    let (Some(before), Some(after), true) = (record.baseline_seconds, record.best_seconds, has_changes) else {
        return match record.stopped.as_deref() {
            None => "the run has not ended",
            Some("interrupted") => "interrupted before the whole program was timed and checked",
            _ if record.regions().is_empty() => "no costly nest can be tuned, so nothing is changed",
            _ => "no change pays, so nothing is changed",
        }
        .into();
    };
    let interval =
        record.speedup_interval.map_or(String::new(), |[low, high]| format!(" (95% interval {low:.2} to {high:.2})"));
    let doubt =
        if record.speedup_interval.is_some_and(|[low, _]| low <= 1.0) { ", within the noise" } else { " faster" };
    format!("the whole program: {} -> {}, {:.2}x{doubt}{interval}", duration(before), duration(after), before / after)
}

pub fn summary(record: &Record) -> String {
    let mut text = record.survey.as_ref().map(survey).unwrap_or_default();
    for region in record.regions() {
        text += &format!("{} {}: {}\n", region.place, region.function, region_lines(region).join("\n  "));
        for class in &region.classes {
            text += &format!("  {}: {}\n", class.calls, search(class));
            text.extend(limit(class).map(|line| format!("    {line}\n")));
        }
    }
    if record.regions.is_some() {
        text += &(verdict(record) + "\n");
        text.extend(record.agreement.iter().map(|words| format!("  {words}\n")));
        text += &format!("  the program was started {}\n", count(record.program_starts, "time"));
    }
    text
}

/// The record without its identity. A survey alone has its fields at the top.
pub fn json(record: &Record, folder: &std::path::Path) -> Value {
    let mut fields = match (&record.survey, &record.regions) {
        (Some(survey), None) => json!(survey),
        _ => json!(record),
    };
    fields.as_object_mut().map(|fields| fields.shift_remove("identity"));
    fields["folder"] = folder.display().to_string().into();
    fields
}
