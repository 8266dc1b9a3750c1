//! Recognises points that run the statement instances in the same order.
//!
//! Two instances are ordered by the first of a list of affine forms that is not 0 on them. Each list
//! is brought to a normal form: a form is reduced modulo those before it, and the list ends at the
//! first form whose sign is the same for all instances. Equal keys mean equal orders.

use std::hash::{Hash, Hasher};

use sha2::{Digest, Sha256};

use crate::diagnostic::Result;
use crate::math::isl::Set;
use crate::math::{QuasiAffine, Row, Var, gcd};
use crate::model::{Scop, StatementId};
use crate::transform::AffineSchedule;

/// A digest of an execution order.
pub type Order = [u8; 32];

/// Compares schedules of one region at fixed values of its parameters.
pub struct Orders<'a> {
    scop: &'a Scop,
    values: Vec<i64>,
    /// The range of each counter of each statement; `None` for a statement that does not run.
    boxes: Vec<Option<Vec<(i64, i64)>>>,
    /// The inequalities of each statement's domain that tie counters together, and so cut a corner from its box.
    corners: Vec<Vec<Row>>,
}

struct Sha(Sha256);

impl Hasher for Sha {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        0
    }
}

impl<'a> Orders<'a> {
    pub fn new(scop: &'a Scop, values: &[i64]) -> Result<Orders<'a>> {
        let mut orders = Orders { scop, values: values.to_vec(), boxes: Vec::new(), corners: Vec::new() };
        for statement in &scop.statements {
            let domain = Set::of(
                &statement.domain.iter().map(|piece| piece.map(|bound| orders.fixed(bound))).collect::<Vec<_>>(),
            );
            let range = |depth| -> Result<Option<(i64, i64)>> {
                let Some((low, high)) = domain.range(&Var::Counter(depth).into(), |_| false)? else { return Ok(None) };
                Ok(low
                    .as_expression(&Set::universe())?
                    .as_constant()
                    .zip(high.as_expression(&Set::universe())?.as_constant()))
            };
            let ranges = (0..statement.depth())
                .map(|depth| Ok(range(depth)?.unwrap_or((-1 << 60, 1 << 60))))
                .collect::<Result<_>>();
            let bounds = if let [only] = &statement.domain[..] { &only.inequalities[..] } else { &[] };
            let rows =
                bounds.iter().filter(|bound| bound.is_affine()).map(|bound| orders.row(bound, statement.depth()));
            let corners =
                rows.filter(|row| row.coefficients.iter().filter(|&&factor| factor != 0).count() > 1).collect();
            orders.corners.push(corners);
            orders.boxes.push(if domain.is_empty()? { None } else { Some(ranges?) });
        }
        Ok(orders)
    }

    /// The least and the greatest value of each of the statement's counters, if it runs.
    pub(super) fn ranges(&self, id: StatementId) -> Option<&[(i64, i64)]> {
        self.boxes[id.0].as_deref()
    }

    /// With the parameters' values in their places.
    pub(super) fn fixed(&self, value: &QuasiAffine) -> QuasiAffine {
        value.substitute(&|var| {
            if let Var::Parameter(index) = var { self.values.get(index).map(|&value| value.into()) } else { None }
        })
    }

    /// An affine value over so many counters.
    fn row(&self, value: &QuasiAffine, depth: usize) -> Row {
        let value = self.fixed(value);
        Row {
            coefficients: (0..depth).map(|at| value.coefficient(Var::Counter(at))).collect(),
            constant: value.constant,
        }
    }

    /// The corners of two statements, over the counters of both.
    fn corners_of(&self, [a, b]: [usize; 2]) -> Vec<Row> {
        let zeros = |id: usize| vec![0; self.scop.statements[id].depth()];
        let padded = |before: Vec<i64>, row: &Row, after: Vec<i64>| Row {
            coefficients: [before, row.coefficients.clone(), after].concat(),
            constant: row.constant,
        };
        let first = self.corners[a].iter().map(|row| padded(Vec::new(), row, zeros(b)));
        first.chain(self.corners[b].iter().map(|row| padded(zeros(a), row, Vec::new()))).collect()
    }

    /// The key of affine `rows`.
    pub fn key(&self, rows: &AffineSchedule) -> Result<Order> {
        let mut digest = Sha(Sha256::new());
        let running: Vec<_> =
            self.boxes.iter().enumerate().filter_map(|(id, ranges)| Some((id, ranges.as_ref()?))).collect();
        for (at, &(a, ranges)) in running.iter().enumerate() {
            let times = |id: usize| {
                (0..rows.dimensions())
                    .map(move |dimension| self.row(&rows.row(id, dimension), self.scop.statements[id].depth()))
            };
            let forms = times(a)
                .chain((0..ranges.len()).map(|depth| self.row(&self.scop.statements[a].forward(depth), ranges.len())));
            let differences: Vec<_> = ranges.iter().map(|(low, high)| (low - high, high - low)).collect();
            normal_form(forms.map(|form| Row { constant: 0, ..form }), &differences, Vec::new(), false)?
                .hash(&mut digest);
            for &(b, other) in &running[at + 1..] {
                let gap = |(first, second): (Row, Row)| Row {
                    coefficients: first.coefficients.iter().map(|factor| -factor).chain(second.coefficients).collect(),
                    constant: second.constant - first.constant,
                };
                normal_form(
                    times(a).zip(times(b)).map(gap),
                    &[&ranges[..], &other[..]].concat(),
                    self.corners_of([a, b]),
                    true,
                )?
                .hash(&mut digest);
            }
        }
        Ok(digest.0.finalize().into())
    }
}

/// Whether `form` is seen to be at least `least`, which is 0 or 1, in the box of `ranges` where the `corners` are at least 0.
fn is_at_least(form: &Row, least: i128, ranges: &[(i64, i64)], corners: &[Row]) -> bool {
    let holds_in_box = |form: &Row| {
        let term = |(&factor, &(low, high)): (&i64, &(i64, i64))| {
            i128::from(factor) * i128::from(if factor > 0 { low } else { high })
        };
        form.coefficients.iter().zip(ranges).map(term).sum::<i128>() + i128::from(form.constant) >= least
    };
    // Where both have one sign in a column, cancelling it takes a positive multiple of the corner away.
    let holds_without = |corner: &Row| {
        let mut columns = (0..ranges.len()).filter(|&at| form.coefficients[at].signum() * corner.coefficients[at] > 0);
        columns.any(|column| form.cancel(corner, column).is_ok_and(|rest| holds_in_box(&rest)))
    };
    holds_in_box(form) || corners.iter().any(holds_without)
}

/// The forms that matter, and the sign if all of them are 0. With `tie`, that sign starts as 1.
fn normal_form(
    forms: impl Iterator<Item = Row>,
    ranges: &[(i64, i64)],
    mut corners: Vec<Row>,
    tie: bool,
) -> Result<(Vec<Row>, i64)> {
    // Each with its leading column, and with the sign that it has wherever it is not 0, if that is known.
    let mut kept = Vec::<(usize, Row, Option<i64>)>::new();
    let mut last = i64::from(tie);
    for form in forms {
        let mut form = kept.iter().try_fold(form, |form, (column, pivot, _)| form.cancel(pivot, *column))?;
        let divisor =
            form.coefficients.iter().fold(form.constant, |divisor, &factor| gcd(divisor, factor)).abs().max(1);
        form.coefficients.iter_mut().chain([&mut form.constant]).for_each(|value| *value /= divisor);
        let opposite = form.combine(-1, &form, 0)?;
        let sign = |least| {
            let sides = [(1, &form), (-1, &opposite)];
            sides.into_iter().find(|(_, side)| is_at_least(side, least, ranges, &corners)).map(|(sign, _)| sign)
        };
        if let Some(sign) = sign(1) {
            last = sign;
            break;
        }
        if let Some(column) = form.coefficients.iter().position(|&factor| factor != 0) {
            let sign = sign(0);
            corners = corners.iter().map(|corner| corner.cancel(&form, column)).collect::<Result<_>>()?;
            kept.push((column, form, sign));
        }
    }
    // A last form that can only agree with what follows it decides nothing.
    while kept.pop_if(|(.., sign)| *sign == Some(last)).is_some() {}
    Ok((kept.into_iter().map(|(_, form, _)| form).collect(), last))
}
