//! `apply` and `sample`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rand::SeedableRng;

use super::options::{self, SpaceName};
use super::{Loaded, Streams, read_script};
use crate::codegen::{Generated, generate, splice};
use crate::diagnostic::{Error, Result};
use crate::front::Source;
use crate::measure::Machine;
use crate::recipe::{self, Plan, Recipe};
use crate::record::{ensure_distinct, write_whole};
use crate::report;
use crate::schedule::Rows;
use crate::search::{sample_affine, sample_steps, sample_tuning};
use crate::space::Hardware;

/// The user's file after a recipe. What the recipe prints, and its warnings, become notes.
pub fn transformed(loaded: &Loaded, recipe: &Recipe, streams: &mut Streams) -> Result<Vec<u8>> {
    let (applied, mut parts) = (recipe.apply(&loaded.regions)?, Vec::new());
    applied.warnings.iter().for_each(|(place, warning)| streams.note(format!("{place}: WARNING: {warning}")));
    for (topic, plan) in &applied.printouts {
        streams.note(report::recipe::printout(*topic, plan)?.trim_end());
    }
    for (index, plans) in applied.plans {
        let code = |(variant, plan): (usize, &Plan)| {
            let blame =
                |test: fn(&Plan) -> bool| move |error| recipe.blame(&loaded.regions, (index, variant), test, error);
            let legal = plan.check().map_err(blame(|plan| plan.check().is_ok()))?;
            generate(&legal).map_err(blame(|plan| plan.check().and_then(|legal| generate(&legal)).is_ok()))
        };
        let codes = plans.iter().enumerate().map(code).collect::<Result<Vec<_>>>()?;
        let description = plans.iter().map(Plan::description).collect::<Vec<_>>().join("\nor else:\n");
        parts.extend(
            codes.into_iter().reduce(Generated::or_else).map(|code| (loaded.regions[index].scop(), code, description)),
        );
    }
    let parts: Vec<_> = parts.iter().map(|(scop, code, description)| (*scop, code, description.as_str())).collect();
    Ok(splice(&loaded.program.source.bytes, &parts))
}

pub fn apply(options: &options::Apply, streams: &mut Streams) -> Result<()> {
    let Some(path) = &options.recipe else { return apply_schedule(options, streams) };
    let recipe = read_script(path)?.bind(&options.set.iter().cloned().collect())?;
    let target = recipe.target()?;
    let file = options.input.file_for(path, &target)?;
    let named = target.destination.as_ref().filter(|_| options.input.file.is_none()).map(PathBuf::from);
    let output = options.output.clone().or(named);
    output.iter().try_for_each(|output| ensure_distinct(output, &[&file, path]))?;
    let text = match recipe.has_steps() {
        true => {
            let loaded = options.input.load_target(&file, &target, streams)?;
            loaded.protect(&output)?;
            transformed(&loaded, &recipe, streams)?
        }
        false => Source::read(&file)?.bytes,
    };
    streams.deliver(output.as_deref(), &text)
}

fn apply_schedule(options: &options::Apply, streams: &mut Streams) -> Result<()> {
    let loaded = options.input.load(streams)?;
    loaded.protect(&options.output)?;
    let index = loaded.choose(options.region, streams)?;
    let scop = loaded.regions[index].scop();
    let rows = Rows::parse(scop, "--schedule", options.schedule.as_deref().unwrap_or_default(), &|_| None)?;
    let text = recipe::assemble("", &BTreeMap::from([(index, recipe::schedule_step(&rows.show(scop)))]));
    let text = recipe::own(&text).and_then(|recipe| transformed(&loaded, &recipe, streams));
    streams.deliver(
        options.output.as_deref(),
        &text.map_err(|error| Error { place: None, ..error }.at(scop.place.clone()))?,
    )
}

pub fn hardware(machine: &Machine, threads: u16) -> Hardware {
    Hardware {
        caches: machine.caches,
        vector_bytes: machine.vector_bytes,
        registers: machine.registers,
        threads: threads.into(),
    }
}

pub fn sample(options: &options::Sample, streams: &mut Streams) -> Result<()> {
    let (loaded, count) = (options.input.load(streams)?, options.count as usize);
    let (file, random): (&Path, _) =
        (&loaded.program.source.path, &mut rand_chacha::ChaCha8Rng::seed_from_u64(options.seed));
    let mut variants = Vec::new();
    for region in &loaded.regions {
        variants.push(match options.space {
            SpaceName::Affine => sample_affine(
                region,
                &options.affine.prepare(region),
                options.affine.shape(),
                options.affine.split.is_some(),
                count,
                random,
            )?,
            SpaceName::Tuning => {
                sample_tuning(region, hardware(&Machine::read(&loaded.compiler), options.threads), count, random)?
            }
            SpaceName::Steps => sample_steps(region, options.threads > 1, count, random)?,
        });
    }
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let paths: Vec<_> = (1..=variants.iter().map(Vec::len).max().unwrap_or(0))
        .map(|number| options.out.join(format!("{stem}-{number:03}.c")))
        .collect();
    loaded.protect(&paths)?;
    std::fs::create_dir_all(&options.out).map_err(|cause| Error::unwritable(&options.out, cause))?;
    for (at, path) in paths.iter().enumerate() {
        let chosen = loaded.regions.iter().zip(&variants).map(|(region, own)| (region.scop(), &own[at % own.len()]));
        let parts: Vec<_> = chosen.map(|(scop, (steps, code))| (scop, code, steps.trim_end())).collect();
        write_whole(path, &splice(&loaded.program.source.bytes, &parts))?;
        streams.print(format!("{}\n", path.display()))?;
    }
    if paths.len() < count {
        streams.note(format!("note: found only {} different variants", paths.len()));
    }
    Ok(())
}
