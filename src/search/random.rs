//! Points drawn nearly uniformly.

use rand::Rng;

use super::{Judge, Stop, until_stale};
use crate::space::Space;

const BATCH: usize = 16;

pub fn search(space: &Space, judge: &mut dyn Judge, random: &mut impl Rng) -> Result<(), Stop> {
    until_stale(judge, 200, |judge| judge.judge(&(0..BATCH).map(|_| space.draw(random)).collect::<Vec<_>>()).map(drop))
}
