//! isl's schedule trees, in the YAML that `isl_schedule_read_from_str` takes.

use super::notation::{self, Tuple, union};
use crate::diagnostic::Result;
use crate::math::isl::Relation;
use crate::model::Scop;
use crate::transform::{PieceId, Schedule};

/// The lines for the pieces that share `depth` loops.
fn node(scop: &Scop, schedule: &Schedule, pieces: &[PieceId], depth: usize) -> Vec<String> {
    let parameters = notation::parameters(scop);
    let tuple = |id: PieceId| Tuple::of(scop, schedule[id].statement);
    let children = schedule.children(pieces, depth);
    if children.len() > 1 {
        let mut lines = vec!["sequence:".to_owned()];
        for child in children {
            let filters = child.iter().map(|&id| tuple(id).set(std::slice::from_ref(&schedule[id].filter)));
            lines.push(format!("- filter: \"{}\"", union(&parameters, filters)));
            lines.extend(below(node(scop, schedule, child, depth)).map(|line| format!("  {line}")));
        }
        return lines;
    }
    if pieces.iter().all(|&id| schedule[id].depth() <= depth) {
        return Vec::new();
    }
    let row =
        |&id: &PieceId| tuple(id).map("", &[Some(schedule[id].levels[depth].value.clone())], &schedule[id].filter);
    let band = format!(
        "schedule: \"[{}] -> [{{ {} }}]\"",
        parameters.join(", "),
        pieces.iter().map(row).collect::<Vec<_>>().join("; ")
    );
    [band].into_iter().chain(below(node(scop, schedule, pieces, depth + 1))).collect()
}

/// The lines as a node's child. A leaf has none.
fn below(lines: Vec<String>) -> impl Iterator<Item = String> {
    (!lines.is_empty())
        .then(|| "child:".to_owned())
        .into_iter()
        .chain(lines.into_iter().map(|line| format!("  {line}")))
}

pub fn write(scop: &Scop, schedule: &Schedule) -> String {
    let domain = union(&notation::parameters(scop), scop.ids().map(|id| Tuple::of(scop, id).set(&scop[id].domain)));
    let lines =
        [format!("domain: \"{domain}\"")].into_iter().chain(below(node(scop, schedule, &schedule.in_order(), 0)));
    lines.map(|line| line + "\n").collect()
}

/// In the order of the numbers that their names end in.
/// YAML's mark for the start of a document may come first, which isl does not know.
pub fn read(text: &str) -> Result<Vec<Relation>> {
    let mut relations = Relation::of_tree(text.trim_start().strip_prefix("---").unwrap_or(text))?;
    relations.sort_by_cached_key(|relation| {
        let name = relation.name();
        (name[name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len()..].parse::<u64>().ok(), name)
    });
    Ok(relations)
}
