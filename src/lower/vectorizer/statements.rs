//! Assignments and branches in lanes. Where the lanes disagree on a test, both sides run, each under a mask.

use super::ranges::assigned_value;
use super::state::{Vectorizer, assignment, select};
use crate::diagnostic::{Error, Result};
use crate::lir::{Expr, Kind, Local, Register, Statement};

/// The one assignment that stands for a branch whose two sides store into the same place.
fn as_choice(test: &Expr, then: &[Statement], otherwise: &[Statement]) -> Option<Expr> {
    let as_store = |side: &[Statement]| match side {
        [Statement::Expr(store)] => Some(store.clone()),
        [Statement::If(test, then, otherwise)] => as_choice(test, then, otherwise),
        _ => None,
    };
    let [first, second] = [as_store(then)?, as_store(otherwise)?];
    let target = first.target().filter(|&target| second.target() == Some(target))?;
    let [yes, no] = [&first, &second].map(|store| assigned_value(store).cast(target.ty.scalar));
    Some(Expr::assign(target.clone(), None, Expr::new(Kind::Conditional, vec![test.clone(), yes, no], target.ty)))
}

impl Vectorizer<'_> {
    /// With `is_certain`, all of the statement's accesses are known to happen.
    pub fn lower(mut self, statement: &Statement, is_certain: bool) -> Result<Statement> {
        self.ranges.learn(statement);
        statement.each(&mut |expr| {
            let is_affine = expr.element().is_some_and(|element| element.affine().is_some());
            if is_affine && (is_certain || statement.always_evaluates(expr)) {
                self.certain.push(expr.clone());
            }
        });
        self.statements(std::slice::from_ref(statement))?;
        Ok(match self.body.pop() {
            Some(only) if self.locals.is_empty() && self.body.is_empty() => only,
            last => Statement::Block(self.locals, self.body.into_iter().chain(last).collect()),
        })
    }

    fn statements(&mut self, list: &[Statement]) -> Result<()> {
        for (at, statement) in list.iter().enumerate() {
            match self.as_record(statement, list[..at].last()) {
                Some(store) => self.assign(&store),
                None => self.statement(statement)?,
            }
        }
        Ok(())
    }

    /// The lowered statements, apart from those so far.
    fn apart(&mut self, list: &[Statement]) -> Result<Vec<Statement>> {
        let start = self.body.len();
        self.statements(list)?;
        Ok(self.body.split_off(start))
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Block(locals, body) => {
                let has_branch = body.iter().any(|inner| matches!(inner, Statement::If(..)));
                locals.iter().for_each(|local| self.declare(local, has_branch));
                self.statements(body)?;
            }
            Statement::If(test, then, otherwise) if !self.varies(test) && self.branches.is_empty() => {
                let branch = Statement::If(test.clone(), self.apart(then)?, self.apart(otherwise)?);
                self.body.push(branch);
            }
            Statement::If(test, then, otherwise) => {
                match as_choice(test, then, otherwise) {
                    Some(store) => self.assign(&store),
                    None => {
                        // The first side may change what the test has read.
                        let mask = self.mask(test);
                        let mask = self.keep(mask);
                        self.under(test, &mask, true, |vectorizer| vectorizer.statements(then))?;
                        self.under(test, &mask, false, |vectorizer| vectorizer.statements(otherwise))?;
                    }
                }
            }
            Statement::Expr(store) if store.target().is_some() => self.assign(store),
            _ => return Err(Error::internal("a statement in lanes is not an assignment")),
        }
        Ok(())
    }

    /// The assignment of an extreme that stands for a branch such as `if (x > most) most = x`, where `most` is a register.
    /// The test may also name the value that the `previous` statement has given it.
    fn as_record(&self, branch: &Statement, previous: Option<&Statement>) -> Option<Expr> {
        let Statement::If(test, then, otherwise) = branch else { return None };
        let ([Statement::Expr(store)], []) = (&then[..], &otherwise[..]) else { return None };
        let target =
            store.target().filter(|target| matches!(&target.kind, Kind::Register(name) if name.is_per_lane()))?;
        let kept = Statement::Expr(Expr::assign(target.clone(), None, target.clone()));
        let can_repeat = |previous: &&Statement| match previous {
            Statement::Expr(store) => {
                store.kind == Kind::Assign(None) && !store.operands[1].contains(|part| part == target)
            }
            _ => false,
        };
        let choices = [&kept].into_iter().chain(previous.filter(can_repeat));
        choices
            .filter_map(|otherwise| as_choice(test, then, std::slice::from_ref(otherwise)))
            .find(|store| self.as_extreme(&store.operands[1]).is_some())
    }

    /// A masked assignment keeps the other lanes, so they need values before it.
    fn declare(&mut self, local: &Local, may_be_masked: bool) {
        if !self.varies(&local.register) {
            return self.locals.push(local.clone());
        }
        let register = self.widened(&local.register);
        self.body.extend(may_be_masked.then(|| assignment(register.clone(), Expr::zeros(register.ty))));
        self.locals.push(Local { register, ty: local.ty.clone() });
    }

    fn assign(&mut self, store: &Expr) {
        let target = &store.operands[0];
        let value = assigned_value(store);
        match &target.kind {
            Kind::Register(register) if !register.is_per_lane() => self.body.push(Statement::Expr(store.clone())),
            Kind::Register(name) => {
                let register = self.widened(target);
                let scalar = register.ty.scalar;
                // Only partial sums are ever read beyond the lanes that are filled.
                let is_sum = matches!(name, Register::Sum(_));
                let mask = if is_sum { self.running(scalar.bytes()) } else { self.taken(scalar.bytes()) };
                let typed = if scalar == target.ty.scalar { value } else { value.cast(target.ty.scalar) };
                let value = self.vector(&typed, scalar);
                let value = mask.map_or(value.clone(), |mask| select(mask, value, register.clone()));
                self.body.push(assignment(register, value));
            }
            _ => {
                let value = self.vector(&value, target.ty.scalar);
                self.store(target, value);
            }
        }
    }
}
