//! The intrinsics that take whole arrays: sums, products and rearrangements.

use super::linear::Linear;
use super::operators::{arithmetic, common, suffix};
use super::state::{Operand, Restater, Value};
use crate::diagnostic::Result;
use crate::frontend::fortran::parse::syntax::{Category, Expr};
use crate::frontend::fortran::resolve::kinds::category;
use crate::model::{LOGICAL, Scalar};

/// From a position among the terms of one result to the position in the array that is folded.
type Placing<'a> = &'a dyn Fn(&[Linear]) -> Vec<Linear>;

impl Restater {
    /// The sum, the product or the like of `term` over a shape, in the order of an array's elements. Terms count where the mask holds.
    fn folded(
        &mut self,
        operator: &str,
        term: &Operand,
        mask: Option<&Operand>,
        (shape, place): (&[Linear], Placing),
    ) -> Result<Value> {
        let first = match operator {
            "<" | ">" => {
                shape.iter().for_each(|extent| self.require_elements(extent));
                self.at(term, &place(&vec![0.into(); shape.len()]))?.text
            }
            _ => u8::from(matches!(operator, "*" | "&&")).to_string(),
        };
        let total = self.local("total", term.ty, Some(&first));
        self.each_position(shape, false, |restater, at| {
            let at = place(at);
            let test = mask.map(|mask| restater.at(mask, &at)).transpose()?;
            restater.line(test.as_ref().map(|test| format!("if ({}) {{", test.text)).unwrap_or_default());
            let value = restater.at(term, &at)?;
            let (own, next) = (&total.text, &value.text);
            restater.line(match operator {
                "<" | ">" if total.ty.is_integer() => format!("if ({next} {operator} {own}) {own} = {next};"),
                // A NaN gives way to any number.
                "<" | ">" => format!("if ({next} {operator} {own} || {own} != {own}) {own} = {next};"),
                _ => format!("{own} = {};", arithmetic(operator, &total, &value).text),
            });
            restater.line(if test.is_some() { "}" } else { "" });
            Ok(())
        })?;
        Ok(total)
    }

    /// The fold of an array, or of each of its lines along one dimension.
    fn reduced(
        &mut self,
        operator: &'static str,
        term: Operand,
        dim: Option<usize>,
        mask: Option<Operand>,
    ) -> Result<Operand> {
        let Some(dim) = dim.filter(|_| term.shape.len() > 1) else {
            return self.folded(operator, &term, mask.as_ref(), (&term.shape, &|at| at.to_vec())).map(Operand::scalar);
        };
        let reads = [term.scattered_reads(), mask.iter().flat_map(Operand::scattered_reads).collect()].concat();
        let (ty, mut shape) = (term.ty, term.shape.clone());
        let along = [shape.remove(dim)];
        let elements = move |restater: &mut Restater, outer: &[Linear]| {
            restater.folded(operator, &term, mask.as_ref(), (&along, &|at| [&outer[..dim], at, &outer[dim..]].concat()))
        };
        Ok(Operand { reads, is_costly: true, ..Operand::new(ty, shape, elements) })
    }

    /// An operand whose elements will be taken several times.
    fn reused(&mut self, expr: &Expr) -> Result<Operand> {
        let operand = self.operand(expr)?;
        if operand.is_costly { self.copied(&operand) } else { Ok(operand) }
    }

    fn product(&mut self, left: Operand, right: Operand) -> Result<Operand> {
        let (rows, columns) = (left.shape.len() - 1, right.shape.len() - 1);
        let shape = [&left.shape[..rows], &right.shape[..1], &right.shape[1..]].concat();
        let (ty, reads) = (common(left.ty, right.ty), [left.scattered_reads(), right.scattered_reads()].concat());
        let terms = Operand::new(ty, shape, move |restater, at| {
            Ok(arithmetic("*", &restater.at(&left, &at[..=rows])?, &restater.at(&right, &at[rows..=rows + columns])?))
        });
        self.reduced("+", Operand { reads, ..terms }, Some(rows), None)
    }

    /// The intrinsics that take whole arrays.
    pub fn transformed(&mut self, name: &str, arguments: &[Option<Expr>]) -> Result<Operand> {
        let Some(Some(first)) = arguments.first() else { return Err(self.unread_call(name)) };
        let array = if matches!(name, "matmul" | "spread") { self.reused(first)? } else { self.operand(first)? };
        let rank = array.shape.len();
        match (name, &arguments[1..]) {
            ("sum" | "product", [dim, mask]) if rank > 0 => {
                let is_mask = |restater: &mut Self, dim: &Expr| {
                    restater.rehearse(|restater| restater.operand(dim)).is_ok_and(|(own, _)| own.ty == LOGICAL)
                };
                let (dim, mask) =
                    if dim.as_ref().is_some_and(|dim| is_mask(self, dim)) { (&None, dim) } else { (dim, mask) };
                let dim = dim.as_ref().map(|dim| self.dimension(dim, rank)).transpose()?;
                let mask = mask.as_ref().map(|mask| self.operand(mask)).transpose()?;
                self.reduced(if name == "sum" { "+" } else { "*" }, array, dim, mask)
            }
            ("maxval" | "minval", [dim, None]) | ("any" | "all", [dim]) if rank > 0 => {
                let operators = [("maxval", ">"), ("minval", "<"), ("any", "||"), ("all", "&&")];
                let operator = operators.iter().find(|known| known.0 == name).map_or("+", |known| known.1);
                let dim = dim.as_ref().map(|dim| self.dimension(dim, rank)).transpose()?;
                self.reduced(operator, array, dim, None)
            }
            ("count", [dim]) if rank > 0 => {
                let dim = dim.as_ref().map(|dim| self.dimension(dim, rank)).transpose()?;
                let ones = Operand::new(Scalar::Int, array.shape.clone(), |_, _| Ok(Value::integer(1.into())));
                self.reduced("+", ones, dim, Some(array))
            }
            ("dot_product" | "matmul", [Some(second)]) if rank > 0 && array.ty != LOGICAL => {
                let conjugated = |_: &mut Restater, own: &[Value]| {
                    Ok(Value::new(format!("conj{}({})", suffix(own[0].ty), own[0].text), own[0].ty))
                };
                let is_conjugated = name == "dot_product" && category(array.ty) == Category::Complex;
                self.intrinsics.extend(is_conjugated.then(|| "conjg".into()));
                let left = if is_conjugated { self.elemental(vec![array], conjugated)? } else { array };
                let right = if name == "matmul" { self.reused(second)? } else { self.operand(second)? };
                if right.shape.is_empty() { Err(self.unread_call(name)) } else { self.product(left, right) }
            }
            ("transpose", []) if rank == 2 => {
                let Operand { ty, is_costly, .. } = array;
                let (shape, reads) = (vec![array.shape[1].clone(), array.shape[0].clone()], array.scattered_reads());
                Ok(Operand {
                    reads,
                    is_costly,
                    ..Operand::new(ty, shape, move |restater, at| restater.at(&array, &[at[1].clone(), at[0].clone()]))
                })
            }
            ("spread", [Some(dim), Some(copies)]) => {
                let dim = self.dimension(dim, rank + 1)?;
                let (ty, mut shape, reads) = (array.ty, array.shape.clone(), array.scattered_reads());
                shape.insert(dim, self.integer(copies)?);
                Ok(Operand {
                    reads,
                    ..Operand::new(ty, shape, move |restater, at| {
                        restater.at(&array, &[&at[..dim], &at[dim + 1..]].concat())
                    })
                })
            }
            _ => Err(self.unread_call(name)),
        }
    }
}
