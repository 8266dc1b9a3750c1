//! Calls in a region. The callee must be pure: from libm, declared so, or seen to be so.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use lang_c::ast::{
    BinaryOperator, BlockItem, CallExpression, DerivedDeclarator, Expression, ExternalDeclaration, InitDeclarator,
    MemberOperator, Statement, StorageClassSpecifier, TypeQualifier, UnaryOperator,
};
use lang_c::span::Span;
use lang_c::visit::{self, Visit};

use super::symbols::{Symbol, VariableId, declared_name};
use super::term::{Form, Helper, Term};
use super::unit::{Unit, parameters_of};
use super::{lex, libm};
use crate::diagnostic::Result;
use crate::scop::{Fact, Type};

const CALL_DEPTH_LIMIT: usize = 16;

impl Unit<'_> {
    pub fn call(&mut self, call: &CallExpression, span: &Range<usize>) -> Result<Term> {
        let name = self.symbols.excerpt(&call.callee);
        let result = match self.symbols.lookup(&name) {
            Some(&Symbol::Macro(ty)) => Some(ty),
            Some(Symbol::Function(result)) => result.scalar(),
            Some(_) => None,
            None => libm::result(&name),
        };
        let (mut reads, mut seen) = (BTreeSet::new(), Vec::new());
        let impurity = self.impurity(&name, &mut seen, &mut reads);
        if name.contains("_tgmath") || name.starts_with("__tg_") {
            return Err(self.refuse(
                span.start,
                "a type-generic call from <tgmath.h>",
                "include <math.h>, and name the function for the type, as sqrtf",
            ));
        }
        for chunk in seen.iter().filter_map(|name| self.chunks.definition(name)) {
            let raw = self.text.raw_lines(&self.chunks.span(chunk));
            self.facts.extend(self.macros.facts_of_function(&lex::tokens(raw.as_bytes())));
        }
        let (Some(result), None) = (result, &impurity) else {
            let reason = impurity.unwrap_or_else(|| "it does not return a number".into());
            let remedy = format!(
                "move the call out of the region, or pass --pure {name} if its result depends on its arguments alone and it changes nothing"
            );
            return Err(self.refuse(
                span.start,
                format!("the call of `{name}` may have side effects: {reason}"),
                &remedy,
            ));
        };
        for variable in reads {
            let global = &self.variable(variable).name;
            if !matches!(self.symbols.lookup(global), Some(&Symbol::Variable(seen)) if seen == variable) {
                return Err(self.refuse(
                    span.start,
                    format!("`{name}` reads the global `{global}`, which a local hides"),
                    "rename the local",
                ));
            }
            self.watched.insert(variable);
        }
        let arguments = call.arguments.iter().map(|argument| self.term(argument)).collect::<Result<Vec<_>>>()?;
        if let Some(pointer) = arguments.iter().find(|argument| argument.ty.scalar().is_none()) {
            let message = format!("`{name}` is passed a pointer or a struct, so what it reads is unknown");
            return Err(self.refuse(
                pointer.span.start,
                message,
                "pass the elements, or write the function's loop in the region",
            ));
        }
        let all_integers = result.is_integer() && arguments.iter().all(|argument| argument.ty.integer().is_some());
        let helper = if all_integers {
            self.helper(&name).filter(|helper| helper.parameters.len() == arguments.len())
        } else {
            None
        };
        Ok(Term::new(Form::Call(name, helper.map(Rc::new)), arguments, Type::Scalar(result), span))
    }

    /// Why the function cannot be seen to be pure. The mutable globals that it reads join `reads`.
    fn impurity(&self, name: &str, visited: &mut Vec<String>, reads: &mut BTreeSet<VariableId>) -> Option<String> {
        let has_const_attribute = |&chunk: &usize| {
            let is_const =
                |four: &[lex::Token]| four[0].is("__attribute__") && matches!(four[3].text(), "const" | "__const__");
            self.chunks.head(chunk).windows(4).any(is_const)
        };
        let declared = self.declared_pure.iter().any(|pure| pure == name)
            || self.kept.contains_key(name)
            || self.chunks.declaring(name).iter().any(has_const_attribute);
        if declared || visited.iter().any(|seen| seen == name) {
            return None;
        }
        visited.push(name.to_owned());
        let own = self
            .chunks
            .definition(name)
            .filter(|&chunk| !self.chunks.head(chunk).iter().any(|token| token.is("extern")));
        let Some(chunk) = own else {
            return libm::result(name).is_none().then(|| format!("the body of `{name}` is not in this file"));
        };
        let Ok(ExternalDeclaration::FunctionDefinition(function)) =
            self.parse(self.chunks.tokens_of(chunk), "").map(|parsed| parsed.declaration)
        else {
            return Some(format!("the body of `{name}` cannot be read"));
        };
        let parameters = parameters_of(&function.node.declarator.node)
            .iter()
            .filter_map(|parameter| parameter.node.declarator.as_ref());
        let locals = parameters.filter_map(|declarator| declared_name(&declarator.node)).map(String::from).collect();
        let mut effects = Effects { locals, ..Effects::default() };
        effects.visit_statement(&function.node.statement.node, &function.node.statement.span);
        if let Some(fault) = effects.fault {
            return Some(format!("`{name}` {fault}"));
        }
        effects.outside.iter().find_map(|used| match self.symbols.scopes[0].get(used) {
            Some(&Symbol::Variable(variable)) if self.variable(variable).ty.innermost().scalar().is_some() => {
                reads.extend(Some(variable).filter(|&variable| !self.variable(variable).constant));
                None
            }
            Some(Symbol::Variable(_)) => Some(format!("`{name}` reads `{used}`, which is not a plain number or array")),
            Some(Symbol::Constant(..)) => None,
            _ => self.impurity(used, visited, reads),
        })
    }

    /// The function as an expression, if it is one `return` over its integer parameters.
    fn helper(&mut self, name: &str) -> Option<Helper> {
        let chunk = self.chunks.definition(name)?;
        let depth = self.calling.len();
        if depth >= CALL_DEPTH_LIMIT || self.calling.contains(&chunk) {
            return None;
        }
        let (scopes, shift, used) = (self.symbols.scopes.split_off(1), self.symbols.shift, self.used.clone());
        self.calling.push(chunk);
        let lowered = self.enter(self.chunks.tokens_of(chunk), "").ok().and_then(|(function, parameters)| {
            let Statement::Compound(items) = &function.statement.node else { return None };
            let [item] = &items[..] else { return None };
            let BlockItem::Statement(statement) = &item.node else { return None };
            let Statement::Return(Some(value)) = &statement.node else { return None };
            Some((self.term(value).ok()?, parameters))
        });
        self.calling.truncate(depth);
        self.symbols.scopes.splice(1.., scopes);
        (self.symbols.shift, self.used) = (shift, used);

        let (result, parameters) = lowered?;
        let foreign = |term: &Term| match &term.form {
            Form::Variable(variable) => !parameters.contains(variable) || term.ty.integer().is_none(),
            Form::Symbol(name, _) => !matches!(self.symbols.lookup(name), Some(Symbol::Constant(..))),
            _ => term.target().is_some(),
        };
        let raw = self.text.raw_lines(&self.chunks.span(chunk));
        let raw = lex::tokens(raw.as_bytes());
        if result.any(&foreign) || raw.iter().any(|token| token.class == lex::Class::Directive) {
            return None;
        }
        let mut facts = self.macros.facts(&raw, &Default::default());
        let types = parameters.iter().map(|&parameter| self.variable(parameter));
        facts.extend(types.filter_map(|parameter| type_fact(&parameter.spelling, &parameter.ty)));
        Some(Helper { parameters, result, facts })
    }
}

/// The fact that a type name keeps its meaning, unless it is spelled so that it must.
pub fn type_fact(spelling: &str, ty: &Type) -> Option<Fact> {
    let is_fixed = |word: &str| {
        let sized = word.trim_start_matches('u').strip_prefix("int").and_then(|rest| rest.strip_suffix("_t"));
        super::macros::TYPE_WORDS.contains(&word)
            || matches!(word, "size_t" | "ssize_t" | "ptrdiff_t")
            || matches!(sized, Some("8" | "16" | "32" | "64" | "ptr"))
    };
    (!spelling.split_whitespace().all(is_fixed)).then_some(Fact::HasType(spelling.to_owned(), ty.scalar()?))
}

/// What a function's body does beyond computing on its locals.
#[derive(Default)]
struct Effects {
    locals: Vec<String>,
    /// The other names that it uses.
    outside: BTreeSet<String>,
    fault: Option<String>,
}

impl Effects {
    fn note(&mut self, fault: &str) {
        self.fault.get_or_insert_with(|| fault.to_owned());
    }

    fn store(&mut self, target: &Expression) {
        match target {
            Expression::Identifier(name) if self.locals.contains(&name.node.name) => {}
            Expression::Identifier(name) => self.note(&format!("writes `{}`", name.node.name)),
            Expression::Member(member) => self.store(&member.node.expression.node),
            Expression::BinaryOperator(index) if index.node.operator.node == BinaryOperator::Index => {
                self.store(&index.node.lhs.node)
            }
            _ => self.note("writes through a pointer"),
        }
    }
}

impl<'ast> Visit<'ast> for Effects {
    fn visit_statement(&mut self, statement: &'ast Statement, span: &'ast Span) {
        let outer = self.locals.len();
        if let Statement::Asm(_) = statement {
            self.note("has inline assembly");
        }
        visit::visit_statement(self, statement, span);
        self.locals.truncate(outer);
    }

    fn visit_init_declarator(&mut self, item: &'ast InitDeclarator, span: &'ast Span) {
        self.locals.extend(declared_name(&item.declarator.node).map(String::from));
        visit::visit_init_declarator(self, item, span);
    }

    fn visit_derived_declarator(&mut self, derived: &'ast DerivedDeclarator, span: &'ast Span) {
        if !matches!(derived, DerivedDeclarator::Array(_)) {
            self.note("uses a pointer");
        }
        visit::visit_derived_declarator(self, derived, span);
    }

    fn visit_storage_class_specifier(&mut self, class: &'ast StorageClassSpecifier, _: &'ast Span) {
        if !matches!(
            class,
            StorageClassSpecifier::Auto | StorageClassSpecifier::Register | StorageClassSpecifier::Typedef
        ) {
            self.note("has a static variable");
        }
    }

    fn visit_type_qualifier(&mut self, qualifier: &'ast TypeQualifier, _: &'ast Span) {
        if matches!(qualifier, TypeQualifier::Volatile | TypeQualifier::Atomic) {
            self.note("has a volatile variable");
        }
    }

    fn visit_expression(&mut self, expression: &'ast Expression, span: &'ast Span) {
        use UnaryOperator::{Address, Indirection, PostDecrement, PostIncrement, PreDecrement, PreIncrement};
        match expression {
            Expression::Identifier(name) if !self.locals.contains(&name.node.name) => {
                _ = self.outside.insert(name.node.name.clone())
            }
            Expression::Member(member) if member.node.operator.node == MemberOperator::Indirect => {
                self.note("uses a pointer")
            }
            Expression::UnaryOperator(unary) => match unary.node.operator.node {
                Address | Indirection => self.note("uses a pointer"),
                PostIncrement | PostDecrement | PreIncrement | PreDecrement => self.store(&unary.node.operand.node),
                _ => {}
            },
            Expression::BinaryOperator(binary) if super::lower_expression::assigns(&binary.node.operator.node) => {
                self.store(&binary.node.lhs.node)
            }
            _ => {}
        }
        visit::visit_expression(self, expression, span);
    }
}
