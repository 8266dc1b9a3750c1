//! The program units of a file.

use std::collections::BTreeSet;
use std::ops::Range;

use super::declarations::type_spec;
use super::nodes::Node;
use super::statements::statement;
use super::syntax::{Declarations, Unit, UnitKind};
use super::text::tree;
use crate::frontend::fortran::preprocess::lines::Line;
use crate::frontend::fortran::preprocess::words::{after, outermost};

/// The rounds in which statements that cannot be parsed are left out. One may have hidden another.
const ROUNDS: usize = 12;

pub struct Parsed {
    pub units: Vec<Unit>,
    /// The statements that could not be parsed, and those that only give first values or lists for input and output.
    pub unread: BTreeSet<usize>,
    pub skipped: BTreeSet<usize>,
}

impl Parsed {
    /// The first of these statements that is unread or skipped.
    pub fn first_gap(&self, statements: Range<usize>) -> Option<usize> {
        self.unread.range(statements.clone()).chain(self.skipped.range(statements)).min().copied()
    }
}

fn is_skipped(line: &Line) -> bool {
    let begins = ["data", "namelist", "format"].iter().any(|keyword| after(&line.text, keyword).is_some());
    let is_name_of_construct = || outermost(&line.text, ':').next().is_some();
    begins && outermost(&line.text, '=').next().is_none() && !is_name_of_construct()
}

/// The lines of the innermost errors.
fn errors(node: Node, found: &mut Vec<Range<usize>>) {
    let before = found.len();
    node.tokens().into_iter().filter(|child| child.node.has_error()).for_each(|child| errors(child, found));
    found.extend((found.len() == before).then(|| node.lines()));
}

fn add_unit(node: Node, host: Option<usize>, units: &mut Vec<Unit>) {
    let kind = match node.kind() {
        "program" => UnitKind::Program,
        "module" | "submodule" => UnitKind::Module,
        "subroutine" | "module_procedure" => UnitKind::Subroutine,
        "function" => UnitKind::Function,
        _ => return,
    };
    let head = node.first(&format!("{}_statement", node.kind()));
    let children_of = |kind| head.and_then(|head| head.first(kind)).map(Node::children).unwrap_or_default();
    let name = head.and_then(|head| head.first("name")).map_or("main".into(), Node::key);
    let contained = node.first("internal_procedures");
    let mut unit = Unit {
        kind,
        dummies: children_of("parameters").into_iter().map(Node::key).collect(),
        result: children_of("function_result")
            .pop()
            .map(Node::key)
            .or((kind == UnitKind::Function).then(|| name.clone())),
        name,
        qualifiers: head.iter().flat_map(|head| head.all("procedure_qualifier")).map(Node::key).collect(),
        declarations: Declarations::default(),
        body: Vec::new(),
        lines: node.lines().start..contained.map_or(node.lines().end, |contained| contained.lines().start),
        host,
    };
    if matches!(node.kind(), "submodule" | "module_procedure") {
        // Its other names are declared in the module, private or not.
        unit.qualifiers.insert("separate".into());
    }
    for name in unit.dummies.iter().chain(&unit.result) {
        unit.declarations.entities.entry(name.clone()).or_default().attributes.insert("dummy".into());
    }
    if let Some((result, ty)) = unit.result.clone().zip(head.and_then(|head| head.field("type"))) {
        unit.declarations.entities.entry(result).or_default().ty = Some(type_spec(ty));
    }
    for child in node.children().into_iter().skip(usize::from(head.is_some())) {
        let is_executed = !child.kind().starts_with("end_") && child.kind() != "internal_procedures";
        if is_executed && !unit.declarations.read(child) {
            unit.body.push(statement(child));
        }
    }
    let own = units.len();
    units.push(unit);
    contained.iter().flat_map(|contained| contained.children()).for_each(|child| add_unit(child, Some(own), units));
}

/// The error is the position of a statement without which the file still cannot be parsed.
pub fn parse(lines: &[Line]) -> Result<Parsed, usize> {
    let positions = |test: fn(&Line) -> bool| (0..lines.len()).filter(|&at| test(&lines[at])).collect::<BTreeSet<_>>();
    let skipped = positions(is_skipped);
    let mut unread = positions(|line| after(&line.text, "include").is_some_and(|rest| rest.starts_with(['\'', '"'])));
    let mut first_error = None;
    for _ in 0..ROUNDS {
        let text = |(at, line): (usize, &Line)| {
            format!("{}\n", if skipped.contains(&at) || unread.contains(&at) { "" } else { &line.text })
        };
        let source = &lines.iter().enumerate().map(text).collect::<String>();
        let tree = tree(source).ok_or(0usize)?;
        let root = Node { node: tree.root_node(), source };
        if !root.node.has_error() {
            let mut units = Vec::new();
            root.children().into_iter().for_each(|child| add_unit(child, None, &mut units));
            return Ok(Parsed { units, unread, skipped });
        }
        let mut found = Vec::new();
        errors(root, &mut found);
        let shortest = found.iter().map(|lines| lines.len().max(1)).min();
        found.retain(|lines| Some(lines.len().max(1)) == shortest);
        first_error = first_error.or(found.first().map(|lines| lines.start));
        unread.extend(found.iter().map(|lines| lines.start));
    }
    Err(first_error.unwrap_or(0).min(lines.len() - 1))
}
