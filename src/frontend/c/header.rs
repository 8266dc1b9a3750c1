//! Finds the header that holds the loops, where the file that the user names does not.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::Request;
use super::parse::chunks::Chunks;
use super::preprocess::lex::{self, Class, Token};
use super::preprocess::nesting::{Content, Includer, Nested, Replacement, directives, is_once};
use super::preprocess::source::Source;
use super::preprocess::text::{Inclusion, Text};
use crate::diagnostic::{Error, Result};

/// The header, as `named` includes it, and a note for each other header whose regions are left alone.
pub fn locate(named: &Source, request: &Request) -> Result<Option<(Source, Vec<Error>)>> {
    let text = Text::new(named, &[], &HashMap::new(), &request.compiler)?;
    let holder = |offset: &usize| text.inclusions.iter().rposition(|inclusion| inclusion.span.contains(offset));
    let offsets: Vec<_> = match request.functions.first() {
        Some(name) => {
            let chunks = Chunks::new(&text.code);
            // A function's body may be a header too.
            let first_loop = |function| {
                let is_loop =
                    |token: &&Token| matches!(token.text(), "for" | "while") && holder(&token.start).is_some();
                chunks
                    .tokens_of(function)
                    .iter()
                    .find(is_loop)
                    .map_or(chunks.span(function).end - 1, |token| token.start)
            };
            chunks.definition(name).map(first_loop).into_iter().collect()
        }
        None => text.pragmas.iter().filter(|pragma| pragma.1 == "scop").map(|pragma| pragma.0).collect(),
    };
    let Some(chosen) = offsets.iter().map(holder).collect::<Option<Vec<_>>>().and_then(|all| all.first().copied())
    else {
        return Ok(None);
    };
    let mut header = request.compiler.read(Path::new(plain_name(&text.inclusions[chosen].file)))?;
    let refusal = || {
        Error::refused(format!("the loops are in {}, whose text cannot take the place of an #include", header.name()))
            .at(text.place(offsets[0]))
            .remedy(format!("name {} as the file, with --param for its sizes", header.name()))
    };
    let includer = Tree::new(named, &text.inclusions, chosen).includer().ok_or_else(refusal)?;
    let refusal = refusal();
    header.includer = Some(Arc::new(includer));
    let nested = Text::new(&header, &[], &HashMap::new(), &request.compiler);
    if !nested.is_ok_and(|nested| is_same_code(&text.code, &nested.code)) {
        return Err(refusal);
    }
    let is_elsewhere = |offset: &&usize| !is_same_file(text.origin(**offset).0, &header.name());
    let note = |&offset: &usize| {
        Error::refused(format!("one run changes one file, and that is {}", header.name()))
            .at(text.place(offset))
            .remedy("choose this region's function with --function")
    };
    let notes = offsets.iter().filter(is_elsewhere).map(note).collect();
    Ok(Some((header, notes)))
}

/// Strings may differ, since `__FILE__` may spell a path in another way.
fn is_same_code(one: &str, other: &str) -> bool {
    let words =
        |code| lex::fragment(code).into_iter().filter(|token| token.class != Class::Quoted).map(|token| token.bytes);
    words(one).eq(words(other))
}

fn plain_name(file: &str) -> &str {
    file.trim_start_matches("./")
}

fn is_same_file(one: &str, other: &str) -> bool {
    one == other
        || Path::new(one)
            .canonicalize()
            .is_ok_and(|one| Path::new(other).canonicalize().is_ok_and(|other| one == other))
}

/// The way from a folder to a file.
fn relative(folder: &Path, file: &Path) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    let file = file.parent()?.canonicalize().ok()?.join(file.file_name()?);
    let shared = folder.components().zip(file.components()).take_while(|(one, other)| one == other).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    Some(up.chain(file.components().skip(shared)).collect())
}

/// What an `#include` has between its quotes or brackets.
fn target<'a>(directive: &Token<'a>) -> Option<&'a str> {
    directive.text().split(['"', '<', '>']).nth(1)
}

/// The inclusions of a file, and those of them whose text is written out.
struct Tree<'a> {
    named: &'a Source,
    inclusions: &'a [Inclusion],
    chosen: usize,
    /// The text of each inclusion of a file of the user's.
    files: BTreeMap<usize, Vec<u8>>,
    nested: BTreeSet<usize>,
}

impl<'a> Tree<'a> {
    fn new(named: &'a Source, inclusions: &'a [Inclusion], chosen: usize) -> Tree<'a> {
        let own = inclusions.iter().enumerate().filter(|(_, inclusion)| !inclusion.is_system);
        let files = own.filter_map(|(at, inclusion)| Some((at, named.read_other(&inclusion.file)?))).collect();
        Tree { named, inclusions, chosen, files, nested: BTreeSet::new() }
    }

    fn is_header(&self, at: usize) -> bool {
        is_same_file(&self.inclusions[at].file, &self.inclusions[self.chosen].file)
    }

    /// The inclusion, and those that it lies in.
    fn way_to(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(at), |&at| self.inclusions[at].parent)
    }

    /// The macro that does the work of a nested file's `#pragma once`.
    fn once_macro(&self, at: usize) -> Option<String> {
        let has_pragma = directives(self.files.get(&at)?).iter().any(is_once);
        has_pragma.then(|| format!("POLYSEEK_ONCE_{at}"))
    }

    /// That macro, for a directive that may name a nested file again.
    fn repeated(&self, directive: &Token) -> Option<String> {
        let name: PathBuf =
            Path::new(target(directive)?).components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let is_named =
            |at: &&usize| Path::new(&self.inclusions[**at].file).canonicalize().is_ok_and(|file| file.ends_with(&name));
        self.nested.iter().filter(is_named).find_map(|&at| self.once_macro(at))
    }

    /// `None` if a system header or an option includes the header.
    fn includer(mut self) -> Option<Includer> {
        let mut wanted: Vec<_> = self.files.keys().copied().filter(|&at| self.is_header(at)).collect();
        while !wanted.is_empty() {
            let ways: Vec<_> = wanted.iter().flat_map(|&at| self.way_to(at)).collect();
            self.nested.extend(ways);
            let repeats = |bytes: &[u8]| directives(bytes).iter().any(|directive| self.repeated(directive).is_some());
            let others = self.files.iter().filter(|(at, bytes)| !self.nested.contains(at) && repeats(bytes));
            wanted = others.map(|(&at, _)| at).collect();
        }
        let sides = self.nested.iter().filter(|&&at| self.way_to(self.chosen).all(|on_way| on_way != at));
        let sites = sides.map(|&at| {
            let Inclusion { parent, last_line, .. } = self.inclusions[at];
            (self.name(Some(at)), (self.name(parent), last_line))
        });
        let is_reached =
            self.nested.contains(&self.chosen) && self.nested.iter().all(|&at| !self.inclusions[at].is_forced);
        let root = self.nest(None).filter(|_| is_reached)?;
        Some(Includer { path: self.named.path.clone(), root, sites: sites.collect() })
    }

    /// Of an inclusion, or of the named file.
    fn name(&self, at: Option<usize>) -> String {
        let at = at.map(|at| if self.is_header(at) { self.chosen } else { at });
        at.map_or_else(|| self.named.name(), |at| plain_name(&self.inclusions[at].file).to_owned())
    }

    fn nest(&self, at: Option<usize>) -> Option<Nested> {
        let bytes = at.map_or(Some(&self.named.bytes), |at| self.files.get(&at))?;
        let name = self.name(at);
        let mut children: Vec<_> =
            (0..self.inclusions.len()).filter(|&child| self.inclusions[child].parent == at).collect();
        children.retain(|&child| !self.inclusions[child].is_forced);
        let mut replacements = BTreeMap::new();
        for (position, directive) in directives(bytes).iter().enumerate() {
            let last_line = 1 + bytes[..directive.end()].iter().filter(|&&byte| byte == b'\n').count();
            let child = children.iter().copied().find(|&child| self.inclusions[child].last_line == last_line);
            let moved = self.moved(&name, directive).filter(|_| at.is_some());
            let (before, file, after) = match (child, self.repeated(directive), moved) {
                (Some(child), ..) if self.nested.contains(&child) => {
                    let once = self.once_macro(child).map(|once| format!("#ifndef {once}\n#define {once}\n"));
                    let after = if once.is_some() { "#endif\n" } else { "" };
                    (once.unwrap_or_default(), Some(self.nest(Some(child))?), after)
                }
                _ if is_once(directive) && at.is_some() => (String::new(), None, ""),
                (None, Some(once), moved) => {
                    let line = moved.unwrap_or_else(|| directive.text().to_owned());
                    (format!("#ifndef {once}\n{line}\n"), None, "#endif\n")
                }
                (_, _, Some(line)) => (line + "\n", None, ""),
                _ => continue,
            };
            replacements.insert(position, Replacement { before, file, after, next_line: last_line + 1 });
        }
        let nested_children = children.iter().filter(|child| self.nested.contains(child)).count();
        let is_whole =
            replacements.values().filter(|replacement| replacement.file.is_some()).count() == nested_children;
        let content = match at.filter(|&at| self.is_header(at)) {
            Some(at) => Content::Header { is_chosen: at == self.chosen },
            None => Content::Fixed(bytes.clone()),
        };
        is_whole.then_some(Nested { name, content, replacements })
    }

    /// For an `#include "..."` that finds a file beside `file`: one that finds it from the named file, if that differs.
    fn moved(&self, file: &str, directive: &Token) -> Option<String> {
        let name =
            target(directive).filter(|_| directive.words().get(1).is_some_and(|word| word.class == Class::Quoted))?;
        let beside = Some(Path::new(".").join(file).with_file_name(name)).filter(|beside| beside.is_file())?;
        let path = relative(self.named.folder(), &beside).filter(|path| path != Path::new(name))?;
        Some(format!("#include \"{}\"", path.display()))
    }
}
