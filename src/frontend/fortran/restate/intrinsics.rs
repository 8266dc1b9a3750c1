//! The intrinsic functions that work element by element, and those that ask for an array's bounds.

use super::linear::Linear;
use super::operators::{arithmetic, common, complex, suffix};
use super::state::{Operand, Restater, Value};
use crate::diagnostic::{Error, Result};
use crate::frontend::fortran::parse::syntax::{Argument, Category, Expr};
use crate::frontend::fortran::resolve::kinds::{category, kind, scalar};
use crate::model::Scalar;

/// Those that C has under the same name. The first few also take complex numbers.
const LIBRARY: [&str; 18] = [
    "sqrt", "exp", "log", "sin", "cos", "tan", "log10", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "erf",
    "erfc", "hypot", "atanh",
];
const WITH_COMPLEX: usize = 5;

/// Each generic name, with the older ones that are for one type.
const SPECIFIC: [(&str, &str); 31] = [
    ("abs", "iabs dabs cabs cdabs zabs"),
    ("sqrt", "dsqrt csqrt cdsqrt zsqrt"),
    ("exp", "dexp cexp cdexp zexp"),
    ("log", "alog dlog clog cdlog zlog"),
    ("log10", "alog10 dlog10"),
    ("sin", "dsin csin"),
    ("cos", "dcos ccos"),
    ("tan", "dtan"),
    ("asin", "dasin"),
    ("acos", "dacos"),
    ("atan", "datan"),
    ("atan2", "datan2"),
    ("sinh", "dsinh"),
    ("cosh", "dcosh"),
    ("tanh", "dtanh"),
    ("erf", "derf"),
    ("erfc", "derfc"),
    ("max", "max0 amax1 dmax1"),
    ("min", "min0 amin1 dmin1"),
    ("mod", "amod dmod"),
    ("sign", "isign dsign"),
    ("dim", "idim ddim"),
    ("int", "ifix idint"),
    ("nint", "idnint"),
    ("aint", "dint"),
    ("anint", "dnint"),
    ("real", "float sngl"),
    ("dble", "dfloat dreal"),
    ("aimag", "dimag imag"),
    ("conjg", "dconjg"),
    ("ieor", "xor"),
];

/// The names of the arguments of those that take a kind, or that are often called with keywords.
fn keywords(name: &str) -> &'static [&'static str] {
    match name {
        "int" | "nint" | "floor" | "ceiling" | "real" | "aint" | "anint" => &["a", "kind"],
        "cmplx" | "dcmplx" => &["x", "y", "kind"],
        "merge" => &["tsource", "fsource", "mask"],
        "size" | "lbound" | "ubound" => &["array", "dim", "kind"],
        "sum" | "product" | "maxval" | "minval" => &["array", "dim", "mask"],
        "count" | "any" | "all" => &["mask", "dim"],
        "spread" => &["source", "dim", "ncopies"],
        _ => &[],
    }
}

fn call(function: &str, arguments: &[Value], ty: Scalar) -> Value {
    let texts: Vec<_> = arguments.iter().map(|argument| argument.text.as_str()).collect();
    Value::new(format!("{function}{}({})", suffix(arguments[0].ty), texts.join(", ")), ty)
}

fn choice(test: &str, yes: &Value, no: &Value) -> Value {
    Value::new(format!("({test} ? {} : {})", yes.text, no.text), yes.ty)
}

fn extreme(name: &str, one: Value, other: Value) -> Value {
    let ty = common(one.ty, other.ty);
    let both = [one.converted(ty), other.converted(ty)];
    let test = format!("{} {} {}", both[0].text, if name == "max" { '>' } else { '<' }, both[1].text);
    if ty.is_integer() { choice(&test, &both[0], &both[1]) } else { call(&format!("f{name}"), &both, ty) }
}

/// `wanted` is the kind that the call names. `defaults` are those of integers and reals. `None` if it is not read.
fn element(name: &str, values: &[Value], wanted: Option<i64>, defaults: [i64; 3]) -> Option<Value> {
    use Category::{Complex, Integer, Real};
    let first = values.first()?;
    let (text, ty) = (&first.text, first.ty);
    let half = scalar(Real, kind(ty));
    let integer = scalar(Integer, wanted.unwrap_or(defaults[0]));
    let real_part =
        || if category(ty) == Complex { Some(call("creal", &values[..1], half?)) } else { Some(first.clone()) };
    let negated = |value: &Value| Value::new(format!("(-{})", value.text), value.ty);
    let zero = Value::integer(0.into());
    Some(match (name, category(ty), &values[1..]) {
        ("abs", Integer, []) => choice(&format!("{text} < 0"), &negated(first), first),
        ("abs", Real, []) => call("fabs", values, ty),
        ("abs", Complex, []) => call("cabs", values, half?),
        ("min" | "max", Integer | Real, [_, ..]) => {
            values.iter().cloned().reduce(|one, other| extreme(name, one, other))?
        }
        ("dim", Integer | Real, [other]) => extreme("max", arithmetic("-", first, other), zero),
        ("mod", Integer, [other]) => arithmetic("%", first, other),
        ("mod", Real, [_]) => call("fmod", values, ty),
        ("modulo", Integer, [other]) => arithmetic("%", &arithmetic("+", &arithmetic("%", first, other), other), other),
        ("modulo", Real, [_]) => call("polyseek_modulo", values, ty),
        ("sign", Real, [_]) => call("copysign", values, ty),
        ("sign", Integer, [other]) => choice(&format!("({text} < 0) != ({} < 0)", other.text), &negated(first), first),
        ("int", Integer | Real | Complex, []) => real_part()?.converted(integer?),
        ("nint", Real, []) => call("lround", values, Scalar::Long).converted(integer?),
        ("floor", Real, []) => call("floor", values, ty).converted(integer?),
        ("ceiling", Real, []) => call("ceil", values, ty).converted(integer?),
        ("aint" | "anint", Real, []) => call(if name == "aint" { "trunc" } else { "round" }, values, ty)
            .converted(scalar(Real, wanted.unwrap_or(kind(ty)))?),
        ("real", Integer | Real | Complex, []) => {
            let usual = if category(ty) == Complex { kind(ty) } else { defaults[1] };
            real_part()?.converted(scalar(Real, wanted.unwrap_or(usual))?)
        }
        ("dble", Integer | Real | Complex, []) => real_part()?.converted(scalar(Real, defaults[2])?),
        ("cmplx" | "dcmplx", Integer | Real | Complex, rest @ ([] | [_])) => {
            let result = scalar(Complex, wanted.unwrap_or(defaults[if name == "cmplx" { 1 } else { 2 }]))?;
            if category(ty) == Complex {
                first.clone().converted(result)
            } else {
                complex([first, rest.first().unwrap_or(&zero)], result)
            }
        }
        ("aimag", Complex, []) => call("cimag", values, half?),
        ("conjg", Complex, []) => call("conj", values, ty),
        ("merge", _, [other, mask]) => choice(&mask.text, first, other),
        ("iand", Integer, [other]) => arithmetic("&", first, other),
        ("ior", Integer, [other]) => arithmetic("|", first, other),
        ("ieor", Integer, [other]) => arithmetic("^", first, other),
        ("not", Integer, []) => Value::new(format!("(~{text})"), ty),
        ("atan", Real, [_]) => call("atan2", values, ty),
        (_, Real, _) if LIBRARY.contains(&name) => call(name, values, ty),
        (_, Complex, []) if LIBRARY[..WITH_COMPLEX].contains(&name) => call(&format!("c{name}"), values, ty),
        _ => return None,
    })
}

impl Restater {
    pub fn unread_call(&self, name: &str) -> Error {
        let message = format!(
            "this call of `{name}` is not read: it is no intrinsic that polyseek knows, and no procedure whose source it has"
        );
        self.refuse(message, "call it before the region, or write its statements in the region")
    }

    /// The arguments in the order of their `names`.
    pub fn in_order(&self, callee: &str, names: &[&str], arguments: &[Argument]) -> Result<Vec<Option<Expr>>> {
        let mut ordered = vec![None; names.len().max(arguments.len())];
        for (at, Argument { keyword, value }) in arguments.iter().enumerate() {
            let at = keyword.as_ref().map_or(Some(at), |keyword| names.iter().position(|name| name == keyword));
            ordered[at.ok_or_else(|| self.unread_call(callee))?] = Some(value.clone());
        }
        Ok(ordered)
    }

    /// The dimension that an argument names, counted from 0.
    pub fn dimension(&mut self, dim: &Expr, rank: usize) -> Result<usize> {
        let at = self
            .step(Some(dim))?
            .as_constant()
            .and_then(|number| usize::try_from(number - 1).ok())
            .filter(|&at| at < rank);
        at.ok_or_else(|| self.refuse("this dimension is not a constant", "write its number"))
    }

    fn inquiry(&mut self, name: &str, arguments: &[Option<Expr>]) -> Result<Value> {
        let [Some(array), dim, None] = arguments else { return Err(self.unread_call(name)) };
        let records = array.as_name().map(|name| self.record_bounds(name)).transpose()?.flatten();
        let (shape, lowers) = match (array, records) {
            (_, Some([shape, lowers])) => (shape, lowers),
            (Expr::Designator(parts), _) if parts.last().is_some_and(|last| last.arguments.is_none()) => {
                let whole = self.whole(parts)?;
                let rank = whole.subscripts.iter().take_while(|subscript| subscript.is_none()).count();
                let at = dim.as_ref().map(|dim| self.dimension(dim, rank)).transpose()?;
                self.rely_on_bounds(&whole, name != "lbound" && at.is_none_or(|at| at + 1 == whole.lowers.len()))?;
                let is_plain = whole
                    .input
                    .is_none_or(|index| self.inputs[index].0.pieces.last().is_some_and(|piece| piece.1 == rank));
                if !is_plain {
                    return Err(self.unread_call(name));
                }
                (whole.operand.shape[..rank].to_vec(), whole.lowers[..rank].to_vec())
            }
            _ => {
                let at_least_0 = |extent: &Linear| Linear::of(&format!("({extent} > 0 ? {extent} : 0)"));
                let shape: Vec<_> = self.operand(array)?.shape.iter().map(at_least_0).collect();
                (shape.clone(), vec![1.into(); shape.len()])
            }
        };
        let at = dim.as_ref().map(|dim| self.dimension(dim, shape.len())).transpose()?;
        // An empty array has other bounds than those declared, so the guard rules it out.
        if matches!(array, Expr::Designator(parts) if parts.last().is_some_and(|last| last.arguments.is_none())) {
            shape
                .iter()
                .filter(|extent| **extent != Linear::default())
                .for_each(|extent| self.require_elements(extent));
        }
        Ok(Value::integer(match (name, at) {
            ("size", None) => shape.iter().fold(1.into(), |all: Linear, extent| all.times(extent)),
            ("size", Some(at)) => shape[at].clone(),
            ("lbound", Some(at)) => lowers[at].clone(),
            ("ubound", Some(at)) => lowers[at].plus(1, &shape[at]).plus(-1, &1.into()),
            _ => return Err(self.unread_call(name)),
        }))
    }

    /// A limit of the type of an argument, which is not evaluated.
    fn limit(&mut self, name: &str, model: &Expr) -> Result<Value> {
        let (Operand { ty, .. }, _) = self.rehearse(|restater| restater.operand(model))?;
        let text = match (name, ty) {
            ("huge", Scalar::Int) => i32::MAX.to_string(),
            ("huge", Scalar::Float) => format!("{:e}f", f32::MAX),
            ("huge", Scalar::Double) => format!("{:e}", f64::MAX),
            ("tiny", Scalar::Float) => format!("{:e}f", f32::MIN_POSITIVE),
            ("tiny", Scalar::Double) => format!("{:e}", f64::MIN_POSITIVE),
            ("epsilon", Scalar::Float) => format!("{:e}f", f32::EPSILON),
            ("epsilon", Scalar::Double) => format!("{:e}", f64::EPSILON),
            _ => return Err(self.unread_call(name)),
        };
        Ok(Value::new(text, ty))
    }

    pub fn intrinsic(&mut self, written: &str, arguments: &[Argument]) -> Result<Operand> {
        let generic = SPECIFIC.iter().find(|(_, older)| older.split(' ').any(|own| own == written));
        let name = generic.map_or(written, |(generic, _)| generic).to_owned();
        let mut arguments = self.in_order(written, keywords(&name), arguments)?;
        match (name.as_str(), &arguments[..]) {
            ("size" | "lbound" | "ubound", _) => return self.inquiry(&name, &arguments).map(Operand::scalar),
            ("huge" | "tiny" | "epsilon", [Some(model)]) => return self.limit(&name, model).map(Operand::scalar),
            ("sum" | "product" | "count" | "maxval" | "minval" | "any" | "all", _)
            | ("dot_product" | "matmul" | "transpose" | "spread", _) => {
                return self.transformed(&name, &arguments);
            }
            _ => {}
        }
        self.intrinsics.extend((!["dble", "dcmplx", "dim"].contains(&name.as_str())).then(|| name.clone()));
        self.intrinsics.extend((name == "atan").then(|| "atan2".into()));
        let kind = keywords(&name).iter().position(|&keyword| keyword == "kind").and_then(|at| arguments[at].take());
        let wanted = kind.map(|kind| self.constant(&kind).ok_or_else(|| self.unread_call(written))).transpose()?;
        let operands = arguments.iter().flatten().map(|argument| self.operand(argument)).collect::<Result<_>>()?;
        let defaults = self.scopes.default_kinds;
        if wanted.is_none() && matches!(name.as_str(), "real" | "cmplx" | "dble" | "dcmplx") {
            self.operand(&Expr::Number(if name.starts_with('d') { "0d0" } else { "0.0" }.into(), None))?;
        }
        self.elemental(operands, move |restater, values| {
            element(&name, values, wanted, defaults).ok_or_else(|| restater.unread_call(&name))
        })
    }
}
