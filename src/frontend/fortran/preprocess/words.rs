//! Small searches in the text of a statement.

pub fn is_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '$'
}

/// The names and numbers, each with its offset. Those in strings count too.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let all = text.split(|letter| !is_letter(letter)).filter(|word| !word.is_empty());
    all.map(move |word| (word.as_ptr() as usize - text.as_ptr() as usize, word))
}

pub fn mentions(text: &str, name: &str) -> bool {
    words(text).any(|(_, word)| word.eq_ignore_ascii_case(name))
}

/// What follows `keyword` and any blanks, if the text begins with it in any letter case.
pub fn after<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(keyword.len())?;
    head.eq_ignore_ascii_case(keyword).then(|| rest.trim_start())
}

/// The offsets of `mark` outside parentheses and strings. A parenthesis itself counts as outside.
pub fn outermost(text: &str, mark: char) -> impl Iterator<Item = usize> {
    let (mut depth, mut quote) = (0, None);
    let is_found = move |&(_, letter): &(usize, char)| {
        match (quote, letter) {
            (Some(open), _) => quote = quote.filter(|_| letter != open),
            (None, '\'' | '"') => quote = Some(letter),
            (None, '(') => depth += 1,
            (None, ')') => depth -= 1,
            _ => {}
        }
        letter == mark && quote.is_none() && depth == i32::from(letter == '(')
    };
    text.char_indices().filter(is_found).map(|(at, _)| at)
}

/// The parts between those marks.
pub fn split(text: &str, mark: char) -> Vec<&str> {
    let starts = [0].into_iter().chain(outermost(text, mark).map(|at| at + 1));
    starts.zip(outermost(text, mark).chain([text.len()])).map(|(start, end)| text[start..end].trim()).collect()
}
