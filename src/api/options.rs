//! How to read a file, and how to measure.

use std::path::PathBuf;
use std::time::Duration;

use crate::frontend::Request;
use crate::run::Settings;

/// How to read a C file. The default is `cc -O3 -march=native`, with the regions between pragmas.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options(pub(super) Request);

impl Options {
    /// The C compiler.
    pub fn compiler(mut self, program: &str) -> Options {
        self.0.compiler.program = vec![program.into()];
        self
    }

    /// The compiler's flags, in place of the default ones.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Options {
        self.0.compiler.flags = flags.into_iter().map(Into::into).collect();
        self
    }

    /// Defines a macro, given as `NAME` or `NAME=VALUE`.
    pub fn define(mut self, definition: &str) -> Options {
        self.0.compiler.defines.push(definition.into());
        self
    }

    /// Looks for headers in a folder.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Options {
        self.0.compiler.includes.push(folder.into());
        self
    }

    /// Takes the loop nests of this function, in place of pragmas.
    pub fn function(mut self, name: &str) -> Options {
        self.0.functions = vec![name.into()];
        self
    }

    /// Declares that a function changes nothing and depends on its arguments alone.
    pub fn pure(mut self, name: &str) -> Options {
        self.0.pure.push(name.into());
        self
    }
}

/// What to time candidates on, and for how long. The default runs the file's own `main`, and has no limit.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Measuring(pub(super) Settings);

impl Measuring {
    /// Times on generated data, with this value of a size or a scalar.
    pub fn param(mut self, name: &str, value: impl Into<f64>) -> Measuring {
        let value = value.into();
        let text = if value.fract() == 0.0 && value.abs() < 1e18 { value.to_string() } else { format!("{value:?}") };
        self.0.values.insert(name.into(), text);
        self
    }

    /// Adds another source file of the program.
    pub fn with(mut self, source: impl Into<PathBuf>) -> Measuring {
        self.0.others.push(source.into());
        self
    }

    /// Adds an argument for the program.
    pub fn arg(mut self, argument: &str) -> Measuring {
        self.0.arguments.push(argument.into());
        self
    }

    /// Gives the program this file as its standard input, in place of an empty one.
    pub fn stdin(mut self, file: impl Into<PathBuf>) -> Measuring {
        self.0.stdin = Some(file.into());
        self
    }

    /// Lets the program take this long to reach the region. The default is 60 s, or the budget if that is longer.
    pub fn startup_limit(mut self, limit: Duration) -> Measuring {
        self.0.startup_limit = Some(limit.min(Duration::from_secs(u32::MAX.into())));
        self
    }

    /// Stops searching after this long. The final check of the winner comes on top.
    pub fn budget(mut self, budget: Duration) -> Measuring {
        self.0.budget = Some(budget.min(Duration::from_secs(u32::MAX.into())));
        self
    }

    /// Stops after this many candidates.
    pub fn max_candidates(mut self, count: usize) -> Measuring {
        self.0.candidates = Some(count);
        self
    }

    /// Times each candidate this often after its warm-up, and at least once.
    pub fn repeats(mut self, count: usize) -> Measuring {
        self.0.repeats = Some(count.max(1));
        self
    }

    /// Keeps the run folder here. What is in it already is not measured again.
    pub fn out(mut self, folder: impl Into<PathBuf>) -> Measuring {
        self.0.out = Some(folder.into());
        self
    }
}
