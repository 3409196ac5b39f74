//! The switches for the optimiser's passes. Results with a pass off are the test of results with it on.

use crate::bail;
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Passes {
    /// Drop what no fetch and no effect needs.
    pub prune: bool,
    /// Merge common subexpressions.
    pub merge: bool,
    /// Constant folding: compute what depends only on constants while planning.
    pub fold: bool,
    /// Algebraic simplification: drop multiplications by one, sink broadcasts, fold transposes into products, update
    /// sparsely.
    pub simplify: bool,
    /// Fusion: elementwise chains and their sums, epilogues, attention, packed weights, and scalar loops.
    pub fuse: bool,
    /// Let values that are never alive together share a buffer.
    pub reuse: bool,
    /// Winograd's method for 3x3 convolutions in float32.
    pub winograd: bool,
}

impl Passes {
    pub const ALL: Self = Self::each(true);
    pub const NONE: Self = Self::each(false);

    const fn each(on: bool) -> Self {
        Self { prune: on, merge: on, fold: on, simplify: on, fuse: on, reuse: on, winograd: on }
    }

    pub fn without(mut self, name: &str) -> Result<Self> {
        *match name {
            "prune" => &mut self.prune,
            "merge" => &mut self.merge,
            "fold" => &mut self.fold,
            "simplify" => &mut self.simplify,
            "fuse" => &mut self.fuse,
            "reuse" => &mut self.reuse,
            "winograd" => &mut self.winograd,
            _ => bail!(Value, "unknown pass {name}; known: prune, merge, fold, simplify, fuse, reuse, winograd"),
        } = false;
        Ok(self)
    }
}
