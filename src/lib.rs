#![allow(dead_code, unused_imports)]
mod diagnostic;
mod codegen;
mod deps;
mod front;
mod schedule;
mod isl;
mod scop;
mod poly;
#[cfg(test)]
mod testing;
