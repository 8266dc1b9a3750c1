//! The library's interface. Its types hide the inner ones, which are free to change.

mod error;
mod kernel;
mod measure;
mod options;
mod space;

pub use error::Error;
pub use kernel::{Dependence, DependenceKind, Kernel, Region};
pub use measure::{Measurement, Run, Strategy};
pub use options::{Measuring, Options};
pub use space::{Point, Space};
