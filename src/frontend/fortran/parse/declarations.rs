//! What the specification statements of a unit say of each name.

use std::collections::BTreeMap;

use super::expressions::{arguments, expr};
use super::nodes::Node;
use super::syntax::{Category, Declarations, DerivedType, Entity, Expr, TypeSpec, Use};

pub fn type_spec(node: Node) -> TypeSpec {
    if let Some(name) = node.field("name").filter(|name| name.kind() == "type_name") {
        return TypeSpec::Derived(name.key());
    }
    let written = node.key();
    let category = match written.split(['(', '*']).next().unwrap_or_default() {
        "integer" => Category::Integer,
        "real" => Category::Real,
        "complex" => Category::Complex,
        "logical" => Category::Logical,
        "doubleprecision" => return TypeSpec::Double(Category::Real),
        "doublecomplex" => return TypeSpec::Double(Category::Complex),
        "character" => return TypeSpec::Other("a string"),
        "procedure" => return TypeSpec::Other("a procedure"),
        _ => return TypeSpec::Other("of a type that is not read"),
    };
    let kind = node.field("kind").and_then(|kind| {
        let value = arguments(kind).pop()?.value;
        // `complex*16` counts the bytes of both halves.
        let is_pair = category == Category::Complex && kind.text().starts_with('*');
        Some(if is_pair { Expr::Binary("/", Box::new([value, Expr::Number("2".into(), None)])) } else { value })
    });
    TypeSpec::Intrinsic(category, kind)
}

fn dimensions(list: Option<Node>) -> Option<Vec<Expr>> {
    list.map(|list| arguments(list).into_iter().map(|argument| argument.value).collect())
}

/// Gives the declared name its own dimensions and value, and `attributes`. Returns the name.
fn declare(entities: &mut BTreeMap<String, Entity>, declarator: Node, attributes: &[Node]) -> String {
    let target = declarator.field("left").unwrap_or(declarator);
    let name = target.key().split(['(', '[', '*']).next().unwrap_or_default().to_owned();
    let entity = entities.entry(name.clone()).or_default();
    entity.attributes.extend(attributes.iter().map(|one| one.key().split('(').next().unwrap_or_default().to_owned()));
    entity.attributes.extend((target.kind() == "coarray_declarator").then(|| "codimension".to_owned()));
    // A length after a number's name changes its kind.
    entity.attributes.extend(target.first("character_length").map(|_| "length".to_owned()));
    let shared =
        attributes.iter().filter(|one| one.key().starts_with("dimension")).find_map(|one| one.first("argument_list"));
    if let Some(dimensions) = dimensions(target.first("size").or(shared)) {
        entity.dimensions = dimensions;
    }
    entity.value = declarator.field("right").map(expr).or(entity.value.take());
    name
}

fn typed(entities: &mut BTreeMap<String, Entity>, statement: Node) {
    for declarator in statement.fields("declarator") {
        let name = declare(entities, declarator, &statement.fields("attribute"));
        entities.entry(name).or_default().ty = statement.field("type").map(type_spec);
    }
}

fn used(statement: Node) -> Use {
    let only = statement.first("included_items");
    let name = |item: Node| match (item.kind(), &item.children()[..]) {
        ("use_alias", [local, original]) => Some([local.key(), original.key()]),
        ("identifier", _) => Some([item.key(), item.key()]),
        _ => None,
    };
    Use {
        module: statement.first("module_name").map(Node::key).unwrap_or_default(),
        is_only: only.is_some(),
        names: only.unwrap_or(statement).children().into_iter().filter_map(name).collect(),
    }
}

impl Declarations {
    fn mark(&mut self, name: String, attribute: &str) {
        self.entities.entry(name).or_default().attributes.insert(attribute.into());
    }

    fn read_implicit(&mut self, statement: Node) {
        let mut ty = None;
        for child in statement.children() {
            match child.kind() {
                "none" if !statement.key().ends_with("(external)") => {
                    self.implicit.extend(('a'..='z').map(|letter| (letter, None)))
                }
                "implicit_range" => {
                    let letters = child.key();
                    let ends = letters.chars().next().zip(letters.chars().last());
                    self.implicit.extend(
                        ends.into_iter().flat_map(|(first, last)| first..=last).map(|letter| (letter, ty.clone())),
                    );
                }
                _ => ty = Some(type_spec(child)),
            }
        }
    }

    fn read_common(&mut self, statement: Node) {
        for child in statement.children() {
            let is_group = child.kind() == "variable_group";
            let block = child.first("name").filter(|_| is_group).map(Node::key).unwrap_or_default();
            for member in
                if is_group { child.children() } else { vec![child] }.into_iter().filter(|one| one.kind() != "name")
            {
                let name = declare(&mut self.entities, member, &[]);
                self.mark(name.clone(), "common");
                self.commons.entry(block.clone()).or_default().push(name);
            }
        }
    }

    fn read_type(&mut self, definition: Node) {
        let Some(head) = definition.first("derived_type_statement") else { return };
        let parent = head.field("base").and_then(|base| base.first("identifier")).map(Node::key);
        let mut derived = DerivedType { parent, ..DerivedType::default() };
        definition.all("variable_declaration").into_iter().for_each(|one| typed(&mut derived.components, one));
        self.types.extend(head.first("type_name").map(|name| (name.key(), derived)));
    }

    /// Takes in a statement, and says whether it is one of the specification.
    pub fn read(&mut self, statement: Node) -> bool {
        let names = || statement.all("identifier").into_iter().map(Node::key);
        match statement.kind() {
            "variable_declaration" => typed(&mut self.entities, statement),
            "variable_modification" => {
                for declarator in statement.fields("declarator") {
                    declare(&mut self.entities, declarator, &statement.all("type_qualifier"));
                }
            }
            "parameter_statement" => {
                for pair in statement.children() {
                    let [name, value] = pair.children()[..] else { continue };
                    self.mark(name.key(), "parameter");
                    self.entities.entry(name.key()).or_default().value = Some(expr(value));
                }
            }
            "equivalence_statement" => {
                for set in statement.children() {
                    let name = |member: Node| member.key().split('(').next().unwrap_or_default().to_owned();
                    let members: Vec<_> = set.children().into_iter().map(name).collect();
                    members.iter().for_each(|member| self.mark(member.clone(), "equivalence"));
                    self.equivalences.push(members);
                }
            }
            "cray_pointer_declaration" => {
                for target in statement.children().into_iter().filter_map(|pair| pair.field("target")) {
                    let name = declare(&mut self.entities, target, &[]);
                    self.mark(name, "pointee");
                }
            }
            "interface" => {
                let procedures =
                    statement.children().into_iter().flat_map(|item| [vec![item], item.children()].concat());
                procedures.filter_map(|head| head.first("name")).for_each(|name| self.mark(name.key(), "external"));
                let generic = statement.first("interface_statement").and_then(|head| head.first("name"));
                generic.into_iter().for_each(|name| self.mark(name.key(), "generic"));
            }
            "enum" => {
                let items = statement.children().into_iter().flat_map(|item| item.fields("declarator"));
                for item in items {
                    let name = declare(&mut self.entities, item, &[]);
                    self.mark(name.clone(), "parameter");
                    self.entities.entry(name).or_default().ty = Some(TypeSpec::Intrinsic(Category::Integer, None));
                }
            }
            "save_statement" if statement.children().is_empty() => self.saves_all = true,
            "private_statement" if statement.children().is_empty() => self.is_private = true,
            "save_statement" | "private_statement" | "public_statement" => {
                names().for_each(|name| self.mark(name, statement.kind().trim_end_matches("_statement")))
            }
            "use_statement" => self.uses.push(used(statement)),
            "implicit_statement" => self.read_implicit(statement),
            "common_statement" => self.read_common(statement),
            "derived_type_definition" => self.read_type(statement),
            "import_statement" | "bind_statement" | "enumeration_type" => {}
            _ => return false,
        }
        true
    }
}
