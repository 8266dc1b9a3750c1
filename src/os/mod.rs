//! What polyseek needs of the operating system beyond the standard library.

mod process;
mod scratch;
mod signals;

pub use process::{kill, pass_descriptor, user};
pub use scratch::Scratch;
pub use signals::{Hold, await_signal, catch_interrupts, interrupted};
