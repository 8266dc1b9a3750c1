//! Integer constants, and the types that kinds stand for.

use super::scopes::{Meaning, Scope, Scopes};
use crate::frontend::fortran::parse::syntax::{Argument, Category, Expr, Part, TypeSpec};
use crate::model::{LOGICAL, Scalar};

/// The parts of expressions that one constant may take. Only one that is defined by itself needs more.
const WORK_LIMIT: usize = 1000;

pub fn scalar(category: Category, kind: i64) -> Option<Scalar> {
    Some(match (category, kind) {
        (Category::Integer, 1 | 2 | 4 | 8) => Scalar::integer_of(kind as usize, false),
        (Category::Real, 4) => Scalar::Float,
        (Category::Real, 8) => Scalar::Double,
        (Category::Complex, 4) => Scalar::FloatComplex,
        (Category::Complex, 8) => Scalar::DoubleComplex,
        (Category::Logical, 4) => LOGICAL,
        _ => return None,
    })
}

pub fn category(ty: Scalar) -> Category {
    match ty {
        LOGICAL => Category::Logical,
        Scalar::FloatComplex | Scalar::DoubleComplex => Category::Complex,
        _ if ty.is_integer() => Category::Integer,
        _ => Category::Real,
    }
}

pub fn kind(ty: Scalar) -> i64 {
    ty.bytes() as i64 / if category(ty) == Category::Complex { 2 } else { 1 }
}

/// The type of a literal, which is written with these digits and this kind.
pub fn literal_type(digits: &str, kind: Option<&Expr>) -> TypeSpec {
    match () {
        _ if digits.bytes().all(|digit| digit.is_ascii_digit()) => {
            TypeSpec::Intrinsic(Category::Integer, kind.cloned())
        }
        _ if digits.contains(['\'', '"', 'q']) => TypeSpec::Other("of a type that is not read"),
        _ if digits.contains('d') => TypeSpec::Double(Category::Real),
        _ => TypeSpec::Intrinsic(Category::Real, kind.cloned()),
    }
}

struct Evaluator<'a> {
    scopes: &'a Scopes,
    work: usize,
}

impl Evaluator<'_> {
    fn kind(&mut self, scope: Scope, ty: &TypeSpec) -> Option<(Category, i64)> {
        let [integer, real, double] = self.scopes.default_kinds;
        match ty {
            TypeSpec::Intrinsic(category, Some(kind)) => Some((*category, self.value(scope, kind)?)),
            TypeSpec::Intrinsic(category @ (Category::Integer | Category::Logical), None) => Some((*category, integer)),
            TypeSpec::Intrinsic(category, None) => Some((*category, real)),
            TypeSpec::Double(category) => Some((*category, double)),
            TypeSpec::Derived(_) | TypeSpec::Other(_) => None,
        }
    }

    fn kind_of(&mut self, scope: Scope, model: &Expr) -> Option<i64> {
        let (scope, ty) = match model {
            Expr::Number(digits, kind) => (scope, literal_type(digits, kind.as_deref())),
            Expr::Logical(_) => (scope, TypeSpec::Intrinsic(Category::Logical, None)),
            Expr::Unary(_, operand) | Expr::Parenthesised(operand) => return self.kind_of(scope, operand),
            Expr::Complex(parts) => return self.kind_of(scope, &parts[0]).max(self.kind_of(scope, &parts[1])),
            _ => {
                let Meaning::Entity(owner, name) = self.scopes.meaning(scope, model.as_name()?) else { return None };
                self.scopes.type_spec(owner, &name)?
            }
        };
        self.kind(scope, &ty).map(|(_, kind)| kind)
    }

    fn call(&mut self, scope: Scope, name: &str, arguments: &[Argument]) -> Option<i64> {
        if name == "kind" {
            return self.kind_of(scope, &arguments.first()?.value);
        }
        let values = arguments.iter().map(|argument| self.value(scope, &argument.value)).collect::<Option<Vec<_>>>()?;
        let named = |at: usize, keyword: &str| {
            let is_it = |own: usize| arguments[own].keyword.as_ref().map_or(own == at, |own| own == keyword);
            (0..values.len()).find(|&own| is_it(own)).map_or(0, |own| values[own])
        };
        match name {
            // The decimal digits and the greatest exponent of each kind.
            "selected_real_kind" => {
                let fits = |&(_, digits, range): &(i64, i64, i64)| named(0, "p") <= digits && named(1, "r") <= range;
                [(4, 6, 37), (8, 15, 307)].into_iter().find(fits).map(|found| found.0).or(Some(16))
            }
            "selected_int_kind" => {
                [(1, 2), (2, 4), (4, 9), (8, 18)].into_iter().find(|kind| named(0, "r") <= kind.1).map(|found| found.0)
            }
            "min" => values.into_iter().min(),
            "max" => values.into_iter().max(),
            _ => None,
        }
    }

    fn value(&mut self, scope: Scope, expr: &Expr) -> Option<i64> {
        self.work = self.work.checked_sub(1)?;
        match expr {
            Expr::Number(digits, _) => digits.parse().ok(),
            Expr::Parenthesised(operand) | Expr::Unary("+", operand) => self.value(scope, operand),
            Expr::Unary("-", operand) => self.value(scope, operand)?.checked_neg(),
            Expr::Binary(operator, operands) => {
                let (left, right) = (self.value(scope, &operands[0])?, self.value(scope, &operands[1])?);
                match *operator {
                    "+" => left.checked_add(right),
                    "-" => left.checked_sub(right),
                    "*" => left.checked_mul(right),
                    "/" => left.checked_div(right),
                    "**" => left.checked_pow(right.try_into().ok()?),
                    _ => None,
                }
            }
            Expr::Designator(parts) => match (&parts[..], self.scopes.declared(scope, &parts[0].name)) {
                ([Part { arguments: None, .. }], Ok(Meaning::Kind(kind))) => Some(kind),
                ([Part { arguments: None, .. }], Ok(Meaning::Entity(owner, name))) => self.constant(owner, &name),
                ([Part { name, arguments: Some(arguments) }], Err(_)) => {
                    self.call(scope, &name.to_lowercase(), arguments)
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn constant(&mut self, owner: Scope, name: &str) -> Option<i64> {
        let entity = self.scopes.entity(owner, name);
        let is_integer = matches!(self.scopes.type_spec(owner, name)?.1, TypeSpec::Intrinsic(Category::Integer, _));
        self.value(
            owner,
            entity.value.as_ref().filter(|_| is_integer && entity.is("parameter") && entity.dimensions.is_empty())?,
        )
    }
}

impl Scopes {
    /// The value of an integer constant expression.
    pub fn value(&self, scope: Scope, expr: &Expr) -> Option<i64> {
        Evaluator { scopes: self, work: WORK_LIMIT }.value(scope, expr)
    }

    /// The error completes "it is".
    pub fn scalar(&self, scope: Scope, ty: &TypeSpec) -> Result<Scalar, String> {
        match (ty, Evaluator { scopes: self, work: WORK_LIMIT }.kind(scope, ty)) {
            (TypeSpec::Other(what), _) => Err((*what).into()),
            (TypeSpec::Derived(_), _) => Err("a whole value of a derived type".into()),
            (_, Some((category, kind))) => scalar(category, kind).ok_or(format!("of kind {kind}, which is not read")),
            (_, None) => {
                Err("of a kind whose value is not known; it may come from a module whose source is not found".into())
            }
        }
    }
}
