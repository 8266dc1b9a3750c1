//! Turns one statement that runs in lanes into operations on vectors.
//!
//! `state` has what the other files share. Each of them gives the vector form of one kind of thing: `statements`,
//! `values`, `masks` for tests, `extremes`, `memory` and `functions`. `ranges` finds how narrow an integer may be.

mod extremes;
mod functions;
mod masks;
mod memory;
mod ranges;
mod state;
mod statements;
mod values;

pub use memory::SHUFFLED_STRIDE;
pub use ranges::{Ranges, assigned_value};
pub use state::Vectorizer;
