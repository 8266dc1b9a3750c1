//! Points drawn nearly uniformly.

use std::collections::HashSet;

use rand::Rng;

use super::{Judge, Shard, Stop};
use crate::space::Space;

const BATCH: usize = 16;
/// Draws in a row without a new point, after which the space counts as used up.
const PATIENCE: usize = 3200;

/// All shards draw the same points, and each judges its share of the different ones.
pub fn search(space: &Space, shard: Shard, judge: &mut dyn Judge, random: &mut impl Rng) -> Result<(), Stop> {
    let mut seen = HashSet::new();
    let fresh = || {
        let mut draws = (0..PATIENCE).take_while(|_| !crate::os::interrupted()).map(|_| space.draw(random));
        draws.find(|point| seen.insert(point.clone()))
    };
    super::in_batches(shard.of(std::iter::from_fn(fresh).fuse()), BATCH, judge)
}
