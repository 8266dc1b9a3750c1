//! Runs tree-sitter.

use tree_sitter::{Parser, Tree};

use super::expressions::expr;
use super::nodes::Node;
use super::syntax::Expr;

pub fn tree(text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_fortran::LANGUAGE.into()).ok()?;
    parser.parse(text, None)
}

/// An expression that stands by itself, as in a directive.
pub fn expression(text: &str) -> Expr {
    let source = &format!("program p\nx = {text}\nend\n");
    let value = |tree: Tree| {
        let root = Node { node: tree.root_node(), source };
        let program =
            root.first("program").filter(|program| !root.node.has_error() && program.children().len() == 3)?;
        program.first("assignment_statement")?.field("right").map(expr)
    };
    tree(source).and_then(value).unwrap_or(Expr::Other("this form of expression"))
}
