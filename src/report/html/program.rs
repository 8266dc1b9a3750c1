//! The part of the report that is about a whole program: its survey, and what became of each costly region.

use maud::{Markup, html};

use super::chart::COLOURS;
use crate::report::program::{
    calls, details, limit, percent, region_lines, search, standing, survey_headline, survey_rest, verdict,
};
use crate::report::run::duration;
use crate::survey::{HotRegion, Record, Standing, Survey};

const BAR_WIDTH: f64 = 120.0;

fn survey_section(survey: &Survey) -> Markup {
    let colour = |status| COLOURS[usize::from(status == Standing::Refused)];
    html! {
        h2 { "Where the time goes" }
        p { (survey_headline(survey)) }
        div.scroll { table.survey {
            tr { th colspan="2" { "share" } @for name in ["time", "calls", "nest", "taken", ""] { th { (name) } } }
            @for nest in &survey.nests { tr {
                td.number { (percent(nest.share)) }
                td { svg width=(BAR_WIDTH) height="12" { rect width=((BAR_WIDTH * nest.share).ceil()) height="12" fill=(colour(nest.status)) {} } }
                td.number { (duration(nest.seconds)) }
                td.number { (calls(nest)) }
                td { code { (nest.function) } br; (nest.file) ":" (nest.line) }
                td.value { (standing(nest)) }
                td { @for line in details(nest) { (line) br; } }
            } }
        } }
        p.aside { (survey_rest(survey)) }
    }
}

fn region_section(region: &HotRegion) -> Markup {
    html! {
        h3 { (region.function) ", " (region.place) }
        @for line in region_lines(region) { p { (line) } }
        div.scroll { table {
            @for class in &region.classes { tr {
                td.number { (duration(class.calls.seconds)) }
                td { (class.calls) }
                td { (search(class)) @if let Some(line) = limit(class) { br; (line) } }
            } }
        } }
        @if !region.steps.is_empty() { pre.recipe { (region.steps) } }
    }
}

pub fn section(record: &Record) -> Markup {
    html! {
        @if record.regions.is_some() { p.verdict { (verdict(record)) } }
        @if let Some(agreement) = &record.agreement { p { (agreement) } }
        @for warning in &record.warnings { p.warning { (warning) } }
        @if let Some(survey) = &record.survey { (survey_section(survey)) }
        @if !record.regions().is_empty() { h2 { "The regions" } }
        @for region in record.regions() { (region_section(region)) }
        @if let Ok(command) = shlex::try_join(record.command.iter().map(String::as_str)) {
            h3 { "To repeat the run" }
            pre.command { (command) }
        }
    }
}
