//! Each rewrite, by the statements of the model that come of it.

use crate::backend::show_statement;
use crate::testing::region;

fn statements(loops: &str) -> Vec<String> {
    let region = region(loops);
    region.scop().statements.iter().map(|statement| show_statement(region.scop(), statement)).collect()
}

#[test]
fn what_follows_a_jump_moves_into_the_other_branch() {
    let after = statements("for (int i = 0; i < n; i++) { if (y[i] < 0) { x[i] = 1; continue; } x[i] = 2; }");
    assert_eq!(after, ["if (y[i] < 0) { x[i] = 1; } else { x[i] = 2; }"]);
    let after =
        statements("for (int i = 0; i < n; i++) switch (i % 2) { case 0: x[i] = 1; break; default: x[i] = 2; }");
    assert_eq!(after, ["x[i] = 1;", "x[i] = 2;"]);
}

#[test]
fn a_step_at_the_end_of_a_body_counts_the_loop() {
    assert_eq!(statements("int i = 0; while (i < n) { x[i] = 0; i += 2; }"), ["x[i] = 0;"]);
}

#[test]
fn a_step_inside_an_expression_becomes_a_subscript() {
    assert_eq!(statements("for (int i = 0, k = 1; i < n; i++) *x++ = y[k++];"), ["x[i] = y[i + 1];"]);
}

#[test]
fn a_pointer_to_one_variable_gives_way_to_it() {
    let after = statements("for (int i = 0; i < n; i++) { double t, *p = &t; *p = x[i]; y[i] = t; }");
    assert_eq!(after, ["t_1 = x[i];", "y[i] = t_1;"]);
}

#[test]
fn a_pointer_that_is_one_of_two_splits_its_statement() {
    assert_eq!(statements("for (int i = 0; i < n; i++) (i < 4 ? x : y)[i] = 0;"), ["x[i] = 0;", "y[i] = 0;"]);
}
