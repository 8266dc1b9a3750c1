//! `assert`, and the other ways to crash on purpose. The macro has become a branch by now, and what is left to read is the
//! call that ends the program.

use std::ops::Range;

use lang_c::ast::{BinaryOperator, CallExpression, Expression, UnaryOperator};
use lang_c::span::Node;

use super::purity::is_assert_handler;
use super::term::{Form, Stmt, Term};
use super::unit::Unit;
use crate::diagnostic::Result;
use crate::frontend::c::parse::chunks::declared_names;
use crate::frontend::c::preprocess::lex;
use crate::model::{Fact, Scalar, Type};

const INT: Type = Type::Scalar(Scalar::Int);

const TRAP: &str = "__builtin_trap";

impl Unit<'_> {
    /// Whether it is 0 or `NULL`, under any casts.
    fn is_null(&self, pointer: &Node<Expression>) -> bool {
        match &pointer.node {
            Expression::Cast(cast) => self.is_null(&cast.node.expression),
            _ => ["0", "NULL"].contains(&self.symbols.excerpt(pointer).as_str()),
        }
    }

    /// The statement for `abort()`, for a trap, or for a number that is stored through a null pointer, which becomes a trap.
    pub fn crash(&self, expression: &Node<Expression>) -> Option<Stmt> {
        let function = match &expression.node {
            Expression::Call(call) if call.node.arguments.is_empty() => {
                Some(self.symbols.excerpt(&call.node.callee))
                    .filter(|name| ["abort", TRAP].contains(&name.as_str()) && self.body_of(name).is_none())?
            }
            Expression::BinaryOperator(store) if store.node.operator.node == BinaryOperator::Assign => {
                let Expression::UnaryOperator(target) = &store.node.lhs.node else { return None };
                let is_crash = target.node.operator.node == UnaryOperator::Indirection
                    && self.is_null(&target.node.operand)
                    && matches!(store.node.rhs.node, Expression::Constant(_));
                is_crash.then(|| TRAP.to_owned())?
            }
            _ => return None,
        };
        Some(Stmt::Fail(Term::new(Form::Call(function, None), Vec::new(), INT, &self.span(expression))))
    }

    pub fn has_assert(&self, span: &Range<usize>) -> bool {
        lex::names(self.chunks.within(span)).any(is_assert_handler)
    }

    /// The handler's call. It still names the function that has the assertion, wherever new code stands.
    pub fn failed_assertion(&mut self, call: &CallExpression, span: &Range<usize>) -> Result<Stmt> {
        let function = self.calling.last().copied().unwrap_or(self.function);
        let names = declared_names(self.chunks.head(function));
        let mut arguments = Vec::new();
        for argument in &call.arguments {
            let written = self.symbols.excerpt(argument);
            let text = match &argument.node {
                Expression::StringLiteral(pieces) => pieces.node.join(" "),
                Expression::Constant(_) => written,
                _ if written.ends_with("FUNCTION__") || written == "__func__" => {
                    format!("\"{}\"", names.first().copied().unwrap_or(""))
                }
                _ => {
                    return Err(self.refuse(
                        span.start,
                        "this call ends the program",
                        "test the condition before the region",
                    ));
                }
            };
            arguments.push(Term::new(Form::Text(text), Vec::new(), INT, span));
        }
        self.facts.insert(Fact::Unset("NDEBUG".into()));
        Ok(Stmt::Fail(Term::new(Form::Call(self.symbols.excerpt(&call.callee), None), arguments, INT, span)))
    }
}
