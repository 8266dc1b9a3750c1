//! Literals and operators. C converts mixed operands as Fortran does.

use super::inputs::type_test;
use super::linear::Linear;
use super::state::{Operand, Restater, Value};
use crate::diagnostic::Result;
use crate::frontend::fortran::parse::syntax::{Category, Expr};
use crate::frontend::fortran::resolve::kinds::{category, literal_type};
use crate::model::{LOGICAL, Scalar};

/// The type of an operation on the two. Small integers stay small.
pub fn common(one: Scalar, other: Scalar) -> Scalar {
    if one.is_integer() && other.is_integer() { one.max(other) } else { one.common(other) }
}

/// The ending of the name of a C function on this type.
pub fn suffix(ty: Scalar) -> &'static str {
    if matches!(ty, Scalar::Float | Scalar::FloatComplex) { "f" } else { "" }
}

/// `left` and `right` as a complex number of this type.
pub fn complex(halves: [&Value; 2], ty: Scalar) -> Value {
    Value::new(format!("polyseek_cmplx{}({}, {})", suffix(ty), halves[0].text, halves[1].text), ty)
}

pub fn arithmetic(operator: &str, left: &Value, right: &Value) -> Value {
    let value = Value::new(format!("({} {operator} {})", left.text, right.text), common(left.ty, right.ty));
    match operator {
        _ if value.ty != Scalar::Int => value,
        "+" => Value { linear: left.linear.plus(1, &right.linear), ..value },
        "-" => Value { linear: left.linear.plus(-1, &right.linear), ..value },
        "*" => Value { linear: left.linear.times(&right.linear), ..value },
        _ => value,
    }
}

fn power(base: &Value, exponent: &Value) -> Value {
    let ty = common(base.ty, exponent.ty);
    let function = match (category(base.ty), category(exponent.ty)) {
        // Compilers multiply, too.
        _ if exponent.ty == Scalar::Int && exponent.linear.as_constant() == Some(2) => {
            return arithmetic("*", base, base);
        }
        (Category::Integer, Category::Integer) => {
            return Value::new(format!("polyseek_ipow({}, {})", base.text, exponent.text), Scalar::Long).converted(ty);
        }
        (Category::Real, Category::Integer) => "polyseek_powi",
        (_, Category::Integer) => "polyseek_cpowi",
        _ if category(ty) == Category::Complex => "cpow",
        _ => "pow",
    };
    Value::new(format!("{function}{}({}, {})", suffix(ty), base.text, exponent.text), ty)
}

impl Restater {
    /// Applies `work` to the operands' elements, position by position. Scalars go with every position.
    pub fn elemental(
        &mut self,
        operands: Vec<Operand>,
        work: impl Fn(&mut Restater, &[Value]) -> Result<Value> + 'static,
    ) -> Result<Operand> {
        let shape =
            operands.iter().map(|operand| operand.shape.clone()).find(|shape| !shape.is_empty()).unwrap_or_default();
        if operands.iter().any(|operand| !operand.shape.is_empty() && operand.shape.len() != shape.len()) {
            return Err(self.refuse("these arrays differ in rank", "check that the file compiles"));
        }
        let arrays = operands.iter().filter(|operand| !operand.shape.is_empty());
        let reads = arrays.flat_map(|operand| operand.reads.clone()).collect();
        let is_costly = operands.iter().any(|operand| operand.is_costly);
        let elements = move |restater: &mut Restater, at: &[Linear]| {
            let values = operands.iter().map(|operand| restater.at(operand, at)).collect::<Result<Vec<_>>>()?;
            work(restater, &values)
        };
        if shape.is_empty() {
            return elements(self, &[]).map(Operand::scalar);
        }
        let (first, _) = self.rehearse(|restater| elements(restater, &vec![0.into(); shape.len()]))?;
        Ok(Operand { reads, is_costly, ..Operand::new(first.ty, shape, elements) })
    }

    fn number(&mut self, digits: &str, kind: Option<&Expr>) -> Result<Value> {
        let scope = self.frame().scope;
        let ty = self.scopes.scalar(scope, &literal_type(digits, kind));
        let ty =
            ty.map_err(|what| self.refuse(format!("`{digits}` is {what}"), "write a decimal number of up to 8 bytes"))?;
        match kind {
            Some(kind) => _ = self.constant(kind),
            None if ty.is_integer() => {}
            None => self.test(type_test(if digits.contains('d') { "0d0" } else { "0.0" }, ty)),
        }
        if !ty.is_integer() {
            return Ok(Value::new(digits.replace('d', "e") + suffix(ty), ty));
        }
        let value: i64 =
            digits.parse().map_err(|_| self.refuse(format!("`{digits}` is too large"), "write it as a real"))?;
        Ok(match ty {
            Scalar::Long => Value { ty, text: format!("{value}L"), linear: value.into() },
            _ => Value::integer(value.into()).converted(ty),
        })
    }

    /// The second operand is evaluated only where it matters, as programs often expect.
    fn connective(&mut self, symbol: &'static str, [left, right]: &[Expr; 2]) -> Result<Operand> {
        let left = self.operand(left)?;
        let (right, steps) = self.apart(|restater| restater.operand(right))?;
        if steps.is_empty() || !left.shape.is_empty() || !right.shape.is_empty() {
            self.lines.extend(steps);
            let join = move |_: &mut Restater, both: &[Value]| {
                Ok(Value::new(format!("({} {symbol} {})", both[0].text, both[1].text), LOGICAL))
            };
            return self.elemental(vec![left, right], join);
        }
        let first = self.at(&left, &[])?;
        let result = self.local("holds", LOGICAL, Some(&first.text));
        self.line(format!("if ({}{}) {{", if symbol == "||" { "!" } else { "" }, result.text));
        let is_held = steps.iter().any(|line| line.only_runs);
        self.lines.extend(steps);
        let second = self.at(&right, &[])?;
        self.line(format!("{} = {}; }}", result.text, second.text));
        match is_held {
            true => Err(self.refuse("this condition needs a temporary array", "compute it in a statement of its own")),
            false => Ok(Operand::scalar(result)),
        }
    }

    pub fn operand(&mut self, expr: &Expr) -> Result<Operand> {
        let mut both = |[left, right]: &[Expr; 2]| {
            Ok::<_, crate::diagnostic::Error>(vec![self.operand(left)?, self.operand(right)?])
        };
        match expr {
            Expr::Number(digits, kind) => self.number(digits, kind.as_deref()).map(Operand::scalar),
            Expr::Logical(holds) => Ok(Operand::scalar(Value::new(u8::from(*holds).to_string(), LOGICAL))),
            Expr::Complex(halves) => {
                let halves = both(halves)?;
                self.elemental(halves, |_, halves| {
                    let ty = halves[0].ty.common(halves[1].ty).common(Scalar::FloatComplex);
                    Ok(complex([&halves[0], &halves[1]], ty))
                })
            }
            Expr::Designator(parts) => self.designated(parts),
            // A plus sign stands for the parentheses, which keep a compiler from regrouping reals.
            Expr::Parenthesised(inner) => {
                let is_compound = matches!(**inner, Expr::Binary(..));
                let inner = self.operand(inner)?;
                self.elemental(vec![inner], move |_, inner| match &inner[0] {
                    Value { text, ty, .. } if is_compound && !ty.is_integer() => {
                        Ok(Value::new(format!("(+{text})"), *ty))
                    }
                    other => Ok(other.clone()),
                })
            }
            &Expr::Unary(operator, ref inner) => {
                let inner = self.operand(inner)?;
                self.elemental(vec![inner], move |_, inner| {
                    let Value { text, ty, linear } = &inner[0];
                    Ok(match operator {
                        "-" => Value { linear: linear.times(&(-1).into()), ..Value::new(format!("(-{text})"), *ty) },
                        "+" => inner[0].clone(),
                        _ => Value::new(format!("(!{text})"), LOGICAL),
                    })
                })
            }
            Expr::Binary(".and.", operands) => self.connective("&&", operands),
            Expr::Binary(".or.", operands) => self.connective("||", operands),
            &Expr::Binary(operator, ref operands) => {
                let operands = both(operands)?;
                self.elemental(operands, move |_, both| {
                    let (left, right) = (&both[0].text, &both[1].text);
                    Ok(match operator {
                        "**" => power(&both[0], &both[1]),
                        "+" | "-" | "*" | "/" => arithmetic(operator, &both[0], &both[1]),
                        ".eqv." => Value::new(format!("(!{left} == !{right})"), LOGICAL),
                        ".neqv." => Value::new(format!("(!{left} != !{right})"), LOGICAL),
                        _ => Value::new(format!("({left} {} {right})", operator.replace('/', "!")), LOGICAL),
                    })
                })
            }
            Expr::Other(what) => {
                Err(self
                    .refuse(format!("{what} is not read"), "compute it before the region, or write it in another way"))
            }
            Expr::Triplet(_) | Expr::Star => {
                Err(self.refuse("a range stands where a value should", "declare the array"))
            }
        }
    }

    pub fn scalar(&mut self, expr: &Expr) -> Result<Value> {
        let operand = self.operand(expr)?;
        if !operand.shape.is_empty() {
            return Err(self.refuse("an array stands where one value should", "check that the file compiles"));
        }
        self.at(&operand, &[])
    }

    pub fn expect_integer(&self, operand: &Operand) -> Result<()> {
        match category(operand.ty) {
            Category::Integer => Ok(()),
            _ => Err(self.refuse(
                "a counter, a bound or a subscript is not an integer",
                "declare it as one, or convert it with `int`",
            )),
        }
    }

    pub fn integer(&mut self, expr: &Expr) -> Result<Linear> {
        let value = self.scalar(expr)?;
        self.expect_integer(&Operand::scalar(value.clone())).map(|()| value.linear)
    }
}
