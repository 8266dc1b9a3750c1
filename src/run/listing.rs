//! What a run folder keeps of each region's code and dependences, so that a report needs no C file.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::job::Job;
use super::loaded::Loaded;
use super::store::{self, LISTINGS, Link, Listing, RunFolder};
use crate::backend::show_statement;
use crate::deps::{Dependence, distances};
use crate::diagnostic::{Error, Result};
use crate::transform::Region;

/// Each dependence with its distance or direction in each shared loop.
pub fn vectors(region: &Region) -> Result<Vec<(&Dependence, Vec<String>)>> {
    let scop = region.scop();
    let mut known = HashMap::new();
    let mut all = Vec::new();
    for dependence in &region.dependences().list {
        let key = (Arc::as_ptr(&dependence.polyhedron), scop[dependence.source].shared_depth(&scop[dependence.target]));
        let vector = match known.get(&key) {
            Some(vector) => Vec::clone(vector),
            None => distances(scop, dependence)?.iter().map(ToString::to_string).collect(),
        };
        known.insert(key, vector.clone());
        all.push((dependence, vector));
    }
    Ok(all)
}

/// The dependences as a run folder stores them. If their vectors are too hard to find, they go without.
fn links(region: &Region) -> Vec<Link> {
    let bare = |_| region.dependences().list.iter().map(|dependence| (dependence, Vec::new())).collect();
    let link = |(dependence, vector): (&Dependence, Vec<String>)| Link {
        source: dependence.source.0,
        target: dependence.target.0,
        kind: dependence.kind.name().into(),
        array: region.scop()[dependence.array].label(),
        vector,
    };
    vectors(region).unwrap_or_else(bare).into_iter().map(link).collect()
}

pub fn write(folder: &RunFolder, listings: &[Listing]) -> Result<()> {
    folder.write(LISTINGS, &serde_json::to_vec_pretty(listings).map_err(Error::internal)?)
}

/// Stores the regions' code and dependences at the start, so that a run that is killed has them too.
pub fn store_originals(loaded: &Loaded, job: &Job, folder: &RunFolder) -> Result<()> {
    if !store::listings(&folder.path).is_empty() {
        return Ok(());
    }
    let listing = |index: usize| {
        let region = &loaded.regions[index];
        let bytes = &loaded.program.source.bytes;
        let scop = region.scop();
        Listing {
            region: index + 1,
            original: String::from_utf8_lossy(&bytes[scop.original.clone()]).trim_end().to_owned(),
            winner: None,
            statements: scop.statements.iter().map(|statement| show_statement(scop, statement)).collect(),
            dependences: links(region),
        }
    };
    let indices: BTreeSet<_> = job.tasks.iter().map(|task| task.index).collect();
    write(folder, &indices.into_iter().map(listing).collect::<Vec<_>>())
}
