//! Reads a recipe. The syntax is a straight-line subset of Python, together with the `key: value`
//! lines of CHiLL's older scripts. Nothing is executed.

use super::cursor::{Cursor, Lexeme};
use super::term::Term;
use crate::diagnostic::{Place, Result};

/// Older scripts write these as `source: f.c`.
const HEADERS: [&str; 5] = ["source", "dest", "procedure", "format", "loop"];
/// Blaming a line for an error takes the square of their number.
const LINE_LIMIT: usize = 20_000;
/// The reader recurses once for each `if`, so this bounds its stack.
const NESTING_LIMIT: usize = 20;

/// An argument, with its name if it is given as `name=value`.
pub type Argument = (Option<String>, Term);

#[derive(Clone, Debug)]
pub enum Form {
    Constant(String, Term),
    /// `NAME = param(...)`.
    Parameter(String, Vec<Argument>),
    Call(String, Vec<Argument>),
    /// `key: text`.
    Header(String, String),
    /// The lines that run if the term is not 0, and those that run if it is.
    If(Term, Vec<Line>, Vec<Line>),
}

#[derive(Clone, Debug)]
pub struct Line {
    pub form: Form,
    pub place: Place,
}

/// A recipe whose parameters have no values yet.
#[derive(Clone, Debug)]
pub struct Script {
    pub(super) file: String,
    pub(super) text: String,
    pub(super) lines: Vec<Line>,
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    lines: usize,
    nesting: usize,
}

impl Script {
    pub fn parse(file: &str, text: &str) -> Result<Script> {
        let lines = Reader { cursor: Cursor::new(file, text), lines: 0, nesting: 0 }.block(None).map_err(|error| {
            error.or_remedy("a recipe has steps such as tile(0, 2, 32), constants such as T = 32, and `if`")
        })?;
        Ok(Script { file: file.to_owned(), text: text.to_owned(), lines })
    }
}

impl Reader<'_> {
    /// The indentation of the next line that says something, if there is one.
    fn next_line(&mut self) -> Result<Option<usize>> {
        while self.cursor.peek()? == Lexeme::LineEnd {
            self.cursor.advance()?;
        }
        Ok((self.cursor.peek()? != Lexeme::End).then(|| self.cursor.indentation()))
    }

    /// The lines that are indented more than `outer`.
    fn block(&mut self, outer: Option<usize>) -> Result<Vec<Line>> {
        let mut lines = Vec::new();
        while let Some(indentation) = self.next_line()?.filter(|&width| Some(width) > outer) {
            let offset = self.cursor.offset();
            if !self.cursor.accept("if")? {
                lines.extend(self.simple_lines()?);
                continue;
            }
            let test = Term::read(&mut self.cursor)?;
            let then = self.branch(indentation)?;
            let has_else = self.next_line()? == Some(indentation) && self.cursor.accept("else")?;
            let otherwise = if has_else { self.branch(indentation)? } else { Vec::new() };
            lines.push(Line { form: Form::If(test, then, otherwise), place: self.cursor.place(offset) });
        }
        Ok(lines)
    }

    fn branch(&mut self, indentation: usize) -> Result<Vec<Line>> {
        self.cursor.expect(":")?;
        if self.cursor.peek()? != Lexeme::LineEnd {
            return self.simple_lines();
        }
        if self.nesting == NESTING_LIMIT || self.next_line()? <= Some(indentation) {
            return Err(self.cursor.error(format!("expected an indented line, at most {NESTING_LIMIT} `if`s deep")));
        }
        self.nesting += 1;
        self.block(Some(indentation)).inspect(|_| self.nesting -= 1)
    }

    /// What stands on one line, separated by semicolons.
    fn simple_lines(&mut self) -> Result<Vec<Line>> {
        let mut lines = Vec::new();
        while !matches!(self.cursor.peek()?, Lexeme::End | Lexeme::LineEnd) {
            let offset = self.cursor.offset();
            self.lines += 1;
            if self.lines > LINE_LIMIT {
                return Err(self.cursor.error(format!("the recipe has more than {LINE_LIMIT} steps")));
            }
            lines.extend(self.form()?.map(|form| Line { form, place: self.cursor.place(offset) }));
            if !self.cursor.accept(";")? && !matches!(self.cursor.peek()?, Lexeme::End | Lexeme::LineEnd) {
                return Err(self.cursor.error("expected the end of the line"));
            }
        }
        Ok(lines)
    }

    fn form(&mut self) -> Result<Option<Form>> {
        let mut before = self.cursor.clone();
        let cursor = &mut self.cursor;
        let Lexeme::Name(name) = cursor.advance()? else { return Err(before.error("expected a step or a constant")) };
        Ok(Some(match name.as_str() {
            "from" => {
                return ["chill", "import", "*"].into_iter().try_for_each(|word| cursor.expect(word)).map(|()| None);
            }
            "pass" => return Ok(None),
            "for" | "while" | "def" | "import" | "class" | "with" | "try" | "elif" => {
                return Err(before
                    .error(format!("a recipe is read as data, so it cannot use `{name}`"))
                    .remedy("write the steps out, one to a line"));
            }
            _ if HEADERS.contains(&name.as_str()) && cursor.accept(":")? => {
                Form::Header(name, cursor.rest_of_line().to_owned())
            }
            _ if cursor.accept("(")? => Form::Call(name, cursor.list(")", argument)?),
            "print" => match cursor.rest_of_line() {
                "" => Form::Call("print_code".into(), Vec::new()),
                what => Form::Call(format!("print_{what}"), Vec::new()),
            },
            _ if !cursor.accept("=")? => return Err(cursor.error("expected `(` or `=`")),
            _ if cursor.accept("param")? => {
                Form::Parameter(name, cursor.expect("(").and_then(|()| cursor.list(")", argument))?)
            }
            _ => Form::Constant(name, Term::read(cursor)?),
        }))
    }
}

fn argument(cursor: &mut Cursor) -> Result<Argument> {
    let mut ahead = cursor.clone();
    let lexeme = ahead.advance()?;
    if ahead.accept("=")?
        && let Lexeme::Name(name) = lexeme
    {
        *cursor = ahead;
        return Ok((Some(name), Term::read(cursor)?));
    }
    Ok((None, Term::read(cursor)?))
}
