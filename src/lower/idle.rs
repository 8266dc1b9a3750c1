//! Idle loops: those that never run at given sizes, as a remainder does not where the vectors divide its loop. They take as
//! long to compile as any other, so a search leaves them out of what it times.
//!
//! Random walks through the loops find them, which proves nothing. So a trap takes each one's place, and whoever meets it
//! has to build the whole code.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::lir::{Binding, Loop, Node, Program};
use crate::math::{QuasiAffine, Var};
use crate::model::Value;

/// A walk takes a loop's first or last iteration with odds of a third each. With this many it is all but sure to meet
/// a corner of four loops.
const WALKS: usize = 600;

/// A node with loops in it.
struct Control<'a> {
    fork: Fork<'a>,
    /// For a branch, its two sides.
    inside: Vec<Vec<Control<'a>>>,
    /// The numbers of the loops in it. A loop comes after those inside it.
    loops: std::ops::Range<usize>,
}

enum Fork<'a> {
    Loop(&'a Loop),
    If(&'a QuasiAffine),
    Let(&'a [Binding]),
    Gap(Var, i64),
}

/// `count` is the number of loops so far.
fn controls<'a>(nodes: &'a [Node], count: &mut usize) -> Vec<Control<'a>> {
    let control = |node: &'a Node| {
        let fork = match node {
            Node::Loop(nest) => Fork::Loop(nest),
            Node::If(test, ..) => Fork::If(test),
            Node::Let(bindings, _) => Fork::Let(bindings),
            &Node::Gap { gap, lanes, .. } => Fork::Gap(gap, lanes),
            _ => return None,
        };
        let first = *count;
        let inside = node.children().map(|list| controls(list, count)).collect();
        *count += usize::from(matches!(fork, Fork::Loop(_)));
        (first < *count).then_some(Control { fork, inside, loops: first..*count })
    };
    nodes.iter().filter_map(control).collect()
}

struct Walker {
    /// Those of the indices that are known, the innermost last.
    values: Vec<(Var, i64)>,
    has_run: Vec<bool>,
    random: ChaCha8Rng,
}

impl Walker {
    fn value(&self, index: &QuasiAffine) -> Option<i64> {
        index.known_value(&|var| self.values.iter().rfind(|(known, _)| *known == var).map(|(_, value)| *value))
    }

    fn walk(&mut self, list: &[Control]) {
        for control in list {
            if self.has_run[control.loops.clone()].contains(&false) {
                let outer = self.values.len();
                self.enter(control);
                self.values.truncate(outer);
            }
        }
    }

    /// Where an index is not known, every way is taken.
    fn enter(&mut self, control: &Control) {
        let mut sides = &control.inside[..];
        match control.fork {
            Fork::Loop(nest) => {
                match self.value(&nest.lower).zip(self.value(&nest.upper)) {
                    Some((lower, upper)) if lower > upper => return,
                    Some((lower, upper)) => {
                        let last = upper.saturating_sub(lower) / nest.step;
                        let pass = [0, last, self.random.random_range(0..=last)][self.random.random_range(0..3)];
                        self.values.push((nest.var, lower + pass * nest.step));
                    }
                    None => {}
                }
                self.has_run[control.loops.end - 1] = true;
            }
            Fork::If(test) => match self.value(test) {
                Some(0) => sides = &sides[1..],
                Some(_) => sides = &sides[..1],
                None => {}
            },
            Fork::Let(bindings) => {
                for binding in bindings {
                    self.values.extend(self.value(&binding.value).map(|value| (binding.var, value)));
                }
            }
            Fork::Gap(gap, lanes) => self.values.push((gap, self.random.random_range(0..lanes))),
        }
        sides.iter().for_each(|side| self.walk(side));
    }
}

/// `has_run` goes through the loops by their numbers.
fn trap(nodes: &mut [Node], has_run: &mut impl Iterator<Item = bool>) {
    for node in nodes {
        node.children_mut().for_each(|list| trap(list, has_run));
        if let Node::Loop(nest) = node
            && has_run.next() == Some(false)
        {
            *node = Node::If(nest.runs(), vec![Node::Trap], Vec::new());
        }
    }
}

/// Puts a trap in the place of each loop that seems idle where the region's integers have the values `seen`, by name.
/// Returns whether there was any.
pub fn trap_idle_loops(program: &mut Program, seen: &BTreeMap<String, i64>) -> bool {
    let mut count = 0;
    let tree = controls(&program.loops, &mut count);
    let mut walker = Walker { values: Vec::new(), has_run: vec![false; count], random: ChaCha8Rng::seed_from_u64(0) };
    for (at, parameter) in program.scop.parameters.iter().enumerate() {
        let value = match &parameter.value {
            Value::Source { .. } | Value::Quotient(..) => seen.get(&parameter.name).copied(),
            Value::Derived(value) => walker.value(value),
            Value::LeastOwn(_) | Value::GreatestOwn(_) | Value::IsPrimary | Value::GreatestTrips(_) => None,
        };
        walker.values.extend(value.map(|value| (Var::Parameter(at), value)));
    }
    (0..WALKS).for_each(|_| walker.walk(&tree));
    trap(&mut program.loops, &mut walker.has_run.iter().copied());
    walker.has_run.contains(&false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lir::each_loop;
    use crate::testing::region;

    /// The steps of the loops that are left.
    fn steps(loops: &str, recipe: &str, n: Option<i64>) -> Vec<i64> {
        let plan = crate::recipe::plan(&region(loops), recipe).unwrap();
        let legal = plan.check().unwrap();
        let mut program = crate::lower::lower(&legal).unwrap();
        trap_idle_loops(&mut program, &n.map(|n| ("n".to_owned(), n)).into_iter().collect());
        crate::lir::verify(&program).unwrap();
        let mut steps = Vec::new();
        each_loop(&mut program.loops, &mut |nest| steps.push(nest.step));
        steps
    }

    #[test]
    fn only_the_forms_that_a_size_needs_are_kept() {
        let forms = |n| steps("for (int i = 0; i < n; i++) x[i] += 1;", "unroll(0, 1, 3); vectorize(0, 1, 4)", n);
        assert_eq!(forms(None), [12, 4, 1]);
        assert_eq!(forms(Some(24)), [12]);
        assert_eq!(forms(Some(25)), [12, 1]);
        assert_eq!(forms(Some(8)), [4]);
    }

    #[test]
    fn a_loop_is_told_from_those_inside_its_neighbours() {
        let square = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) A[i][j] += 1;";
        assert_eq!(steps(square, "unroll(0, 1, 3); vectorize(0, 2, 4)", Some(24)), [3, 4]);
    }

    #[test]
    fn a_loop_that_is_seldom_reached_may_be_missed() {
        let rare =
            "for (int i = 0; i < n; i++) { x[0] += i; if (i % 99991 == 70000) for (int j = 0; j < 9; j++) x[j] *= 2; }";
        assert_eq!(steps(rare, "", Some(1_000_000)), [1]);
    }

    #[test]
    fn a_remainder_of_the_last_tile_or_of_some_rows_is_kept() {
        let tiled = |n| steps("for (int i = 0; i < n; i++) x[i] += 1;", "tile(0, 1, 8); vectorize(0, 2, 4)", Some(n));
        assert_eq!([tiled(80_000), tiled(80_001)], [vec![8, 4], vec![8, 4, 1]]);
        let triangle = "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) A[i][j] += 1;";
        assert_eq!(steps(triangle, "vectorize(0, 2, 4)", Some(64)), [1, 4, 1]);
    }
}
