//! Ensembles of decision trees. `pack` checks a file's trees once, and lays them out in one tensor for `walk`.
//!
//! Every split becomes the same test: whether a key is above a threshold. Its two children are adjacent, so the
//! outcome is added to a position, and a walk needs no branch.

mod index;
mod pack;
#[cfg(test)]
mod tests;
mod walk;

use bytemuck::{Pod, Zeroable};
pub use index::{Comparison, Trees, Votes};
pub use pack::pack;
pub use walk::Aggregate;

use crate::error;
use crate::error::{Error, Result};

/// How many walks go in lockstep: as many as have their positions in registers.
const LANES: usize = 8;

/// What a node reads, and where it leads.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Link {
    /// Where its keys start, in a table that has [`LANES`] of them for each column. A leaf reads the first column,
    /// which is all zeros and so above no threshold.
    keys: u32,
    /// The child for a key that is not above the threshold. For a leaf, itself.
    next: u32,
}

/// A feature, as some splits see it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
struct Column {
    feature: u64,
    /// The lowest key or the highest, by the side that missing values take.
    missing_key: u64,
}

/// What a leaf gives to one target.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Vote {
    target: u64,
    weight: f64,
}

/// A view of packed trees. The tensor has these parts in order, and then how many nodes, votes and roots there are.
pub struct Forest<'a> {
    /// For each node. A leaf's is the range of its votes: the first in the low half, and the end in the high.
    thresholds: &'a [u64],
    links: &'a [Link],
    votes: &'a [Vote],
    roots: &'a [u64],
    /// Those that follow the column of zeros.
    columns: &'a [Column],
}

impl<'a> Forest<'a> {
    pub fn new(words: &'a [u64]) -> Result<Self> {
        Self::split(words).ok_or_else(damaged)
    }

    fn split(words: &'a [u64]) -> Option<Self> {
        let (rest, &[nodes, votes, roots]) = words.split_last_chunk()?;
        let (thresholds, rest) = rest.split_at_checked(nodes as usize)?;
        let (links, rest) = rest.split_at_checked(nodes as usize)?;
        let (votes, rest) = rest.split_at_checked(votes.checked_mul(2)? as usize)?;
        let (roots, columns) = rest.split_at_checked(roots as usize)?;
        let (links, votes) = (bytemuck::cast_slice(links), bytemuck::cast_slice(votes));
        Some(Self { thresholds, links, votes, roots, columns: bytemuck::try_cast_slice(columns).ok()? })
    }

    fn to_bytes(&self) -> Vec<u8> {
        use bytemuck::cast_slice as bytes;
        let counts = [self.links.len(), self.votes.len(), self.roots.len()].map(|count| count as u64);
        let parts: [&[u8]; 6] = [
            bytes(self.thresholds),
            bytes(self.links),
            bytes(self.votes),
            bytes(self.roots),
            bytes(self.columns),
            bytes(&counts),
        ];
        parts.concat()
    }
}

/// A graph may hand the kernel any tensor.
fn damaged() -> Error {
    error!(Value, "the tensor does not hold packed trees")
}
