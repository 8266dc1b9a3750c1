//! The commands. They write to the streams that the caller lends them.

mod inspect;
mod options;
mod recipe;
mod search;
mod session;
mod transform;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Parser;

use self::options::{Affine, Cli, Command, Input, Order};
use crate::diagnostic::{Error, Kind, Result};
use crate::front::{self, Compiler, Program, Request};
use crate::recipe::{Region, Script, Target};
use crate::space::{Extents, Ordering, Prepared, Shape};

/// The parser and the walks over its trees recurse once for each bracket and operator.
const STACK_BYTES: usize = 256 << 20;

/// Where a command's words go.
pub struct Streams<'a> {
    /// Results.
    pub out: &'a mut (dyn Write + Send),
    /// Errors and notes.
    pub err: &'a mut (dyn Write + Send),
    /// Whether the command has the process to itself: it may then draw a progress bar, if standard
    /// error is a terminal, and catch Ctrl-C in order to stop a search in good order.
    pub interactive: bool,
}

impl Streams<'_> {
    /// A reader that has gone away is not an error.
    fn print(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        match self.out.write_all(text.as_ref()).and_then(|()| self.out.flush()) {
            Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
                Err(Error::failed(format!("cannot write the results: {cause}")))
            }
            _ => Ok(()),
        }
    }

    /// Writes a file, or standard output if none is named.
    fn deliver(&mut self, output: Option<&Path>, text: &[u8]) -> Result<()> {
        match output {
            Some(output) => crate::record::write_whole(output, text),
            None => self.print(text),
        }
    }

    fn note(&mut self, text: impl std::fmt::Display) {
        _ = writeln!(self.err, "{text}");
    }
}

/// Runs a command line, whose first item is the program's name, and returns the exit status:
/// 0 done, 2 the input or the request is refused, 1 anything else.
///
/// ```
/// let (mut out, mut err) = (Vec::new(), Vec::new());
/// let streams = polyseek::Streams { out: &mut out, err: &mut err, interactive: false };
/// let status = polyseek::run(["polyseek", "space", "bench_kernels/matmult.c"], streams);
/// assert_eq!(status, 0);
/// assert!(String::from_utf8_lossy(&out).contains("912"));
/// ```
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>, mut streams: Streams) -> u8 {
    let outcome = match Cli::try_parse_from(arguments) {
        Ok(cli) => on_large_stacks(|| dispatch(cli.command, &mut streams)),
        Err(usage) if usage.use_stderr() => {
            streams.note(usage.to_string().trim_end());
            return 2;
        }
        Err(help) => streams.print(help.to_string()),
    };
    let Err(error) = outcome else { return 0 };
    streams.note(&error);
    if error.kind == Kind::Failed { 1 } else { 2 }
}

fn on_large_stacks(work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    pool.map_err(|cause| {
        Error::failed(format!("cannot start threads: {cause}")).remedy("set RAYON_NUM_THREADS to a smaller number")
    })?
    .install(work)
}

fn dispatch(command: Command, streams: &mut Streams) -> Result<()> {
    match command {
        Command::Deps(options) => inspect::deps(&options, streams),
        Command::Space(options) => inspect::space(&options, streams),
        Command::Apply(options) => transform::apply(&options, streams),
        Command::Recipe(options) => recipe::recipe(&options, streams),
        Command::Sample(options) => transform::sample(&options, streams),
        Command::Explore(options) => search::explore(&options, streams),
        Command::Tune(options) => search::tune(&options, streams),
    }
}

/// A file that has been read and analysed.
struct Loaded {
    program: Program,
    regions: Vec<Region>,
    compiler: Compiler,
    /// The lines with which a recipe chooses the same regions, if pragmas do not mark them.
    selection: String,
}

impl Input {
    fn file(&self) -> Result<&Path> {
        self.file.as_deref().ok_or_else(|| {
            Error::refused("no C file is named")
                .remedy("name it on the command line, or with source(\"FILE.c\") in the recipe")
        })
    }

    /// The file on the command line, or else the one that the recipe names: beside it, or in this folder.
    fn file_for(&self, recipe: &Path, target: &Target) -> Result<PathBuf> {
        let Some(name) = target.source.as_ref().filter(|_| self.file.is_none()) else {
            return self.file().map(PathBuf::from);
        };
        let beside = recipe.parent().unwrap_or(recipe).join(name);
        Ok(if beside.exists() { beside } else { name.into() })
    }

    fn load(&self, streams: &mut Streams) -> Result<Loaded> {
        self.load_target(self.file()?, &Target::default(), streams)
    }

    fn load_target(&self, file: &Path, target: &Target, streams: &mut Streams) -> Result<Loaded> {
        let words = |option: &str, text: &str| {
            shlex::split(text).ok_or_else(|| Error::refused(format!("{option} has an unclosed quote")))
        };
        let program = if Path::new(&self.cc).is_file() { vec![self.cc.clone()] } else { words("--cc", &self.cc)? };
        let compiler = Compiler {
            program,
            flags: words("--cflags", &self.cflags)?,
            defines: self.defines.clone(),
            includes: self.includes.clone(),
        };
        let (function, nests) = (target.procedure.clone().or(self.function.clone()), target.nests.clone());
        let chosen = function.iter().map(|name| format!("\nprocedure(\"{name}\")\n"));
        let selection = chosen.chain(nests.iter().map(|(first, last)| format!("loop({first}, {last})\n"))).collect();
        let program =
            front::read(file, &Request { compiler: compiler.clone(), function, nests, pure: self.pure.clone() })?;
        program.skipped.iter().for_each(|reason| {
            streams.note(reason.to_string().replacen("error:", "note: a loop is left as it is:", 1))
        });
        let regions = program.regions.iter().cloned().map(Region::new).collect::<Result<_>>()?;
        Ok(Loaded { program, regions, compiler, selection })
    }
}

impl Loaded {
    /// Refuses outputs that are the C file or one of its headers.
    fn protect<'a>(&self, outputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        let inputs: Vec<_> =
            self.program.headers.iter().chain([&self.program.source.path]).map(PathBuf::as_path).collect();
        outputs.into_iter().try_for_each(|output| crate::record::ensure_distinct(output, &inputs))
    }

    /// The position of the region that `--region` names. Without it, that of the first.
    fn choose(&self, number: Option<usize>, streams: &mut Streams) -> Result<usize> {
        let count = self.regions.len();
        if number.is_none() && count > 1 {
            streams.note(format!("note: the file has {count} regions; using the first (choose with --region)"));
        }
        let index = number.unwrap_or(1).checked_sub(1).filter(|&index| index < count);
        index.ok_or_else(|| {
            Error::refused(format!("--region must be from 1 to {count}")).remedy("`polyseek deps` lists the regions")
        })
    }
}

impl Affine {
    /// The region whose schedules make the space.
    fn prepare(&self, region: &Region) -> Prepared {
        if self.expand { Prepared::freest(region, &Extents::guessed(region.scop())) } else { Prepared::plain(region) }
    }

    fn shape(&self) -> Shape {
        let ordering = match self.order {
            Order::Traffic => Ordering::Traffic,
            Order::Conflicts => Ordering::Conflicts,
            Order::Listed => Ordering::Listed,
        };
        Shape { bounds: self.bounds, ordering, split: self.split.unwrap_or(0) }
    }
}

/// A recipe or a space file.
fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?;
    if bytes.contains(&0) {
        return Err(Error::refused(format!("{} is not a text file, or it is UTF-16", path.display()))
            .remedy("save it as UTF-8"));
    }
    Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

fn read_script(path: &Path) -> Result<Script> {
    Script::parse(&path.display().to_string(), &read_text(path)?)
}
