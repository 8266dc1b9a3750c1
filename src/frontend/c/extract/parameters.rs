//! Integers that do not change in the region become its parameters.

use super::draft::{Draft, DraftParameter};
use super::formulas::formula;
use super::walk::Walker;
use crate::frontend::c::preprocess::lex::Token;
use crate::frontend::c::preprocess::macros::Kept;
use crate::frontend::c::resolve::symbols::Storage;
use crate::frontend::c::resolve::term::{Form, Term};
use crate::math::isl::Set;
use crate::math::{QuasiAffine, Var};
use crate::model::{Body, Fact, Parameter, Scalar, Type, Value};

/// Each is a dimension of every set that isl works on.
const PARAMETER_LIMIT: usize = 64;

impl Walker<'_, '_> {
    /// The name and today's value of a macro, an enumerator or a variable that seems to keep its initialiser.
    pub fn likely_value(&self, term: &Term) -> Option<(String, i64)> {
        match &term.form {
            Form::Symbol(name, value) => Some((name.clone(), (*value)?)),
            Form::Variable(variable) if self.is_steady(term) && term.ty.integer().is_some() => {
                let variable = self.unit.variable(*variable);
                let changes = |four: &[Token]| {
                    let assigned = four[2].is("=") != four[3].is("=")
                        || (matches!(four[2].text(), "+" | "-") && four[2].bytes == four[3].bytes);
                    four[1].is(&variable.name)
                        && !variable.span.contains(&four[1].start)
                        && (assigned || four[0].is("&"))
                };
                let value = variable
                    .initial
                    .as_ref()?
                    .1
                    .filter(|_| variable.constant || !self.unit.chunks.tokens.windows(4).any(changes))?;
                Some((variable.name.clone(), value))
            }
            _ => None,
        }
    }

    /// A parameter that is 1 where the term is true, and otherwise 0.
    pub fn truth_parameter(&mut self, term: &Term) -> Option<QuasiAffine> {
        let negate = |term: Term| Term {
            form: Form::Prefix("!"),
            ty: Type::Scalar(Scalar::Int),
            span: term.span.clone(),
            operands: vec![term],
        };
        let is_truth = matches!(term.form, Form::Infix("<" | ">" | "<=" | ">=" | "==" | "!=" | "&&" | "||"));
        self.parameter(&if is_truth { term.clone() } else { negate(negate(term.clone())) })
    }

    /// The parameter that stands for `term`, if that never changes and can be evaluated on entry.
    pub fn parameter(&mut self, term: &Term) -> Option<QuasiAffine> {
        let ty = term.ty.integer().filter(|_| self.is_steady(term))?;
        let text = term.text(&self.unit.symbols.variables)?;
        self.formulas.extend(formula(term, &self.unit.symbols.variables).map(|formula| (text.clone(), formula)));
        let is_macro = |name: &str| matches!(self.unit.kept.get(name), Some(Kept::Constant(_)));
        self.facts.insert(if is_macro(&text) {
            Fact::Constant(text.clone(), ty)
        } else {
            Fact::HasType(text.clone(), ty)
        });
        if let Some(&value) = self.pinned.get(&text) {
            self.facts.insert(Fact::Equals(text, value));
            self.note_reads(term, &Set::universe())?;
            return Some(value.into());
        }
        // Evaluating anything but a name might trap, so it is done only where the source does it.
        let harmless = term.operands.is_empty();
        let needed = if harmless { Set::universe() } else { self.here.parameters() };
        let serves = |known: &DraftParameter| {
            matches!(&known.parameter.value, Value::Source { text: other, .. } if *other == text)
                && needed.is_subset(&known.evaluated).unwrap_or(false)
        };
        if let Some(index) = self.parameters.iter().position(serves) {
            return Some(Var::Parameter(index).into());
        }
        if self.uncertain && !harmless {
            return None;
        }
        if self.may_trap_early(term) {
            self.too_early = Some(term.span.clone());
            return None;
        }
        self.note_reads(term, &needed)?;
        if let Some(index) = self.widened(&text, &needed) {
            return Some(Var::Parameter(index).into());
        }
        let when = needed.as_condition(&Set::universe()).ok()?;
        let likely = self.likely_value(term);
        let parameter = self.add_parameter(&text, Value::Source { text: text.clone(), when }, ty, needed)?;
        self.parameters.last_mut()?.parameter.likely = likely.map(|pair| pair.1);
        Some(parameter)
    }

    /// The parameter for this text, which from now on is also evaluated where it is `needed`. With a second one for the same
    /// value, one stride would look like two. There is none if the condition for that needs a later parameter.
    fn widened(&mut self, text: &str, needed: &Set) -> Option<usize> {
        let is_same = |known: &DraftParameter| matches!(&known.parameter.value, Value::Source { text: other, .. } if other == text);
        let index = self.parameters.iter().position(is_same)?;
        let known = &mut self.parameters[index];
        let evaluated =
            if known.evaluated.is_subset(needed).ok()? { needed.clone() } else { known.evaluated.union(needed) };
        let when = evaluated.as_condition(&Set::universe()).ok()?;
        if when.mentions_any(&|var| !matches!(var, Var::Parameter(other) if other < index)) {
            return None;
        }
        known.parameter.value = Value::Source { text: text.to_owned(), when };
        known.evaluated = evaluated;
        Some(index)
    }

    /// Whether evaluating the term on entry could subscript, divide or call with an integer that an earlier store
    /// under another name has yet to set. The guard finds such an overlap only afterwards.
    fn may_trap_early(&self, term: &Term) -> bool {
        let is_stored = |ty: Scalar| {
            let stores = self.drafts.iter().flat_map(|draft| &draft.flat_accesses).filter(|access| access.writes);
            let mut arrays = stores.map(|access| &self.arrays[access.array.0].1);
            arrays.any(|array| {
                !array.path.is_empty() && array.element.is_integer() && array.element.bytes() == ty.bytes()
            })
        };
        let may_be_stale = |operand: &Term| {
            let variable = operand.variable().map(|id| self.unit.variable(id));
            let is_reachable =
                variable.is_none_or(|variable| variable.storage == Storage::Static && !variable.constant);
            operand.is_object() && is_reachable && operand.ty.integer().is_some_and(is_stored)
        };
        term.any(&|inner| match inner.form {
            Form::Index | Form::Infix("/" | "%") => inner.operands[1].any(&may_be_stale),
            Form::Call(..) => inner.any(&may_be_stale),
            _ => false,
        })
    }

    /// The value itself if it is affine, and otherwise a parameter for it.
    pub fn derived(&mut self, value: QuasiAffine) -> Option<QuasiAffine> {
        if value.is_affine() { Some(value) } else { self.computed("amount", Value::Derived(value)) }
    }

    /// The parameter that is computed from others in this way.
    pub fn computed(&mut self, hint: &str, value: Value) -> Option<QuasiAffine> {
        let known = self.parameters.iter().position(|known| known.parameter.value == value);
        known
            .map(|index| Var::Parameter(index).into())
            .or_else(|| self.add_parameter(hint, value, Scalar::Long, Set::universe()))
    }

    pub fn add_parameter(&mut self, text: &str, value: Value, ty: Scalar, evaluated: Set) -> Option<QuasiAffine> {
        let words: Vec<_> =
            text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
        let mut name = words.join("_");
        if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || name.len() > 40 {
            name = "value".into();
        }
        while self.parameters.iter().any(|known| known.parameter.name == name) {
            name.push('_');
        }
        if self.parameters.len() == PARAMETER_LIMIT {
            return None;
        }
        self.parameters.push(DraftParameter {
            parameter: Parameter { name, value, ty, likely: None, is_part_of_another: false },
            evaluated,
        });
        Some(Var::Parameter(self.parameters.len() - 1).into())
    }

    /// Records the memory that a term reads on entry, so that the guard keeps writes away from it.
    pub fn note_reads(&mut self, term: &Term, domain: &Set) -> Option<()> {
        let mut objects = Vec::new();
        term.each(&mut |inner| {
            let object = match inner.form {
                Form::Entry(variable) => Term { form: Form::Variable(variable), ..inner.clone() },
                _ => inner.clone(),
            };
            objects.extend((object.is_object() && object.ty.scalar().is_some()).then_some(object));
        });
        for object in objects {
            let saved = (
                std::mem::take(&mut self.flat_accesses),
                std::mem::replace(&mut self.here, domain.clone()),
                self.uncertain,
            );
            self.uncertain = false;
            let assigned = std::mem::take(&mut self.assigned);
            let read = self.expr(&object);
            self.assigned = assigned;
            let flat_accesses = std::mem::replace(&mut self.flat_accesses, saved.0);
            (self.here, self.uncertain) = (saved.1, saved.2);
            let body = Body::Expr(read.ok()?);
            self.entry.push(Draft {
                offset: term.span.start,
                loops: Vec::new(),
                domain: domain.clone(),
                body,
                flat_accesses,
                defines: None,
            });
        }
        Some(())
    }
}
