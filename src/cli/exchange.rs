//! `export`, and the schedule of `apply --import`.

use std::path::Path;

use super::input::{choose, read_script, read_text};
use super::options::{Export, FormatName};
use super::streams::Streams;
use crate::diagnostic::{Error, Result};
use crate::evaluate::Observer;
use crate::exchange::{self, BYTE_LIMIT, Format};
use crate::model::Scop;
use crate::recipe::Target;
use crate::run::ensure_distinct;
use crate::transform::steps::Reschedule;
use crate::transform::{Marks, Plan};

/// Another tool's file.
fn read_foreign(path: &Path) -> Result<String> {
    let metadata = path.metadata().map_err(|cause| Error::unreadable(path, cause))?;
    if metadata.len() > BYTE_LIMIT || !metadata.is_file() {
        return Err(Error::refused(format!(
            "{} is not a plain file of at most {} MB",
            path.display(),
            BYTE_LIMIT >> 20
        ))
        .remedy("name a file with the schedule of one region"));
    }
    Ok(read_text(path)?.trim_start_matches('\u{feff}').to_owned())
}

pub fn import(scop: &Scop, path: &Path) -> Result<Reschedule> {
    Ok(Reschedule::new(scop, exchange::import(scop, &path.display().to_string(), &read_foreign(path)?)?))
}

/// Says what the formats cannot hold of a recipe's `plans` for a region that was the `source`.
fn note_losses(plans: &[Plan], source: &Scop, streams: &mut Streams) {
    let Some(plan) = plans.first() else { return };
    if plans.len() > 1 {
        streams.note("note: only the recipe's first variant is written");
    }
    if plan.schedule.pieces.iter().flat_map(|piece| &piece.levels).any(|level| level.marks != Marks::default()) {
        streams.note("note: the order of the instances is written, but not unrolling, vectors, threads or copies");
    }
    let shape = |scop: &Scop| {
        (scop.arrays.len(), scop.statements.iter().map(|statement| statement.depth()).collect::<Vec<_>>())
    };
    if shape(plan.region.scop()) != shape(source) {
        streams.note(
            "warning: the recipe changes the statements or their storage, so its order may not suit the source's",
        );
    }
}

pub fn export(options: &Export, streams: &mut Streams) -> Result<()> {
    let recipe = options.recipe.as_ref().map(|path| read_script(path)?.bind(&Default::default())).transpose()?;
    let target = recipe.as_ref().map_or(Ok(Target::default()), |recipe| recipe.target())?;
    let loaded = options.input.load_target(options.input.file()?, &target, streams)?;
    loaded.protect(&options.output)?;
    options.output.iter().zip(&options.recipe).try_for_each(|(output, recipe)| ensure_distinct(output, &[recipe]))?;
    let index = choose(&loaded, options.region, streams)?;
    let region = &loaded.regions[index];
    let plans = recipe
        .map(|recipe| recipe.apply(&loaded.regions))
        .transpose()?
        .and_then(|mut applied| applied.plans.remove(&index));
    let plans = plans.unwrap_or_default();
    note_losses(&plans, region.scop(), streams);
    let plan = plans.into_iter().next().unwrap_or_else(|| region.unchanged());
    plan.check()?;
    let format = match options.format {
        FormatName::Openscop => Format::OpenScop,
        FormatName::Jscop => Format::Jscop,
        FormatName::Isl => Format::Isl,
    };
    let (scop, schedule) = (plan.region.scop(), &plan.schedule);
    let text = match &options.into {
        Some(_) if format != Format::Jscop => {
            return Err(Error::refused("--into is for Polly's files").remedy("give --format jscop"));
        }
        Some(path) => exchange::export_into(scop, schedule, &path.display().to_string(), &read_foreign(path)?)?,
        None => exchange::export(scop, schedule, format)?,
    };
    streams.deliver(options.output.as_deref(), text.as_bytes())
}
