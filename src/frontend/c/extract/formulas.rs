//! The expressions behind parameters, for a back end that cannot use their text.

use super::operators::{infix, prefix};
use crate::frontend::c::resolve::symbols::Variable;
use crate::frontend::c::resolve::term::{Form, Term};
use crate::model::{Expr, Kind, TypeName};

/// As [`Surroundings::formulas`](crate::model::Surroundings::formulas) has it.
pub fn formula(term: &Term, variables: &[Variable]) -> Option<Expr> {
    let ty = term.ty.scalar()?;
    let mut operands: Vec<_> = term.operands.iter().collect();
    let kind = match &term.form {
        Form::Integer(_, text) | Form::Text(text) | Form::Symbol(text, _) => Kind::Constant(text.clone()),
        Form::Variable(variable) | Form::Entry(variable) => Kind::Local(variables[variable.0].name.clone()),
        Form::Index => {
            while matches!(operands[0].form, Form::Index) {
                operands.splice(0..1, &operands[0].operands);
            }
            Kind::Call(variables[operands.remove(0).variable()?.0].name.clone())
        }
        Form::Prefix(operator) => prefix(operator)?,
        Form::Infix(operator) => infix(operator)?,
        Form::Conditional => Kind::Conditional,
        Form::Cast(_) => Kind::Cast(TypeName::Builtin(ty)),
        Form::Call(name, _) => Kind::Call(name.clone()),
        _ => return None,
    };
    Some(Expr::new(kind, operands.into_iter().map(|operand| formula(operand, variables)).collect::<Option<_>>()?, ty))
}
