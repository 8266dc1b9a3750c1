//! A thin, safe wrapper around isl. All of its `unsafe` is here.
//!
//! Each thread has its own isl context, and the wrapped objects are not `Send`. Every call has a
//! budget of operations. isl passes a null object along as a failure, so an operation on sets never
//! fails by itself: the error comes out of the first question asked of the result.
#![allow(unsafe_code)]

mod allowance;
mod ast;
mod convert;
mod deadline;
mod ffi;
mod foreign;
mod points;
mod scheduler;
mod set;

pub use allowance::Allowance;
pub use ast::{Ast, scan};
pub use deadline::{in_time, with_deadline};
pub use foreign::{Relation, Times};
pub use points::{is_empty, sample};
pub use scheduler::{Objective, Tree, compute_schedule};
pub use set::{Function, Set};
