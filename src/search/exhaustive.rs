//! Every point, in order.

use std::str::FromStr;

use super::{Judge, Stop};
use crate::diagnostic::{Error, Result};
use crate::space::{Sizes, Space};

/// The most points that one run enumerates: about a day's work.
const POINT_LIMIT: u64 = 500_000;
const BATCH: usize = 96;

/// Every `count`-th point, from the one at `index`.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Shard, String> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard.filter(|shard| shard.index < shard.count).ok_or_else(|| "expected I/N, with I from 0 to N - 1".into())
    }
}

/// The number of points in the shard, or a refusal if that is too many.
pub fn ensure_enumerable(space: &Space, shard: Shard) -> Result<u64> {
    let legal = Sizes::total(&space.sizes()).legal;
    let own = (legal.value.clone() + (shard.count - 1 - shard.index)) / shard.count;
    own.to_u64().filter(|&own| own <= POINT_LIMIT).ok_or_else(|| {
        Error::refused(format!(
            "the space has {legal} legal schedules, and an exhaustive run takes at most {POINT_LIMIT}"
        ))
        .remedy("use --strategy decoupling or genetic, or narrow the space, as with --bounds=-1,1,0,0,-1,1")
    })
}

pub fn search(space: &Space, shard: Shard, judge: &mut dyn Judge) -> Result<(), Stop> {
    let mut points = space.points().skip(shard.index).step_by(shard.count).peekable();
    while points.peek().is_some() {
        judge.judge(&points.by_ref().take(BATCH).collect::<Vec<_>>())?;
    }
    Ok(())
}
