//! The strategy of `tune`, for any space: its seeds, then one change at a time to the best and to its close rivals
//! from other families, then a genetic search among the best few.

use std::collections::{BTreeMap, HashSet};

use rand::Rng;
use rand::seq::IndexedRandom;

use super::ranking::Ranking;
use super::shard::Shard;
use super::strategy::{Judge, Stop, Strategy, until_stale};
use crate::space::Searchable;

/// A minute's budget is too short for more to be improved.
const POPULATION: usize = 6;
/// Rounds without a new candidate after which the space counts as used up.
const PATIENCE: usize = 50;
/// The seeds that are tried before any change. The others then take a third of each batch.
const FIRST_SEEDS: usize = 8;
/// The points of a batch for each core, and in all. With fewer a core would often wait for the other's last
/// compilation, and more would keep changing a beaten leader. The first answers should come sooner.
const POINTS_PER_CORE: usize = 3;
const FIRST_POINTS_PER_CORE: usize = 2;
const LARGEST_BATCH: usize = 16;
/// The children that are bred for each free place in a batch, since many have been tried before.
const CHILDREN_PER_PLACE: usize = 4;
/// See [`Ranking::pick`]. The first parent is one of the very best, and its mate may be any.
const PARENT_DECAY: f64 = 0.6;
const MATE_DECAY: f64 = 0.8;

/// The best of another family is changed too while it is within this factor of the leader. Each change that fails counts
/// against it by the second factor, so that one which ties with the leader gets fifteen.
const RIVAL_LEAD: f64 = 1.25;
const FAILED_CHANGE: f64 = 1.015;

/// After so many rounds, when the first leader has had its large changes, every other round has one of the space's later seeds.
const EARLY_ROUNDS: usize = 6;

pub struct Climb;

/// The same, but it begins with these points, and takes only the first of the space's seeds.
pub struct ClimbFrom<P>(pub Vec<P>);

/// The best point of a family.
struct Head<P> {
    point: P,
    score: f64,
    /// The changes that have been tried on it.
    changes: i32,
}

impl<P> Head<P> {
    fn promise(&self) -> f64 {
        self.score * FAILED_CHANGE.powi(self.changes)
    }
}

struct Climber<'a, S: Searchable> {
    space: &'a S,
    best: Ranking<S::Point>,
    heads: BTreeMap<usize, Head<S::Point>>,
    tried: HashSet<S::Point>,
    /// The changes that have been tried on some leader. Few of those that failed help the next one.
    tried_changes: HashSet<u64>,
}

impl<S: Searchable> Climber<'_, S> {
    fn rank(&mut self, points: Vec<S::Point>, judge: &mut dyn Judge<S::Point>) -> Result<(), Stop> {
        let scores = judge.judge(&points)?;
        for (point, score) in points.iter().zip(&scores).filter_map(|(point, score)| Some((point, (*score)?))) {
            let family = self.space.family(point);
            if self.heads.get(&family).is_none_or(|head| score < head.score) {
                self.heads.insert(family, Head { point: point.clone(), score, changes: 0 });
            }
        }
        self.best.add(points, scores);
        Ok(())
    }

    /// Up to `count` neighbours of the point that are new.
    fn neighbours(&mut self, point: Option<S::Point>, count: usize) -> Vec<S::Point> {
        let Some(point) = point else { return Vec::new() };
        let change = |neighbour: &S::Point| self.space.change(&point, neighbour);
        let mut untried = self.space.neighbours(&point);
        untried.retain(|point| !self.tried.contains(point));
        untried.sort_by_cached_key(|point| self.tried_changes.contains(&change(point)));
        let chosen: Vec<_> = untried.into_iter().filter(|point| self.tried.insert(point.clone())).take(count).collect();
        self.tried_changes.extend(chosen.iter().map(change));
        chosen
    }

    /// The most promising head of another family than the leader's, if it is close. It is about to get so many `changes`.
    fn rival(&mut self, changes: usize) -> Option<S::Point> {
        let &(best, _) = self.best.entries.first()?;
        // One with the leader's very score is the same code.
        let close = self.heads.values_mut().filter(|head| head.score > best && head.promise() <= RIVAL_LEAD * best);
        let rival = close.min_by(|a, b| a.promise().total_cmp(&b.promise()))?;
        rival.changes += changes as i32;
        Some(rival.point.clone())
    }

    /// Of ten children, two are crossed, five are mutated twice and three once.
    fn child(&self, seeds: &[S::Point], random: &mut impl Rng) -> Option<S::Point> {
        let parent = self.best.pick(PARENT_DECAY, random).or_else(|| seeds.choose(random))?;
        Some(match (random.random_range(0..10), self.best.pick(MATE_DECAY, random)) {
            (0 | 1, Some(mate)) => self.space.cross(parent, mate, random),
            (2..=6, _) => self.space.mutate(&self.space.mutate(parent, random), random),
            _ => self.space.mutate(parent, random),
        })
    }

    /// Up to `count` children that are new.
    fn children(&mut self, count: usize, seeds: &[S::Point], random: &mut impl Rng) -> Vec<S::Point> {
        let bred: Vec<_> = (0..CHILDREN_PER_PLACE * count).filter_map(|_| self.child(seeds, random)).collect();
        bred.into_iter().filter(|child| self.tried.insert(child.clone())).take(count).collect()
    }
}

impl<S: Searchable> Strategy<S> for Climb {
    /// Shards share the seeds out, so that each climbs from other places.
    fn search(&self, space: &S, judge: &mut dyn Judge<S::Point>, seed: u64, shard: Shard) -> Result<(), Stop> {
        let all_seeds = space.seeds();
        let seeds = Shard { index: shard.index % all_seeds.len().max(1), ..shard }.of(all_seeds).collect();
        climb(space, seeds, judge, &mut shard.random(seed))
    }
}

impl<S: Searchable> Strategy<S> for ClimbFrom<S::Point> {
    fn search(&self, space: &S, judge: &mut dyn Judge<S::Point>, seed: u64, shard: Shard) -> Result<(), Stop> {
        let others = space.seeds().into_iter().take(FIRST_SEEDS).filter(|point| !self.0.contains(point));
        climb(space, self.0.iter().cloned().chain(others).collect(), judge, &mut shard.random(seed))
    }
}

fn climb<S: Searchable>(
    space: &S,
    seeds: Vec<S::Point>,
    judge: &mut dyn Judge<S::Point>,
    random: &mut impl Rng,
) -> Result<(), Stop> {
    let cores = rayon::current_num_threads();
    let batch = (POINTS_PER_CORE * cores).min(LARGEST_BATCH);
    let (first_seeds, later_seeds) = seeds.split_at(FIRST_SEEDS.min(seeds.len()));
    let tried = seeds.iter().cloned().collect();
    let best = Ranking::new(POPULATION);
    let mut climber = Climber { space, best, heads: BTreeMap::new(), tried, tried_changes: HashSet::new() };
    for points in first_seeds.chunks(FIRST_POINTS_PER_CORE * cores) {
        climber.rank(points.to_vec(), judge)?;
    }
    let mut later_seeds = later_seeds.iter().cloned();
    let mut rounds = 0;
    until_stale(judge, PATIENCE, |judge| {
        let mut points = Vec::from_iter(later_seeds.by_ref().take(batch / 3));
        rounds += 1;
        if rounds >= EARLY_ROUNDS && (rounds - EARLY_ROUNDS).is_multiple_of(2) {
            points.extend(space.later_seed((rounds - EARLY_ROUNDS) / 2));
        }
        let for_rival = (batch - points.len()) / 3;
        let rival = climber.rival(for_rival);
        points.extend(climber.neighbours(rival, for_rival));
        points.extend(climber.neighbours(climber.best.leader().cloned(), batch - points.len()));
        points.extend(climber.children(batch - points.len(), &seeds, random));
        climber.rank(points, judge)
    })
}
