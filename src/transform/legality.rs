//! The one check that turns a schedule into something that code can be generated from.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::{Lifetime, PieceId, Schedule};
use crate::deps::{Dependences, Edge, Kind, OwnCopy};
use crate::diagnostic::{Error, Result};
use crate::math::{Polyhedron, QuasiAffine, Var, isl};
use crate::model::{InstructionSet, Scop, Statement};

/// What the dependences that a loop carries, between two pieces, allow when it is unrolled.
#[derive(Clone, Debug, Default)]
pub struct Carried {
    /// Whether some span fewer iterations than the unrolled body. The rest is about those.
    pub near: bool,
    /// The depths of the inner loops along which some run backward.
    pub backward: Vec<usize>,
    /// Whether some join instances that differ in this loop alone, and whether all of those are anti.
    pub in_step: bool,
    pub beyond_anti: bool,
    /// Whether some are more than accumulations that may change places.
    pub ordered: bool,
    /// The variables of which the threads of a parallel loop each need their own.
    own_copies: BTreeSet<OwnCopy>,
}

impl Carried {
    fn add(&mut self, other: &Carried) {
        self.near |= other.near;
        self.in_step |= other.in_step;
        self.beyond_anti |= other.beyond_anti;
        self.ordered |= other.ordered;
        self.own_copies.extend(&other.own_copies);
        for depth in &other.backward {
            if !self.backward.contains(depth) {
                self.backward.push(*depth);
            }
        }
    }
}

/// What one edge between two pieces has each loop carry, by depth and by whether its target runs first.
type Carriers = BTreeMap<(usize, bool), Carried>;

/// All that decides the check of an edge between two different pieces, unless its instances commute or may
/// run on different threads. In a long body most edges raise a question that has been answered.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    pairs: *const Polyhedron,
    /// For the source and the target, the first piece with the same filter and loops.
    models: [PieceId; 2],
    shared_depth: usize,
    in_order: bool,
    only_anti: bool,
}

/// A schedule that respects every dependence of its region.
#[derive(Clone, Debug)]
pub struct Legal<'a> {
    scop: &'a Scop,
    schedule: Schedule,
    carried: BTreeMap<(usize, PieceId, PieceId), Carried>,
    pub(super) lifetimes: Vec<Lifetime>,
    pub instructions: Option<InstructionSet>,
}

impl<'a> Legal<'a> {
    pub fn check(scop: &'a Scop, dependences: &Dependences, schedule: Schedule) -> Result<Legal<'a>> {
        if !schedule.pieces.iter().flat_map(|piece| &piece.levels).all(|level| level.value.is_modest()) {
            return Err(Error::refused("a coefficient of the schedule is too large"));
        }
        let mut by_statement = vec![Vec::new(); scop.statements.len()];
        schedule.ids().for_each(|id| by_statement[schedule[id].statement.0].push(id));
        let mut firsts = HashMap::new();
        let model = |id| *firsts.entry((&schedule[id].filter, &schedule[id].levels)).or_insert(id);
        let models: Vec<_> = schedule.ids().map(model).collect();
        let mut legal = Legal { scop, schedule, carried: BTreeMap::new(), lifetimes: Vec::new(), instructions: None };
        let mut answers = HashMap::new();
        for edge in &dependences.edges {
            let is_special = dependences.commutes(scop, edge) || dependences.own_copies(scop, edge).is_some();
            for &source in &by_statement[edge.source.0] {
                for &target in &by_statement[edge.target.0] {
                    let first = &legal.schedule[source];
                    let second = &legal.schedule[target];
                    let shared_depth = first.shared_depth(second);
                    let question = Question {
                        pairs: Arc::as_ptr(&edge.polyhedron),
                        models: [models[source.0], models[target.0]],
                        shared_depth,
                        in_order: first.positions[shared_depth] < second.positions[shared_depth],
                        only_anti: is_only_anti(dependences, edge),
                    };
                    let check = || legal.check_pair(dependences, edge, (source, target));
                    let carriers = match answers.entry(question) {
                        _ if source == target || is_special => &check()?,
                        Entry::Occupied(answer) => answer.into_mut(),
                        Entry::Vacant(answer) => answer.insert(check()?),
                    };
                    for (&(depth, is_backward), carried) in carriers {
                        let key = if is_backward { (depth, target, source) } else { (depth, source, target) };
                        legal.carried.entry(key).or_default().add(carried);
                    }
                }
            }
        }
        legal.check_private_values(dependences, &by_statement)?;
        Ok(legal)
    }

    pub fn scop(&self) -> &'a Scop {
        self.scop
    }

    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// Those of the temporaries that are to be contracted.
    pub fn lifetimes(&self) -> &[Lifetime] {
        &self.lifetimes
    }

    /// The dependences from one piece to another that their loop at `depth` carries, if any.
    pub fn carried(&self, depth: usize, source: PieceId, target: PieceId) -> Option<&Carried> {
        self.carried.get(&(depth, source, target))
    }

    /// Whether the loop at `depth` around `pieces` carries no dependence among them.
    pub fn is_parallel(&self, depth: usize, pieces: &[PieceId]) -> bool {
        pieces
            .iter()
            .all(|&a| depth < self.schedule[a].depth() && pieces.iter().all(|&b| self.carried(depth, a, b).is_none()))
    }

    /// The variables of which each thread of a parallel loop has its own.
    pub fn own_copies(&self, depth: usize, pieces: &[PieceId]) -> BTreeSet<OwnCopy> {
        let pairs = pieces.iter().flat_map(|&a| pieces.iter().filter_map(move |&b| self.carried(depth, a, b)));
        pairs.flat_map(|carried| carried.own_copies.iter().copied()).collect()
    }

    /// Refuses a value that passes into or out of an iteration of a parallel loop, in a variable that is private there.
    fn check_private_values(&self, dependences: &Dependences, by_statement: &[Vec<PieceId>]) -> Result<()> {
        let carried = self.carried.iter();
        let copies = carried
            .flat_map(|(&(depth, piece, _), carried)| carried.own_copies.iter().map(move |copy| (depth, piece, copy)));
        let private = copies.filter_map(|(depth, piece, copy)| match *copy {
            OwnCopy::Private(array) => Some((array, &self.schedule[piece].positions[..=depth])),
            OwnCopy::Reduction(..) | OwnCopy::Needless => None,
        });
        for (array, place) in private.collect::<BTreeSet<_>>() {
            let is_inside = |piece: PieceId| self.schedule[piece].positions.starts_with(place);
            let passes_value = |&member: &usize| {
                let one = &dependences.list[member];
                one.array == array && one.kind == Kind::Flow && !one.only_reuses(self.scop)
            };
            for edge in dependences.edges.iter().filter(|edge| edge.members.iter().any(passes_value)) {
                let targets = &by_statement[edge.target.0];
                let pairs = by_statement[edge.source.0].iter().flat_map(|&a| targets.iter().map(move |&b| (a, b)));
                for (source, target) in pairs.filter(|&(source, target)| is_inside(source) || is_inside(target)) {
                    let pairs = self.schedule.pairs(edge, (source, target)).intersect(&self.scop.assumptions.sizes);
                    let [first, second] = [source, target].map(|piece| &self.schedule[piece].levels);
                    let levels = first.iter().zip(second).take(place.len());
                    let earliness: Vec<_> = levels.map(|(a, b)| a.value.clone() - b.value.on_target()).collect();
                    let is_together = is_inside(source) && is_inside(target);
                    if let Some(apart) = reversed(pairs, if is_together { &earliness } else { &[] }, is_together)? {
                        let fault =
                            format!("each thread has its own `{}` at level {}", self.scop[array].label(), place.len());
                        return Err(violation(self.scop, dependences, edge, &apart, &fault));
                    }
                }
            }
        }
        Ok(())
    }

    fn check_pair(&self, dependences: &Dependences, edge: &Edge, pair: (PieceId, PieceId)) -> Result<Carriers> {
        let mut carriers = Carriers::new();
        let source = &self.schedule[pair.0];
        let target = &self.schedule[pair.1];
        let shared = source.shared_depth(target);
        let in_order = source.positions[shared] < target.positions[shared];
        if shared == 0 && in_order {
            return Ok(carriers);
        }
        let gaps: Vec<_> =
            (0..shared).map(|depth| target.levels[depth].value.on_target() - &source.levels[depth].value).collect();
        let broken = |pairs: &Polyhedron, fault: &str| violation(self.scop, dependences, edge, pairs, fault);
        let mut tied = self.schedule.pairs(edge, pair).intersect(&self.scop.assumptions.sizes);
        let commutes = dependences.commutes(self.scop, edge);
        for (depth, gap) in gaps.iter().enumerate() {
            let gap = tied.reduce(gap);
            let marks = &source.levels[depth].marks;
            let backward = tied.clone().with_inequality(-gap.clone() - 1);
            let forward = tied.clone().with_inequality(gap.clone() - 1);
            let is_shared = marks.parallel.is_some() && marks.pragmas.is_empty();
            let own_copies = || dependences.own_copies(self.scop, edge).filter(|_| is_shared);
            if commutes {
                for (pairs, key) in [(forward, (depth, false)), (backward, (depth, true))] {
                    if isl::is_empty(&pairs)? {
                        continue;
                    }
                    if let Some(copies) = own_copies() {
                        carriers.entry(key).or_default().own_copies.extend(copies);
                    } else if marks.claims_independence() {
                        return Err(broken(
                            &pairs,
                            &format!("the parallel loop at level {} may run them at once", depth + 1),
                        ));
                    }
                    let in_step = marks.lanes > 1
                        && !isl::is_empty(&gaps[depth + 1..].iter().cloned().fold(pairs, Polyhedron::with_equality))?;
                    carriers.entry(key).or_default().beyond_anti |= in_step;
                }
                tied = tied.with_equality(gap);
                continue;
            }
            if !isl::is_empty(&backward)? {
                return Err(broken(
                    &backward,
                    &format!("the loop at level {} runs them in the other order", depth + 1),
                ));
            }
            if !isl::is_empty(&forward)? {
                let carried = carriers.entry((depth, false)).or_default();
                if let Some(copies) = own_copies() {
                    carried.own_copies.extend(copies);
                } else if marks.claims_independence() {
                    return Err(broken(
                        &forward,
                        &format!("the parallel loop at level {} may run them at once", depth + 1),
                    ));
                }
                carried.ordered = true;
                if marks.window() > 1 {
                    let only_anti = is_only_anti(dependences, edge);
                    let within = |width: i64| forward.clone().with_inequality(-gap.clone() + (width - 1));
                    let in_lanes =
                        marks.lanes > 1 && pair.0 == pair.1 && marks.must_vectorize == Some(source.statement);
                    if marks.must_jam || in_lanes {
                        let near = within(if marks.must_jam { marks.window() } else { marks.lanes });
                        let ties_hold = in_order || (pair.0 == pair.1 && (!in_lanes || only_anti));
                        if let Some(pairs) = reversed(near, &gaps[depth + 1..], ties_hold)? {
                            let how = if in_lanes { "vector lanes" } else { "jammed copies" };
                            return Err(broken(
                                &pairs,
                                &format!("the {how} of level {} do not keep that order", depth + 1),
                            ));
                        }
                    }
                    describe(carried, &within(marks.window()), &gaps, depth, only_anti)?;
                }
            }
            tied = tied.with_equality(gap);
            if tied.is_plainly_empty() {
                return Ok(carriers);
            }
        }
        if in_order || commutes || isl::is_empty(&tied)? {
            Ok(carriers)
        } else {
            Err(broken(&tied, "the schedule does not run the first one first"))
        }
    }
}

fn is_only_anti(dependences: &Dependences, edge: &Edge) -> bool {
    edge.members.iter().all(|&member| dependences.list[member].kind == Kind::Anti)
}

/// Some of `pairs` that the loops with these gaps run backward, or together unless `ties_hold`.
fn reversed(mut pairs: Polyhedron, gaps: &[QuasiAffine], ties_hold: bool) -> Result<Option<Polyhedron>> {
    for gap in gaps {
        let backward = pairs.clone().with_inequality(-gap.clone() - 1);
        if !isl::is_empty(&backward)? {
            return Ok(Some(backward));
        }
        pairs = pairs.with_equality(gap.clone());
    }
    Ok((!ties_hold && !isl::is_empty(&pairs)?).then_some(pairs))
}

/// Adds what the pairs in `near`, carried at `depth`, do in the loops inside.
fn describe(
    carried: &mut Carried,
    near: &Polyhedron,
    gaps: &[QuasiAffine],
    depth: usize,
    only_anti: bool,
) -> Result<()> {
    if isl::is_empty(near)? {
        return Ok(());
    }
    carried.near = true;
    for (inner, gap) in gaps.iter().enumerate().skip(depth + 1) {
        if !carried.backward.contains(&inner) && !isl::is_empty(&near.clone().with_inequality(-gap.clone() - 1))? {
            carried.backward.push(inner);
        }
    }
    if !isl::is_empty(&gaps[depth + 1..].iter().cloned().fold(near.clone(), Polyhedron::with_equality))? {
        carried.in_step = true;
        carried.beyond_anti |= !only_anti;
    }
    Ok(())
}

/// Names the dependence, and one of `pairs`.
fn violation(scop: &Scop, dependences: &Dependences, edge: &Edge, pairs: &Polyhedron, fault: &str) -> Error {
    let dependence = dependences.example(edge);
    let source = &scop[edge.source];
    let target = &scop[edge.target];
    let mut parameters = pairs.vars();
    parameters.retain(|var| matches!(var, Var::Parameter(_)));
    let groups =
        [(0..source.depth()).map(Var::Counter).collect(), (0..target.depth()).map(Var::Target).collect(), parameters];
    let vars = groups.concat();
    // If isl has no time for an example, the message still names the dependence.
    let point = isl::sample(pairs, &vars).ok().flatten().unwrap_or_default();
    let list = |statement: &Statement, group: &[Var]| {
        let values = vars.iter().zip(&point).filter(|(var, _)| group.contains(var));
        values.map(|(&var, value)| format!("{}={value}", scop.name(statement, var))).collect::<Vec<_>>().join(", ")
    };
    let sizes = if groups[2].is_empty() { String::new() } else { format!(" with {}", list(source, &groups[2])) };
    Error::refused(format!(
        "this breaks the {} dependence {} -> {} on `{}`: {}({}) must run before {}({}){sizes}, but {fault}",
        dependence.kind.name(),
        edge.source,
        edge.target,
        scop[dependence.array].label(),
        edge.source,
        list(source, &groups[0]),
        edge.target,
        list(target, &groups[1]),
    ))
    .remedy("`polyseek deps` lists the dependences")
}
