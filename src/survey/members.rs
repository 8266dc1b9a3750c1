//! Which of the files in a compilation database make up one program. A database may hold several programs, and
//! libraries of which each uses a part.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::input::Input;
use crate::diagnostic::{Error, Result};

/// The global names of an object file.
#[derive(Default)]
struct Symbols {
    defined: BTreeSet<String>,
    needed: BTreeSet<String>,
}

impl Symbols {
    fn of(object: &Path) -> Result<Symbols> {
        let output = Command::new("nm").args(["-P", "-g"]).arg(object).output().map_err(|cause| {
            Error::refused(format!("cannot run `nm`: {cause}")).remedy("install binutils, or name the program's files")
        })?;
        let mut symbols = Symbols::default();
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                [name, "U", ..] => symbols.needed.insert(name.to_owned()),
                // A weak reference takes nothing in.
                [name, kind, ..] if !["w", "v"].contains(&kind) => symbols.defined.insert(name.to_owned()),
                _ => false,
            };
        }
        Ok(symbols)
    }
}

/// The positions of the inputs that the user has named, of the one with `main`, and of all that those need, as a linker
/// takes them from a library. Of several that define a name, it is the one whose output lies nearest to that of `main`.
fn choose(inputs: &[&Input], symbols: &BTreeMap<usize, Symbols>) -> Result<BTreeSet<usize>> {
    let mains: Vec<_> = symbols.iter().filter(|(_, own)| own.defined.contains("main")).map(|(&at, _)| at).collect();
    let main = match (mains.iter().find(|&&at| inputs[at].is_named), &mains[..]) {
        (Some(&main), _) | (None, &[main]) => main,
        (None, []) => {
            return Err(Error::refused("no file of the program or of the database defines `main`")
                .remedy("name a file that does, and that compiles"));
        }
        (None, _) => {
            let names: Vec<_> = mains.iter().map(|&at| inputs[at].path.display().to_string()).collect();
            return Err(Error::refused(format!("the database has several programs: {}", names.join(", ")))
                .remedy("name the file that has the `main` that you mean"));
        }
    };
    let nearness = |at: usize| {
        let pairs = inputs[at].output.components().zip(inputs[main].output.components());
        pairs.take_while(|(one, other)| one == other).count()
    };
    let mut definers = BTreeMap::<&str, Vec<usize>>::new();
    for (&at, own) in symbols.iter().filter(|(at, _)| **at == main || !mains.contains(at)) {
        own.defined.iter().for_each(|name| definers.entry(name).or_default().push(at));
    }
    let mut members: BTreeSet<_> = (0..inputs.len()).filter(|&at| inputs[at].is_named).chain([main]).collect();
    let mut pending: Vec<_> = members.iter().copied().collect();
    while let Some(member) = pending.pop() {
        for name in symbols.get(&member).iter().flat_map(|own| &own.needed) {
            let choices = definers.get(name.as_str()).filter(|all| !all.iter().any(|at| members.contains(at)));
            if let Some(&nearest) = choices.and_then(|all| all.iter().rev().max_by_key(|&&at| nearness(at))) {
                members.insert(nearest);
                pending.push(nearest);
            }
        }
    }
    Ok(members)
}

/// The inputs that belong to the program, given the objects of those that compile.
pub fn members(inputs: &[&Input], objects: &BTreeMap<usize, PathBuf>) -> Result<BTreeSet<usize>> {
    if inputs.iter().all(|input| input.is_named) {
        return Ok((0..inputs.len()).collect());
    }
    let symbols = objects.iter().map(|(&at, object)| Ok((at, Symbols::of(object)?))).collect::<Result<_>>()?;
    choose(inputs, &symbols)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each unit is its path, what it defines and what it needs.
    fn chosen(units: &[(&str, &str, &str)], named: &[&str]) -> Result<Vec<usize>> {
        let input = |&(path, ..): &(&str, _, _)| Input {
            is_named: named.contains(&path),
            ..Input::named(path.into(), Default::default())
        };
        let inputs: Vec<_> = units.iter().map(input).collect();
        let names = |text: &str| text.split_whitespace().map(String::from).collect();
        let symbols = units.iter().map(|unit| Symbols { defined: names(unit.1), needed: names(unit.2) }).enumerate();
        choose(&inputs.iter().collect::<Vec<_>>(), &symbols.collect()).map(Vec::from_iter)
    }

    #[test]
    fn a_program_takes_what_it_needs_from_nearby() {
        let units = [
            ("a/main.c", "main", "init printf"),
            ("b/init.c", "init", "solve"),
            ("a/init.c", "init", "solve"),
            ("lib/solve.c", "solve", "init"),
            ("lib/unused.c", "malloc", ""),
            ("b/main.c", "main", "init"),
        ];
        assert_eq!(chosen(&units, &["a/main.c"]).unwrap(), [0, 2, 3]);
        assert_eq!(chosen(&units, &["b/main.c", "lib/unused.c"]).unwrap(), [1, 3, 4, 5]);
        assert_eq!(chosen(&units[..5], &["lib/solve.c"]).unwrap(), [0, 2, 3]);
        assert!(chosen(&units, &[]).unwrap_err().message.ends_with("several programs: a/main.c, b/main.c"));
    }
}
