//! Random sequences of steps, each kept only if the plan stays legal.

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::Hardware;
use crate::math::Var;
use crate::model::InstructionSet;
use crate::transform::steps::permute::Scope;
use crate::transform::steps::tile::Method;
use crate::transform::steps::{
    Align, Coalesce, Contract, Datacopy, Distribute, Expand, Fuse, Instructions, Known, Mask, Nonsingular, Pack,
    Parallel, Peel, Permute, Prefetch, Privatize, Reassociate, Reverse, ScalarReplace, Scale, Shift, ShiftTo, Skew,
    Specialize, Split, SplitStatement, StrengthReduce, Stripmine, Substitute, Tile, Unroll, Vectorize,
};
use crate::transform::{
    Comparison, Depth, Layout, LoopId, Named, PieceId, Plan, Policy, Region, Relation, Step, steady_value,
};

/// The most steps that are tried for one sequence. Many are illegal, so a few remain.
const ATTEMPTS: usize = 14;
/// Loops get slow to generate as pieces and levels multiply.
const MORE_PIECES: usize = 4;
const MORE_LEVELS: usize = 2;
/// Offsets and sizes are small, so that small inputs cross the edges that they make.
const OFFSETS: [i64; 5] = [-2, -1, 1, 2, 3];
const SIZES: [i64; 4] = [2, 3, 4, 8];
/// Bytes fill a register only with many lanes.
const LANES: [i64; 7] = [2, 2, 4, 4, 8, 16, 32];

/// One step, or a few that belong together. They need not fit the plan.
fn draw(plan: &Plan, threads: bool, random: &mut impl Rng) -> Option<Vec<Step>> {
    let scop = plan.region.scop();
    let piece = PieceId(random.random_range(0..plan.schedule.pieces.len()));
    let other = PieceId(random.random_range(0..plan.schedule.pieces.len()));
    let statement = &scop[plan.schedule[piece].statement];
    let loops = plan.schedule[piece].depth();
    let level = random.random_range(1..=loops.max(1));
    let depth = Depth(level - 1);
    let target = LoopId { piece, depth };
    let innermost = LoopId { piece, depth: Depth(loops.saturating_sub(1)) };
    let pieces = if random.random() { plan.schedule.inside(piece, depth.0) } else { vec![piece] };
    let offset = *OFFSETS.choose(random)?;
    let size = *SIZES.choose(random)?;
    let lanes = *LANES.choose(random)?;
    let access = random.random_range(0..statement.accesses.len().max(1));
    let array = &scop[statement.accesses.get(access)?.array];
    let variable = array.label();
    let mut order: Vec<_> = (depth.0..loops).map(Depth).collect();
    order.shuffle(random);
    let factors = (1..=level).map(|at| if at == level { 1 } else { random.random_range(0..3i32).into() }).collect();
    let comparison = |left: Var, relation, right| {
        Named::over_parameters(scop, vec![Comparison { left: left.into(), relation, right }])
    };
    Some(vec![match random.random_range(0..38) {
        0 | 1 => Permute { scope: Scope::Loop(target), order }.into(),
        2 | 3 => {
            let control = Depth(random.random_range(1..=level) - 1);
            let method = if random.random_range(0..2) == 0 { Method::Strided } else { Method::Counted };
            Tile { method: Some(method), ..Tile::new(target, size, control) }.into()
        }
        4 => Stripmine { target, size }.into(),
        5 => Fuse { pieces: vec![piece, other], depth }.into(),
        6 => Distribute { pieces: vec![piece], depth }.into(),
        7 => {
            let bound = if level < loops { Var::Time(depth.0).into() } else { size.into() };
            Split { target, condition: comparison(Var::Time(innermost.depth.0), Relation::LessOrEqual, bound) }.into()
        }
        8 => Peel { target, count: offset.min(2) }.into(),
        9 => Shift { pieces, depth, amount: Named::over_parameters(scop, offset.into()) }.into(),
        10 => ShiftTo { target, start: Named::over_parameters(scop, offset.into()) }.into(),
        11 => Scale { pieces, depth, factor: size }.into(),
        12 => Reverse { pieces, depth }.into(),
        13 => Skew { pieces, depth, factors }.into(),
        14 => Nonsingular { matrix: vec![vec![1, random.random_range(0..2i32).into()], vec![offset, 1]] }.into(),
        15 => Unroll { target, copies: size.min(4), must_jam: false }.into(),
        16 => Unroll { target, copies: 2, must_jam: true }.into(),
        17 => Vectorize { target, lanes }.into(),
        18 => ScalarReplace { target }.into(),
        19 => StrengthReduce { target }.into(),
        20 => {
            let contiguous = usize::try_from(random.random_range(-1..array.dimensions() as i64)).ok();
            Datacopy { target, array: variable, layout: Layout { contiguous, padding: Some(2 * offset) } }.into()
        }
        21 => [Expand::new(variable.clone(), None).into(), Step::from(Privatize { variable })].choose(random)?.clone(),
        22 => SplitStatement { piece, variable }.into(),
        23 if array.element.is_integer() => Reassociate { variable }.into(),
        24 | 25 => {
            return Some(vec![Vectorize { target: innermost, lanes }.into(), Align { target: innermost }.into()]);
        }
        26 if offset < 0 => Prefetch { target: innermost, distance: size }.into(),
        // Rows in lanes, with as many columns in each pass, are transposed in registers.
        26 => {
            return Some(vec![
                Vectorize { target, lanes }.into(),
                Unroll { target: innermost, copies: lanes, must_jam: false }.into(),
                Prefetch { target, distance: size }.into(),
            ]);
        }
        27 => {
            let mut order: Vec<_> = (0..array.dimensions()).collect();
            order.shuffle(random);
            Pack { target, accesses: vec![access], order, padding: Some(1), panel: size }.into()
        }
        28 | 29 => return Some(vec![Vectorize { target, lanes }.into(), Mask { target }.into()]),
        30 => Contract { variable }.into(),
        31 => {
            let expansion = Contract { variable: scop.unused_name(&format!("{}_each", array.name)) };
            return Some(vec![
                Expand { variable, loops: None, write_back: array.live }.into(),
                expansion.into(),
                Vectorize { target, lanes }.into(),
            ]);
        }
        32 | 33 => Coalesce { target }.into(),
        34 => Specialize { values: [(scop.parameters.choose(random)?.name.clone(), size.min(5) - 1)].into() }.into(),
        35 | 36 => {
            let steady: Vec<_> = scop.array_ids().filter(|&id| steady_value(scop, id).is_some()).collect();
            Substitute { variable: scop[*steady.choose(random)?].label() }.into()
        }
        _ if threads => Parallel::new(target, Some(Policy::Dynamic)).into(),
        _ => {
            let indices: Vec<_> = (0..scop.parameters.len()).collect();
            let index = *indices.choose(random).filter(|&&index| scop.parameters[index].likely.is_none())?;
            Known { facts: comparison(Var::Parameter(index), Relation::GreaterOrEqual, size.into()) }.into()
        }
    }])
}

/// The steps of a legal plan. Its code may still be refused, as when a copy would go stale.
pub fn draw_steps(region: &Region, hardware: &Hardware, random: &mut impl Rng) -> Vec<Step> {
    let is_usable = |plan: &Plan| {
        let scop = plan.region.scop();
        let pieces = &plan.schedule.pieces;
        pieces.len() <= scop.statements.len() + MORE_PIECES
            && pieces.iter().all(|piece| piece.depth() <= scop[piece.statement].depth() + MORE_LEVELS)
            && plan.check().is_ok()
    };
    let mut plan = region.unchanged();
    let mut steps = Vec::new();
    for _ in 0..random.random_range(2..=ATTEMPTS) {
        let Some(drawn) = draw(&plan, hardware.threads > 1, random) else { continue };
        if let Some(next) = plan.then(&drawn).ok().filter(is_usable) {
            plan = next;
            steps.extend(drawn);
        }
    }
    // A processor with the wider set has the narrower one too.
    let set = hardware.instructions.map(|widest| if random.random() { widest } else { InstructionSet::Avx2 });
    let added = set.map(|set| Step::from(Instructions { set })).filter(|step| plan.apply(step).is_ok());
    steps.into_iter().chain(added).collect()
}
