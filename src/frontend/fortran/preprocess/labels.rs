//! Gives each loop that ends at a label an `end do` of its own.

use super::lines::Line;
use super::words::{after, is_letter, outermost};

/// The label of a statement such as `do 10, i = 1, n`, and the statement without it.
fn labelled_do(text: &str) -> Option<(u32, String)> {
    let is_name = |&colon: &usize| text[..colon].trim_end().chars().all(is_letter);
    let start = outermost(text, ':').next().filter(is_name).map_or(0, |colon| colon + 1);
    let rest = after(text[start..].trim_start(), "do")?;
    let control = rest.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let label = rest[..rest.len() - control.len()].parse().ok()?;
    let control = control.trim_start_matches([' ', '\t', ',']);
    // `do 10 i = 1.5` assigns to `do10i`.
    let is_loop = outermost(control, '=').next().is_none_or(|sign| outermost(&control[sign..], ',').next().is_some());
    is_loop.then(|| (label, format!("{} do {control}", &text[..start])))
}

pub fn close_loops(lines: Vec<Line>) -> Vec<Line> {
    let mut open = Vec::new();
    let mut closed = Vec::new();
    for mut line in lines {
        if let Some((label, text)) = labelled_do(&line.text) {
            open.push(label);
            line.text = text;
        }
        let ended = std::iter::from_fn(|| open.pop_if(|label| Some(*label) == line.label)).count();
        let is_end = after(&line.text, "end").and_then(|rest| after(rest, "do")).is_some() && !line.text.contains('=');
        let end = Line { text: "end do".into(), origin: line.origin.clone(), ..Line::default() };
        closed.push(line);
        closed.extend(std::iter::repeat_n(end, ended.saturating_sub(usize::from(is_end))));
    }
    closed
}
