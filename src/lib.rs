#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

mod api;
mod cli;
mod codegen;
mod deps;
mod diagnostic;
mod extend;
mod front;
mod isl;
mod measure;
mod os;
mod poly;
mod recipe;
mod record;
mod report;
mod schedule;
mod scop;
mod search;
mod session;
mod space;
mod stats;
#[cfg(test)]
mod testing;

pub use api::{
    Dependence, DependenceKind, Error, Kernel, Measurement, Measuring, Options, Point, Region, Run, Space, Strategy,
};
pub use cli::{Streams, run};
