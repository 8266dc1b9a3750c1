//! From typed terms to the model: a walk builds domains, accesses and parameters.

pub mod access;
pub mod affine;
pub mod bindings;
pub mod blocks;
pub mod body;
pub mod branches;
pub mod casts;
pub mod data_bounds;
pub mod draft;
pub mod finish;
pub mod formulas;
pub mod induction;
pub mod last_values;
pub mod layout;
pub mod loops;
pub mod monomials;
pub mod number;
pub mod operators;
pub mod overlap;
pub mod parameters;
pub mod periodic;
pub mod pointers;
pub mod replay;
pub mod shares;
pub mod threads;
pub mod walk;
