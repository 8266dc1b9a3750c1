//! The choices that make one candidate of the tuning space.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::model::StatementId;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Genome {
    pub skeleton: usize,
    pub bands: Vec<BandGenes>,
}

/// As many `serial_loops` as leave none parallel: more than any nest has that could be.
pub const ALL_SERIAL: usize = 9;

/// A loop over the tiles of one of the band's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub row: usize,
    pub size: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BandGenes {
    /// Outermost first. A row may be tiled twice, or not at all.
    pub tiles: Vec<Tile>,
    /// Whether the outermost tiles are also cut along the mirror image of their row, if it has one.
    pub diamonds: bool,
    /// Whether statements stay in one loop nest inside a tile, even where they could part.
    pub fused: bool,
    /// Whether the part of a triangular reduction that lies before the tile runs as a piece of its own.
    pub interior: bool,
    /// Whether the rims of its rows run apart from the rest.
    pub rims: bool,
    /// With threads: the number of loops that could be parallel but are passed over, and whether the
    /// parallel one is dealt out dynamically.
    pub serial_loops: usize,
    pub dynamic: bool,
    /// Whether the parallel loops are the source's own.
    pub as_written: bool,
    pub statements: BTreeMap<StatementId, PointGenes>,
}

/// The loops inside a tile. Statements that share them follow the deepest one's genes. Lists are
/// indexed by, and the order is a permutation of, the band's rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PointGenes {
    pub order: Vec<usize>,
    pub unroll: Vec<i64>,
    /// The row that runs in vector lanes, and their number.
    pub vector: Option<(usize, i64)>,
    /// Whether partly filled vectors take the place of narrower loops.
    pub masked: bool,
    pub packing: Packing,
    /// Whether the innermost loop is skewed by the unrolled ones, so that copies do not wait on each other.
    pub skew: bool,
    /// Whether an innermost vector loop stores at aligned addresses.
    pub aligned: bool,
    /// How many iterations early the innermost loop prefetches the rows that it crosses, or 0.
    pub ahead: i64,
    /// Whether the loop around that prefetches the rows of its next pass.
    pub next_rows: bool,
}

/// Which of the operands that a tile reuses are copied into buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    None,
    /// Those that are read along the vector row.
    Vectors,
    All,
    /// All, with the vectors in panels as wide as the innermost tile of their row.
    Panels,
    /// In the source's loops: the operands that the lanes would have to gather.
    Strided,
    /// The same, and those that the lanes find side by side.
    Reused,
    /// The panels of columns that the tile updates. They are copied back.
    Columns,
    /// `Strided`, and the arrays that the lanes would have to gather and scatter again and again. They are copied back.
    Updated,
}

impl Genome {
    /// The same choices on one thread.
    pub fn serial(&self) -> Genome {
        let band = |genes: &BandGenes| BandGenes { serial_loops: ALL_SERIAL, as_written: false, ..genes.clone() };
        Genome { skeleton: self.skeleton, bands: self.bands.iter().map(band).collect() }
    }

    /// A digest of what `other` has in place of this one's choices. It is the same for the same change to
    /// another genome.
    pub fn change_to(&self, other: &Genome) -> u64 {
        let mut digest = DefaultHasher::new();
        for (at, (old, new)) in self.bands.iter().zip(&other.bands).enumerate().filter(|(_, (old, new))| old != new) {
            let flags = |genes: &BandGenes| {
                (genes.diamonds, genes.fused, genes.interior, genes.rims, genes.serial_loops, genes.dynamic)
            };
            (self.skeleton, at, Some(flags(new)).filter(|new| *new != flags(old))).hash(&mut digest);
            let moved =
                |(at, tile): &(usize, &Tile)| old.tiles.get(*at) != Some(tile) && old.statements == new.statements;
            (new.tiles.len(), new.tiles.iter().enumerate().find(moved)).hash(&mut digest);
            for (old, new) in old.statements.values().zip(new.statements.values()) {
                (Some(&new.order).filter(|new| **new != old.order), Some(new.vector).filter(|new| *new != old.vector))
                    .hash(&mut digest);
                (Some(new.packing).filter(|new| *new != old.packing), new.skew != old.skew).hash(&mut digest);
                (new.aligned != old.aligned, new.masked != old.masked, Some(new.ahead).filter(|new| *new != old.ahead))
                    .hash(&mut digest);
                (new.next_rows != old.next_rows).hash(&mut digest);
                old.unroll.iter().zip(&new.unroll).for_each(|(old, new)| (old != new).then_some(new).hash(&mut digest));
            }
        }
        digest.finish()
    }
}

impl BandGenes {
    /// The size of the row's innermost tile.
    pub fn size(&self, row: usize) -> Option<i64> {
        self.tiles.iter().rfind(|tile| tile.row == row).map(|tile| tile.size)
    }
}

impl PointGenes {
    pub fn plain(order: Vec<usize>) -> PointGenes {
        PointGenes {
            unroll: vec![1; order.len()],
            order,
            vector: None,
            masked: false,
            packing: Packing::None,
            skew: false,
            aligned: false,
            ahead: 0,
            next_rows: false,
        }
    }

    /// The same for a piece in a rim: with no lanes along a row that `has_rims`, and copies only along the lanes.
    pub fn in_rim(&self, has_rims: impl Fn(usize) -> bool) -> PointGenes {
        let vector = self.vector.filter(|vector| !has_rims(vector.0));
        let copies =
            |(at, &copies): (usize, &i64)| if vector.is_some_and(|vector| vector.0 == at) { copies } else { 1 };
        PointGenes {
            vector,
            unroll: self.unroll.iter().enumerate().map(copies).collect(),
            packing: Packing::None,
            ..self.clone()
        }
    }

    /// The iterations of `row` that one pass of the unrolled body covers.
    pub fn window(&self, row: usize) -> i64 {
        self.unroll[row] * self.vector.filter(|vector| vector.0 == row).map_or(1, |vector| vector.1)
    }
}
