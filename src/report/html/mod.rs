//! The report: one page with no script, and nothing to fetch. maud escapes all text that goes into it.

mod axis;
mod chart;
mod graph;
mod plots;
mod program;
mod roofline;
mod tables;

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::chart::{COLOURS, HEIGHT, WIDTH};
use self::plots::Search;
use super::run::{duration, reason, tally, verdict};
use crate::diagnostic::Result;
use crate::run::{Listing, REPORT, Run, Subject, Summary, write_whole};
use crate::survey::Record;

/// The keys of a run's identity that a reader wants to see.
const FACTS: [&str; 11] =
    ["strategy", "cpu", "compiler", "flags", "defines", "sizes", "arguments", "threads", "metric", "seed", "bounds"];

/// What sets a subject apart. A region that `is_alone` needs no number.
fn subject_name(subject: &Subject, is_alone: bool) -> String {
    let parts = [
        (!is_alone).then(|| format!("region {}", subject.region)),
        (!subject.variant.is_empty()).then(|| format!("for {}", subject.variant)),
        (!subject.screened_at.is_empty()).then(|| format!("screened at {}", subject.screened_at)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn run_name(run: &Run) -> String {
    let strategy = run.summary.as_ref().map(|summary| format!(" ({})", summary.show("strategy")));
    format!("{}{}", run.path.display(), strategy.unwrap_or_default())
}

/// The best so far of some searches, with a key if there are several.
fn race(searches: &[&Search]) -> Markup {
    let is_alone = searches.iter().all(|search| search.subject.region == searches[0].subject.region);
    html! {
        div {
            (plots::best_so_far(searches).draw(0))
            @if searches.len() > 1 { p.key { @for (search, colour) in searches.iter().zip(COLOURS.iter().cycle()) {
                svg width="22" height="10" { rect y="3" width="18" height="3" fill=(colour) {} }
                (run_name(search.run)) " " (subject_name(search.subject, is_alone)) br;
            } } }
        }
    }
}

fn search_section(search: &Search, is_alone: bool) -> Markup {
    let name = subject_name(search.subject, is_alone);
    html! {
        h3 { (tally(&search.rows)) @if !name.is_empty() { ", " (name) } }
        div.pair {
            @for chart in search.distribution() { (chart.draw(0)) }
            (race(&[search]))
            @for chart in search.drift().into_iter().chain(search.counters()) { (chart.draw(0)) }
        }
        @if search.rows.iter().any(|row| row.seconds.is_none()) {
            p.aside { "Orange ticks above a chart are candidates that were cut off or failed." }
        }
        @if search.run.columns.shards { p.aside { "Each shard's times are scaled by its own timing of the original." } }
        (tables::what_mattered(search))
        (tables::best_rows(search))
    }
}

fn code_section(listing: &Listing, is_alone: bool) -> Markup {
    let of = if is_alone { String::new() } else { format!(" of region {}", listing.region) };
    html! {
        div.pair.code {
            div { h3 { "The original" (of) } pre { (listing.original) } }
            @if let Some(winner) = &listing.winner {
                div { h3 { "The winner" (of) ", without its guard" } pre { (winner) } }
            }
        }
        (graph::dependences(listing))
    }
}

fn headline(summary: &Summary) -> Markup {
    let is_current = summary.stopped.is_some();
    html! {
        @for outcome in summary.regions.iter().filter(|_| is_current) {
            p.verdict { @if summary.regions.len() > 1 { (outcome.place) " " (outcome.subject.variant) ": " } (verdict(outcome)) }
        }
        p.aside { "End of the run: " (reason(summary.stopped.as_deref())) "." }
        @for warning in &summary.warnings { p.warning { (warning) } }
    }
}

fn provenance(summary: &Summary) -> Markup {
    html! {
        h3 { "To repeat the run" }
        @if let Ok(command) = shlex::try_join(summary.command.iter().map(String::as_str)) {
            @if !command.is_empty() { pre.command { (command) } }
        }
        table {
            @for (key, value) in FACTS.map(|key| (key, summary.show(key))) {
                @if !value.is_empty() { tr { th { (key) } td { (value) } } }
            }
            tr { th { "polyseek" } td { (summary.version) } }
        }
        @if !summary.merged.is_empty() {
            h3 { "Shards" }
            div.scroll { table {
                tr { @for name in ["shard", "candidates", "original", "speed-up", "end", "cpu"] { th { (name) } } }
                @for part in &summary.merged { tr {
                    td.number { (part.shard) }
                    td.number { (part.candidates) }
                    td.number { (part.baseline_seconds.map(duration).unwrap_or_default()) }
                    td.number { (part.speedup.map(axis::times).unwrap_or_default()) }
                    td { (reason(part.stopped.as_deref())) }
                    td { (part.cpu) }
                } }
            } }
        }
    }
}

fn run_section(run: &Run, searches: &[Search]) -> Markup {
    let is_alone = searches.iter().all(|search| search.subject.region == searches[0].subject.region);
    html! {
        @if let Some(summary) = &run.summary { (headline(summary)) }
        @if searches.is_empty() { p { "No candidate has been measured." } }
        @for search in searches { (search_section(search, is_alone)) }
        @for summary in run.summary.iter().filter(|summary| summary.stopped.is_some()) {
            @for outcome in &summary.regions { (roofline::section(outcome, summary.regions.len() == 1)) }
        }
        @if let Some(recipe) = &run.best_recipe { h3 { "The winner's recipe" } pre.recipe { (recipe) } }
        @for listing in &run.listings { (code_section(listing, run.listings.len() == 1)) }
        @if let Some(summary) = &run.summary { (provenance(summary)) }
    }
}

/// The `programs` come first. Their searches are among the `runs`.
pub fn page(programs: &[Record], runs: &[Run]) -> String {
    let searches: Vec<_> = runs.iter().map(Search::all).collect();
    let source = |run: &Run| run.summary.as_ref().map(|summary| summary.source.clone()).filter(|name| !name.is_empty());
    let mut names: Vec<_> =
        runs.iter().map(|run| source(run).unwrap_or_else(|| run.path.display().to_string())).collect();
    names.dedup();
    let title = match &names[..] {
        _ if !programs.is_empty() => "The whole program".into(),
        [only] => only.clone(),
        _ => super::count(runs.len(), "run"),
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · polyseek" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { (title) }
                @for record in programs { (program::section(record)) }
                @if runs.len() > 1 && programs.is_empty() { div.pair { (race(&searches.iter().flatten().collect::<Vec<_>>())) } }
                @for (run, run_searches) in runs.iter().zip(&searches) {
                    @if runs.len() > 1 || !programs.is_empty() { h2 { (run_name(run)) } }
                    (run_section(run, run_searches))
                }
            }
        }
    };
    page.into_string() + "\n"
}

/// The distribution of each search, as a file of its own.
pub fn picture(runs: &[Run]) -> String {
    let searches: Vec<_> = runs.iter().flat_map(Search::all).collect();
    let width = 2 * WIDTH;
    let height = HEIGHT * searches.len().max(1) as i32;
    let picture = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox=(format!("0 0 {width} {height}")) {
            @for (row, search) in (0..).zip(&searches) {
                g transform=(format!("translate(0 {})", HEIGHT * row)) {
                    @for (column, chart) in (0..).zip(search.distribution()) { (chart.draw(WIDTH * column)) }
                }
            }
        }
    };
    picture.into_string() + "\n"
}

/// Writes the page of the run in a folder into that folder, and returns the run.
pub fn write_page(folder: &Path) -> Result<Run> {
    let run = Run::read(folder)?;
    write_whole(&folder.join(REPORT), page(&[], std::slice::from_ref(&run)).as_bytes())?;
    Ok(run)
}
