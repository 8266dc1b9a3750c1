//! The choices that make one candidate of the tuning space.

use std::collections::BTreeMap;

use crate::scop::StatementId;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Genome {
    pub skeleton: usize,
    pub bands: Vec<BandGenes>,
}

/// Lists are indexed by, and orders are permutations of, the band's rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BandGenes {
    /// 0 leaves a row untiled.
    pub sizes: Vec<i64>,
    pub tile_order: Vec<usize>,
    /// Whether statements stay in one loop nest inside a tile, even where they could part.
    pub fused: bool,
    /// Whether the part of a triangular reduction that lies before the tile runs as a piece of its own.
    pub interior: bool,
    /// With threads: whether a loop of this band is parallel, and whether it is dealt out dynamically.
    pub parallel: bool,
    pub dynamic: bool,
    pub statements: BTreeMap<StatementId, PointGenes>,
}

/// The loops inside a tile. Statements that share them follow the deepest one's genes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PointGenes {
    pub order: Vec<usize>,
    pub unroll: Vec<i64>,
    /// The row that runs in vector lanes, and how many times the machine's width is halved.
    pub vector: Option<(usize, u32)>,
    /// Whether operands that the tile reuses are packed.
    pub pack: bool,
    /// Whether the innermost loop is skewed by the unrolled ones, so that copies do not wait on each other.
    pub skew: bool,
}

impl PointGenes {
    pub fn plain(order: Vec<usize>) -> PointGenes {
        PointGenes { unroll: vec![1; order.len()], order, vector: None, pack: false, skew: false }
    }
}
