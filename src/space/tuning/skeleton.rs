//! Trees of permutable bands: the source's own, and those of isl's scheduler.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rayon::prelude::*;

use super::genome::{BandGenes, PointGenes, Tile};
use super::profile::{Profile, Stride};
use super::source_trees::{Row, value_of};
use super::{columns, diamonds, rims, source_trees, storage};
use crate::diagnostic::{Error, Result};
use crate::math::isl::{self, Objective, Tree};
use crate::math::{Polyhedron, QuasiAffine, Var};
use crate::model::{ArrayId, Scop, StatementId};
use crate::space::{Extents, Prepared, bands};
use crate::transform::{Region, Step, Uncarried};

/// What each skeleton of a preparation aims for. `None` keeps the source's loops.
pub const OBJECTIVES: [Option<Objective>; 4] =
    [Some(Objective::Distribute), None, Some(Objective::DeepBands), Some(Objective::Fuse)];

/// Loops that may run in any order, and be tiled.
pub struct Band {
    pub rows: Vec<Row>,
    pub profiles: BTreeMap<StatementId, Profile>,
    /// Whether another band lies inside it.
    pub is_outer: bool,
    /// Whether the costliest statement lies on a cycle of dependences with another, or depends on itself
    /// along more than its reduction.
    pub is_cyclic: bool,
    /// For each statement, its reductions that never pass a row, as `k` in `k < j`: the counter, with the
    /// sign in which it runs up to the row, and the row.
    pub early: BTreeMap<StatementId, Vec<(QuasiAffine, usize)>>,
    /// The number of rows in the bands around it.
    pub outer_rows: usize,
    /// For each row of the source's own loops: the statements on a cycle of dependences that it carries, and the
    /// bounds of its interior.
    pub ordered: Vec<BTreeSet<StatementId>>,
    pub interiors: Vec<Vec<QuasiAffine>>,
    /// The mirror images of the rows that have one, for diamond tiles.
    pub mirrors: BTreeMap<usize, Row>,
    /// For each row, the arrays of which a tile along it updates a panel of columns again and again.
    pub columns: Vec<Vec<ArrayId>>,
}

pub enum Node {
    Band(usize, Box<Node>),
    Sequence(Vec<Node>),
    Leaf(Vec<usize>),
}

pub struct Skeleton {
    /// The storage steps, and the region that they make.
    pub preparation: Vec<Step>,
    pub region: Region,
    /// `None` for the source's own loops.
    pub objective: Option<Objective>,
    pub root: Node,
    pub bands: Vec<Band>,
    /// The temporaries that are contracted.
    pub contracted: Vec<ArrayId>,
    pub sizes: Extents,
}

impl Band {
    pub fn row(&self, at: usize, statement: StatementId) -> QuasiAffine {
        value_of(&self.rows[at], statement.0)
    }

    /// The number of the strip of diamonds, side by side, that an instance lies in. `tile` must be of a row with a mirror.
    pub fn diamond_strip(&self, tile: Tile, statement: StatementId) -> QuasiAffine {
        self.row(tile.row, statement).floor(tile.size)
            + value_of(&self.mirrors[&tile.row], statement.0).floor(tile.size)
    }

    /// In the source's own loops, the depth of a row's.
    pub fn depth_of(&self, row: usize) -> usize {
        self.outer_rows + row
    }

    /// The genes that leave its loops as they are.
    pub fn unchanged(&self) -> BandGenes {
        BandGenes {
            tiles: Vec::new(),
            diamonds: false,
            fused: true,
            interior: false,
            rims: false,
            serial_loops: 0,
            dynamic: false,
            as_written: false,
            statements: self
                .profiles
                .keys()
                .map(|&id| (id, PointGenes::plain((0..self.rows.len()).collect())))
                .collect(),
        }
    }

    /// The statements that cannot run for several values of a row at once.
    fn ordered_along(&self, row: usize, uncarried: &Uncarried) -> Result<BTreeSet<StatementId>> {
        let value = |row: usize| move |id| self.row(row, StatementId(id));
        let mut others = (0..self.rows.len()).filter(|&other| other != row);
        let along = others.try_fold(uncarried.clone(), |left, other| left.inside(&value(other)))?;
        let mut ordered = BTreeSet::new();
        for part in along.components(&self.profiles.keys().map(|id| id.0).collect::<Vec<_>>()) {
            if along.among(&part).are_carried_by(&value(row))? {
                ordered.extend(part.into_iter().map(StatementId));
            }
        }
        Ok(ordered)
    }

    /// The statement that probably takes the most time.
    pub fn hottest(&self) -> Option<(StatementId, &Profile)> {
        self.profiles
            .iter()
            .max_by_key(|(_, profile)| (profile.depth, profile.uses.len()))
            .map(|(&id, profile)| (id, profile))
    }

    /// About how many instances it runs.
    pub fn cost(&self) -> f64 {
        self.profiles.values().map(|profile| profile.instances).sum()
    }

    fn early_reductions(&self, scop: &Scop, id: StatementId) -> Vec<(QuasiAffine, usize)> {
        let statement = &scop[id];
        let mut early_ones = Vec::new();
        let Some(write) =
            statement.accesses.iter().find(|access| access.writes).and_then(|access| access.cases.first())
        else {
            return early_ones;
        };
        let reductions = (0..statement.depth())
            .map(Var::Counter)
            .filter(|&var| !write.subscripts.iter().flatten().any(|subscript| subscript.mentions(var)));
        for (var, row) in reductions.flat_map(|var| self.profiles[&id].rows().map(move |row| (var, row))) {
            let value = self.row(row, id);
            for early in [QuasiAffine::from(var), -QuasiAffine::from(var)] {
                let never_passes = |part: &Polyhedron| {
                    isl::is_empty(&part.clone().with_inequality(early.clone() - &value - 1)).unwrap_or(false)
                };
                let alike = value.terms().iter().all(|term| term.1 == early.coefficient(var));
                if !value.mentions(var) && alike && statement.domain.iter().all(never_passes) {
                    early_ones.push((early, row));
                }
            }
        }
        early_ones
    }

    /// The greatest depth among its statements.
    pub fn depth(&self) -> usize {
        self.profiles.values().map(|profile| profile.depth).max().unwrap_or(0)
    }
}

/// The `count` items that cost the most, in their order. Among equals the first ones stay.
pub fn costliest<T>(items: Vec<T>, count: usize, cost: impl Fn(&T) -> f64) -> Vec<T> {
    let mut ranked: Vec<_> = items.into_iter().enumerate().map(|(at, item)| (at, cost(&item), item)).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.truncate(count);
    ranked.sort_by_key(|entry| entry.0);
    ranked.into_iter().map(|entry| entry.2).collect()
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

impl Skeleton {
    fn of(
        Prepared { steps: preparation, region }: Prepared,
        tree: Tree,
        objective: Option<Objective>,
        sizes: &Extents,
        uncarried: &Uncarried,
    ) -> Result<Skeleton> {
        let mut bands = Vec::new();
        let mut numbering = Numbering { scop: region.scop(), sizes, is_source: objective.is_none(), bands: &mut bands };
        let root = numbering.node(tree, &[], uncarried)?;
        let contracted = storage::contractible(&region);
        Ok(Skeleton { preparation, region, objective, root, bands, contracted, sizes: sizes.clone() })
    }

    /// For a tree from one of polyseek's own spaces, whose bands are treated as isl's are.
    pub fn of_tree(prepared: Prepared, tree: Tree, sizes: &Extents, uncarried: &Uncarried) -> Result<Skeleton> {
        Skeleton::of(prepared, tree, Some(Objective::Fuse), sizes, uncarried)
    }

    /// The same statements as a pipeline, if it has nests that can be fused.
    pub fn pipelined(&self) -> Result<Option<Skeleton>> {
        let uncarried = Uncarried::of(self.region.scop(), self.region.dependences())?;
        let prepared = Prepared { steps: self.preparation.clone(), region: self.region.clone() };
        let tree = source_trees::pipelined(self.region.scop(), &uncarried)?;
        tree.map(|tree| Skeleton::of(prepared, tree, None, &self.sizes, &uncarried)).transpose()
    }
}

/// A skeleton for each of the `preparations` and `objectives`. isl's scheduler gets `patience` for each tree.
pub fn all(
    preparations: Vec<Prepared>,
    sizes: &Extents,
    objectives: &[Option<Objective>],
    patience: Duration,
) -> Result<Vec<Skeleton>> {
    let jobs: Vec<_> = preparations
        .into_iter()
        .flat_map(|prepared| objectives.iter().map(move |&objective| (prepared.clone(), objective)))
        .collect();
    let build = |(Prepared { steps: preparation, region }, objective): (Prepared, Option<Objective>)| {
        if crate::os::interrupted() {
            return Err(Error::interrupted());
        }
        let scop = region.scop();
        let uncarried = Uncarried::of(scop, region.dependences())?;
        let tree = match objective {
            Some(objective) => match bands::of_region(&region, objective, patience) {
                Ok(tree) => tree,
                Err(_) => return Ok(None),
            },
            None => source_trees::as_written(scop, &uncarried)?,
        };
        let key = format!("{preparation:?}{tree:?}");
        Ok(Some((key, Skeleton::of(Prepared { steps: preparation, region }, tree, objective, sizes, &uncarried)?)))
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

/// Moves the bands into a list, and profiles each statement in each.
struct Numbering<'a> {
    scop: &'a Scop,
    sizes: &'a Extents,
    /// Whether the rows are the source's own loops.
    is_source: bool,
    bands: &'a mut Vec<Band>,
}

impl Numbering<'_> {
    /// `outer` has the rows above.
    fn node(&mut self, tree: Tree, outer: &[Row], uncarried: &Uncarried) -> Result<Node> {
        let (rows, child) = match tree {
            Tree::Leaf(statements) => return Ok(Node::Leaf(statements)),
            Tree::Sequence(children) => {
                return Ok(Node::Sequence(
                    children.into_iter().map(|child| self.node(child, outer, uncarried)).collect::<Result<_>>()?,
                ));
            }
            Tree::Band(rows, child) => (rows, child),
        };
        let at = self.bands.len();
        let uncarried = uncarried.among(&rows.iter().flat_map(BTreeMap::keys).copied().collect::<Vec<_>>());
        self.bands.push(Band {
            rows: rows.clone(),
            profiles: BTreeMap::new(),
            is_outer: false,
            is_cyclic: false,
            early: BTreeMap::new(),
            outer_rows: outer.len(),
            ordered: Vec::new(),
            interiors: Vec::new(),
            mirrors: BTreeMap::new(),
            columns: Vec::new(),
        });
        let inner =
            rows.iter().try_fold(uncarried.clone(), |uncarried, row| uncarried.inside(&|id| value_of(row, id)))?;
        let child = self.node(*child, &[outer, &rows].concat(), &inner)?;
        let Numbering { scop, sizes, ref mut bands, .. } = *self;
        bands[at].is_outer = bands.len() > at + 1;
        for id in child.statements() {
            let of_statement = |rows: &[Row]| rows.iter().map(|row| value_of(row, id)).collect::<Vec<_>>();
            bands[at].profiles.insert(
                StatementId(id),
                Profile::of(scop, sizes, StatementId(id), &of_statement(outer), &of_statement(&rows), &uncarried)?,
            );
        }
        let band = &mut bands[at];
        band.early = band.profiles.keys().map(|&id| (id, band.early_reductions(scop, id))).collect();
        if let Some((hot, profile)) = band.hottest() {
            let on_cycle =
                uncarried.components(&child.statements()).iter().any(|part| part.len() > 1 && part.contains(&hot.0));
            let is_carried = profile
                .rows()
                .filter(|&row| profile.written(row) != Stride::Zero)
                .map(|row| uncarried.among(&[hot.0]).are_carried_by(&|_| band.row(row, hot)))
                .any(|carried| carried.unwrap_or(true));
            band.is_cyclic = on_cycle || is_carried;
        }
        if band.is_cyclic {
            // A cut along a row that carries nothing would only add code.
            let carries = |row| uncarried.are_carried_by(&|id| band.row(row, StatementId(id)));
            let carrying = (0..rows.len()).map(carries).collect::<Result<Vec<_>>>()?;
            band.early.values_mut().for_each(|reductions| reductions.retain(|early| carrying[early.1]));
        }
        for (at, row) in rows.iter().enumerate().skip(1) {
            band.mirrors.extend(diamonds::mirror(&rows[0], row, &uncarried)?.map(|image| (at, image)));
        }
        band.columns =
            rows.iter().enumerate().map(|(at, row)| columns::updated(scop, &band.profiles, at, row)).collect();
        if self.is_source {
            band.ordered = (0..rows.len()).map(|row| band.ordered_along(row, &uncarried)).collect::<Result<_>>()?;
            let interior = |row| rims::interior(band.profiles.keys().map(|&id| &scop[id]), band.depth_of(row), sizes);
            band.interiors = (0..rows.len()).map(interior).collect();
        }
        Ok(Node::Band(at, Box::new(child)))
    }
}
