//! Whether code outside a construct may read what the construct leaves in a variable.
//!
//! That decides whether a private copy differs from the variable itself, which a build without OpenMP uses. The
//! function is read as written, so the answer holds for any build. It errs on the side of "it may".

use std::ops::Range;

use crate::frontend::c::preprocess::directive::Directive;
use crate::frontend::c::preprocess::lex::{self, Class, Token};
use crate::frontend::c::preprocess::pragmas::pragma_text;
use crate::frontend::c::preprocess::written::{Written, is_conditional};

/// A function's tokens, and those of them that are the construct.
pub struct Surroundings<'a> {
    pub tokens: &'a [Token<'a>],
    pub construct: Range<usize>,
    pub written: &'a Written,
}

impl Surroundings<'_> {
    fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", Token::text)
    }

    /// The position after the statement that begins at `start`.
    fn statement_end(&self, start: usize) -> usize {
        let tokens = self.tokens;
        let after_brackets = |open: usize| if open < tokens.len() { lex::closing(tokens, open) + 1 } else { open };
        let Some(first) = tokens.get(start) else { return tokens.len() };
        match first.text() {
            _ if first.class == Class::Directive => self.statement_end(start + 1),
            "{" => after_brackets(start),
            "for" | "while" | "switch" => self.statement_end(after_brackets(start + 1)),
            "do" => self.statement_end(self.statement_end(start + 1)),
            "if" => {
                let end = self.statement_end(after_brackets(start + 1));
                if self.word(end) == "else" { self.statement_end(end + 1) } else { end }
            }
            _ => {
                let mut at = start;
                while !matches!(self.word(at), ";" | "{" | "}" | "") {
                    at = if lex::nesting(&tokens[at]) > 0 { after_brackets(at) } else { at + 1 };
                }
                if self.word(at) == "{" { after_brackets(at) } else { at + usize::from(self.word(at) == ";") }
            }
        }
    }

    fn may_name(&self, at: usize, name: &str) -> bool {
        self.tokens[at].class == Class::Name && self.written.names_behind([self.word(at)]).contains(name)
    }

    /// Whether `name = value` begins at `at`, with a value that does not name it.
    fn is_assignment(&self, at: usize, name: &str) -> bool {
        let mut value = (at + 2..self.tokens.len()).take_while(|&at| self.word(at) != ";");
        self.word(at) == name
            && self.word(at + 1) == "="
            && self.word(at + 2) != "="
            && !value.any(|at| self.may_name(at, name))
    }

    /// Whether the name at `at` is declared there as a number without a value, as in `int i, j;`.
    fn is_bare_declarator(&self, at: usize) -> bool {
        let is_type = |word: &str| ["int", "long", "short", "unsigned", "float", "double", "size_t"].contains(&word);
        let mut before = self.tokens[..at].iter().rev();
        // Other bare names may stand before it.
        while let Some(token) = before.next().filter(|_| matches!(self.word(at + 1), ";" | ",")) {
            if !token.is(",") || before.next().is_none_or(|name| name.class != Class::Name) {
                return is_type(token.text());
            }
        }
        false
    }

    /// If the variable gets a new value at `at`, the end of the code that is sure to see that one.
    fn end_of_new_value(&self, at: usize, name: &str) -> Option<usize> {
        let directive = pragma_text(&self.tokens[at]).and_then(|pragma| Directive::read(&pragma).ok());
        if directive.is_some_and(|directive| directive.private.iter().any(|private| private == name)) {
            return Some(self.statement_end(at));
        }
        let previous = self.tokens[..at].iter().rfind(|token| pragma_text(token).is_none());
        let is_in_block = previous.is_some_and(|token| matches!(token.text(), ";" | "{" | "}"));
        let is_assigned = match self.word(at) {
            "for" => self.starts_with_assignment(at, name),
            _ => is_in_block && self.is_assignment(at, name),
        };
        let mut depth = 0;
        let leaves = |token: &Token| {
            depth += lex::nesting(token);
            depth < 0 || is_conditional(token) || token.is("case") || token.is("default")
        };
        let rest_of_block =
            || self.tokens[at..].iter().position(leaves).map_or(self.tokens.len(), |length| at + length);
        // A header that declares its counter leaves the outer variable alone.
        let is_declaration = self.word(at) == "for" && self.word(at + 3) != "=";
        let end = is_assigned.then(|| self.statement_end(at))?;
        Some(if is_in_block && !is_declaration { end.max(rest_of_block()) } else { end })
    }

    /// Whether the header of the loop at `at` begins by giving the variable a new value.
    fn starts_with_assignment(&self, at: usize, name: &str) -> bool {
        let mut start = (at + 2..self.tokens.len()).take_while(|&at| self.word(at) != ";");
        start.find(|&at| self.may_name(at, name)).is_some_and(|first| {
            let is_plain =
                first == at + 2 || self.word(first - 1) == "," || self.tokens[first - 1].class == Class::Name;
            is_plain && self.is_assignment(first, name)
        })
    }

    /// Whether the code in `range` may read the value that the variable has where that begins.
    fn reads(&self, range: Range<usize>, name: &str) -> bool {
        let mut at = range.start;
        while at < range.end.min(self.tokens.len()) {
            match self.end_of_new_value(at, name) {
                Some(end) => at = end.max(at + 1),
                None if self.may_name(at, name) && !self.is_assignment(at, name) && !self.is_bare_declarator(at) => {
                    return true;
                }
                None => at += 1,
            }
        }
        false
    }

    /// For a number or a pointer that is a local of the function.
    pub fn may_read_scalar(&self, name: &str) -> bool {
        let jumps = self.tokens.iter().any(|token| token.is("goto") || token.text().contains("setjmp"));
        let is_addressed = (2..self.tokens.len()).any(|at| {
            let operand = (at..self.tokens.len()).find(|&at| self.word(at) != "(");
            self.word(at - 1) == "&" && self.word(at - 2) != "&" && operand.is_some_and(|at| self.word(at) == name)
        });
        let is_loop_around = |&at: &usize| {
            matches!(self.word(at), "for" | "while" | "do") && self.statement_end(at) > self.construct.start
        };
        let mut next_passes = (0..self.construct.start).filter(is_loop_around);
        jumps
            || is_addressed
            || self.reads(self.construct.end..self.tokens.len(), name)
            || next_passes.any(|start| self.reads(start + 1..self.construct.start, name))
    }

    /// For an array or a struct, to which any use may leave a pointer.
    pub fn may_read_aggregate(&self, name: &str) -> bool {
        let declarator = self.tokens.iter().position(|token| token.is(name)).unwrap_or(0);
        self.reads(declarator + 1..self.construct.start, name) || self.reads(self.construct.end..usize::MAX, name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@;` stands for the construct.
    fn may_read(function: &str) -> bool {
        let tokens = lex::tokens(function.as_bytes());
        let at = tokens.iter().position(|token| token.is("@")).unwrap();
        let mut written = Written::default();
        written.add_file("k.c", b"#define SHOW put(t)\n");
        Surroundings { tokens: &tokens, construct: at..at + 2, written: &written }.may_read_scalar("t")
    }

    #[test]
    fn a_value_that_is_replaced_before_any_use_is_not_read() {
        for function in [
            "{ int t; @; }",
            "{ while (c) { int s, t; @; } }",
            "{ @; for (t = 0; t < n; t++) if (t) f(t); else g(t); }",
            "{ @; if (c) { t = 1; f(t); } }",
            "{ @; for (t = 0; t < n; t++) f(t); return t; }",
            "{ @;\n#pragma omp parallel private(t)\n{ if (c) t = 1; f(t); } }",
            "{ f(t); while (c) { t = 0; f(t); @; } }",
        ] {
            assert!(!may_read(function), "{function}");
        }
    }

    #[test]
    fn any_other_use_may_read_it() {
        for function in [
            "{ @; return t; }",
            "{ @; SHOW; }",
            "{ @; int s = f(a, t, b); }",
            "{ @; for (int t = 0; t < n; t++) f(t); return t; }",
            "{ @; if (c) for (t = 0; t < n; t++) f(t); return t; }",
            "{ @; t = t + 1; }",
            "{ @; if (c) t = 1; f(t); }",
            "{ @; if (c) { t = 1; } f(t); }",
            "{ @;\n#if A\n; t = 1;\n#endif\nf(t); }",
            "{ p = &t; @; f(*p); }",
            "{ while (c) { t = 0; while (d) { f(t); @; } } }",
            "{ for (t = 0; t < n; t++) { @; } }",
        ] {
            assert!(may_read(function), "{function}");
        }
    }
}
