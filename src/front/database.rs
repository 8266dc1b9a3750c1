//! `compile_commands.json`, in which a build system says how it compiles each file.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Compiler;
use crate::diagnostic::{Error, Result};

const NAME: &str = "compile_commands.json";
/// Options that are about the build's own outputs, without a value and with one.
const DROPPED: [&str; 9] = ["-c", "-S", "-E", "-MD", "-MMD", "-MP", "-save-temps", "--coverage", "--"];
const DROPPED_WITH_VALUE: [&str; 6] = ["-o", "-MF", "-MT", "-MQ", "-MJ", "-x"];
/// Options whose value is a path.
const PATHS: [&str; 10] =
    ["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-isysroot", "--sysroot", "-L", "-B"];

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
    /// Its command, with the contents of response files in place of their names.
    fn words(&self) -> Option<Vec<String>> {
        let expand = |word: String| match word.strip_prefix('@') {
            Some(name) => shlex::split(&std::fs::read_to_string(self.directory.join(name)).ok()?),
            None => Some(vec![word]),
        };
        let words = self.arguments.clone().or_else(|| shlex::split(self.command.as_ref()?))?;
        Some(words.into_iter().map(expand).collect::<Option<Vec<_>>>()?.concat())
    }

    /// The compiler as it can be run from any folder, on any file.
    fn compiler(&self) -> Option<Compiler> {
        let is_source = |word: &String| is_same(&self.directory.join(word), &self.directory.join(&self.file));
        let rooted = |path: &str| self.directory.join(path).display().to_string();
        let mut words = self.words()?.into_iter().filter(|word| !is_source(word)).peekable();
        let program = std::iter::from_fn(|| words.next_if(|word| !word.starts_with('-')));
        let program: Vec<_> = program.map(|word| if word.contains('/') { rooted(&word) } else { word }).collect();
        let mut compiler = Compiler { program, flags: Vec::new(), defines: Vec::new(), includes: Vec::new() };
        while let Some(word) = words.next() {
            let valued = PATHS.into_iter().chain(DROPPED_WITH_VALUE).chain(["-D", "-U"]);
            let Some(option) = valued.into_iter().find(|option| word.starts_with(option)) else {
                let is_dropped = DROPPED.contains(&word.as_str()) || word.starts_with("-Wp,-M");
                compiler.flags.extend((!is_dropped).then_some(word));
                continue;
            };
            let joined = word[option.len()..].trim_start_matches('=');
            let value = if joined.is_empty() { words.next()? } else { joined.to_owned() };
            match option {
                "-D" => compiler.defines.push(value),
                "-U" => {
                    compiler.defines.retain(|define| define.split(['=', '(']).next() != Some(&value));
                    compiler.flags.push(format!("-U{value}"));
                }
                "-I" => compiler.includes.push(self.directory.join(value)),
                // Such a header may also be found along the include path.
                "-include" | "-imacros" if !self.directory.join(&value).exists() => {
                    compiler.flags.extend([option.into(), value])
                }
                _ if PATHS.contains(&option) => compiler.flags.extend([option.into(), rooted(&value)]),
                // Intel's compilers name the target with `-x`.
                "-x" if value != "c" => compiler.flags.push(format!("-x{value}")),
                _ => {}
            }
        }
        (!compiler.program.is_empty()).then_some(compiler)
    }
}

/// How the database at `path`, or in that folder, compiles `file`.
pub fn from_database(path: &Path, file: &Path, note: &mut dyn FnMut(&str)) -> Result<Compiler> {
    let path = if path.is_dir() { path.join(NAME) } else { path.to_owned() };
    let unreadable = |cause: &dyn std::fmt::Display| {
        Error::unreadable(&path, cause)
            .remedy("make it with cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, or with bear -- make")
    };
    file.metadata().map_err(|cause| Error::unreadable(file, cause))?;
    let bytes = std::fs::read(&path).map_err(|cause| unreadable(&cause))?;
    let text = bytes.strip_prefix(super::lex::BYTE_ORDER_MARK).unwrap_or(&bytes);
    let mut entries: Vec<Entry> = serde_json::from_slice(text).map_err(|cause| unreadable(&cause))?;
    entries.iter_mut().for_each(|entry| entry.directory = path.parent().unwrap_or(&path).join(&entry.directory));
    entries.retain(|entry| is_same(&entry.directory.join(&entry.file), file));
    let (database, name) = (path.display(), file.display());
    let entry = entries.first().ok_or_else(|| {
        Error::refused(format!("{database} does not say how to compile {name}"))
            .remedy("add the file to the build, or give its flags with --cflags, -D and -I")
    })?;
    let compiler = entry.compiler().ok_or_else(|| unreadable(&format!("the command for {name} is incomplete")))?;
    if entries.len() > 1 {
        note(&format!("note: {database} compiles {name} {} times; using the first", entries.len()));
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
        let found = from_database(folder.path(), &at("k.c"), &mut |note| panic!("{note}")).unwrap();
        assert_eq!(found.program, ["ccache", at("bin/gcc").to_str().unwrap()]);
        assert_eq!(found.flags, ["-UA", "-isystem", at("sys tem").to_str().unwrap(), "-O2", "-std=c11"]);
        assert_eq!((found.defines, found.includes), (vec!["B".to_owned(), "S=\"x\"".into()], vec![at("inc")]));
        let error = from_database(folder.path(), &at("more.rsp"), &mut |_| ()).unwrap_err();
        assert!(error.message.contains("does not say how to compile"));
    }
}
