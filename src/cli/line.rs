//! The command line as it was understood, from which others are made.

use std::ffi::{OsStr, OsString};

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, CommandFactory};

use super::options::Cli;

/// The command's name, and then the words of each option that was given. Each goes with its field's name.
pub struct Line(Vec<(String, Vec<OsString>)>);

fn spelled(option: &Arg, value: &OsStr) -> Vec<OsString> {
    let joined = |first: &str| [OsStr::new(first), value].into_iter().collect();
    let is_dashed = value.as_encoded_bytes().starts_with(b"-");
    match (option.get_long(), option.get_short()) {
        (Some(long), _) if !option.get_action().takes_values() => vec![format!("--{long}").into()],
        (Some(long), _) if is_dashed => vec![joined(&format!("--{long}="))],
        (Some(long), _) => vec![format!("--{long}").into(), value.into()],
        (_, Some(short)) if is_dashed => vec![joined(&format!("-{short}="))],
        (_, Some(short)) => vec![format!("-{short}").into(), value.into()],
        _ => vec![joined(if is_dashed { "./" } else { "" })],
    }
}

/// `--with` takes all the words after it, but `--with OTHER.c FILE` is read as it is if it takes only one.
pub fn parse(words: &[OsString]) -> Result<ArgMatches, clap::Error> {
    let narrow = |search: clap::Command| search.mut_arg("others", |others| others.num_args(1));
    let with_one_file = ["tune", "explore", "apply", "export", "recipe", "sample", "space", "deps"];
    let one_each = with_one_file.iter().fold(Cli::command(), |all, name| all.mut_subcommand(name, narrow));
    one_each.try_get_matches_from(words).or_else(|_| Cli::command().try_get_matches_from(words))
}

impl Line {
    pub fn of(matches: &ArgMatches) -> Line {
        let command = Cli::command();
        let mut parts = Vec::new();
        let Some((name, given)) = matches.subcommand() else { return Line(Vec::new()) };
        for option in command.find_subcommand(name).into_iter().flat_map(clap::Command::get_arguments) {
            let id = option.get_id().as_str();
            if given.value_source(id) == Some(ValueSource::CommandLine) {
                let words = given.get_raw(id).into_iter().flatten().flat_map(|value| spelled(option, value));
                parts.push((given.index_of(id), (id.to_owned(), words.collect())));
            }
        }
        parts.sort_by_key(|part| part.0);
        Line([(String::new(), vec![name.into()])].into_iter().chain(parts.into_iter().map(|part| part.1)).collect())
    }

    /// The words after the program's name that define a search: not where it runs, or where its results go.
    pub fn search(&self) -> Vec<OsString> {
        let defines = |id: &str| !["out", "output", "json", "slurm", "sbatch"].contains(&id);
        self.0.iter().filter(|part| defines(&part.0)).flat_map(|part| part.1.clone()).collect()
    }

    /// Those with the program's name, as text.
    pub fn command(&self) -> Vec<String> {
        ["polyseek".into()]
            .into_iter()
            .chain(self.search().iter().map(|word| word.to_string_lossy().into_owned()))
            .collect()
    }

    /// The options that say how the source is read.
    pub fn reading(&self) -> Vec<String> {
        let reads = |id: &str| {
            ["defines", "includes", "cc", "cflags", "fc", "fflags", "compile_commands", "pure"].contains(&id)
        };
        let words = self.0.iter().filter(|part| reads(&part.0)).flat_map(|part| &part.1);
        words.map(|word| word.to_string_lossy().into_owned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn again(line: &str) -> String {
        let matches = parse(&shlex::split(line).unwrap().into_iter().map(OsString::from).collect::<Vec<_>>()).unwrap();
        Line::of(&matches).search().join(OsStr::new(" ")).into_string().unwrap()
    }

    #[test]
    fn a_line_is_given_back_without_its_outputs() {
        let words = again(
            "p tune -DN=2 --out=r --cflags -O1 --param n=1,m=2 --reassociate -ofast.c --json --arg --out -- -k.c",
        );
        assert_eq!(words, "tune -D N=2 --cflags=-O1 --param n=1 --param m=2 --reassociate --arg=--out ./-k.c");
        assert_eq!(again(&format!("p {words} --slurm 4 --sbatch=--time=5")), words);
    }

    #[test]
    fn with_takes_several_files_but_not_the_only_one() {
        assert_eq!(again("p tune k.c --with a.c b.c --json"), "tune k.c --with a.c --with b.c");
        assert_eq!(again("p tune --with a.c k.c --with b.c"), "tune --with a.c --with b.c k.c");
        assert_eq!(again("p tune --recipe r --with a.c k.c"), "tune --recipe r --with a.c k.c");
    }
}
