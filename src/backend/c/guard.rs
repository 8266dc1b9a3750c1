//! The guard as C: a flag that stays true if the generated loops may run.

use std::collections::BTreeSet;

use super::clause::{Clause, Report, conjunction};
use super::expression::{element_type, first_element, type_name};
use super::printer::Printer;
use super::{overlap, target, trips};
use crate::lir::{Guard, TypeCheck, Typed};
use crate::model::{Array, Fact, Home, Scalar};

/// The guard's facts and types, all in terms of C text, and what the printed vector types rely on.
pub fn spelled_facts(printer: &Printer, guard: &Guard) -> BTreeSet<Fact> {
    let arrays = &printer.arrays;
    let spelled = |fact: &Fact| match *fact {
        Fact::KeepsElementType(array) => Fact::HasType(element_type(arrays, array), arrays[array.0].element),
        _ => fact.clone(),
    };
    let types = guard.types.iter().filter_map(|check| type_fact(arrays, check));
    // A vector's size is spelled in bytes, so -Ddouble=float would change its number of lanes.
    let keywords = printer.vector_types.iter().flat_map(|ty| ty.scalar.spelling().split(' '));
    let compiler = guard.instructions.map(|_| Fact::Holds(target::COMPILER_TEST.into()));
    guard
        .facts
        .iter()
        .map(spelled)
        .chain(types)
        .chain(keywords.map(|word| Fact::Unset(word.into())))
        .chain(compiler)
        .collect()
}

/// `None` if the subject is so written that it has the type in any build.
fn type_fact(arrays: &[Array], check: &TypeCheck) -> Option<Fact> {
    let subject = match &check.subject {
        Typed::Element(id) if matches!(arrays[id.0].home, Home::Outside { .. }) => first_element(&arrays[id.0]),
        Typed::Element(id) => element_type(arrays, *id),
        Typed::Constant(text) if text.starts_with(|first: char| first.is_alphabetic() || first == '_') => text.clone(),
        Typed::Constant(_) => return None,
        Typed::Cast(ty) => type_name(arrays, ty),
        Typed::Local(ty) => return Some(Fact::HasType(type_name(arrays, ty), check.ty)),
        Typed::Result(function, arguments) => {
            // Clang warns of a `double` in `fabsf`.
            let real = |ty: &Scalar| if *ty == Scalar::Float { "0.0f" } else { "0.0" };
            let zeros: Vec<_> = arguments.iter().map(|ty| if ty.is_integer() { "0" } else { real(ty) }).collect();
            format!("{function}({})", zeros.join(", "))
        }
    };
    (subject != check.ty.spelling()).then_some(Fact::HasType(subject, check.ty))
}

/// Declares the flag and sets it. `facts` are the guard's [`spelled_facts`].
pub fn print(printer: &mut Printer, guard: &Guard, facts: &BTreeSet<Fact>, mut report: Option<&mut Report>) {
    // The test of a constant includes that of a literal.
    let is_constant =
        |name: &String| facts.iter().any(|fact| matches!(fact, Fact::Constant(other, _) if other == name));
    let tested = facts.iter().filter(|fact| !matches!(fact, Fact::Literal(name) if is_constant(name)));
    let mut clauses: Vec<_> = tested.filter_map(|fact| Clause::of_fact(fact, &printer.names.prefix)).collect();
    clauses.extend(guard.clauses.iter().map(|clause| Clause::of(printer, clause)));
    if let Some(set) = guard.instructions {
        let failure = format!("the processor lacks {}", set.name());
        clauses.push(Clause { test: target::processor_test(set, &printer.names.prefix), failure, values: Vec::new() });
    }
    let mut seen = BTreeSet::new();
    clauses.retain(|clause| seen.insert(clause.test.clone()));
    conjunction(printer, &format!("int {} =", printer.names.flag()), clauses, report.as_deref_mut());
    let flag = printer.names.flag();
    for measurement in &guard.measurements {
        printer.braces(&format!("if ({flag})"), |printer| {
            trips::measure(printer, measurement);
            let clauses = measurement.clauses.iter().map(|clause| Clause::of(printer, clause)).collect();
            conjunction(printer, &format!("{flag} ="), clauses, report.as_deref_mut());
        });
    }
    if guard.rough_stages.is_empty() || report.is_some() {
        return overlap::print(printer, &guard.stages, report);
    }
    printer.braces(&format!("if ({flag})"), |printer| {
        overlap::print(printer, &guard.rough_stages, None);
        printer.braces(&format!("if (!{flag})"), |printer| {
            printer.line(format!("{flag} = 1;"));
            overlap::print(printer, &guard.stages, None);
        });
    });
}
