//! Reads a recipe: calls and constants, one to a line, in a subset of Python's syntax.

use std::collections::BTreeMap;
use std::fmt;

use super::{FORMAT, Plan, Region, steps};
use crate::diagnostic::{Error, Place, Result};
use crate::schedule::{Cursor, Lexeme};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(i64),
    Text(String),
    List(Vec<Value>),
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Number(number) => write!(out, "{number}"),
            Value::Text(text) => write!(out, "\"{text}\""),
            Value::List(items) => write!(out, "[{}]", join(items)),
        }
    }
}

fn join(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
}

#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<Value>,
    pub place: Place,
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}({})", self.name, join(&self.arguments))
    }
}

pub struct Script {
    calls: Vec<Call>,
    constants: BTreeMap<String, i64>,
}

impl Script {
    /// `overrides` replace the values that the recipe gives its constants.
    pub fn parse(file: &str, text: &str, overrides: &BTreeMap<String, i64>) -> Result<Script> {
        let (mut cursor, mut script) =
            (Cursor::new(file, text), Script { calls: Vec::new(), constants: BTreeMap::new() });
        loop {
            let (offset, mut before) = (cursor.offset(), cursor.clone());
            let name = match cursor.advance()? {
                Lexeme::End => break,
                Lexeme::LineEnd | Lexeme::Mark(";") => continue,
                Lexeme::Name(name) => name,
                _ => {
                    return Err(before.error("expected a step, such as unroll(0, 2, 4), or a constant, such as T = 32"));
                }
            };
            if cursor.accept("=")? {
                let value = script.number(&mut cursor)?;
                if script.constants.insert(name.clone(), overrides.get(&name).copied().unwrap_or(value)).is_some() {
                    return Err(before.error(format!("`{name}` already has a value")));
                }
            } else {
                cursor.expect("(")?;
                let arguments = cursor.list(")", |cursor| script.value(cursor))?;
                script.calls.push(Call { name, arguments, place: cursor.place(offset) });
            }
            if !matches!(cursor.peek()?, Lexeme::End | Lexeme::LineEnd | Lexeme::Mark(";")) {
                return Err(cursor.error("expected the end of the line"));
            }
        }
        match overrides.keys().find(|name| !script.constants.contains_key(*name)) {
            Some(name) => Err(Error::refused(format!("--set {name}: {file} has no such constant"))
                .remedy(format!("add a line `{name} = ...` to the recipe"))),
            None => Ok(script),
        }
    }

    fn number(&self, cursor: &mut Cursor) -> Result<i64> {
        let mut before = cursor.clone();
        let value = cursor.affine(&|name| self.constants.get(name).map(|&value| value.into()));
        value
            .map_err(|error| error.remedy("give a name its value on an earlier line, and put text in quotes"))?
            .as_constant()
            .ok_or_else(|| before.error("expected a number"))
    }

    fn value(&self, cursor: &mut Cursor) -> Result<Value> {
        match cursor.peek()? {
            Lexeme::Quoted(text) => cursor.advance().map(|_| Value::Text(text)),
            _ if cursor.accept("[")? => cursor.list("]", |cursor| self.value(cursor)).map(Value::List),
            _ => self.number(cursor).map(Value::Number),
        }
    }

    /// A plan for each region that has steps, by its position.
    pub fn apply(&self, regions: &[Region]) -> Result<BTreeMap<usize, Plan>> {
        self.apply_first(regions, self.calls.len())
    }

    fn apply_first(&self, regions: &[Region], count: usize) -> Result<BTreeMap<usize, Plan>> {
        let (mut plans, mut current) = (BTreeMap::new(), 0);
        for call in &self.calls[..count] {
            let refuse = |message: String| Error::refused(message).at(call.place.clone());
            match (call.name.as_str(), &call.arguments[..]) {
                ("recipe", [Value::Number(1..=FORMAT)]) => {}
                ("recipe", _) => {
                    return Err(
                        refuse(format!("this polyseek reads recipes up to format {FORMAT}")).remedy("upgrade polyseek")
                    );
                }
                ("region", &[Value::Number(number)]) if (1..=regions.len() as i64).contains(&number) => {
                    current = number as usize - 1
                }
                ("region", _) => return Err(refuse(format!("expected a region from 1 to {}", regions.len()))),
                _ => {
                    let plan = plans.entry(current).or_insert_with(|| regions[current].unchanged());
                    steps::apply(plan, call, &self.constants).map_err(|error| error.at(call.place.clone()))?;
                }
            }
        }
        Ok(plans)
    }

    /// Gives `error`, which checking the plan of region `index` raised, the place of the step since
    /// which that plan has been illegal.
    pub fn blame(&self, regions: &[Region], index: usize, error: Error) -> Error {
        let is_legal = |count| {
            self.apply_first(regions, count)
                .is_ok_and(|plans| plans.get(&index).is_none_or(|plan| plan.check().is_ok()))
        };
        match (0..self.calls.len()).rfind(|&count| is_legal(count)) {
            Some(count) => error.at(self.calls[count].place.clone()),
            None => error,
        }
    }
}
