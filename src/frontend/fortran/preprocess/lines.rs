//! Joins continued lines, drops comments and labels, and parts statements that share a line.

use std::sync::Arc;

use super::form::Layout;
use super::words::{after, split};
use crate::model::SourceForm;

/// Lines of a file, counted from 1.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub file: Arc<str>,
    pub first: usize,
    pub last: usize,
}

/// A comment that means something, without its sentinel: `pragma scop`, `omp parallel do`.
#[derive(Clone, Debug)]
pub struct Directive {
    pub text: String,
    pub origin: Origin,
}

/// One statement. The last of a file is empty, and holds the directives at its end.
#[derive(Clone, Debug, Default)]
pub struct Line {
    pub text: String,
    pub label: Option<u32>,
    pub origin: Origin,
    /// Those that stand before it.
    pub directives: Vec<Directive>,
    /// Whether only a build with OpenMP has all of it.
    pub is_conditional: bool,
}

const SENTINELS: [&str; 3] = ["omp", "acc", "pragma"];

/// What one line of the file is.
enum Physical<'a> {
    Comment,
    Directive { sentinel: &'static str, text: String, continues: bool },
    Code { label: &'a str, text: String, continues: bool, is_conditional: bool },
}

fn sentinel(after_dollar: &str) -> Option<(&'static str, &str)> {
    SENTINELS
        .into_iter()
        .find(|word| after(after_dollar, word).is_some())
        .map(|word| (word, &after_dollar[word.len()..]))
}

fn free(line: &str) -> Physical<'_> {
    let code =
        |text: &str, is_conditional| Physical::Code { label: "", text: text.into(), continues: false, is_conditional };
    let trimmed = line.trim_start();
    match trimmed.strip_prefix("!$") {
        Some(rest) if rest.starts_with([' ', '\t', '&']) => code(rest, true),
        Some(rest) => sentinel(rest).map_or(Physical::Comment, |(sentinel, text)| Physical::Directive {
            sentinel,
            text: text.into(),
            continues: false,
        }),
        None if trimmed.is_empty() || trimmed.starts_with('!') => Physical::Comment,
        None => code(line, false),
    }
}

fn fixed(line: &str, width: usize) -> Physical<'_> {
    let head = |text: &'_ str, count: usize| text.char_indices().nth(count).map_or(text.len(), |(at, _)| at);
    let after_mark = line.strip_prefix(['c', 'C', '*', '!']).or_else(|| line.trim_start().strip_prefix('!'));
    let after_dollar = after_mark.and_then(|rest| rest.strip_prefix('$'));
    if let Some((sentinel, rest)) = after_dollar.and_then(sentinel) {
        let continues = sentinel != "pragma" && !rest.starts_with([' ', '\t', '0']);
        let text = rest.chars().take(width - 5).skip(1).collect();
        return Physical::Directive { sentinel, text, continues };
    }
    let is_blank_field =
        |rest: &&str| rest.chars().take(3).all(|letter| " \t".contains(letter) || letter.is_ascii_digit());
    let conditional = after_dollar.filter(|_| !line.starts_with([' ', '\t'])).filter(is_blank_field);
    let (rest, columns) = conditional.map_or((line, 5), |rest| (rest, 3));
    let (label, mark, text) = match rest[..head(rest, columns + 1)].find('\t') {
        Some(tab) if rest[tab + 1..].starts_with(|digit| ('1'..='9').contains(&digit)) => ("", "+", &rest[tab + 2..]),
        Some(tab) => (&rest[..tab], "", &rest[tab + 1..]),
        None => {
            let [mark, text] = [columns, columns + 1].map(|count| head(rest, count));
            (&rest[..mark], &rest[mark..text], &rest[text..])
        }
    };
    let continues = !matches!(mark, "" | " " | "0");
    let text = &text[..head(text, width - 6)];
    let is_empty =
        !continues && label.trim().is_empty() && (text.trim().is_empty() || text.trim_start().starts_with('!'));
    if is_empty || label.contains(|letter: char| letter != ' ' && !letter.is_ascii_digit()) {
        return Physical::Comment;
    }
    // A name may be split only where the line is full.
    let padding = if text.chars().count() < width - 6 { " " } else { "" };
    Physical::Code { label, text: format!("{text}{padding}"), continues, is_conditional: conditional.is_some() }
}

/// The text before any comment. `quote` is that of a string which is open.
fn uncommented<'a>(text: &'a str, quote: &mut Option<char>) -> &'a str {
    for (at, letter) in text.char_indices() {
        match (*quote, letter) {
            (Some(open), _) if letter == open => *quote = None,
            (None, '\'' | '"') => *quote = Some(letter),
            (None, '!') => return &text[..at],
            _ => {}
        }
    }
    text
}

/// Adds a line of free form to `text`, and says whether another follows.
fn join_free(text: &mut String, line: &str) -> bool {
    let line = line.trim_start().strip_prefix('&').map_or_else(|| format!(" {line}"), String::from);
    let unfinished = line.trim_end().strip_suffix('&');
    text.push_str(unfinished.unwrap_or(&line));
    unfinished.is_some()
}

/// The statements of lines that each come with their file and number.
pub fn statements<'a>(physical: impl Iterator<Item = (Arc<str>, usize, &'a str)>, layout: Layout) -> Vec<Line> {
    let mut lines = Vec::<Line>::new();
    let mut directives = Vec::<Directive>::new();
    let (mut quote, mut is_open, mut is_directive_open) = (None, false, false);
    let is_fixed = layout.form == SourceForm::Fixed;
    for (file, number, line) in physical {
        let origin = Origin { file, first: number, last: number };
        match if is_fixed { fixed(line, layout.width) } else { free(line) } {
            Physical::Comment => {}
            Physical::Directive { sentinel, text, continues } => {
                if directives.is_empty() || !(continues || is_directive_open) {
                    directives.push(Directive { text: format!("{sentinel} "), origin });
                }
                let Some(last) = directives.last_mut() else { continue };
                last.origin.last = number;
                is_directive_open = join_free(&mut last.text, uncommented(&text, &mut None)) && !is_fixed;
            }
            Physical::Code { label, text, continues, is_conditional } => {
                if lines.is_empty() || !(continues || is_open) {
                    quote = None;
                    let label = label.replace(' ', "").parse().ok();
                    lines.push(Line { label, origin, directives: std::mem::take(&mut directives), ..Line::default() });
                }
                let Some(last) = lines.last_mut() else { continue };
                last.origin.last = number;
                last.is_conditional |= is_conditional;
                match uncommented(&text, &mut quote) {
                    text if is_fixed => last.text.push_str(text),
                    text => is_open = join_free(&mut last.text, text),
                }
            }
        }
    }
    let end = Line { directives, ..Line::default() };
    lines.into_iter().flat_map(parted).chain([end]).collect()
}

/// The statements between a line's semicolons, without their labels.
fn parted(mut line: Line) -> Vec<Line> {
    let whole = std::mem::take(&mut line.text);
    let parts = split(&whole, ';').into_iter().enumerate().filter(|(at, part)| *at == 0 || !part.is_empty());
    let statement = |(_, part): (usize, &str)| {
        let text = part.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let label = line.label.take().or(part[..part.len() - text.len()].parse().ok());
        let directives = std::mem::take(&mut line.directives);
        Line { text: text.trim().into(), label, directives, ..line.clone() }
    };
    parts.map(statement).collect()
}

impl Directive {
    /// Its words in lower case, with single blanks.
    pub fn words(&self) -> String {
        self.text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
    }
}
