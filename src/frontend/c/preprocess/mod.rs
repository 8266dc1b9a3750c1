//! From the user's file to preprocessed text, through the user's compiler, with what the directives said.

pub mod compiler;
pub mod database;
pub mod directive;
pub mod language;
pub mod lex;
pub mod libm;
pub mod macros;
pub mod nesting;
pub mod patch_lines;
pub mod pragmas;
pub mod source;
pub mod synonyms;
pub mod text;
pub mod written;
