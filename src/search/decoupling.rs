//! The decoupling heuristic. The heavy statements' iterator coefficients decide most of the speed, so their classes are
//! tried first, in the order of their estimates, each with the rest completed to a legal point. The best of what has been
//! timed is then refined: by its other iterators, by its parameter coefficients, and by its constants and cuts.

use std::collections::HashMap;
use std::str::FromStr;
use std::vec::IntoIter;

use rand::Rng;

use super::programs::Programs;
use super::shard::Shard;
use super::strategy::{Judge, Stop, Strategy, until_stale};
use crate::space::{Class, Point, Schedules};

/// The classes that are timed before any is refined, and in each round after that.
const FIRST_CLASSES: usize = 5;
const LATER_CLASSES: usize = 2;
/// The changes in a round for each class of coefficients, by their effect.
const REFINEMENTS: [usize; 3] = [3, 1, 2];
/// Rounds without a new program, after which the space counts as used up.
const PATIENCE: usize = 20;
/// The odds that a refinement passes over a timed point for the next best.
const DECAY: f64 = 0.3;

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

/// The changes that are still to be tried on each point, for one class of coefficients, the cheapest first.
struct Refinements {
    class: Class,
    levels: Vec<usize>,
    left: HashMap<Point, IntoIter<Point>>,
}

impl Refinements {
    /// A new program that is one change away from one of the best.
    fn next(&mut self, programs: &mut Programs, start: &Point, random: &mut impl Rng) -> Option<Point> {
        let mut bases: Vec<_> = programs.best.entries.iter().map(|(_, point)| point).chain([start]).cloned().collect();
        let passed = (1..bases.len()).take_while(|_| random.random_bool(DECAY)).count();
        bases.rotate_left(passed);
        bases.into_iter().find_map(|base| {
            let left = self.left.entry(base).or_insert_with_key(|base| {
                programs.ranked(programs.space.changes(base, &self.levels, self.class, random), random).into_iter()
            });
            programs.claim(left, 1).pop()
        })
    }
}

impl Strategy<Schedules<'_>> for Decoupling {
    /// Shards share the classes out.
    fn search(&self, space: &Schedules, judge: &mut dyn Judge<Point>, seed: u64, shard: Shard) -> Result<(), Stop> {
        let Decoupling(traversal) = self;
        let random = &mut shard.random(seed);
        let Some(start) = space.start() else { return Ok(()) };
        let mut programs = Programs::new(space);
        let classes = space.classes(&start, &traversal.levels(space, Class::Iterator), &mut Shard::WHOLE.random(seed));
        let mut classes = programs.ranked(shard.of(classes).collect(), random).into_iter();
        let first = [programs.claim([start.clone()], 1), programs.claim(&mut classes, FIRST_CLASSES)].concat();
        programs.time(&first, judge)?;
        let mut refinements =
            Class::ALL.map(|class| Refinements { class, levels: traversal.levels(space, class), left: HashMap::new() });
        until_stale(judge, PATIENCE, |judge| {
            let mut points = Vec::new();
            for (own, count) in refinements.iter_mut().zip(REFINEMENTS) {
                points.extend(std::iter::from_fn(|| own.next(&mut programs, &start, random)).take(count));
            }
            points.extend(programs.claim(&mut classes, LATER_CLASSES));
            programs.time(&points, judge).map(drop)
        })
    }
}
