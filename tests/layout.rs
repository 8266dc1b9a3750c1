//! The shape of the source: modules import one way, no folder has a ring among its files, and C stays at the ends.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A module imports only those before it. docs/architecture.md lists them in the same order.
const ORDER: [&str; 23] = [
    "diagnostic",
    "os",
    "stats",
    "math",
    "model",
    "frontend",
    "deps",
    "transform",
    "recipe",
    "lir",
    "lower",
    "edit",
    "backend",
    "space",
    "search",
    "exchange",
    "evaluate",
    "extend",
    "run",
    "survey",
    "report",
    "api",
    "cli",
];

/// The modules between the front and back ends, which hold structure and no C.
const MIDDLE: [&str; 10] =
    ["model", "deps", "transform", "recipe", "lir", "lower", "edit", "space", "search", "extend"];
/// What C has and a message has not. Code that writes C can hardly avoid them all.
const SIGNS_OF_C: [&str; 14] = [
    "#define",
    "#if",
    "#include",
    "#pragma omp",
    "__attribute",
    "__builtin",
    "_Static_assert",
    "(long)",
    "void *",
    "sizeof",
    "for (",
    "if (",
    "while (",
    "({{",
];
/// The front end's tools for searching and writing C.
const TOOLS_FOR_C: [&str; 7] = ["lex", "names_in", "rename", "grouped", "declare", "designate", "designate_first"];

/// A path from the crate's root, or as it is written.
type ModulePath = Vec<String>;

/// The paths that a file names, and its literals, outside its tests.
#[derive(Default)]
struct Names {
    used: Vec<ModulePath>,
    reexported: Vec<ModulePath>,
    literals: Vec<String>,
}

/// Every path in `tokens`, with `use a::{b, c}` multiplied out.
fn paths(tokens: &[TokenTree], prefix: &[String]) -> Vec<ModulePath> {
    let mut paths_seen = Vec::new();
    let mut current: Option<ModulePath> = None;
    let mut colons = 0;
    for token in tokens {
        let continued = if colons == 2 { current.take() } else { None };
        colons = if token.to_string() == ":" { colons + 1 } else { 0 };
        if colons == 0 {
            paths_seen.extend(current.take());
        }
        match token {
            TokenTree::Ident(name) => {
                current = Some([continued.unwrap_or(prefix.to_vec()), vec![name.to_string()]].concat())
            }
            TokenTree::Group(group) => {
                let inside: Vec<_> = group.stream().into_iter().collect();
                paths_seen.extend(paths(&inside, &continued.unwrap_or_default()));
            }
            _ => paths_seen.extend(continued),
        }
    }
    paths_seen.extend(current);
    paths_seen
}

/// Those of attributes, which include doc comments, are left out.
fn literals(tokens: &[TokenTree]) -> Vec<String> {
    let is_attribute =
        |at: usize| at > 0 && matches!(&tokens[at - 1], TokenTree::Punct(mark) if "#!".contains(mark.as_char()));
    let inside = |(at, token): (usize, &TokenTree)| match token {
        TokenTree::Literal(literal) => vec![literal.to_string()],
        TokenTree::Group(group) if is_attribute(at) && group.stream().to_string().starts_with("doc") => Vec::new(),
        TokenTree::Group(group) => literals(&Vec::from_iter(group.stream())),
        _ => Vec::new(),
    };
    tokens.iter().enumerate().flat_map(inside).collect()
}

/// The literals that look like C, and the tools for C that the file takes from the front end.
fn traces_of_c(file: &Names) -> Vec<&String> {
    // A semicolon alone is a separator in recipes.
    let is_statement = |literal: &str| literal.ends_with(";\"") && literal != "\";\"";
    let is_c = |literal: &&String| is_statement(literal) || SIGNS_OF_C.iter().any(|sign| literal.contains(sign));
    let from_front_end = file.used.iter().filter(|path| path.contains(&"frontend".into())).flatten();
    file.literals
        .iter()
        .filter(is_c)
        .chain(from_front_end.filter(|name| TOOLS_FOR_C.contains(&name.as_str())))
        .collect()
}

fn names(code: &str) -> Names {
    let tokens: Vec<_> = code.parse::<TokenStream>().unwrap().into_iter().collect();
    let ends_item = |token: &TokenTree| match token {
        TokenTree::Punct(mark) => mark.as_char() == ';',
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => false,
    };
    let mut names = Names::default();
    for item in tokens.split_inclusive(ends_item) {
        let has = |word: &str| item.iter().any(|token| token.to_string().replace(' ', "") == word);
        if has("use") && has("pub") {
            names.reexported.extend(paths(item, &[]));
        } else if !has("[cfg(test)]") && !has("mod") {
            names.used.extend(paths(item, &[]));
            names.literals.extend(literals(item));
        }
    }
    names
}

struct Crate(BTreeMap<ModulePath, Names>);

impl Crate {
    fn read(root: &Path) -> Crate {
        let mut files = BTreeMap::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(relative) = pending.pop() {
            let path = root.join(&relative);
            let mut module: ModulePath =
                relative.with_extension("").iter().map(|part| part.to_str().unwrap().into()).collect();
            if module.iter().any(|part| ["tests", "testing", "lib", "main"].contains(&part.as_str())) {
                continue;
            }
            if path.is_dir() {
                pending.extend(path.read_dir().unwrap().map(|entry| relative.join(entry.unwrap().file_name())));
            } else if path.extension().is_some_and(|suffix| suffix == "rs") {
                module.retain(|part| part != "mod");
                files.insert(module, names(&std::fs::read_to_string(path).unwrap()));
            }
        }
        Crate(files)
    }

    /// The file that defines what `path` names in the file `from`, through any re-exports.
    fn resolve(&self, from: &[String], path: &[String]) -> ModulePath {
        let mut module = from.to_vec();
        for (at, segment) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(segment)].concat();
            let reexport = self
                .0
                .get(&module)
                .and_then(|file| file.reexported.iter().find(|other| other.len() > 1 && other.last() == Some(segment)));
            match segment.as_str() {
                "crate" if path.len() > 1 => module.clear(),
                "super" if path.len() > 1 => _ = module.pop(),
                "self" => {}
                _ if self.0.contains_key(&child)
                    && (at > 0 || path.len() > 1)
                    && (at + 1 < path.len() || reexport.is_none()) =>
                {
                    module = child
                }
                _ if at == 0 && self.0.contains_key(&child) => return module,
                _ => return reexport.map_or(module.clone(), |target| self.resolve(&module, target)),
            }
        }
        module
    }

    /// For each folder, the imports among its files and subfolders. Its own file is called `mod`.
    fn imports(&self) -> BTreeMap<ModulePath, BTreeSet<(String, String)>> {
        let mut folders = BTreeMap::<_, BTreeSet<_>>::new();
        for (from, names) in &self.0 {
            for to in names.used.iter().map(|path| self.resolve(from, path)).filter(|to| to != from && !to.is_empty()) {
                let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
                let entry = |module: &[String]| module.get(shared).cloned().unwrap_or("mod".into());
                folders.entry(from[..shared].to_vec()).or_default().insert((entry(from), entry(&to)));
            }
        }
        folders
    }
}

/// The imports that lie on a ring, or between two.
fn rings(mut imports: BTreeSet<(String, String)>) -> BTreeSet<(String, String)> {
    loop {
        let before = imports.clone();
        imports.retain(|(from, to)| {
            before.iter().any(|other| other.1 == *from) && before.iter().any(|other| other.0 == *to)
        });
        if imports == before {
            return imports;
        }
    }
}

fn source() -> Crate {
    Crate::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"))
}

#[test]
fn modules_import_only_those_before_them() {
    let rank = |module: &str| {
        ORDER.iter().position(|listed| *listed == module).unwrap_or_else(|| panic!("{module} is not listed"))
    };
    let imports = &source().imports()[&Vec::new()];
    let backward: Vec<_> = imports.iter().filter(|(from, to)| rank(from) < rank(to)).collect();
    assert!(backward.is_empty(), "{backward:?}");
    assert!(imports.contains(&("frontend".into(), "model".into())));
}

#[test]
fn no_folder_has_a_ring() {
    let mut folders: BTreeMap<_, _> =
        source().imports().into_iter().map(|(folder, imports)| (folder.join("/"), rings(imports))).collect();
    assert!(folders.contains_key("frontend/c/extract"));
    folders.retain(|_, ring| !ring.is_empty());
    assert!(folders.is_empty(), "{folders:?}");
}

#[test]
fn a_ring_through_a_reexport_is_seen() {
    let files = [
        ("top", "mod a; mod b; mod c; pub use a::{A, f};"),
        ("top a", "use super::b::{self, B}; pub struct A;"),
        ("top b", "use super::c::C; fn g() { crate::top::f() }"),
        ("top c", "#[cfg(test)] mod tests { use super::A; }"),
    ];
    let small = Crate(files.map(|(module, code)| (module.split(' ').map(String::from).collect(), names(code))).into());
    let ring = rings(small.imports()[&vec!["top".to_owned()]].clone());
    assert_eq!(ring, [("a".into(), "b".into()), ("b".into(), "a".into())].into());
}

/// A tripwire and no proof: `format!("{a} + {b}")` passes.
#[test]
fn the_middle_neither_writes_nor_searches_c() {
    let source = source();
    let middle = source.0.iter().filter(|(module, _)| MIDDLE.contains(&module[0].as_str()));
    let mut traces: BTreeMap<_, _> = middle.map(|(module, file)| (module.join("/"), traces_of_c(file))).collect();
    assert!(traces.contains_key("extend/blocks"));
    traces.retain(|_, in_file| !in_file.is_empty());
    assert!(traces.is_empty(), "{traces:#?}");
}

#[test]
fn c_is_seen_in_code_and_not_in_comments_or_tests() {
    let file = names(
        r#"use crate::frontend::{Tree, names_in};
        /// for (;;) x++;
        fn f() { refuse("a loop; or two"); format!("long {x} = 0;"); cast("(long)") }
        #[cfg(test)] mod tests { const C: &str = "x++;"; }"#,
    );
    assert_eq!(traces_of_c(&file), ["\"long {x} = 0;\"", "\"(long)\"", "names_in"]);
}
