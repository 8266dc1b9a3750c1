//! `deps` and `space`.

use std::collections::HashSet;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde_json::json;

use super::input::read_text;
use super::options;
use super::streams::Streams;
use crate::diagnostic::{Error, Result};
use crate::evaluate::Observer;
use crate::model::Scop;
use crate::report::{dependences, space::Facts};
use crate::run::{ensure_distinct, write_whole};
use crate::space::{self, Extents, Fusions, Orders, Sizes, Space};

const FUSIONS_LISTED: usize = 20;
/// Their normal forms take some seconds.
const PROGRAM_LIMIT: u32 = 500_000;
/// A dependence takes about 3 KB as JSON.
const JSON_LIMIT: usize = 300_000;

pub fn deps(options: &options::Deps, streams: &mut Streams) -> Result<()> {
    let regions = options.input.load(streams)?.regions;
    let count: usize = regions.iter().map(|region| region.dependences().list.len()).sum();
    if options.json && count > JSON_LIMIT {
        return Err(Error::too_hard(format!(
            "the file has {count} dependences, and --json lists at most {JSON_LIMIT}"
        ))
        .remedy("leave out --json, or mark a smaller region"));
    }
    streams.print(if options.json {
        format!("{:#}\n", json!({"regions": regions.iter().map(dependences::json).collect::<Result<Vec<_>>>()?}))
    } else if options.dot {
        dependences::graphviz(&regions)?
    } else {
        regions
            .iter()
            .zip(1..)
            .map(|(region, number)| dependences::text(region, number))
            .collect::<Result<Vec<_>>>()?
            .join("\n")
    })
}

/// The normal forms of all points, where macros have their values and other sizes are large.
fn count_programs(space: &Space, scop: &Scop) -> Result<usize> {
    let is_listed = |sizes: Vec<Sizes>| Sizes::total(&sizes).legal.value <= PROGRAM_LIMIT;
    if !space.quick_sizes().is_some_and(is_listed) {
        return Err(Error::too_hard(format!("--programs lists at most {PROGRAM_LIMIT} legal schedules"))
            .at(scop.place.clone())
            .remedy("narrow the space, as with --bounds=-1,1,0,0,0,1"));
    }
    let orders = Orders::new(scop, &Extents::guessed(scop).0)?;
    let programs = space.points().map(|point| orders.key(&space.coefficients.rows(&point)));
    Ok(programs.collect::<Result<HashSet<_>>>()?.len())
}

pub fn space(options: &options::Space, streams: &mut Streams) -> Result<()> {
    let file = options.input.file()?;
    options.output.iter().try_for_each(|output| ensure_distinct(output, &[file]))?;
    let stored = file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("space"));
    if stored
        && (options.fusions
            || options.programs
            || options.affine.expand
            || options.affine.split.is_some()
            || options.affine.bounds != Default::default())
    {
        return Err(Error::refused("--fusions, --programs, --expand, --split and --bounds need the C file")
            .remedy("a .space file holds one finished space"));
    }
    if options.affine.split == Some(options::Split::Any) {
        return Err(Error::refused("`space` builds the polytopes of one split").remedy("give --split a number"));
    }
    let regions = if stored {
        Vec::new()
    } else {
        options.input.load(streams).and_then(|loaded| loaded.protect(&options.output).map(|()| loaded.regions))?
    };
    let regions: Vec<_> = regions.iter().map(|region| options.affine.prepare(region).region).collect();
    let spaces = match stored {
        true => space::import(&file.display().to_string(), &read_text(file)?)?,
        false => regions
            .iter()
            .map(|region| Space::build(region.scop(), region.dependences(), &options.affine.shape()))
            .collect::<Result<_>>()?,
    };
    options.output.iter().try_for_each(|output| write_whole(output, space::export(&spaces).as_bytes()))?;

    let mut all = Vec::new();
    for (at, space) in spaces.iter().enumerate() {
        let fusions = regions
            .get(at)
            .filter(|_| options.fusions)
            .map(|region| Fusions::of(region.scop(), region.dependences()))
            .transpose()?;
        let part =
            |part: Vec<crate::model::StatementId>| part.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
        let listed = |fusions: &Fusions| {
            fusions
                .all()
                .take(FUSIONS_LISTED)
                .map(|parts| parts.into_iter().map(part).collect::<Vec<_>>().join(" | "))
                .collect()
        };
        let draw = |stream| {
            let mut random = ChaCha8Rng::seed_from_u64(options.seed);
            random.set_stream(stream);
            space.coefficients.show(&space.draw(&mut random))
        };
        let sizes = if options.no_count { Some(Vec::new()) } else { space.quick_sizes() };
        if sizes.is_none() {
            streams.note(&format!("note: the space of region {} is too large to count", at + 1));
        }
        all.push(Facts {
            space,
            sizes: sizes.unwrap_or_default(),
            programs: regions
                .get(at)
                .filter(|_| options.programs)
                .map(|region| count_programs(space, region.scop()))
                .transpose()?,
            fusions: fusions.map(|fusions| (fusions.count(), listed(&fusions))),
            points: (0..u64::from(options.points)).into_par_iter().map(draw).collect(),
        });
    }
    streams.print(match options.json {
        true => format!("{:#}\n", json!({"regions": all.iter().map(crate::report::space::json).collect::<Vec<_>>()})),
        false => all
            .iter()
            .zip(1..)
            .map(|(facts, number)| crate::report::space::text(facts, number))
            .collect::<Vec<_>>()
            .join("\n"),
    })
}
