//! Fusion structures: the ordered partitions of the statements that the dependences allow.
//!
//! Statements on a cycle of dependences stay together, no dependence may run from a later part to an
//! earlier one, and two components share a part only if they can share an outer loop.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rug::{Integer, Rational};

use super::rules::rules;
use super::{Bounds, Class, Coefficients, bands};
use crate::deps::Dependences;
use crate::diagnostic::{Error, Result};
use crate::math::isl::Tree;
use crate::math::{Answer, Constraint, Count, Solver};
use crate::model::{Scop, StatementId};
use crate::transform::{AffineSchedule, Region, components};

/// The coefficients with which two components may be brought into one loop.
const FUSION_BOUNDS: Bounds = Bounds([(-4, 4), (0, 0), (-16, 16)]);
/// Each pair of components is an integer program, and each sample takes the cube of their number.
const COMPONENT_LIMIT: usize = 128;
/// The solver's effort on one pair. A pair that it cannot decide counts as not fusable.
const BRANCHINGS: usize = 2000;
/// The states that an exact count may visit. Beyond that it is estimated from so many samples.
const COUNT_BUDGET: usize = 300_000;
const SAMPLES: u32 = 400;

/// Parts in order, each a list of statements.
pub type Structure = Vec<Vec<StatementId>>;

pub struct Fusions {
    components: Vec<Vec<StatementId>>,
    /// `before[b]` lists the components with a dependence to component b. They have lower numbers.
    before: Vec<Vec<usize>>,
    fusable: Vec<Vec<bool>>,
    /// The bands of the parts so far. Most structures share their parts with others.
    trees: Mutex<HashMap<Vec<StatementId>, Result<Tree>>>,
}

/// A structure being built: each component is asked in turn whether it joins the current part.
#[derive(Clone)]
struct State {
    /// The part of each component that has one.
    parts: Vec<Option<usize>>,
    current: usize,
    next: usize,
}

impl Fusions {
    pub fn of(scop: &Scop, dependences: &Dependences) -> Result<Fusions> {
        let groups =
            components(scop.statements.len(), dependences.edges.iter().map(|edge| (edge.source.0, edge.target.0)));
        if groups.len() > COMPONENT_LIMIT {
            let message = format!("the statements fall into more than {COMPONENT_LIMIT} groups that could be fused");
            return Err(Error::too_hard(message)
                .at(scop.place.clone())
                .remedy("mark a smaller region, or leave out --fusions or --space fusion"));
        }
        let mut home = vec![0; scop.statements.len()];
        groups.iter().enumerate().for_each(|(at, group)| group.iter().for_each(|&id| home[id] = at));
        let coefficients = Coefficients::of_scop(scop);
        let edges = dependences.essential(scop)?;
        let (rules, _) = rules(scop, &edges, &coefficients)?;
        let ranges = coefficients.ranges(&FUSION_BOUNDS);
        let mut between = HashMap::<(usize, usize), Vec<Constraint>>::new();
        for (edge, rule) in edges.iter().zip(rules) {
            between.entry((home[edge.source.0], home[edge.target.0])).or_default().extend(rule.weak);
        }
        // Each component's deepest statement has to advance along the shared loop.
        let advances = |component: usize| {
            let id = groups[component].iter().map(|&id| StatementId(id)).max_by_key(|&id| scop[id].depth())?;
            let terms = coefficients
                .of_statement(id, Class::Iterator)
                .zip(&scop[id].loops)
                .map(|(var, source_loop)| (var, source_loop.step.signum()));
            Some(Constraint::new(terms, -1))
        };
        let can_fuse = |a: usize, b: usize| {
            let mut solver = Solver::over_box(&ranges);
            let rules = [(a, a), (a, b), (b, b)].into_iter().filter_map(|pair| between.get(&pair)).flatten().cloned();
            let constraints: Vec<_> = rules.chain([a, b].into_iter().filter_map(advances)).collect();
            solver.add(&constraints) && matches!(solver.solve(&vec![0; ranges.len()], BRANCHINGS), Answer::Found(_))
        };
        Ok(Fusions {
            before: (0..groups.len()).map(|b| (0..b).filter(|&a| between.contains_key(&(a, b))).collect()).collect(),
            fusable: (0..groups.len()).map(|b| (0..b).map(|a| can_fuse(a, b)).collect()).collect(),
            trees: Mutex::default(),
            components: groups.iter().map(|group| group.iter().map(|&id| StatementId(id)).collect()).collect(),
        })
    }

    fn start(&self) -> State {
        State { parts: vec![None; self.components.len()], current: 0, next: 0 }
    }

    /// The states one decision later; none if the structure is complete.
    fn choices(&self, state: &State) -> Vec<State> {
        let members: Vec<_> = (0..state.next).filter(|&at| state.parts[at] == Some(state.current)).collect();
        let may_join = |&at: &usize| {
            state.parts[at].is_none()
                && self.before[at].iter().all(|&other| state.parts[other].is_some())
                && members.iter().all(|&member| self.fusable[at][member])
        };
        let join = |at: usize| {
            let mut joined = State { next: at + 1, ..state.clone() };
            joined.parts[at] = Some(state.current);
            joined
        };
        let close = !members.is_empty() && state.parts.contains(&None);
        let closed = close.then(|| State { parts: state.parts.clone(), current: state.current + 1, next: 0 });
        (state.next..self.components.len()).filter(may_join).map(join).chain(closed).collect()
    }

    fn structure(&self, state: &State) -> Structure {
        let part = |number| {
            let mut ids: Vec<_> = self
                .components
                .iter()
                .zip(&state.parts)
                .filter(|pair| *pair.1 == Some(number))
                .flat_map(|pair| pair.0.clone())
                .collect();
            ids.sort();
            ids
        };
        (0..=state.current).map(part).collect()
    }

    /// Every structure, the most fused first.
    pub fn all(&self) -> impl Iterator<Item = Structure> + '_ {
        let mut pending = vec![self.start()];
        std::iter::from_fn(move || {
            loop {
                let state = pending.pop()?;
                match self.choices(&state) {
                    none if none.is_empty() => return Some(self.structure(&state)),
                    choices => pending.extend(choices.into_iter().rev()),
                }
            }
        })
    }

    /// A random structure, and the product of the numbers of choices on the way to it.
    pub fn draw(&self, random: &mut impl Rng) -> (Structure, Integer) {
        let mut state = self.start();
        let mut weight = Integer::from(1);
        loop {
            let choices = self.choices(&state);
            let Some(chosen) = choices.choose(random) else { return (self.structure(&state), weight) };
            state = chosen.clone();
            weight *= choices.len();
        }
    }

    /// Up to `count` different structures: the least fused, the most fused, and then others from all over the space.
    pub fn spread(&self, count: usize) -> Vec<Structure> {
        let random = &mut rand_chacha::ChaCha8Rng::seed_from_u64(0);
        let drawn = std::iter::repeat_with(|| self.draw(random).0).take(count);
        let all = [self.components.clone()].into_iter().chain(self.all().take(1)).chain(drawn).chain(self.all());
        let mut seen = HashSet::new();
        all.filter(|structure| seen.insert(structure.clone())).take(count).collect()
    }

    /// The structure in which the components have these positions, if it is legal.
    fn at(&self, positions: &[usize]) -> Option<Structure> {
        let fits = |b: usize| {
            self.before[b].iter().all(|&a| positions[a] <= positions[b])
                && (0..b).all(|a| positions[a] != positions[b] || self.fusable[b][a])
        };
        let mut used = positions.to_vec();
        used.sort_unstable();
        used.dedup();
        let parts = positions.iter().map(|position| used.binary_search(position).ok()).collect();
        (0..positions.len())
            .all(fits)
            .then(|| self.structure(&State { parts, current: used.len().saturating_sub(1), next: 0 }))
    }

    /// The structures in which a part has joined the one before it, or a component has left its part for one beside it,
    /// or for a new one.
    pub fn neighbours(&self, structure: &Structure) -> Vec<Structure> {
        let part_of = |component: &Vec<StatementId>| structure.iter().position(|part| part.contains(&component[0]));
        // Even positions leave room between the parts.
        let positions: Vec<_> = self.components.iter().filter_map(part_of).map(|part| 2 * part + 2).collect();
        let joined =
            |part: usize| positions.iter().map(|&own| if own == 2 * part + 2 { own - 2 } else { own }).collect();
        let moved = |component: usize| {
            let positions = &positions;
            [0, 1, 3, 4].map(|by| {
                [&positions[..component], &[positions[component] + by - 2], &positions[component + 1..]].concat()
            })
        };
        let all = (1..structure.len()).map(joined).chain((0..positions.len()).flat_map(moved));
        let mut seen = HashSet::from([structure.clone()]);
        all.filter_map(|positions: Vec<_>| self.at(&positions)).filter(|new| seen.insert(new.clone())).collect()
    }

    /// The structure with each part completed to tileable bands. isl's scheduler gets `patience` for each.
    pub fn tree(&self, region: &Region, structure: &Structure, patience: Duration) -> Result<Tree> {
        let known = || self.trees.lock().unwrap_or_else(PoisonError::into_inner);
        let of_part = |part: &Vec<StatementId>| {
            let earlier = known().get(part).cloned();
            let tree = earlier.unwrap_or_else(|| bands::fused(region, part, patience));
            known().entry(part.clone()).or_insert(tree).clone()
        };
        structure.iter().map(of_part).collect::<Result<_>>().map(Tree::Sequence)
    }

    /// The same as rows.
    pub fn schedule(&self, region: &Region, structure: &Structure, patience: Duration) -> Result<AffineSchedule> {
        Ok(bands::rows(region.scop(), &self.tree(region, structure, patience)?))
    }

    pub fn count(&self) -> Count {
        if let Some(count) = self.count_from(&self.start(), &mut HashMap::new(), &mut { COUNT_BUDGET }) {
            return Count::exact(count);
        }
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        Count::mean((0..SAMPLES).map(|_| Rational::from(self.draw(&mut random).1)).collect())
    }

    fn count_from(
        &self,
        state: &State,
        known: &mut HashMap<Vec<bool>, Integer>,
        budget: &mut usize,
    ) -> Option<Integer> {
        *budget = budget.checked_sub(1 + self.components.len() / 16)?;
        let key = (state.next == 0).then(|| state.parts.iter().map(Option::is_some).collect::<Vec<_>>());
        if let Some(count) = key.as_ref().and_then(|key| known.get(key)) {
            return Some(count.clone());
        }
        let choices = self.choices(state);
        let count = choices.iter().map(|choice| self.count_from(choice, known, budget)).sum::<Option<Integer>>()?
            + u32::from(choices.is_empty());
        known.extend(key.map(|key| (key, count.clone())));
        Some(count)
    }
}
