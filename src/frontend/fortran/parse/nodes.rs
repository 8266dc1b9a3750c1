//! tree-sitter's nodes, with their text at hand.

use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub node: tree_sitter::Node<'a>,
    pub source: &'a str,
}

impl<'a> Node<'a> {
    pub fn kind(self) -> &'a str {
        self.node.kind()
    }

    pub fn text(self) -> &'a str {
        self.source.get(self.node.byte_range()).unwrap_or_default()
    }

    /// Its text in lower case, without blanks.
    pub fn key(self) -> String {
        self.text().split_whitespace().collect::<String>().to_lowercase()
    }

    /// The text has one statement on each line.
    pub fn lines(self) -> Range<usize> {
        let end = self.node.end_position();
        self.node.start_position().row..end.row + usize::from(end.column > 0)
    }

    /// Its children, with keywords and punctuation.
    pub fn tokens(self) -> Vec<Node<'a>> {
        self.node.children(&mut self.node.walk()).map(|node| Node { node, ..self }).collect()
    }

    pub fn children(self) -> Vec<Node<'a>> {
        self.tokens().into_iter().filter(|child| child.node.is_named()).collect()
    }

    pub fn all(self, kind: &str) -> Vec<Node<'a>> {
        self.children().into_iter().filter(|child| child.kind() == kind).collect()
    }

    pub fn first(self, kind: &str) -> Option<Node<'a>> {
        self.all(kind).first().copied()
    }

    pub fn field(self, name: &str) -> Option<Node<'a>> {
        self.node.child_by_field_name(name).map(|node| Node { node, ..self })
    }

    pub fn fields(self, name: &str) -> Vec<Node<'a>> {
        let mut cursor = self.node.walk();
        let all = self.node.children_by_field_name(name, &mut cursor);
        all.filter(|node| node.is_named()).map(|node| Node { node, ..self }).collect()
    }
}
