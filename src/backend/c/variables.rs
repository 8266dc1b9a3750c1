//! What a region does with the variables round it, for code that runs away from their function.

use crate::frontend::names_in;
use crate::model::{ArrayId, Expr, Kind, Scop};

/// Whether the region leaves the pointer of this name at another place, for later code.
pub fn is_moved(scop: &Scop, name: &str) -> bool {
    let is_target = |target: &Expr| matches!(&target.kind, Kind::Pointer(text) if text == &[name]);
    let mut is_moved = false;
    for statement in scop.statements.iter().chain(&scop.epilogue) {
        statement.body.each(&mut |expr| is_moved |= expr.is_store() && is_target(&expr.operands[0]));
    }
    is_moved
}

/// Whether all threads that enter the region see the same array.
pub fn is_shared(scop: &Scop, array: ArrayId) -> bool {
    scop.threads.team().is_none_or(|team| team.shared.contains(&array))
}

/// The names in the OpenMP directives of `code`, each with the clause that holds it.
pub fn clause_names(code: &str) -> Vec<(&str, &str)> {
    let directives = code.lines().filter_map(|line| line.trim_start().strip_prefix("#pragma omp "));
    let mut names = Vec::new();
    for directive in directives {
        let mut clause = "";
        let mut depth = 0;
        for piece in directive.split_inclusive(['(', ')']) {
            match depth {
                0 => clause = names_in(piece).pop().unwrap_or(""),
                _ => names.extend(names_in(piece).into_iter().map(|name| (name, clause))),
            }
            depth += if piece.ends_with('(') { 1 } else { -1 };
        }
    }
    names
}
