//! Exact polyhedra: expressions, projection, Farkas' lemma, and integer points.

mod count;
mod dense;
mod farkas;
mod generator;
pub mod isl;
mod lp;
mod polyhedron;
mod polytope;
mod print;
mod project;
mod quasi_affine;
mod row;
mod solver;

pub use count::{Budget, Count};
pub use dense::Dense;
pub use farkas::nonnegative_forms;
pub use generator::{Generator, Wish};
pub use polyhedron::Polyhedron;
pub use polytope::{Constraint, Polytope};
pub use print::{Dialect, Notation, isl_name};
pub use project::gauss;
pub use quasi_affine::{Atom, Op, QuasiAffine, Var};
pub use row::{Echelon, Row};
pub use solver::{Answer, Solver};

/// The greatest common divisor, never negative.
pub fn gcd(a: i64, b: i64) -> i64 {
    let mut a = a.unsigned_abs();
    let mut b = b.unsigned_abs();
    while b != 0 {
        (a, b) = (b, a % b);
    }
    i64::try_from(a).unwrap_or(1)
}

#[cfg(test)]
mod tests;
