//! Splits C text into tokens and directive lines. It accepts any bytes.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Name,
    Number,
    /// A string or character literal.
    Quoted,
    /// One byte of punctuation.
    Mark,
    /// A whole preprocessor line, without its line end.
    Directive,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub bytes: &'a [u8],
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.bytes.len()
    }

    /// Empty if the token is not UTF-8.
    pub fn text(&self) -> &'a str {
        std::str::from_utf8(self.bytes).unwrap_or_default()
    }

    pub fn is(&self, text: &str) -> bool {
        self.bytes == text.as_bytes()
    }

    /// The tokens of a directive after its `#`, with positions inside it.
    pub fn words(&self) -> Vec<Token<'a>> {
        if self.class == Class::Directive {
            Lexer { bytes: self.bytes, at: 1, fresh_line: false }.collect()
        } else {
            Vec::new()
        }
    }
}

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub fn tokens(bytes: &[u8]) -> Vec<Token<'_>> {
    let at = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    Lexer { bytes, at, fresh_line: true }.collect()
}

/// The tokens of a fragment, in which `#` is ordinary punctuation.
pub fn fragment(text: &str) -> Vec<Token<'_>> {
    Lexer { bytes: text.as_bytes(), at: 0, fresh_line: false }.collect()
}

pub fn names<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    tokens.iter().filter(|token| token.class == Class::Name).map(Token::text)
}

/// Whether the name is one of the keywords that statements and expressions use.
pub fn is_keyword(name: &str) -> bool {
    let keywords = "_Alignas _Alignof _Bool _Complex _Static_assert auto char const continue do double else enum float \
        for if int long register restrict short signed sizeof struct typeof union unsigned void while";
    keywords.split(' ').any(|keyword| keyword == name)
}

/// The text with each use of the variable `name` replaced, also in the macros that it defines. Fields, tags and macros' parameters
/// of that name stay.
pub fn rename(text: &str, name: &str, with: &str) -> String {
    let all = tokens(text.as_bytes());
    let mut result = String::new();
    let mut from = 0;
    for (at, token) in all.iter().enumerate() {
        let is_field = || {
            at > 0
                && ([".", "struct", "union", "enum"].iter().any(|word| all[at - 1].is(word))
                    || text[..all[at - 1].end()].ends_with("->"))
        };
        let is_parameter = |(head, _): (&str, &str)| names(&fragment(head)).skip(1).any(|other| other == name);
        let new = match token.text().strip_prefix("#define ") {
            Some(definition) if !definition.split_once(')').is_some_and(is_parameter) => {
                format!("#define {}", rename(definition, name, with))
            }
            _ if token.is(name) && !is_field() => with.to_owned(),
            _ => continue,
        };
        result = result + &text[from..token.start] + &new;
        from = token.end();
    }
    result + &text[from..]
}

/// The position of the bracket that closes the one at `open`, or the number of tokens.
pub fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += nesting(token);
        depth <= 0
    };
    tokens[open..].iter().position(closes).map_or(tokens.len(), |at| open + at)
}

/// 1 for an opening bracket, -1 for a closing one, and otherwise 0.
pub fn nesting(token: &Token) -> i32 {
    match token.bytes {
        b"(" | b"[" | b"{" => 1,
        b")" | b"]" | b"}" => -1,
        _ => 0,
    }
}

struct Lexer<'a> {
    bytes: &'a [u8],
    at: usize,
    fresh_line: bool,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    /// Skips a backslash at the end of a line.
    fn skip_splice(&mut self) -> bool {
        let length = [&b"\\\n"[..], b"\\\r\n"]
            .iter()
            .find(|splice| self.rest().starts_with(splice))
            .map_or(0, |splice| splice.len());
        self.at += length;
        length > 0
    }

    /// Skips spaces and comments. Unless `across_lines`, stops at a line end.
    fn skip_blank(&mut self, across_lines: bool) {
        loop {
            match self.rest() {
                [b'\n', ..] if !across_lines => return,
                [b'/', b'*', rest @ ..] => {
                    self.at += rest.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |at| at + 2) + 2
                }
                [b'/', b'/', ..] => {
                    while self.rest().first().is_some_and(|&byte| byte != b'\n') {
                        self.at += usize::from(!self.skip_splice());
                    }
                }
                [byte, ..] if byte.is_ascii_whitespace() || *byte == 0x0b => {
                    self.fresh_line |= *byte == b'\n';
                    self.at += 1;
                }
                _ if self.skip_splice() => {}
                _ => return,
            }
        }
    }

    fn skip_token(&mut self, first: u8) -> Class {
        self.at += 1;
        if first == b'"' || first == b'\'' {
            while let Some(&byte) = self.rest().first().filter(|&&byte| byte != b'\n') {
                if !self.skip_splice() {
                    self.at = (self.at + if byte == b'\\' { 2 } else { 1 }).min(self.bytes.len());
                }
                if byte == first {
                    break;
                }
            }
            return Class::Quoted;
        }
        let number = first.is_ascii_digit() || (first == b'.' && self.rest().first().is_some_and(u8::is_ascii_digit));
        if !number && !is_name_byte(first) {
            return Class::Mark;
        }
        while let Some(&byte) = self.rest().first() {
            let exponent_sign = b"+-".contains(&byte) && b"eEpP".contains(&self.bytes[self.at - 1]);
            let separator = byte == b'\'' && self.rest().get(1).is_some_and(u8::is_ascii_alphanumeric);
            if !(is_name_byte(byte) || (number && (byte == b'.' || exponent_sign || separator))) {
                break;
            }
            self.at += 1;
        }
        if number { Class::Number } else { Class::Name }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.skip_blank(true);
        let start = self.at;
        let &first = self.rest().first()?;
        let mut class = self.skip_token(first);
        if std::mem::take(&mut self.fresh_line) && first == b'#' {
            class = Class::Directive;
            self.skip_blank(false);
            while let Some(&byte) = self.rest().first().filter(|&&byte| byte != b'\n') {
                self.skip_token(byte);
                self.skip_blank(false);
            }
        }
        Some(Token { class, bytes: &self.bytes[start..self.at], start })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_strings_and_splices_hide_directives() {
        let text = b"/*\n#a*/ x \"#\\\"\" // c \\\n#b\n  # pragma /*\n*/ scop\r\n1e-3+y";
        let lexed: Vec<_> = tokens(text).iter().map(|token| (token.class, token.text())).collect();
        let expected = [
            (Class::Name, "x"),
            (Class::Quoted, "\"#\\\"\""),
            (Class::Directive, "# pragma /*\n*/ scop\r"),
            (Class::Number, "1e-3"),
            (Class::Mark, "+"),
            (Class::Name, "y"),
        ];
        assert_eq!(lexed, expected);
    }
}
