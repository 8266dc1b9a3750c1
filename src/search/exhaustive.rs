//! Every point of a space, in order. Shards take them in turn.

use super::shard::Shard;
use super::strategy::{Judge, Stop, Strategy, in_batches};
use crate::diagnostic::{Error, Result};
use crate::math::Count;
use crate::space::{Affine, Fusions, Point, Schedules, Sizes, Space, Structure};

/// The most points that one run enumerates: about a day's work.
const POINT_LIMIT: u64 = 500_000;
/// No score changes what comes next, so a batch is large enough to keep all cores compiling.
const BATCH: usize = 96;

pub struct Exhaustive;

fn one_split<'a>(space: &Schedules<'a>) -> Result<&'a Space> {
    match space.affine {
        Affine::OneSplit(space) => Ok(space),
        Affine::AnySplit(_) => {
            Err(Error::refused("an exhaustive run lists the points of one split").remedy("leave out --split any"))
        }
    }
}

/// The shard's part of all the `points`, which are called `what`.
fn share(points: &Count, what: &str, shard: Shard) -> Result<Option<u64>> {
    let in_shard = (points.value.clone() + (shard.count - 1 - shard.index)) / shard.count;
    let total = in_shard.to_u64().filter(|&total| total <= POINT_LIMIT).ok_or_else(|| {
        Error::refused(format!("the space has {points} {what}, and an exhaustive run takes at most {POINT_LIMIT}"))
    });
    total.map(Some)
}

impl Strategy<Schedules<'_>> for Exhaustive {
    fn search(&self, space: &Schedules, judge: &mut dyn Judge<Point>, _seed: u64, shard: Shard) -> Result<(), Stop> {
        in_batches(shard.of(one_split(space)?.points()), BATCH, judge)
    }

    fn total(&self, space: &Schedules, shard: Shard) -> Result<Option<u64>> {
        let remedy =
            "use --strategy decoupling or genetic, or more shards, or narrow the space, as with --bounds=-1,1,0,0,-1,1";
        share(&Sizes::total(&one_split(space)?.sizes()).legal, "legal schedules", shard)
            .map_err(|error| error.remedy(remedy))
    }
}

impl Strategy<Fusions> for Exhaustive {
    fn search(&self, space: &Fusions, judge: &mut dyn Judge<Structure>, _seed: u64, shard: Shard) -> Result<(), Stop> {
        in_batches(shard.of(space.all()), BATCH, judge)
    }

    fn total(&self, space: &Fusions, shard: Shard) -> Result<Option<u64>> {
        share(&space.count(), "fusion structures", shard).map_err(|error| error.remedy("leave out --strategy"))
    }
}
