//! `forall`, and the ranges that it shares with `do concurrent`.

use super::arrays::{assignments, leads};
use super::linear::Linear;
use super::state::{Binding, Operand, Restater, Section, Value};
use crate::diagnostic::Result;
use crate::frontend::c::names_in;
use crate::frontend::fortran::parse::syntax::{Category, Expr, Form, Indices, Statement, TypeSpec};
use crate::model::{LOGICAL, Scalar};

/// The ranges of a `forall` or a `do concurrent`.
#[derive(Clone)]
pub struct Ranges {
    /// Each index with its first value and its step.
    indices: Vec<(String, Linear, Linear)>,
    ty: Scalar,
    shape: Vec<Linear>,
    mask: Option<Expr>,
    /// The mask's values, if they had to be kept.
    kept_mask: Option<Operand>,
}

impl Restater {
    /// Whether one of the reads is of an array that the region writes.
    fn reads_written_array(&self, reads: &[Section]) -> bool {
        reads
            .iter()
            .any(|read| self.written.contains(&read.variable) && read.axes.as_ref().is_none_or(|axes| !axes.is_empty()))
    }

    /// Evaluates the bounds. Those that read an array are kept, since the body may change it.
    pub fn ranges(&mut self, header: &Indices) -> Result<Ranges> {
        let scope = self.frame().scope;
        let ty = header.ty.clone().unwrap_or(TypeSpec::Intrinsic(Category::Integer, None));
        let ty = self.scopes.scalar(scope, &ty).unwrap_or(Scalar::Long);
        let mut ranges =
            Ranges { indices: Vec::new(), ty, shape: Vec::new(), mask: header.mask.clone(), kept_mask: None };
        for control in &header.controls {
            let start = self.reads.len();
            let mut ends =
                [self.integer(&control.first)?, self.integer(&control.last)?, self.step(control.step.as_ref())?];
            if self.reads_written_array(&self.reads[start..]) {
                ends = ends.map(|end| self.kept(Value::integer(end)).linear);
            }
            let [first, last, step] = ends;
            ranges.shape.push(first.count(&last, &step));
            ranges.indices.push((control.counter.to_lowercase(), first, step));
            if header.ty.is_none() {
                let (declared, _) = self.rehearse(|restater| restater.type_of_name(&control.counter))?;
                ranges.ty = ranges.ty.max(declared.filter(|ty| ty.is_integer()).unwrap_or(ranges.ty));
            }
        }
        Ok(ranges)
    }

    /// Writes loops over the ranges, the first innermost, and the mask's test around what `body` writes.
    pub fn each_index(&mut self, ranges: &Ranges, body: impl FnOnce(&mut Self, &[Linear]) -> Result<()>) -> Result<()> {
        let outer = self.frame().indices.clone();
        self.each_position(&ranges.shape, false, |restater, at| {
            for ((name, first, step), at) in ranges.indices.iter().zip(at) {
                let value = Value::integer(first.plus(1, &step.times(at))).converted(ranges.ty);
                restater.frame().indices.insert(name.clone(), Binding::Operand(Operand::scalar(value), Vec::new()));
            }
            let test = match (&ranges.kept_mask, &ranges.mask) {
                (Some(kept), _) => restater.at(kept, at)?,
                (_, Some(mask)) => restater.scalar(mask)?,
                _ => return body(restater, at),
            };
            restater.line(format!("if ({}) {{", test.text));
            restater.releasing(|restater| body(restater, at))?;
            restater.line("}");
            Ok(())
        })?;
        self.frame().indices = outer;
        Ok(())
    }

    /// The same for nested ranges. `body` gets the positions in all of them, those of the innermost first.
    fn each_nested(
        &mut self,
        nest: &[&Indices],
        outermost: &Ranges,
        body: &mut dyn FnMut(&mut Self, &[Linear]) -> Result<()>,
    ) -> Result<()> {
        self.each_index(outermost, |restater, at| match nest.split_first() {
            Some((header, rest)) => {
                let inner = restater.ranges(header)?;
                restater.each_nested(rest, &inner, body)
            }
            None => body(restater, at),
        })
    }

    /// Whether an iteration may read what another one stores, when `work` is done in each for these targets.
    fn conflicts(
        &mut self,
        (nest, ranges): (&[&Indices], &Ranges),
        targets: &[&Expr],
        work: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<bool> {
        let mut stored = Vec::new();
        let ((), reads) = self.rehearse(|restater| {
            restater.each_nested(nest, ranges, &mut |restater, _| {
                stored = targets.iter().map(|target| restater.target(target)).collect::<Result<_>>()?;
                work(restater)
            })
        })?;
        let is_other = |target: &Operand, read: &Section| {
            read.variable == target.reads[0].variable && (read.axes.is_none() || read.axes != target.reads[0].axes)
        };
        Ok(stored.iter().any(|target| reads.iter().any(|read| is_other(target, read))))
    }

    pub fn forall(&mut self, header: &Indices, body: &[Statement]) -> Result<()> {
        let mut ranges = self.ranges(header)?;
        let targets = assignments(body);
        if let Some(mask) = header.mask.clone().filter(|_| !self.is_steady_mask(&ranges, &targets).unwrap_or(false)) {
            let kept = self.temporary(LOGICAL, &ranges.shape);
            self.each_index(&Ranges { mask: None, ..ranges.clone() }, |restater, at| {
                let value = restater.scalar(&mask)?;
                restater.store(&kept, at, &value)
            })?;
            ranges.kept_mask = Some(kept);
        }
        self.forall_body(&[], &ranges, body)
    }

    /// Whether the mask reads nothing that is stored, or only the element that a lone assignment stores.
    fn is_steady_mask(&mut self, ranges: &Ranges, targets: &[&Expr]) -> Result<bool> {
        let ((), reads) = self.rehearse(|restater| restater.each_index(ranges, |_, _| Ok(())))?;
        Ok(!self.reads_written_array(&reads)
            || (targets.len() == 1 && !self.conflicts((&[], ranges), targets, &|_| Ok(()))?))
    }

    /// Each statement is done for all values of the indices before the next begins.
    fn forall_body(&mut self, nest: &[&Indices], ranges: &Ranges, body: &[Statement]) -> Result<()> {
        for statement in body {
            self.at_statement(statement, |restater| {
                let work = |restater: &mut Self| match &statement.form {
                    Form::Assign(target, value) => restater.assign(target, value, None),
                    Form::Where(branches) => restater.masked(branches, None),
                    _ => Err(restater.refuse("a `forall` holds only assignments", "write the loops with `do`")),
                };
                let overlapping = |restater: &Self| {
                    restater
                        .refuse("this statement of a `forall` reads what it stores elsewhere", "copy the array first")
                };
                if let Form::Forall(header, inner) = &statement.form {
                    // Its header is evaluated again for each statement.
                    let ((), reads) = restater.rehearse(|restater| {
                        restater.each_nested(&[nest, &[header]].concat(), ranges, &mut |_, _| Ok(()))
                    })?;
                    return if restater.reads_written_array(&reads) {
                        Err(overlapping(restater))
                    } else {
                        restater.forall_body(&[nest, &[header]].concat(), ranges, inner)
                    };
                }
                match &statement.form {
                    _ if !restater.conflicts(
                        (nest, ranges),
                        &assignments(std::slice::from_ref(statement)),
                        &work,
                    )? =>
                    {
                        restater.each_nested(nest, ranges, &mut |restater, _| work(restater))
                    }
                    Form::Assign(target, value) if nest.is_empty() => restater.through_temporary(ranges, target, value),
                    _ => Err(overlapping(restater)),
                }
            })?;
        }
        Ok(())
    }

    fn through_temporary(&mut self, ranges: &Ranges, target: &Expr, value: &Expr) -> Result<()> {
        let mut stored = None;
        let (_, reads) = self.rehearse(|restater| {
            restater.each_index(&Ranges { mask: None, kept_mask: None, ..ranges.clone() }, |restater, at| {
                let own = restater.target(target)?;
                let varies = |extent: &Linear| {
                    at.iter().any(|at| names_in(&extent.to_string()).contains(&at.to_string().as_str()))
                };
                stored = Some(own).filter(|own| !own.shape.iter().any(varies));
                Ok(())
            })
        })?;
        let stored = stored.filter(|stored| leads(stored, &reads).is_empty()).ok_or_else(|| {
            self.refuse(
                "this `forall` reads what it stores, and the sections that it stores vary",
                "copy the array first",
            )
        })?;
        let copy = self.temporary(stored.ty, &[&stored.shape[..], &ranges.shape].concat());
        for is_filling in [true, false] {
            self.each_index(ranges, |restater, outer| {
                let side = if is_filling { restater.operand(value)? } else { restater.target(target)? };
                restater.each_position(&stored.shape, false, |restater, inner| {
                    let both = [inner, outer].concat();
                    let ((to, to_at), (from, from_at)) = if is_filling {
                        ((&copy, &both[..]), (&side, inner))
                    } else {
                        ((&side, inner), (&copy, &both[..]))
                    };
                    let element = restater.at(from, from_at)?;
                    restater.store(to, to_at, &element)
                })
            })?;
        }
        Ok(())
    }
}
