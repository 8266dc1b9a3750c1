//! OpenMP directives as C's pragmas.

use std::collections::BTreeSet;

use super::state::{Construct, Restater};
use crate::diagnostic::Result;
use crate::frontend::fortran::parse::text::expression;
use crate::frontend::fortran::preprocess::words::{after, is_letter, outermost, split};

/// Each construct that is read, with its name in C and whether it is a block. Longer names come first.
const CONSTRUCTS: [(&str, &str, bool); 10] = [
    ("parallel do simd", "parallel for simd", false),
    ("parallel do", "parallel for", false),
    ("parallel", "parallel", true),
    ("do simd", "for simd", false),
    ("do", "for", false),
    ("simd", "simd", false),
    ("single", "single", true),
    ("master", "master", true),
    ("atomic", "atomic", false),
    ("barrier", "barrier", false),
];
const REDUCTIONS: [(&str, &str); 5] = [(".and.", "&&"), (".or.", "||"), ("iand", "&"), ("ior", "|"), ("ieor", "^")];

/// A pragma, and for one that starts a team the variables that it names.
pub type Pragma = Option<(String, Option<BTreeSet<String>>)>;

/// The construct that the text begins with, and the rest. Blanks between its words may be left out.
fn construct(text: &str) -> Option<((&'static str, &'static str, bool), &str)> {
    CONSTRUCTS.into_iter().find_map(|known| {
        let rest = known.0.split(' ').try_fold(text, after)?;
        let is_whole = !text[..text.len() - rest.len()].ends_with(is_letter) || !rest.starts_with(is_letter);
        is_whole.then_some((known, rest))
    })
}

/// Each clause's name in lower case, and what it has in parentheses.
fn clauses(mut text: &str) -> Vec<(String, &str)> {
    let mut all = Vec::new();
    loop {
        text = text.trim_start_matches([' ', '\t', ',']);
        let (name, rest) = text.split_at(text.find(|letter| !is_letter(letter)).unwrap_or(text.len()));
        let rest = rest.trim_start();
        let end = outermost(rest, ')').next().filter(|_| rest.starts_with('('));
        if name.is_empty() {
            all.extend((!text.is_empty()).then(|| (text.to_owned(), "")));
            return all;
        }
        all.push((name.to_lowercase(), end.map_or("", |end| rest[1..end].trim())));
        text = &rest[end.map_or(0, |end| end + 1)..];
    }
}

impl Restater {
    /// The C names of a clause's variables. They are added to `named`.
    fn listed(&mut self, list: &str, named: &mut BTreeSet<String>) -> Result<String> {
        let mut names = Vec::new();
        for written in split(list, ',') {
            let variable = self.operand(&expression(written))?;
            if !variable.shape.is_empty() || !variable.is_variable {
                let message = format!("each thread has its own `{written}`, which is not a plain number");
                return Err(self.refuse(message, "mark the loops inside the parallel one"));
            }
            names.push(self.at(&variable, &[])?.text);
        }
        named.extend(names.iter().cloned());
        Ok(names.join(", "))
    }

    fn clause(&mut self, name: &str, inside: &str, named: &mut BTreeSet<String>) -> Result<String> {
        let restated = match (name, inside.split_once([':', ','])) {
            ("nowait" | "update" | "shared" | "simdlen" | "aligned", _) => return Ok(String::new()),
            ("default", _) if ["shared", "none"].iter().any(|word| inside.eq_ignore_ascii_case(word)) => {
                return Ok(String::new());
            }
            ("private" | "firstprivate" | "lastprivate", _) => self.listed(inside, named)?,
            ("reduction", Some((operator, list))) => {
                let operator = operator.trim().to_lowercase();
                let known = REDUCTIONS.iter().find(|known| known.0 == operator);
                format!("{}: {}", known.map_or(operator.as_str(), |known| known.1), self.listed(list, named)?)
            }
            ("schedule", Some((policy, chunk))) => {
                format!("{}, {}", policy.to_lowercase(), self.scalar(&expression(chunk))?.text)
            }
            ("schedule" | "proc_bind", None) => inside.to_lowercase(),
            ("collapse" | "safelen", _) => self.step(Some(&expression(inside)))?.to_string(),
            ("if" | "num_threads", _) => self.scalar(&expression(inside))?.text,
            _ => {
                return Err(
                    self.refuse(format!("the clause `{name}` is not read"), "mark the loops inside the construct")
                );
            }
        };
        if matches!(name, "if" | "num_threads" | "proc_bind") {
            self.team_clauses.insert(format!(" {name}({inside})"));
        }
        Ok(format!(" {name}({restated})"))
    }

    fn directive(&mut self, text: &str) -> Result<()> {
        let unread = |restater: &Self| {
            restater
                .refuse(format!("the directive `{}` is not read", text.trim()), "mark the loops that do not hold it")
        };
        let text = after(text, "omp").ok_or_else(|| unread(self))?;
        let (is_end, text) = after(text, "end").map_or((false, text), |rest| (true, rest));
        let ((name, in_c, is_block), rest) = construct(text).ok_or_else(|| unread(self))?;
        let mut named = BTreeSet::new();
        let clauses = clauses(rest).into_iter().map(|(name, inside)| self.clause(&name, inside, &mut named));
        let pragma = format!("#pragma omp {in_c}{}", clauses.collect::<Result<String>>()?);
        let named = name.starts_with("parallel").then_some(named);
        match (is_end, is_block) {
            (true, false) => {}
            (true, true) => {
                let open = self.constructs.pop_if(|open| open.name == name).ok_or_else(|| {
                    self.refuse(
                        format!("the region holds only the end of this `{name}` construct"),
                        "mark all of it, or the loops inside",
                    )
                })?;
                self.lines.get_mut(open.pragma).into_iter().for_each(|line| line.text += &open.private_clause());
                self.line("}");
            }
            (false, true) => {
                self.constructs.push(Construct {
                    name: name.into(),
                    pragma: self.lines.len(),
                    named,
                    counters: Vec::new(),
                });
                self.line(pragma);
                self.line("{");
            }
            (false, false) if name == "barrier" => self.line(pragma),
            (false, false) => self.pending = Some((pragma, named)),
        }
        Ok(())
    }

    /// Restates the directives of the region that stand before this statement of its file.
    pub fn directives_before(&mut self, line: usize) -> Result<()> {
        if !self.is_in_region() {
            return Ok(());
        }
        let scopes = self.scopes.clone();
        let is_inside = |first: usize| self.file_lines.contains(&first);
        let directives =
            scopes.files[0].text.lines[line].directives.iter().filter(|directive| is_inside(directive.origin.first));
        let outer = std::mem::replace(&mut self.origin, line.min(self.region.end - 1));
        directives.collect::<Vec<_>>().into_iter().try_for_each(|directive| self.directive(&directive.text))?;
        self.origin = outer;
        Ok(())
    }

    /// Writes the pragma that waits, if `is_assignment` and it is for that. Otherwise none may be waiting.
    pub fn release_pragma(&mut self, is_assignment: bool) -> Result<()> {
        match self.pending.take() {
            Some((pragma, _)) if is_assignment && pragma.ends_with("atomic") => self.line(pragma),
            Some(_) => {
                return Err(self.refuse(
                    "a directive stands before this statement, and is not read there",
                    "mark the loops inside",
                ));
            }
            None => {}
        }
        Ok(())
    }

    /// Runs `work` for the body of a loop that has this pragma and this counter. In Fortran the counter of every loop in a team
    /// is private, unless a clause names it.
    pub fn sharing<T>(
        &mut self,
        pragma: &mut Pragma,
        counter: &str,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let named = pragma.as_ref().and_then(|(_, named)| named.clone());
        let starts_team = named.is_some();
        self.constructs.extend(starts_team.then(|| Construct {
            name: "parallel do".into(),
            pragma: 0,
            named,
            counters: Vec::new(),
        }));
        if let Some(Construct { named: Some(named), counters, .. }) =
            self.constructs.iter_mut().rfind(|open| open.named.is_some())
            && self.inputs.iter().any(|(input, _)| input.name == counter)
            && pragma.is_none()
            && named.insert(counter.into())
        {
            counters.push(counter.into());
        }
        let depth = self.constructs.len();
        let result = work(self)?;
        if self.constructs.len() != depth {
            return Err(self.refuse(
                "a construct begins in this loop and does not end in it",
                "check that the file compiles with OpenMP",
            ));
        }
        if let (Some((text, _)), Some(team)) = (pragma, self.constructs.pop_if(|_| starts_team)) {
            *text += &team.private_clause();
        }
        Ok(result)
    }
}
