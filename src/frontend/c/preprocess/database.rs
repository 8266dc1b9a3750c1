//! `compile_commands.json`, in which a build system says how it compiles each file.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::compiler::Compiler;
use super::compiler::arguments::{self, Argument, Role};
use crate::diagnostic::{Error, Result};

const NAME: &str = "compile_commands.json";
/// Options whose value is a path.
const PATHS: [&str; 8] = ["-isystem", "-isystem-after", "-iquote", "-idirafter", "-isysroot", "--sysroot", "-L", "-B"];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

fn is_same(a: &Path, b: &Path) -> bool {
    a.canonicalize().ok().is_some_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

impl Entry {
    /// The words that start the compiler, as in `ccache gcc`, and its arguments.
    fn command(&self) -> Result<(Vec<String>, Vec<Argument>)> {
        let incomplete = || {
            Error::refused(format!("the command for {} in {NAME} is incomplete", self.file.display()))
                .remedy("have the build system write the file again")
        };
        let words = self.arguments.clone().or_else(|| shlex::split(self.command.as_ref()?)).ok_or_else(incomplete)?;
        let words = arguments::expand_responses(&words, &self.directory)?;
        let is_program = |word: &&String| !word.starts_with('-') && arguments::file_role(word).is_none();
        let (program, rest) = words.split_at(words.iter().take_while(is_program).count());
        if program.is_empty() { Err(incomplete()) } else { Ok((program.to_vec(), arguments::parse(rest))) }
    }

    /// Bear also records the command with which clang starts its own front end.
    fn is_internal(&self) -> bool {
        self.command().is_ok_and(|(_, arguments)| arguments.first().is_some_and(|first| first.name == "-cc1"))
    }

    fn writes(&self, path: &Path) -> bool {
        let is_output = |argument: &Argument| argument.value_of("-o").is_some_and(|to| self.directory.join(to) == path);
        self.command().is_ok_and(|(_, arguments)| arguments.iter().any(is_output))
    }

    fn rooted(&self, path: &str) -> String {
        self.directory.join(path).display().to_string()
    }

    /// A word of unknown meaning, with the build's folder before what is plainly a path, as in `-specs=../my.specs`.
    fn with_paths_rooted(&self, word: &str) -> String {
        let root_part = |part: &str| {
            let (option, value) = part.split_at(part.rfind('=').map_or(0, |at| at + 1));
            let path = self.directory.join(value);
            let is_path = (value.contains('/') && path.exists()) || (value.contains('.') && path.is_file());
            if is_path { format!("{option}{}", path.display()) } else { part.to_owned() }
        };
        word.split(',').map(root_part).collect::<Vec<_>>().join(",")
    }

    /// The argument that reads the header `name` from any folder. Meson names only what it has precompiled, so the
    /// text is found through the entry that does that.
    fn forced_header(&self, option: &str, name: &str, arguments: &[Argument], all: &[Entry]) -> Argument {
        let path = self.directory.join(name);
        let precompiled: Vec<_> = match option {
            "-include-pch" if !path.with_extension("").is_file() => vec![path.clone()],
            "-include" if !path.exists() => {
                let folders = arguments.iter().filter_map(|argument| argument.value_of("-I")).chain(["."]);
                folders.map(|folder| self.directory.join(folder).join(format!("{name}.gch"))).collect()
            }
            _ => Vec::new(),
        };
        match precompiled.iter().find_map(|output| all.iter().find(|entry| entry.writes(output))) {
            Some(maker) => Argument::new("-include", &maker.directory.join(&maker.file).to_string_lossy()),
            None if path.exists() || option == "-include-pch" => Argument::new(option, &self.rooted(name)),
            // It is somewhere along the include path.
            None => Argument::new(option, name),
        }
    }

    /// The compiler as it can be run from any folder, on any file. `all` is the whole database.
    fn compiler(&self, all: &[Entry]) -> Result<Compiler> {
        let (program, arguments) = self.command()?;
        let is_source = |word: &str| is_same(&self.directory.join(word), &self.directory.join(&self.file));
        let root_program =
            |word: String| if word.contains('/') && !word.contains('=') { self.rooted(&word) } else { word };
        let program = program.into_iter().filter(|word| !is_source(word)).map(root_program).collect();
        let mut compiler = Compiler { program, flags: Vec::new(), ..Compiler::default() };
        for argument in arguments.iter().filter(|argument| !is_source(&argument.name)) {
            let flags = &mut compiler.flags;
            match (argument.role(), argument.name.as_str(), argument.value.as_deref()) {
                (Role::Output | Role::ProgramFile, ..) => {}
                (_, "-D", Some(definition)) => compiler.defines.push(definition.into()),
                (_, "-U", Some(name)) => {
                    compiler.defines.retain(|define| define.split(['=', '(']).next() != Some(name));
                    flags.push(format!("-U{name}"));
                }
                (_, "-I", Some(folder)) => compiler.includes.push(self.directory.join(folder)),
                (_, "-x", Some(target)) => flags.push(format!("-x{target}")),
                (Role::ForcedHeader, option, Some(name)) => {
                    flags.extend(self.forced_header(option, name, &arguments, all).words);
                }
                (_, option, Some(path)) if PATHS.contains(&option) => flags.extend([option.into(), self.rooted(path)]),
                (Role::Library, file, None) => flags.push(self.rooted(file)),
                _ => flags.extend(argument.words.iter().map(|word| self.with_paths_rooted(word))),
            }
        }
        Ok(compiler)
    }
}

/// The path and the entries of the database at `path`, or in that folder.
fn read(path: &Path) -> Result<(PathBuf, Vec<Entry>)> {
    let path = if path.is_dir() { path.join(NAME) } else { path.to_owned() };
    let unreadable = |cause: &dyn std::fmt::Display| {
        Error::unreadable(&path, cause)
            .remedy("make it with cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, or with bear -- make")
    };
    let bytes = std::fs::read(&path).map_err(|cause| unreadable(&cause))?;
    let text = bytes.strip_prefix(super::lex::BYTE_ORDER_MARK).unwrap_or(&bytes);
    let mut entries: Vec<Entry> = serde_json::from_slice(text).map_err(|cause| unreadable(&cause))?;
    entries.iter_mut().for_each(|entry| entry.directory = path.parent().unwrap_or(&path).join(&entry.directory));
    Ok((path, entries))
}

/// A source that a database lists.
pub struct Listed {
    /// Its canonical path.
    pub file: PathBuf,
    pub compiler: Compiler,
    /// The object that the build makes of it, or else the source.
    pub output: PathBuf,
}

/// Every source that the database lists and that exists, each with its first command.
pub fn whole_database(path: &Path) -> Result<Vec<Listed>> {
    let (_, entries) = read(path)?;
    let mut seen = std::collections::BTreeSet::new();
    let mut listed = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.is_internal()) {
        let is_source = arguments::file_role(&entry.file.to_string_lossy()) == Some(Role::ProgramFile);
        let Ok(file) = entry.directory.join(&entry.file).canonicalize() else { continue };
        if is_source && seen.insert(file.clone()) {
            let (_, arguments) = entry.command()?;
            let output = arguments.iter().find_map(|argument| Some(entry.directory.join(argument.value_of("-o")?)));
            listed.push(Listed { compiler: entry.compiler(&entries)?, output: output.unwrap_or(file.clone()), file });
        }
    }
    Ok(listed)
}

/// How the database at `path`, or in that folder, compiles `file`.
pub fn from_database(path: &Path, file: &Path, note: &mut dyn FnMut(&str)) -> Result<Compiler> {
    file.metadata().map_err(|cause| Error::unreadable(file, cause))?;
    let (path, entries) = read(path)?;
    let is_for_file = |entry: &&Entry| is_same(&entry.directory.join(&entry.file), file) && !entry.is_internal();
    let for_file: Vec<_> = entries.iter().filter(is_for_file).collect();
    let database = path.display();
    let name = file.display();
    let entry = for_file.first().ok_or_else(|| {
        Error::refused(format!("{database} does not say how to compile {name}"))
            .remedy("add the file to the build, or give its flags with --cflags, -D and -I")
    })?;
    let compiler = entry.compiler(&entries)?;
    if for_file.len() > 1 {
        note(&format!("note: {database} compiles {name} {} times; using the first", for_file.len()));
    }
    if compiler.flags.iter().rfind(|flag| flag.starts_with("-O")).is_none_or(|level| level == "-O0") {
        note(&format!(
            "note: {database} compiles {name} without optimisation; use a release build, or add --cflags=-O3"
        ));
    }
    Ok(compiler)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_keeps_its_meaning_in_another_folder() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        std::fs::write(at("k.c"), "").unwrap();
        std::fs::write(at("more.rsp"), "-isystem 'sys tem' -O2").unwrap();
        let command =
            "ccache bin/gcc -DA=1 -D B -UA -Iinc @more.rsp -MD -MF k.d -o k.o -c ./k.c -DS=\\\"x\\\" -std=c11";
        let entries = serde_json::json!([{"directory": folder.path(), "file": "k.c", "command": command}]);
        std::fs::write(at(NAME), entries.to_string()).unwrap();
        let compiler = from_database(folder.path(), &at("k.c"), &mut |note| panic!("{note}")).unwrap();
        assert_eq!(compiler.program, ["ccache", at("bin/gcc").to_str().unwrap()]);
        assert_eq!(compiler.flags, ["-UA", "-isystem", at("sys tem").to_str().unwrap(), "-O2", "-std=c11"]);
        assert_eq!((compiler.defines, compiler.includes), (vec!["B".to_owned(), "S=\"x\"".into()], vec![at("inc")]));
        let error = from_database(folder.path(), &at("more.rsp"), &mut |_| ()).unwrap_err();
        assert!(error.message.contains("does not say how to compile"));
    }
}
