//! One step with its arguments worked out, and the matching of those to a signature.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::term::{Constants, Value, join};
use crate::diagnostic::{Error, Place, Result};

#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<(Option<String>, Value)>,
    pub place: Place,
    /// The constants as they stand at this line. Texts may name them.
    pub constants: Arc<Constants>,
}

/// It is a line of a recipe again, with the constants that its texts name set before it.
impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let argument = |(name, value): &(Option<String>, Value)| {
            name.iter().map(|name| format!("{name}=")).collect::<String>() + &value.to_string()
        };
        let arguments = join(self.arguments.iter().map(argument));
        let quoted = arguments.split('"').skip(1).step_by(2);
        let words: Vec<_> = quoted.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
        for (name, value) in self.constants.iter().filter(|(name, _)| words.contains(&name.as_str())) {
            write!(out, "{name} = {value}; ")?;
        }
        write!(out, "{}({arguments})", self.name)
    }
}

/// A call's arguments by name. Those left out have no value.
pub struct Arguments<'a> {
    pub call: &'a Call,
    signature: &'static str,
    values: Vec<(&'static str, &'a Value)>,
}

impl Call {
    /// Matches a signature such as `tile(statement, level, size, control_loop=1)`.
    pub fn matched(&self, signature: &'static str) -> Result<Arguments<'_>> {
        let list = signature.split_once('(').map_or("", |parts| parts.1.trim_end_matches(')'));
        let formals: Vec<_> = list.split(", ").filter(|formal| !formal.is_empty()).collect();
        let name_of = |formal: &'static str| formal.split('=').next().unwrap_or(formal);
        let mut matched = Arguments { call: self, signature, values: Vec::new() };
        for (at, (key, value)) in self.arguments.iter().enumerate() {
            let formal = match key {
                Some(key) => formals.iter().find(|formal| name_of(formal) == key),
                None => formals.get(at),
            };
            match formal.map(|formal| name_of(formal)).filter(|name| matched.get(name).is_none()) {
                Some(name) => matched.values.push((name, value)),
                None => return Err(matched.misuse(format!("{} has no use for argument {}", self.name, at + 1))),
            }
        }
        match formals.iter().find(|formal| !formal.contains('=') && matched.get(formal).is_none()) {
            Some(missing) => Err(matched.misuse(format!("{} needs its argument `{missing}`", self.name))),
            None => Ok(matched),
        }
    }
}

impl<'a> Arguments<'a> {
    fn misuse(&self, message: String) -> Error {
        Error::refused(message).remedy(format!("write {}", self.signature))
    }

    pub fn get(&self, name: &str) -> Option<&'a Value> {
        self.values.iter().find(|pair| pair.0 == name).map(|pair| pair.1)
    }

    /// The error for an argument that is not `wanted`.
    pub fn unfit(&self, name: &str, wanted: &str) -> Error {
        let found = match self.get(name) {
            Some(Value::Bare(text)) => format!("`{text}`, which has no value"),
            other => other.map_or("nothing".into(), Value::to_string),
        };
        self.misuse(format!("`{name}` must be {wanted}, and is {found}"))
    }

    /// The argument, or else the default that the signature gives it.
    pub fn number(&self, name: &str, range: RangeInclusive<i64>) -> Result<i64> {
        let default = || {
            self.signature
                .split([' ', '(', ',', ')'])
                .find_map(|formal| formal.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
        };
        let found = self.get(name).map_or_else(default, |value| value.as_number());
        found
            .filter(|number| range.contains(number))
            .ok_or_else(|| self.unfit(name, &format!("from {} to {}", range.start(), range.end())))
    }

    /// A level from 1, as a depth from 0.
    pub fn depth(&self, name: &str) -> Result<usize> {
        self.number(name, 1..=99).map(|level| level as usize - 1)
    }

    /// A list, or one item by itself, or nothing.
    pub fn items(&self, name: &str) -> &'a [Value] {
        self.get(name).map_or(&[], Value::items)
    }

    pub fn numbers(&self, name: &str, range: RangeInclusive<i64>) -> Result<Vec<i64>> {
        let numbers = self.items(name).iter().map(|item| item.as_number().filter(|number| range.contains(number)));
        numbers
            .collect::<Option<_>>()
            .ok_or_else(|| self.unfit(name, &format!("a list of numbers from {} to {}", range.start(), range.end())))
    }

    pub fn texts(&self, name: &str) -> Result<Vec<&'a str>> {
        self.items(name)
            .iter()
            .map(Value::as_text)
            .collect::<Option<_>>()
            .ok_or_else(|| self.unfit(name, "text in quotes"))
    }

    pub fn text(&self, name: &str) -> Result<&'a str> {
        self.get(name).and_then(Value::as_text).ok_or_else(|| self.unfit(name, "text in quotes"))
    }
}

impl Value {
    pub fn as_number(&self) -> Option<i64> {
        if let Value::Number(number) = self { Some(*number) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) | Value::Bare(text) = self { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Value] {
        if let Value::List(items) | Value::Tuple(items) = self { items } else { std::slice::from_ref(self) }
    }
}
