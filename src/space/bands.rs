//! Trees of tileable bands from isl's scheduler: for a whole region, or for statements that are to be fused.

use std::time::Duration;

use crate::deps::Edge;
use crate::diagnostic::{Error, Result};
use crate::math::isl::{self, Objective, Tree};
use crate::math::{Notation, Polyhedron, QuasiAffine, Var, isl_name};
use crate::model::{Access, Scop, StatementId};
use crate::transform::{AffineSchedule, PieceSchedule, Region};

/// isl's scheduler is not asked about more edges than this, or about deeper statements.
const EDGE_LIMIT: usize = 3000;
const DEPTH_LIMIT: usize = 8;
/// Its tableau is dense, with a column for each coefficient and some rows for each edge. With more coefficients, or a
/// greater product of the two, it takes gigabytes before its time is up.
const COEFFICIENT_LIMIT: usize = 1000;
const TABLEAU_LIMIT: usize = 400_000;

fn suits_scheduler(scop: &Scop, edges: usize) -> bool {
    let coefficients: usize = scop.ids().map(|id| scop[id].depth() + scop.parameters.len() + 1).sum();
    edges <= EDGE_LIMIT
        && coefficients <= COEFFICIENT_LIMIT
        && edges * coefficients <= TABLEAU_LIMIT
        && scop.ids().all(|id| scop[id].depth() <= DEPTH_LIMIT)
}

fn tuple(scop: &Scop, id: StatementId, var: fn(usize) -> Var) -> String {
    format!("{id}[{}]", (0..scop[id].depth()).map(var).map(isl_name).collect::<Vec<_>>().join(", "))
}

fn union(scop: &Scop, parts: impl Iterator<Item = String>) -> String {
    let parameters: Vec<_> = (0..scop.parameters.len()).map(Var::Parameter).map(isl_name).collect();
    format!("[{}] -> {{ {} }}", parameters.join(", "), parts.collect::<Vec<_>>().join("; "))
}

fn relation(scop: &Scop, [source, target]: [StatementId; 2], pairs: &Polyhedron) -> String {
    format!(
        "{} -> {} : {}",
        tuple(scop, source, Var::Counter),
        tuple(scop, target, Var::Target),
        pairs.show(Notation::ISL)
    )
}

/// The instances that two statements had best run together: those that use the same element of their largest common
/// array, or else those with the same outermost counter.
fn neighbours(scop: &Scop, [first, second]: [StatementId; 2]) -> Option<Polyhedron> {
    let subscripts = |access: &Access| access.cases.first()?.subscripts.iter().cloned().collect::<Option<Vec<_>>>();
    let pairs = scop[first].accesses.iter().flat_map(|one| scop[second].accesses.iter().map(move |other| (one, other)));
    let common = pairs
        .filter(|(one, other)| one.array == other.array)
        .filter_map(|(one, other)| subscripts(one).zip(subscripts(other)));
    let outermost = || QuasiAffine::from(Var::Counter(0));
    let have_loops = scop[first].depth() > 0 && scop[second].depth() > 0;
    let moving = |(own, others): (Vec<_>, Vec<_>)| {
        own.into_iter()
            .zip(others)
            .filter(|(own, other): &(QuasiAffine, QuasiAffine)| own.has_counter() && other.has_counter())
            .collect::<Vec<_>>()
    };
    let largest = common.map(moving).filter(|equal| !equal.is_empty()).max_by_key(Vec::len);
    let equal = largest.or_else(|| have_loops.then(|| vec![(outermost(), outermost())]))?;
    let domains =
        scop[first].domain.first()?.clone().intersect(&scop[second].domain.first()?.map(QuasiAffine::on_target));
    Some(equal.into_iter().fold(domains, |pairs, (own, other)| pairs.with_equality(other.on_target() - own)))
}

/// `wishes` are further relations whose distances should be short.
fn schedule(
    region: &Region,
    (statements, wishes): (&[StatementId], Vec<String>),
    objective: Objective,
    patience: Duration,
) -> Result<Tree> {
    let scop = region.scop();
    let mut edges = region.dependences().essential(scop)?;
    if !suits_scheduler(scop, edges.len()) {
        return Err(Error::too_hard("the region is too large for isl's scheduler").remedy("mark a smaller region"));
    }
    edges.retain(|edge| {
        statements.contains(&edge.source)
            && statements.contains(&edge.target)
            && !region.dependences().commutes(scop, edge)
    });
    let of_edge = |edge: &&Edge| relation(scop, [edge.source, edge.target], &edge.polyhedron);
    let domain =
        |&id: &StatementId| format!("{} : {}", tuple(scop, id, Var::Counter), Polyhedron::show_union(&scop[id].domain));
    let [dependences, close] = [Vec::new(), wishes].map(|more| union(scop, edges.iter().map(of_edge).chain(more)));
    isl::compute_schedule(&union(scop, statements.iter().map(domain)), [&dependences, &close], objective, patience)
}

pub fn of_region(region: &Region, objective: Objective, patience: Duration) -> Result<Tree> {
    schedule(region, (&region.scop().ids().collect::<Vec<_>>(), Vec::new()), objective, patience)
}

/// The statements in as few loops as isl finds. It would leave apart those that no dependence joins.
pub fn fused(region: &Region, part: &[StatementId], patience: Duration) -> Result<Tree> {
    let scop = region.scop();
    let edges = &region.dependences().edges;
    let is_joined = |at: usize| edges.iter().any(|edge| edge.target == part[at] && part[..at].contains(&edge.source));
    let wish = |at: usize| {
        let deepest = *part[..at].iter().max_by_key(|&&id| scop[id].depth())?;
        // A statement that only sets up a deeper one follows that.
        let own = *part[at..].iter().take(2).rev().max_by_key(|&&id| scop[id].depth())?;
        Some(relation(scop, [deepest, own], &neighbours(scop, [deepest, own])?))
    };
    let wishes = (1..part.len()).filter(|&at| !is_joined(at)).filter_map(wish).collect();
    schedule(region, (part, wishes), Objective::Fuse, patience)
}

/// The same order as rows.
pub fn rows(scop: &Scop, tree: &Tree) -> AffineSchedule {
    fn place(tree: &Tree, outer: &dyn Fn(usize) -> Vec<QuasiAffine>, pieces: &mut [PieceSchedule]) {
        match tree {
            Tree::Band(band, child) => {
                let own = |id: usize| band.iter().map(move |row| row.get(&id).cloned().unwrap_or_default());
                place(child, &|id| outer(id).into_iter().chain(own(id)).collect(), pieces)
            }
            Tree::Sequence(children) => (0i64..).zip(children).for_each(|(position, child)| {
                place(
                    child,
                    &|id| outer(id).into_iter().chain((children.len() > 1).then(|| position.into())).collect(),
                    pieces,
                )
            }),
            Tree::Leaf(statements) => statements.iter().for_each(|&id| pieces[id].rows = outer(id)),
        }
    }
    let mut pieces: Vec<_> = scop.ids().map(|id| PieceSchedule::whole(id, Vec::new())).collect();
    place(tree, &|_| Vec::new(), &mut pieces);
    AffineSchedule(pieces)
}
