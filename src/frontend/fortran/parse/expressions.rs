//! Expressions from tree-sitter's nodes.

use super::nodes::Node;
use super::syntax::{Argument, Expr, Part};

const OPERATORS: [(&str, &str); 16] = [
    ("+", "+"),
    ("-", "-"),
    ("*", "*"),
    ("/", "/"),
    ("**", "**"),
    ("<", ".lt."),
    ("<=", ".le."),
    (">", ".gt."),
    (">=", ".ge."),
    ("==", ".eq."),
    ("/=", ".ne."),
    (".and.", ".and."),
    (".or.", ".or."),
    (".eqv.", ".eqv."),
    (".neqv.", ".neqv."),
    (".not.", ".not."),
];

pub fn expr(node: Node) -> Expr {
    let read = match node.kind() {
        "identifier" => Some(Expr::name(node.text())),
        "number_literal" => {
            let digits = node.text().split('_').next().unwrap_or_default().to_lowercase();
            Some(Expr::Number(digits, node.field("kind").map(|kind| Box::new(expr(kind)))))
        }
        "boolean_literal" => Some(Expr::Logical(node.key().starts_with(".t"))),
        "complex_literal" => {
            <[Node; 2]>::try_from(node.children()).ok().map(|parts| Expr::Complex(Box::new(parts.map(expr))))
        }
        "parenthesized_expression" => node.children().first().map(|&inner| Expr::Parenthesised(Box::new(expr(inner)))),
        "call_expression" | "derived_type_member_expression" => designator(node).map(Expr::Designator),
        "math_expression" | "relational_expression" | "logical_expression" | "unary_expression" => operation(node),
        "extent_specifier" => Some(triplet(node)),
        "assumed_size" => Some(Expr::Star),
        "string_literal" | "concatenation_expression" => Some(Expr::Other("a string")),
        "array_literal" => Some(Expr::Other("an array constructor")),
        _ => None,
    };
    read.unwrap_or(Expr::Other("this form of expression"))
}

fn operation(node: Node) -> Option<Expr> {
    let written = node.field("operator")?.key();
    let &(operator, _) = OPERATORS.iter().find(|(newer, older)| written == *newer || written == *older)?;
    if let Some(operand) = node.field("argument") {
        return Some(Expr::Unary(operator, Box::new(expr(operand))));
    }
    let [left, right] = [node.field("left")?, node.field("right")?].map(expr);
    if matches!((operator, &right), ("*" | "/" | "**", Expr::Unary(_, signed)) if matches!(**signed, Expr::Binary(..)))
    {
        // Compilers differ on what the sign applies to.
        return Some(Expr::Other("a sign right after an operator"));
    }
    Some(joined(operator, left, right))
}

/// The grammar groups powers from the left, and Fortran from the right.
fn joined(operator: &'static str, left: Expr, right: Expr) -> Expr {
    match left {
        Expr::Binary("**", operands) if operator == "**" => {
            let [base, exponent] = *operands;
            Expr::Binary("**", Box::new([base, joined("**", exponent, right)]))
        }
        left => Expr::Binary(operator, Box::new([left, right])),
    }
}

pub fn triplet(node: Node) -> Expr {
    let mut ends = [None, None, None];
    let mut at = 0;
    for token in node.tokens() {
        match ends.get_mut(at) {
            Some(end) if token.node.is_named() => *end = Some(expr(token)),
            _ => at += token.text().matches(':').count(),
        }
    }
    Expr::Triplet(Box::new(ends))
}

pub fn arguments(list: Node) -> Vec<Argument> {
    let argument = |node: Node| match (node.kind(), node.field("name"), node.field("value")) {
        ("keyword_argument", Some(name), Some(value)) => Argument { keyword: Some(name.key()), value: expr(value) },
        _ => Argument { keyword: None, value: expr(node) },
    };
    list.children().into_iter().map(argument).collect()
}

/// The parts of a name, or of a node whose children are one, its components and lists of arguments.
pub fn designator(node: Node) -> Option<Vec<Part>> {
    if matches!(node.kind(), "identifier" | "type_member") {
        return Some(vec![Part { name: node.text().into(), arguments: None }]);
    }
    let mut parts = Vec::<Part>::new();
    for child in node.children() {
        match child.kind() {
            "argument_list" => {
                parts.last_mut().filter(|last| last.arguments.is_none())?.arguments = Some(arguments(child))
            }
            "identifier" | "type_member" | "call_expression" | "derived_type_member_expression" => {
                parts.extend(designator(child)?)
            }
            _ => return None,
        }
    }
    Some(parts).filter(|parts| !parts.is_empty())
}
