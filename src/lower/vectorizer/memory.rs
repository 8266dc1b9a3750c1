//! Loads and stores in lanes. A lane that does not run touches no memory, unless the source reads that element anyway.
//! A load with a small stride also reads the elements between its lanes.

use super::state::{Vectorizer, assignment, this_lane};
use crate::lir::{Expr, Kind, Statement, Subscript};
use crate::lower::lanes::{is_consecutive, stride};
use crate::model::{Home, Step};

/// Up to this stride, loading whole vectors and picking from them beats loading each lane.
pub const SHUFFLED_STRIDE: i64 = 4;

/// The element that lies so many further along its last dimension.
fn moved(expr: &Expr, offset: i64) -> Expr {
    let mut moved = expr.clone();
    if let Kind::Element(element) = &mut moved.kind
        && let Some(Subscript::Affine(last)) = element.subscripts.last_mut()
    {
        last.constant += offset;
    }
    moved
}

impl Vectorizer<'_> {
    /// Whether every lane may read this element, whichever branches it takes.
    pub(super) fn is_certain(&self, expr: &Expr) -> bool {
        expr.element().is_some_and(|element| element.subscripts.is_empty()) || self.certain.contains(expr)
    }

    /// Whether two whole vectors that are loaded anyway cover this one between them, as those at `x - 1` and `x + 1` do that
    /// at `x`.
    fn is_covered(&self, expr: &Expr) -> bool {
        let has = |offset: i64| self.certain.contains(&moved(expr, offset));
        let reach = self.lanes.count / 2;
        self.lanes.end.is_none()
            && expr.element().is_some_and(|element| element.affine().is_some())
            && is_consecutive(expr, self.lanes.var, self.arrays)
            && (-reach..0).any(has)
            && (1..=reach).any(has)
    }

    /// Whether a masked access may begin at the first lane's element. Only a branch may keep that inside an array with a
    /// declared length, and C has no address for it otherwise. The guard tests the rows of the caller's arrays, but it takes
    /// tests of the counter into account.
    fn can_mask(&self, expr: &Expr) -> bool {
        let Some(array) = expr.element().map(|element| &self.arrays[element.array.0]) else { return false };
        let has_bounds = !matches!(array.path.last(), Some(Step::Index { pointer: true, .. }));
        let is_guarded = matches!(array.home, Home::Outside { .. })
            && array.path.len() > 1
            && !self.branches.iter().any(|branch| branch.is_positional);
        is_consecutive(expr, self.lanes.var, self.arrays)
            && (!has_bounds || self.branches.is_empty() || is_guarded || self.is_certain(expr))
    }

    /// The scalar expression for each lane.
    fn in_each_lane(&self, expr: &Expr) -> Vec<Expr> {
        let in_lane = |lane: i64| {
            let extract = |vector: Expr| Expr::new(Kind::Lane(lane), vec![vector.clone()], vector.ty.scalar);
            self.in_lane(expr, lane.into(), &extract)
        };
        (0..self.lanes.count).map(in_lane).collect()
    }

    pub(super) fn load(&mut self, expr: &Expr) -> Expr {
        let ty = self.ty(expr.ty.scalar);
        let load = |mask: Option<Expr>| Expr::new(Kind::Load, [expr.clone()].into_iter().chain(mask).collect(), ty);
        if let Some(is_reached) = self.is_reached().filter(|_| !self.is_certain(expr) && !self.is_covered(expr)) {
            if !self.can_mask(expr) {
                return self.lane_by_lane(self.in_this_lane(expr));
            }
            // With no lane to run, even the address may be unsafe to compute.
            let result = self.keep(Expr::zeros(ty));
            let masked = assignment(result.clone(), load(self.running(ty.scalar.bytes())));
            self.body.push(Statement::If(is_reached, vec![masked], Vec::new()));
            return result;
        }
        match expr.element().and_then(|element| stride(element, self.lanes.var, self.arrays)) {
            Some(1) => load(self.filled(ty.scalar.bytes())),
            _ if self.lanes.end.is_some() => self.lane_by_lane(self.in_this_lane(expr)),
            Some(stride) if stride != 0 && stride.abs() <= SHUFFLED_STRIDE.min(ty.lanes) => self.shuffled(expr, stride),
            _ => Expr::new(Kind::Build, self.in_each_lane(expr), ty),
        }
    }

    /// Picks the lanes from whole vectors, which reach from the lowest of their elements to the highest and no further.
    fn shuffled(&self, expr: &Expr, stride: i64) -> Expr {
        let ty = self.ty(expr.ty.scalar);
        let lanes = ty.lanes;
        let lowest = stride.min(0) * (lanes - 1);
        let last_start = stride.max(0) * (lanes - 1) - (lanes - 1);
        let load = |start: i64| Expr::new(Kind::Load, vec![moved(expr, start)], ty);
        // Where each lane's element lies in the result so far.
        let mut places: Vec<_> = (0..lanes).map(|lane| (lane * stride - lowest).min(lanes - 1)).collect();
        let mut result = load(lowest);
        for number in 1..stride.abs().max(2) {
            let start = (lowest + number * lanes).min(last_start);
            let pick = |(lane, place): (i64, &i64)| match lane * stride - start {
                offset if (0..lanes).contains(&offset) => lanes + offset,
                _ => *place,
            };
            result = Expr::new(Kind::Shuffle((0..).zip(&places).map(pick).collect()), vec![result, load(start)], ty);
            places = (0..lanes).collect();
        }
        result
    }

    pub(super) fn store(&mut self, target: &Expr, value: Expr) {
        let ty = value.ty;
        if self.can_mask(target) {
            let operands = [target.clone(), value].into_iter().chain(self.running(ty.scalar.bytes())).collect();
            let store = Statement::Expr(Expr::new(Kind::Store, operands, ty));
            self.body.push(match self.is_reached().filter(|_| !self.is_certain(target)) {
                Some(is_reached) => Statement::If(is_reached, vec![store], Vec::new()),
                None => store,
            });
        } else if self.has_idle_lanes() {
            let value = self.named(value);
            self.for_each_lane(assignment(self.in_this_lane(target), this_lane(value)));
        } else {
            self.body.push(Statement::Scatter { value, targets: self.in_each_lane(target) });
        }
    }
}
