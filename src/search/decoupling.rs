//! The decoupling heuristic. The heavy statements' iterator coefficients decide most of the speed, so their classes are
//! tried first, in the order of their estimates, each with the rest completed to a legal point. The best of what has been
//! timed is refined: by its other iterators, by its parameter coefficients, and by its constants and cuts. Classes and
//! refinements wait in one queue, in the order of their estimates as the timings of each class have corrected them.

use std::collections::HashSet;
use std::str::FromStr;

use super::programs::Programs;
use super::shard::Shard;
use super::strategy::{Judge, Stop, Strategy, until_stale};
use crate::space::{Class, Point, Schedules};

/// The points of a round that come from the queue. One more is the next class, which may show the estimate to be wrong.
const PROMISING: usize = 4;
/// The length of that queue. A search that gets through more has refined other points meanwhile.
const WAITING: usize = 2000;
/// Rounds without a new program, after which the space counts as used up.
const PATIENCE: usize = 20;

pub struct Decoupling(pub Traversal);

/// For each dimension, the classes of coefficients to search. The last entry serves for the rest.
#[derive(Clone, Debug)]
pub struct Traversal(Vec<Vec<Class>>);

impl FromStr for Traversal {
    type Err = String;

    fn from_str(text: &str) -> Result<Traversal, String> {
        let class = |letter| "ipc".find(letter).map(|at| Class::ALL[at]);
        let lists = text
            .split(',')
            .map(|list| list.chars().filter(|&letter| letter != '-').map(class).collect())
            .collect::<Option<_>>();
        lists
            .map(Traversal)
            .ok_or_else(|| "expected for each dimension some of the letters i, p and c, or -, as in ipc,i,-".into())
    }
}

impl Traversal {
    /// The loops in which it searches a class.
    fn levels(&self, space: &Schedules, class: Class) -> Vec<usize> {
        let has = |&level: &usize| self.0.get(level).or(self.0.last()).is_some_and(|classes| classes.contains(&class));
        (0..space.affine.loops().len()).filter(has).collect()
    }
}

impl Strategy<Schedules<'_>> for Decoupling {
    /// Shards share the classes out.
    fn search(&self, space: &Schedules, judge: &mut dyn Judge<Point>, seed: u64, shard: Shard) -> Result<(), Stop> {
        let Decoupling(traversal) = self;
        let random = &mut shard.random(seed);
        let Some(start) = space.start() else { return Ok(()) };
        let mut programs = Programs::new(space);
        let mut classes = programs.classes(&start, &traversal.levels(space, Class::Iterator), seed, shard);
        let mut waiting = programs.estimated(classes.clone().collect(), random);
        let mut bases = vec![classes.as_slice().first().unwrap_or(&start).clone()];
        let mut refined = HashSet::new();
        let mut batch = programs.claim([start.clone()], 1);
        until_stale(judge, PATIENCE, |judge| {
            if let Some(base) = bases.iter().find(|&base| refined.insert(base.clone())) {
                let changes =
                    Class::ALL.map(|class| space.changes(base, &traversal.levels(space, class), class, random));
                waiting.extend(programs.estimated(changes.concat(), random));
            }
            batch.extend(programs.claim_promising(&mut waiting, PROMISING));
            waiting.drain(..waiting.len().saturating_sub(WAITING));
            batch.extend(programs.claim(&mut classes, 1));
            programs.time(&std::mem::take(&mut batch), judge)?;
            bases = programs.parents(&start);
            Ok(())
        })
    }
}
