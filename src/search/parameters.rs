//! The search of a recipe's parameters: each in turn from the defaults, then random changes to the best.

use std::collections::HashSet;

use rand::Rng;
use rand::seq::IndexedRandom;

use super::{Driver, Proposal, Ranking, Shard, Stop};
use crate::recipe::{Constants, Parameter, Script};

const POPULATION: usize = 6;
/// Rounds without a new setting after which the space counts as used up.
const PATIENCE: usize = 200;

/// A recipe to tune for one region of a file.
#[derive(Clone, Copy)]
pub struct Tunable<'a> {
    pub script: &'a Script,
    /// The parameters to search, and the values of those that the user has fixed.
    pub parameters: &'a [Parameter],
    pub fixed: &'a Constants,
    /// The region's position, and the number of regions.
    pub region: (usize, usize),
}

impl Tunable<'_> {
    /// The steps for a label, which sets the parameters. `None` if that breaks a constraint.
    pub fn steps(&self, label: &str) -> Option<String> {
        let values = crate::recipe::own(label).ok()?.constants.into_iter().chain(self.fixed.clone()).collect();
        Some(format!("{label}\n{}", self.script.bind(&values).ok()?.steps_of(self.region.0, self.region.1).ok()?))
    }
}

struct Search<'a, 'b, 'c> {
    driver: &'a mut Driver<'b, 'c>,
    tunable: Tunable<'a>,
    best: Ranking<Vec<i64>>,
    tried: HashSet<Vec<i64>>,
}

impl Search<'_, '_, '_> {
    /// Settings that break a constraint are left out. Returns whether any was new.
    fn evaluate(&mut self, settings: impl Iterator<Item = Vec<i64>>) -> Result<bool, Stop> {
        let Tunable { parameters, .. } = self.tunable;
        let fresh: Vec<_> = settings.filter(|setting| self.tried.insert(setting.clone())).collect();
        let propose = |setting: &Vec<i64>| {
            let own: Constants =
                parameters.iter().map(|parameter| parameter.name.clone()).zip(setting.iter().copied()).collect();
            let label = own.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join("; ");
            Some(Proposal { steps: self.tunable.steps(&label)?, label, coefficients: setting.clone(), order: None })
        };
        let proposals: Vec<_> = fresh.iter().filter_map(propose).collect();
        let scores = self.driver.evaluate(&proposals)?;
        self.best.add(proposals.into_iter().map(|proposal| proposal.coefficients), scores);
        Ok(!fresh.is_empty())
    }

    /// The first shard starts from the defaults, and each other one from a place of its own.
    fn run(&mut self, shard: Shard, random: &mut impl Rng) -> Result<(), Stop> {
        let parameters = self.tunable.parameters;
        let defaults: Vec<_> = parameters.iter().map(|parameter| parameter.value).collect();
        let ladders: Vec<_> = parameters.iter().map(|parameter| parameter.choices.ladder()).collect();
        let moved = |setting: &[i64], at: usize, rungs: isize| {
            let here = (0..ladders[at].len()).min_by_key(|&rung| (ladders[at][rung] - setting[at]).abs()).unwrap_or(0);
            let value = ladders[at][here.saturating_add_signed(rungs).min(ladders[at].len() - 1)];
            [&setting[..at], &[value], &setting[at + 1..]].concat()
        };
        let mut elsewhere = || ladders.iter().filter_map(|ladder| ladder.choose(random).copied()).collect();
        let starts: Vec<_> = (0..if shard.index == 0 { 0 } else { POPULATION }).map(|_| elsewhere()).collect();
        self.evaluate(starts.into_iter())?;
        if self.best.entries.is_empty() {
            self.evaluate([defaults.clone()].into_iter())?;
        }
        let leader = |best: &Ranking<Vec<i64>>| best.entries.first().map_or(&defaults, |entry| &entry.1).clone();
        for reach in [2, 1] {
            for at in 0..parameters.len() {
                // Go on along one parameter for as long as that helps.
                loop {
                    let base = leader(&self.best);
                    if !self.evaluate([-reach, reach].into_iter().map(|rungs| moved(&base, at, rungs)))? {
                        break;
                    }
                }
            }
        }
        let mut stale = 0;
        while stale < PATIENCE {
            let child = |_| {
                let parent = self.best.pick(0.5, random).unwrap_or(&defaults).clone();
                (0..random.random_range(1..=3 + stale / 4)).fold(parent, |setting, _| {
                    moved(
                        &setting,
                        random.random_range(0..parameters.len()),
                        *[-4, -2, -1, -1, 1, 1, 2, 4].choose(random).unwrap_or(&1),
                    )
                })
            };
            let children: Vec<_> = (0..2 * rayon::current_num_threads()).map(child).collect();
            stale = if self.evaluate(children.into_iter())? { 0 } else { stale + 1 };
        }
        Ok(())
    }
}

/// There is at least one parameter.
pub fn tune_parameters(driver: &mut Driver, tunable: Tunable, seed: u64, shard: Shard) -> Stop {
    let mut search = Search { driver, tunable, best: Ranking::new(POPULATION), tried: HashSet::new() };
    search.run(shard, &mut shard.random(seed)).err().unwrap_or(Stop::Finished)
}
