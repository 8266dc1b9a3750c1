//! Every point, in order.

use super::{Judge, Shard, Stop, in_batches};
use crate::diagnostic::{Error, Result};
use crate::space::{Sizes, Space};

/// The most points that one run enumerates: about a day's work.
const POINT_LIMIT: u64 = 500_000;
const BATCH: usize = 96;

/// The number of points in the shard, or a refusal if that is too many.
pub fn ensure_enumerable(space: &Space, shard: Shard) -> Result<u64> {
    let legal = Sizes::total(&space.sizes()).legal;
    let own = (legal.value.clone() + (shard.count - 1 - shard.index)) / shard.count;
    own.to_u64().filter(|&own| own <= POINT_LIMIT).ok_or_else(|| {
        Error::refused(format!(
            "the space has {legal} legal schedules, and an exhaustive run takes at most {POINT_LIMIT}"
        ))
        .remedy(
            "use --strategy decoupling or genetic, or more shards, or narrow the space, as with --bounds=-1,1,0,0,-1,1",
        )
    })
}

pub fn search(space: &Space, shard: Shard, judge: &mut dyn Judge) -> Result<(), Stop> {
    in_batches(shard.of(space.points()), BATCH, judge)
}
