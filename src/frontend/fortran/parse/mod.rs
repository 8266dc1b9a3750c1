//! From statements to program units, with tree-sitter's grammar. A statement that it cannot parse is left out and noted.

mod declarations;
mod expressions;
mod nodes;
mod statements;
pub mod syntax;
pub mod text;
pub mod units;
