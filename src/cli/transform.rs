//! `apply` and `sample`.

use std::collections::BTreeMap;
use std::path::Path;

use rand::SeedableRng;

use super::options::{self, SpaceName};
use super::{Loaded, Streams, read_text};
use crate::codegen::{generate, splice};
use crate::diagnostic::{Error, Result};
use crate::measure::Machine;
use crate::recipe::{self, Script};
use crate::record::{ensure_distinct, write_whole};
use crate::schedule::Rows;
use crate::search::{sample_affine, sample_tuning};
use crate::space::Hardware;

/// The user's file after a recipe.
pub fn transformed(loaded: &Loaded, script: &Script) -> Result<Vec<u8>> {
    let mut parts = Vec::new();
    for (index, plan) in script.apply(&loaded.regions)? {
        let code = plan
            .check()
            .map_err(|error| script.blame(&loaded.regions, index, error))
            .and_then(|legal| generate(&legal))?;
        parts.push((loaded.regions[index].scop(), code, plan.description()));
    }
    Ok(splice(
        &loaded.program.source.bytes,
        &parts.iter().map(|(scop, code, description)| (*scop, code, description.as_str())).collect::<Vec<_>>(),
    ))
}

pub fn apply(options: &options::Apply, streams: &mut Streams) -> Result<()> {
    let inputs: Vec<&Path> =
        [&options.input.file].into_iter().chain(&options.recipe).map(|path| path.as_path()).collect();
    options.output.iter().try_for_each(|output| ensure_distinct(output, &inputs))?;
    let loaded = options.input.load(streams)?;
    let text = match (&options.recipe, &options.schedule) {
        (Some(path), _) => transformed(
            &loaded,
            &Script::parse(&path.display().to_string(), &read_text(path)?, &options.set.iter().cloned().collect())?,
        )?,
        (None, schedule) => {
            let index = loaded.choose(options.region, streams)?;
            let scop = loaded.regions[index].scop();
            let rows = Rows::parse(scop, "--schedule", schedule.as_deref().unwrap_or_default(), &|_| None)?;
            let text = recipe::assemble("", &BTreeMap::from([(index, recipe::schedule_step(&rows.show(scop)))]));
            let at_region = |error| Error { place: None, ..error }.at(scop.place.clone());
            Script::parse("", &text, &BTreeMap::new())
                .and_then(|script| transformed(&loaded, &script))
                .map_err(at_region)?
        }
    };
    match &options.output {
        Some(output) => write_whole(output, &text),
        None => streams.print(text),
    }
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
    let random = &mut rand_chacha::ChaCha8Rng::seed_from_u64(options.seed);
    let mut variants = Vec::new();
    for region in &loaded.regions {
        variants.push(match options.space {
            SpaceName::Affine => {
                sample_affine(region, options.affine.shape(), options.affine.split.is_some(), count, random)?
            }
            SpaceName::Tuning => {
                sample_tuning(region, hardware(&Machine::read(&loaded.compiler), options.threads), count, random)?
            }
        });
    }
    let stem = options.input.file.file_stem().unwrap_or_default().to_string_lossy();
    let paths: Vec<_> = (1..=variants.iter().map(Vec::len).max().unwrap_or(0))
        .map(|number| options.out.join(format!("{stem}-{number:03}.c")))
        .collect();
    paths.iter().try_for_each(|path| ensure_distinct(path, &[&options.input.file]))?;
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
