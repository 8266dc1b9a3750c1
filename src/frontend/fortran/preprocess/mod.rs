//! From a file's bytes to whole statements in free form, each with the place that it came from.

pub mod expand;
pub mod form;
mod labels;
pub mod lines;
pub mod macros;
pub mod words;
