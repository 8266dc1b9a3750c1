//! Strategies. Each proposes points of a space and hears their scores. None compiles, times or keeps a budget.
//!
//! `cargo fmt` does not see modules that a macro declares, so run `rustfmt --edition 2024` on the files themselves.

mod climb;
mod descent;
mod programs;
mod ranking;
mod rates;
mod shard;
mod strategy;

pub use climb::{Climb, ClimbFrom};
pub use decoupling::Traversal;
pub use descent::Descent;
pub use exhaustive::Exhaustive;
pub use random::Random;
pub use ranking::Ranking;
pub use shard::Shard;
pub use strategy::{Judge, Score, Stop, Strategy, until_stale};

use crate::space::Schedules;

/// Makes a strategy for affine spaces, given the value of `--traverse`.
pub type Maker = fn(&Traversal) -> Box<dyn for<'a> Strategy<Schedules<'a>>>;

macro_rules! strategies {
    ($($file:ident => $maker:expr,)*) => {
        $(mod $file;)*

        /// The strategies that `explore --strategy` offers. Each goes by the name of its file.
        pub const STRATEGIES: &[(&str, Maker)] = &[$((stringify!($file), $maker),)*];
    };
}

strategies! {
    exhaustive => |_| Box::new(exhaustive::Exhaustive),
    random => |_| Box::new(random::Random),
    decoupling => |traversal| Box::new(decoupling::Decoupling(traversal.clone())),
    genetic => |_| Box::new(genetic::Genetic),
    model => |_| Box::new(model::Model),
}

#[cfg(test)]
mod tests;
