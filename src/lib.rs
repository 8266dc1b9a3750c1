#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

mod api;
mod backend;
mod cli;
mod deps;
mod diagnostic;
mod edit;
mod evaluate;
mod exchange;
mod extend;
mod frontend;
mod lir;
mod lower;
mod math;
mod model;
mod os;
mod recipe;
mod report;
mod run;
mod search;
mod space;
mod stats;
mod survey;
#[cfg(test)]
mod testing;
mod transform;

pub use api::{
    Dependence, DependenceKind, Error, Kernel, Measurement, Measuring, Options, Point, Region, Run, Space, Strategy,
};
pub use cli::{Streams, run};
