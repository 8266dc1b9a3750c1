//! Trees of permutable bands: the source's own, and those of isl's scheduler.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::links::Links;
use super::profile::Profile;
use crate::diagnostic::Result;
use crate::isl::{self, Objective, Tree};
use crate::poly::{Notation, Polyhedron, Quasi, Var, isl_name};
use crate::recipe::{self, Region};
use crate::scop::{Scop, StatementId};

/// isl's scheduler is not asked about more edges than this, or about deeper statements.
const EDGE_LIMIT: usize = 3000;
const DEPTH_LIMIT: usize = 8;

/// Loops that may run in any order, and be tiled.
pub struct Band {
    pub rows: Vec<BTreeMap<usize, Quasi>>,
    pub profiles: BTreeMap<StatementId, Profile>,
    /// Whether another band lies inside it.
    pub is_outer: bool,
}

pub enum Node {
    Band(usize, Box<Node>),
    Sequence(Vec<Node>),
    Leaf(Vec<usize>),
}

pub struct Skeleton {
    /// The storage steps, and the region that they make.
    pub preparation: String,
    pub region: Region,
    /// `None` for the source's own loops.
    pub objective: Option<Objective>,
    pub root: Node,
    pub bands: Vec<Band>,
}

impl Band {
    pub fn row(&self, at: usize, statement: StatementId) -> Quasi {
        self.rows[at].get(&statement.0).cloned().unwrap_or_default()
    }

    /// The greatest depth among its statements.
    pub fn depth(&self) -> usize {
        self.profiles.values().map(|profile| profile.depth).max().unwrap_or(0)
    }
}

impl Node {
    pub fn statements(&self) -> Vec<usize> {
        match self {
            Node::Band(_, child) => child.statements(),
            Node::Sequence(children) => children.iter().flat_map(Node::statements).collect(),
            Node::Leaf(statements) => statements.clone(),
        }
    }
}

/// The storage steps worth trying: none, and every temporary privatised or expanded.
fn preparations(region: &Region) -> Vec<(String, Region)> {
    let (scop, mut found) = (region.scop(), vec![(String::new(), region.clone())]);
    let is_reused = |&id: &crate::scop::ArrayId| {
        region.dependences().list.iter().any(|one| one.array == id && one.kind == crate::deps::Kind::Output)
    };
    for loops in [", 2", ", 1"] {
        let (mut steps, mut prepared) = (String::new(), region.clone());
        for name in scop.array_ids().filter(is_reused).map(|id| scop[id].label()) {
            let tries = [format!("privatize(\"{name}\")\n"), format!("expand(\"{name}\"{loops})\n")];
            let frees = |(_, plan): &(String, recipe::Plan)| {
                plan.region.dependences().list.len() < prepared.dependences().list.len()
            };
            if let Some((step, plan)) = tries
                .into_iter()
                .find_map(|step| recipe::plan(&prepared, &step).ok().map(|plan| (step, plan)))
                .filter(frees)
            {
                (steps, prepared) = (steps + &step, plan.region);
            }
        }
        let shape = |region: &Region| {
            region
                .scop()
                .arrays
                .iter()
                .map(|array| array.dimensions())
                .chain([region.scop().statements.len()])
                .collect::<Vec<_>>()
        };
        if !steps.is_empty() && (found.len() == 1 || shape(&found[1].1) != shape(&prepared)) {
            found.push((steps, prepared));
        }
    }
    found
}

pub fn all(region: &Region) -> Result<Vec<Skeleton>> {
    let objectives = [Some(Objective::Distribute), None, Some(Objective::DeepBands), Some(Objective::Fuse)];
    let jobs: Vec<_> = preparations(region)
        .into_iter()
        .rev()
        .flat_map(|prepared| objectives.map(|objective| (prepared.clone(), objective)))
        .collect();
    let build = |((preparation, region), objective): ((String, Region), Option<Objective>)| {
        let (scop, links) = (region.scop(), Links::of(region.dependences()));
        let tree = match objective {
            Some(_) if links.0.len() > EDGE_LIMIT || scop.ids().any(|id| scop[id].depth() > DEPTH_LIMIT) => {
                return Ok(None);
            }
            Some(objective) => match isl::compute_schedule(&domain_text(scop), &dependence_text(&region), objective) {
                Ok(tree) => tree,
                Err(_) => return Ok(None),
            },
            None => source_tree(scop, &(0..scop.statements.len()).collect::<Vec<_>>(), 0, &links)?,
        };
        let (key, mut bands) = (format!("{preparation}{tree:?}"), Vec::new());
        let root = number(scop, tree, &[], &links, &mut bands)?;
        Ok(Some((key, Skeleton { preparation, region, objective, root, bands })))
    };
    let mut keys = Vec::new();
    let built = jobs.into_par_iter().map(build).collect::<Result<Vec<_>>>()?;
    let is_new = |(key, _): &(String, Skeleton)| {
        !keys.contains(key) && {
            keys.push(key.clone());
            true
        }
    };
    Ok(built.into_iter().flatten().filter(is_new).map(|pair| pair.1).collect())
}

fn tuple(scop: &Scop, id: StatementId, var: fn(usize) -> Var) -> String {
    format!("{id}[{}]", (0..scop[id].depth()).map(var).map(isl_name).collect::<Vec<_>>().join(", "))
}

fn union(scop: &Scop, parts: Vec<String>) -> String {
    let parameters: Vec<_> = (0..scop.parameters.len()).map(Var::Parameter).map(isl_name).collect();
    format!("[{}] -> {{ {} }}", parameters.join(", "), parts.join("; "))
}

fn domain_text(scop: &Scop) -> String {
    union(
        scop,
        scop.ids()
            .map(|id| format!("{} : {}", tuple(scop, id, Var::Counter), Polyhedron::show_union(&scop[id].domain)))
            .collect(),
    )
}

fn dependence_text(region: &Region) -> String {
    let scop = region.scop();
    let relation = |edge: &crate::deps::Edge| {
        format!(
            "{} -> {} : {}",
            tuple(scop, edge.source, Var::Counter),
            tuple(scop, edge.target, Var::Target),
            edge.polyhedron.show(Notation::ISL)
        )
    };
    union(scop, region.dependences().edges.iter().map(relation).collect())
}

/// The source's loops under `depth`, with perfectly nested ones in one band as far as they permute.
fn source_tree(scop: &Scop, group: &[usize], depth: usize, links: &Links) -> Result<Tree> {
    let statement = |id: usize| &scop.statements[id];
    let child = |part: &[usize]| {
        let (links, mut rows) = (links.among(part), Vec::new());
        let (mut inner, shared) = (links.clone(), statement(part[0]).shared_depth(statement(part[part.len() - 1])));
        for level in depth..shared {
            let row = |id| statement(id).forward(level);
            if level > depth && links.oppose(&row)? {
                break;
            }
            inner = inner.inside(&row)?;
            rows.push(part.iter().map(|&id| (id, row(id))).collect());
        }
        let below = depth + rows.len();
        Ok(if rows.is_empty() {
            Tree::Leaf(part.to_vec())
        } else {
            Tree::Band(rows, Box::new(source_tree(scop, part, below, &inner)?))
        })
    };
    Ok(Tree::Sequence(
        group.chunk_by(|&a, &b| statement(a).shared_depth(statement(b)) > depth).map(child).collect::<Result<_>>()?,
    ))
}

/// Moves the bands into a list, and profiles each statement in each. `outer` has the rows above.
fn number(
    scop: &Scop,
    tree: Tree,
    outer: &[BTreeMap<usize, Quasi>],
    links: &Links,
    bands: &mut Vec<Band>,
) -> Result<Node> {
    let (rows, child) = match tree {
        Tree::Leaf(statements) => return Ok(Node::Leaf(statements)),
        Tree::Sequence(children) => {
            return Ok(Node::Sequence(
                children.into_iter().map(|child| number(scop, child, outer, links, bands)).collect::<Result<_>>()?,
            ));
        }
        Tree::Band(rows, child) => (rows, child),
    };
    let (at, links) = (bands.len(), links.among(&rows.iter().flat_map(BTreeMap::keys).copied().collect::<Vec<_>>()));
    bands.push(Band { rows: rows.clone(), profiles: BTreeMap::new(), is_outer: false });
    let inner = rows
        .iter()
        .try_fold(links.clone(), |links, row| links.inside(&|id| row.get(&id).cloned().unwrap_or_default()))?;
    let child = number(scop, *child, &[outer, &rows].concat(), &inner, bands)?;
    bands[at].is_outer = bands.len() > at + 1;
    for id in child.statements() {
        let own = |rows: &[BTreeMap<usize, Quasi>]| {
            rows.iter().map(|row| row.get(&id).cloned().unwrap_or_default()).collect::<Vec<_>>()
        };
        bands[at]
            .profiles
            .insert(StatementId(id), Profile::of(scop, StatementId(id), &own(outer), &own(&rows), &links)?);
    }
    Ok(Node::Band(at, Box::new(child)))
}
