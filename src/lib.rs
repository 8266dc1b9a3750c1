//! polyseek finds the fastest legal schedule of a C loop nest by compiling and timing candidates.
//!
//! The library's interface is the command line: [`run`] carries out one command, and writes only to
//! the [`Streams`] that it is given.

mod cli;
mod codegen;
mod deps;
mod diagnostic;
mod front;
mod isl;
mod measure;
mod poly;
mod recipe;
mod record;
mod report;
mod schedule;
mod scop;
mod search;
mod space;
#[cfg(test)]
mod testing;

pub use cli::{Streams, run};
