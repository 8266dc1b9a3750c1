//! Runs a build of the program to its end.

use std::cell::Cell;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::recorder::Notes;
use crate::diagnostic::{Error, Result};
use crate::evaluate::{Builder, unstartable};
use crate::os::{self, Kept};

/// How often a wait looks for Ctrl-C, and a survey samples the program.
const POLL: Duration = Duration::from_millis(100);
const SAMPLING: Duration = Duration::from_millis(1);
/// A program that prints more is taken to do so without end.
const FLOOD_BYTES: u64 = 1_000_000_000;
/// The part of each stream that is compared.
const KEPT_BYTES: u64 = 64_000_000;
const QUOTED_LINES: usize = 5;

/// How the program is started.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub arguments: Vec<String>,
    pub stdin: Option<PathBuf>,
    /// Its `OMP_NUM_THREADS`, unless it keeps polyseek's.
    pub threads: Option<u16>,
}

/// How a run went.
pub struct Ran {
    pub seconds: f64,
    /// `None` if it was stopped.
    pub status: Option<ExitStatus>,
    /// Its standard output and its standard error.
    streams: [PathBuf; 2],
}

impl Ran {
    pub fn printed(&self) -> [String; 2] {
        self.streams.each_ref().map(|path| {
            let mut bytes = Vec::new();
            _ = File::open(path).and_then(|file| file.take(KEPT_BYTES).read_to_end(&mut bytes));
            String::from_utf8_lossy(&bytes).into_owned()
        })
    }

    /// How it ended, with its last words.
    pub fn ending(&self) -> String {
        let [out, err] = self.printed();
        let text = if err.trim().is_empty() { out } else { err };
        let quote = |line: &str| format!("\n  | {:.200}", line.replace(char::is_control, " "));
        let lines: Vec<_> = text.lines().rev().take(QUOTED_LINES).map(quote).collect();
        let how = self
            .status
            .map_or(format!("was stopped after {:.0} s", self.seconds), |status| format!("ended ({status})"));
        how + &lines.into_iter().rev().collect::<String>()
    }

    /// Whether it ended by itself, with any exit status.
    pub fn has_exited(&self) -> bool {
        self.status.is_some_and(|status| status.code().is_some())
    }
}

impl Drop for Ran {
    fn drop(&mut self) {
        self.streams.iter().for_each(|path| _ = std::fs::remove_file(path));
    }
}

/// Looks at a running program, and is told the seconds since it last did.
pub type Sampler<'a> = &'a mut dyn FnMut(f64) -> Result<()>;

pub struct Runner<'a> {
    pub builder: &'a Builder,
    /// The times that the program has been started.
    pub starts: Cell<usize>,
}

impl Runner<'_> {
    fn supervise(&self, mut command: Command, limit: Duration, mut sampler: Option<Sampler>) -> Result<Ran> {
        let streams = ["out", "err"].map(|suffix| self.builder.new_path(suffix));
        let create = |path: &PathBuf| File::create(path).map_err(|cause| Error::unwritable(path, cause));
        command.stdout(create(&streams[0])?).stderr(create(&streams[1])?);
        os::leave_mpi_job(&mut command);
        let mut ran = Ran { seconds: 0.0, status: None, streams };
        let start = Instant::now();
        let mut processes = Kept::spawn(command).map_err(unstartable)?;
        while ran.status.is_none() && start.elapsed() < limit && !os::interrupted() {
            ran.status = processes.wait(if sampler.is_some() { SAMPLING } else { POLL });
            let before = std::mem::replace(&mut ran.seconds, start.elapsed().as_secs_f64());
            sampler.iter_mut().filter(|_| ran.status.is_none()).try_for_each(|sample| sample(ran.seconds - before))?;
            if ran.streams.iter().any(|path| path.metadata().is_ok_and(|file| file.len() > FLOOD_BYTES)) {
                return Err(Error::refused(format!("the program has printed over {}", os::show_bytes(FLOOD_BYTES)))
                    .remedy(
                        "give it its input with --stdin FILE and its arguments with --arg, or make it print less",
                    ));
            }
        }
        Ok(ran)
    }

    /// It is stopped after `limit`, and at Ctrl-C. A build that has the recorder needs `notes`.
    pub fn run(
        &self,
        (program, launch): (&Path, &Launch),
        limit: Duration,
        notes: Option<&Notes>,
        sampler: Option<Sampler>,
    ) -> Result<Ran> {
        let stdin = match &launch.stdin {
            Some(path) => File::open(path).map_err(|cause| Error::unreadable(path, cause))?.into(),
            None => Stdio::null(),
        };
        // Every build runs under one name, since a program may print its own.
        let mut command = Command::new(program);
        std::os::unix::process::CommandExt::arg0(&mut command, "program");
        command.args(&launch.arguments).stdin(stdin);
        command.envs(launch.threads.map(|threads| ("OMP_NUM_THREADS", threads.to_string())));
        command.envs(notes.map(|notes| ("POLYSEEK_NOTES", &notes.path)));
        self.starts.set(self.starts.get() + 1);
        self.supervise(command, limit, sampler)
    }

    /// Runs the user's check, which reads what the program has printed.
    pub fn check(&self, line: &str, after: &Ran) -> Result<Ran> {
        let printed = File::open(&after.streams[0]).map_err(|cause| Error::unreadable(&after.streams[0], cause))?;
        let mut command = Command::new("sh");
        command.args(["-c", line]).stdin(printed);
        self.supervise(command, Duration::MAX, None)
    }
}
