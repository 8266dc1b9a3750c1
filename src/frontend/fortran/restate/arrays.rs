//! Array statements as loops. Fortran reads the whole right side before it stores, so where the two sides overlap the loops run
//! backward or go through a temporary array.

use super::state::{Axis, Operand, Restater, Section, Value};
use crate::diagnostic::Result;
use crate::frontend::fortran::parse::syntax::{Branch, Category, Expr, Form, Statement};
use crate::frontend::fortran::resolve::kinds::category;
use crate::model::LOGICAL;

/// By how many positions the elements that are read lie ahead of those that are stored, in the outermost dimension in which they
/// differ: only the sign counts. `None` if that is not the same for all.
fn lead(stored: &Section, read: &Section) -> Option<i64> {
    let mut lead = Some(0);
    for (stored, read) in stored.axes.as_ref()?.iter().zip(read.axes.as_ref()?) {
        match (stored, read) {
            (Axis::Fixed(one), Axis::Fixed(other)) if other.plus(-1, one).as_constant().is_some_and(|gap| gap != 0) => {
                return Some(0);
            }
            (Axis::Fixed(_), Axis::Fixed(_)) => {}
            (Axis::Moving(one, step), Axis::Moving(other, same)) if step == same => {
                lead = match other.plus(-1, one).as_constant() {
                    Some(0) => lead,
                    gap => lead.and(gap).zip(step.as_constant()).map(|(gap, step)| gap.signum() * step.signum()),
                }
            }
            _ => lead = None,
        }
    }
    lead
}

/// The [`lead`] of each of the `reads` that is of the stored variable.
pub fn leads(target: &Operand, reads: &[Section]) -> Vec<Option<i64>> {
    let stored = &target.reads[0];
    reads.iter().filter(|read| read.variable == stored.variable).map(|read| lead(stored, read)).collect()
}

pub fn assignments(body: &[Statement]) -> Vec<&Expr> {
    let all = body.iter().flat_map(Statement::all);
    all.filter_map(|statement| if let Form::Assign(target, _) = &statement.form { Some(target) } else { None })
        .collect()
}

impl Restater {
    pub fn target(&mut self, target: &Expr) -> Result<Operand> {
        let stored = match target {
            Expr::Designator(parts) => Some(self.whole(parts).and_then(|whole| self.section(whole))?),
            _ => None,
        };
        stored.filter(|stored| stored.is_variable).ok_or_else(|| self.refuse("this is not a variable", "assign to one"))
    }

    /// Stores `value` at each position where the mask holds.
    fn store_all(
        &mut self,
        target: &Operand,
        value: &Operand,
        mask: Option<&Operand>,
        is_backward: bool,
    ) -> Result<()> {
        self.each_position(&target.shape, is_backward, |restater, at| {
            if let Some(mask) = mask {
                let test = restater.at(mask, at)?;
                restater.line(format!("if ({}) {{", test.text));
            }
            let element = restater.releasing(|restater| restater.at(value, at))?;
            restater.store(target, at, &element)?;
            restater.line(if mask.is_some() { "}" } else { "" });
            Ok(())
        })
    }

    /// Both sides of an assignment. Whatever single values they take from an array that is stored into are read by now.
    fn sides(&mut self, target: &Expr, value: &Expr) -> Result<[Operand; 2]> {
        let (stored, _) = self.rehearse(|restater| restater.target(target))?;
        let own = (!stored.shape.is_empty()).then(|| stored.reads[0].variable.clone());
        let outer = std::mem::replace(&mut self.assigned, own);
        let sides = self.target(target).and_then(|stored| Ok([stored, self.operand(value)?]));
        self.assigned = outer;
        let [mut stored, value] = sides?;
        if (category(stored.ty) == Category::Logical) != (value.ty == LOGICAL)
            || !(value.shape.is_empty() || value.shape.len() == stored.shape.len())
        {
            return Err(
                self.refuse("the two sides differ in type or in rank", "convert the right side, as with `merge`")
            );
        }
        if stored.reads[1..].iter().any(|read| read.variable == stored.reads[0].variable) {
            return Err(self.refuse("this array gives its own subscripts", "copy them to another array first"));
        }
        // The right side may tell the shape in simpler terms.
        if let Expr::Designator(parts) = target
            && parts.last().is_some_and(|last| last.arguments.is_none())
            && let Some(index) = self.whole(parts)?.input.filter(|&index| !self.inputs[index].0.is_sequence)
        {
            let is_allocatable = self
                .tests
                .iter()
                .any(|test| test.eq_ignore_ascii_case(&format!("allocated({})", self.inputs[index].0.pieces[0].0)));
            for (own, other) in stored.shape.iter_mut().zip(&value.shape) {
                // With another shape it would be allocated anew.
                if is_allocatable {
                    self.require_equal(own, other);
                }
                *own = other.clone();
            }
        }
        Ok([stored, value])
    }

    pub fn assign(&mut self, target: &Expr, value: &Expr, mask: Option<&Operand>) -> Result<()> {
        let [target, value] = self.sides(target, value)?;
        if target.shape.is_empty() {
            let value = self.at(&value, &[])?;
            self.release_pragma(true)?;
            return self.store(&target, &[], &value);
        }
        let leads = if value.shape.is_empty() { Vec::new() } else { leads(&target, &value.reads) };
        match [1, -1].into_iter().find(|sign| leads.iter().all(|lead| lead.is_some_and(|lead| lead * sign >= 0))) {
            Some(sign) => self.store_all(&target, &value, mask, sign < 0),
            None => {
                let copy = self.temporary(target.ty, &target.shape);
                self.store_all(&copy, &value, mask, false)?;
                self.store_all(&target, &copy, mask, false)
            }
        }
    }

    /// The branches of a `where`, at the positions that `outer` leaves.
    pub fn masked(&mut self, branches: &[Branch], outer: Option<&Operand>) -> Result<()> {
        let Some((Branch { test, body, .. }, rest)) = branches.split_first() else { return Ok(()) };
        let Some(test) = test else { return self.masked_body(body, outer) };
        let start = self.reads.len();
        let mut mask = self.operand(test)?;
        let reads = self.reads[start..].to_vec();
        let both = |restater: &mut Self, mask: Operand, sign: &'static str| {
            restater.elemental([Some(mask), outer.cloned()].into_iter().flatten().collect(), move |_, tests| {
                let outer = tests.get(1).map(|outer| format!("{} && ", outer.text)).unwrap_or_default();
                Ok(Value::new(format!("({outer}{sign}{})", tests[0].text), LOGICAL))
            })
        };
        let targets: Vec<_> = branches.iter().flat_map(|branch| assignments(&branch.body)).collect();
        let (stored, _) =
            self.rehearse(|restater| targets.iter().map(|target| restater.target(target)).collect::<Result<Vec<_>>>())?;
        let is_unchanged = |target: &Operand| leads(target, &reads).is_empty();
        // A store to the element that was tested changes no later test, unless a temporary comes between.
        let is_in_place = |target: &Operand| {
            [&reads, &mask.reads].iter().all(|reads| leads(target, reads).iter().all(|&lead| lead == Some(0)))
        };
        if !(stored.iter().all(is_unchanged) || matches!(&stored[..], [only] if is_in_place(only))) {
            let within = both(self, mask, "")?;
            mask = self.copied(&within)?;
        }
        let taken = both(self, mask.clone(), "")?;
        self.masked_body(body, Some(&taken))?;
        let left = both(self, mask, "!")?;
        self.masked(rest, Some(&left))
    }

    fn masked_body(&mut self, body: &[Statement], mask: Option<&Operand>) -> Result<()> {
        body.iter().try_for_each(|statement| {
            self.at_statement(statement, |restater| match &statement.form {
                Form::Assign(target, value) => restater.assign(target, value, mask),
                Form::Where(branches) => restater.masked(branches, mask),
                _ => Err(restater.refuse("a `where` holds only assignments", "check that the file compiles")),
            })
        })
    }
}
