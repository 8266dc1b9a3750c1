//! The user's compiler and its flags.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::Source;
use crate::diagnostic::{Error, Result};

#[derive(Clone, Debug)]
pub struct Compiler {
    /// The program, and any words after it, as in `ccache gcc`.
    pub program: Vec<String>,
    pub flags: Vec<String>,
    pub defines: Vec<String>,
    pub includes: Vec<PathBuf>,
}

impl Default for Compiler {
    fn default() -> Compiler {
        let flags = vec!["-O3".into(), "-march=native".into()];
        Compiler { program: vec!["cc".into()], flags, defines: Vec::new(), includes: Vec::new() }
    }
}

impl Compiler {
    /// The compiler with the user's code generation flags alone.
    pub fn bare(&self) -> Command {
        let mut command = Command::new(self.program.first().map_or("cc", String::as_str));
        command.args(self.program.iter().skip(1)).args(&self.flags).stdin(Stdio::null());
        command
    }

    /// The compiler, set up for a copy of `source` that lies elsewhere.
    pub fn for_copy_of(&self, source: &Source) -> Command {
        let mut command = self.bare();
        command.arg("-iquote").arg(source.folder()).args(self.defines.iter().map(|define| format!("-D{define}")));
        command.args(self.includes.iter().flat_map(|folder| [OsString::from("-I"), folder.into()]));
        command
    }

    pub fn missing(&self, cause: std::io::Error) -> Error {
        Error::refused(format!("cannot run the compiler `{}`: {cause}", self.program.join(" ")))
            .remedy("install gcc or clang, or name the compiler with --cc")
    }

    /// Runs `command` and returns what it printed. `task` completes "the compiler cannot".
    pub fn run(&self, command: &mut Command, task: &str) -> Result<Vec<u8>> {
        let output = command.output().map_err(|cause| self.missing(cause))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<_> = complaint.lines().take(12).map(|line| format!("\n  {line:.300}")).collect();
        Err(Error::refused(format!("the compiler cannot {task}:{}", lines.concat())))
    }

    /// The first line of its `--version`.
    pub fn version(&self) -> Result<String> {
        let text = self.run(self.bare().arg("--version"), "report its version")?;
        Ok(String::from_utf8_lossy(&text).lines().next().unwrap_or_default().to_owned())
    }
}
