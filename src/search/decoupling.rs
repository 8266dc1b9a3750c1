//! The decoupling heuristic. Iterator coefficients decide most of the speed, so they are searched
//! first, outer dimensions before inner ones, with the other coefficients completed toward 0. The
//! best few classes then have their parameter coefficients searched, and then their constants.

use std::str::FromStr;

use rand::Rng;
use rand::seq::SliceRandom;

use super::{Judge, Ranking, Stop, until_stale};
use crate::space::{Class, Point, Space};

/// The number of classes that are refined.
const KEPT: usize = 3;
/// A step tries every choice if there are at most this many, and otherwise a sample of this size.
const ENUMERATED: usize = 128;
const SAMPLED: usize = 8;
const BATCH: usize = 8;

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
    fn has(&self, dimension: usize, class: Class) -> bool {
        self.0.get(dimension).or(self.0.last()).is_some_and(|classes| classes.contains(&class))
    }
}

/// Points that differ from `base` in one class of one dimension, the simplest first.
fn choices(
    space: &Space,
    base: &Point,
    (dimension, class): (usize, Class),
    enumerate: bool,
    random: &mut impl Rng,
) -> Vec<Point> {
    let (vars, mut generator) = (space.coefficients.of(class), space.dimensions[dimension].generator.clone());
    (0..vars.start).for_each(|var| generator.choose(var, base[dimension][var]));
    let mut rows: Vec<_> =
        generator.stream(vars.clone().collect()).take(if enumerate { ENUMERATED + 1 } else { 0 }).collect();
    if rows.len() > ENUMERATED || !enumerate {
        rows = (0..SAMPLED).map(|_| space.redraw(base, dimension, class, random)).collect();
    }
    rows.shuffle(random);
    rows.sort_by_key(|row| row[vars.clone()].iter().map(|value| value.abs() + i64::from(*value < 0)).sum::<i64>());
    rows.into_iter().map(|row| [&base[..dimension], &[row], &base[dimension + 1..]].concat()).collect()
}

pub fn search(space: &Space, traversal: &Traversal, judge: &mut dyn Judge, random: &mut impl Rng) -> Result<(), Stop> {
    let (mut best, origin) = (Ranking::new(KEPT), space.origin());
    best.add([origin.clone()], judge.judge(std::slice::from_ref(&origin))?);
    let one_dimension = space.dimensions.len() == 1;
    let mut round = 0;
    until_stale(judge, 20, |judge| {
        // A large space has too many iterator choices for one pass, so they get two rounds in three.
        let classes = if one_dimension || round % 3 == 2 { &Class::ALL[..] } else { &Class::ALL[..1] };
        for step in
            classes.iter().flat_map(|&class| (0..space.dimensions.len()).map(move |dimension| (dimension, class)))
        {
            if !traversal.has(step.0, step.1) || space.coefficients.of(step.1).is_empty() {
                continue;
            }
            let bases: Vec<_> = match one_dimension {
                true => best.entries.iter().map(|entry| entry.1.clone()).collect(),
                false => best.pick(0.3, random).cloned().into_iter().collect(),
            };
            for base in if bases.is_empty() { vec![origin.clone()] } else { bases } {
                for batch in choices(space, &base, step, one_dimension, random).chunks(BATCH) {
                    best.add(batch.to_vec(), judge.judge(batch)?);
                }
            }
        }
        round += 1;
        Ok(())
    })
}
