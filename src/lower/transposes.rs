//! Transposes in registers: vectors that gather their lanes from the same rows, one neighbouring column each, come from
//! whole vectors of those rows. For n lanes that takes n loads and n log n shuffles, in place of n squared of each.
//!
//! ```text
//! source: for (int i = 0; i < 8; i++) x[i] = A[i][0] * A[i][1];
//! recipe: vectorize(0, 1, 2)
//! loops before:
//!   for i from 0 to 7 by 2
//!     store<2>(x[i], double<2>(A[i, 0], A[i + 1, 0]) * double<2>(A[i, 1], A[i + 1, 1]))
//! loops after:
//!   for i from 0 to 7 by 2
//!     var %turned0: double<2> := load<2>(A[i, 0])
//!     var %turned1: double<2> := load<2>(A[i + 1, 0])
//!     var %turned2: double<2> := shuffle[0, 2](%turned0, %turned1)
//!     var %turned3: double<2> := shuffle[1, 3](%turned0, %turned1)
//!     store<2>(x[i], %turned2 * %turned3)
//! ```

use super::lanes::is_consecutive;
use super::state::Lowering;
use crate::diagnostic::Result;
use crate::lir::{Declare, Expr, Kind, LANE, Node, Register, Statement, Subscript, each_loop};
use crate::math::QuasiAffine;
use crate::model::{Array, Scop, TypeName};

/// The part of a vector within which machines interleave lanes in one step.
const BLOCK_BYTES: usize = 16;
/// A larger square would not fit the registers.
const LANE_LIMIT: i64 = 16;

pub fn run(lowering: &mut Lowering) -> Result<()> {
    let program = &mut lowering.program;
    let mut transposer = Transposer { scop: program.scop, arrays: &program.arrays, registers: 0 };
    each_loop(&mut program.loops, &mut |nest| transposer.change(&mut nest.body));
    Ok(())
}

/// The element that lies so much further along its row.
fn along_row(element: &Expr, distance: QuasiAffine) -> Expr {
    let mut moved = element.clone();
    if let Kind::Element(element) = &mut moved.kind
        && let Some(Subscript::Affine(column)) = element.subscripts.last_mut()
    {
        *column = column.clone() + distance;
    }
    moved
}

/// The same gather, so many columns further on.
fn moved(gather: &Expr, columns: i64) -> Expr {
    Expr::new(Kind::Build, gather.operands.iter().map(|lane| along_row(lane, columns.into())).collect(), gather.ty)
}

struct Transposer<'a> {
    scop: &'a Scop,
    arrays: &'a [Array],
    /// The number of those that it has declared.
    registers: usize,
}

impl Transposer<'_> {
    /// Whether it gathers elements that nothing in the region changes, from rows that are contiguous.
    fn is_gather(&self, expr: &Expr) -> bool {
        let is_steady = |lane: &Expr| {
            lane.element().is_some_and(|element| {
                let is_input = element.array.0 < self.scop.arrays.len()
                    && !self.scop.may_change(element.array)
                    && !self.scop.threads.is_fenced(element.array);
                is_input
                    && element.affine().is_some()
                    && is_consecutive(&along_row(lane, LANE.into()), LANE, self.arrays)
            })
        };
        expr.kind == Kind::Build
            && expr.ty.lanes <= LANE_LIMIT
            && expr.ty.lanes.count_ones() == 1
            && expr.operands.iter().all(is_steady)
    }

    /// The gathers that the nodes make whatever the data, each with the position of the first node that does.
    fn gathers(&self, nodes: &[Node]) -> Vec<(Expr, usize)> {
        let mut gathers = Vec::<(Expr, usize)>::new();
        for (at, node) in nodes.iter().enumerate() {
            let mut within = |statement: &Statement| {
                statement.each(&mut |expr| {
                    if self.is_gather(expr)
                        && statement.always_evaluates(expr)
                        && gathers.iter().all(|known| known.0 != *expr)
                    {
                        gathers.push((expr.clone(), at));
                    }
                })
            };
            match node {
                Node::Run(run) => within(&run.statement),
                Node::Declare(declare) => within(&Statement::Expr(declare.value.clone())),
                Node::Prefetch(_) => {}
                _ => return Vec::new(),
            }
        }
        gathers
    }

    fn declare(&mut self, value: Expr, nodes: &mut Vec<Node>) -> Expr {
        let register = Expr::leaf(Kind::Register(Register::Turned(self.registers)), value.ty);
        self.registers += 1;
        let ty = TypeName::Builtin(value.ty.scalar);
        nodes.push(Node::Declare(Declare { register: register.clone(), ty, value, lanes: None }));
        register
    }

    /// The registers that hold `gather` and those of the columns after it. Their declarations are added to `nodes`.
    fn transpose(&mut self, gather: &Expr, nodes: &mut Vec<Node>) -> Vec<Expr> {
        let ty = gather.ty;
        let lanes = ty.lanes as usize;
        let block = (BLOCK_BYTES / ty.scalar.bytes()).clamp(1, lanes);
        let load = |first: &Expr| Expr::new(Kind::Load, vec![first.clone()], ty);
        let mut vectors: Vec<_> = gather.operands.iter().map(|first| self.declare(load(first), nodes)).collect();
        for step in steps(lanes, block) {
            let shuffle = |Shuffle { sources, lanes }: Shuffle| {
                Expr::new(Kind::Shuffle(lanes), sources.map(|source| vectors[source].clone()).into(), ty)
            };
            let values: Vec<_> = step.into_iter().map(shuffle).collect();
            vectors = values.into_iter().map(|value| self.declare(value, nodes)).collect();
        }
        vectors
    }

    fn change(&mut self, nodes: &mut Vec<Node>) {
        let gathers = self.gathers(nodes);
        let mut replacements = Vec::<(Expr, Expr)>::new();
        let mut insertions = Vec::new();
        for (gather, _) in &gathers {
            let square: Vec<_> = (0..gather.ty.lanes).map(|column| moved(gather, column)).collect();
            let first_use = |column: &Expr| {
                let is_free = replacements.iter().all(|(old, _)| old != column);
                gathers.iter().find(|known| is_free && known.0 == *column).map(|known| known.1)
            };
            let Some(uses) = square.iter().map(first_use).collect::<Option<Vec<_>>>() else { continue };
            let mut declarations = Vec::new();
            let columns = self.transpose(gather, &mut declarations);
            replacements.extend(square.into_iter().zip(columns));
            insertions.extend(uses.into_iter().min().map(|at| (at, declarations)));
        }
        let mut replace = |expr: &mut Expr| {
            if let Some((_, register)) = replacements.iter().find(|(old, _)| expr.kind == Kind::Build && old == expr) {
                *expr = register.clone();
            }
        };
        for node in nodes.iter_mut().filter(|_| !insertions.is_empty()) {
            match node {
                Node::Run(run) => run.statement.change(&mut replace),
                Node::Declare(declare) => declare.value.change(&mut replace),
                _ => {}
            }
        }
        insertions.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        insertions.into_iter().for_each(|(at, declarations)| _ = nodes.splice(at..at, declarations));
    }
}

/// A vector made of these lanes of two earlier ones.
struct Shuffle {
    sources: [usize; 2],
    lanes: Vec<i64>,
}

/// The steps that transpose so many vectors of as many `lanes`. The first exchange ever smaller quarters of the square, down
/// to the size of a `block`. The others interleave within blocks.
fn steps(lanes: usize, block: usize) -> Vec<Vec<Shuffle>> {
    let shuffle = |sources, pick: &dyn Fn(usize) -> usize| Shuffle {
        sources,
        lanes: (0..lanes).map(|lane| pick(lane) as i64).collect(),
    };
    let exchange = |half: usize| {
        let vector = |at: usize| {
            shuffle([at & !half, at | half], &|lane| {
                (lane & !half | at & half) + if lane & half == 0 { 0 } else { lanes }
            })
        };
        (0..lanes).map(vector).collect()
    };
    let interleave = |_| {
        let vector = |at: usize| {
            let source = at - at % block + at % block / 2;
            let pick = |lane: usize| lane - lane % block + at % 2 * block / 2 + lane % block / 2 + lane % 2 * lanes;
            shuffle([source, source + block / 2], &pick)
        };
        (0..lanes).map(vector).collect()
    };
    let halves = (block.ilog2()..lanes.ilog2()).rev().map(|power| 1 << power);
    halves.map(exchange).chain((0..block.ilog2()).map(interleave)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_steps_transpose_a_square_of_any_size() {
        for (lanes, block) in
            [2, 4, 8, 16].into_iter().flat_map(|lanes| [1, 2, 4, 8, 16].map(|block| (lanes, block.min(lanes))))
        {
            let square = |pair: fn(usize, usize) -> [usize; 2]| -> Vec<Vec<_>> {
                (0..lanes).map(|row| (0..lanes).map(|column| pair(row, column)).collect()).collect()
            };
            let mut vectors = square(|row, column| [row, column]);
            for step in steps(lanes, block) {
                let lane = |shuffle: &Shuffle, lane: usize| vectors[shuffle.sources[lane / lanes]][lane % lanes];
                vectors = step.iter().map(|one| one.lanes.iter().map(|&at| lane(one, at as usize)).collect()).collect();
            }
            assert_eq!(vectors, square(|row, column| [column, row]), "{lanes} lanes in blocks of {block}");
        }
    }
}
