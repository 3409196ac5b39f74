//! Where the blocks of a packed matrix lie.

use std::ops::Range;

use crate::cpu::simd::lanes::lane_count;
use crate::ir::PackedLayout;

/// A rectangle of the matrix, whose panels are contiguous.
pub struct Block {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl Block {
    /// Its elements among all those of the packed matrix.
    pub fn span(&self, layout: &PackedLayout) -> Range<usize> {
        let start = self.columns.start * layout.rows + self.rows.start * self.columns.len();
        start..start + self.rows.len() * self.columns.len()
    }
}

/// The last takes in a remainder of up to a vector, as the last panel does.
pub fn column_blocks<T>(layout: &PackedLayout) -> impl Iterator<Item = Range<usize>> + use<T> {
    let PackedLayout { columns, block_columns, .. } = *layout;
    let count = (columns - lane_count::<T>()).div_ceil(block_columns).max(1);
    (1..=count).map(move |end| (end - 1) * block_columns..if end == count { columns } else { end * block_columns })
}

pub fn row_blocks(layout: &PackedLayout) -> impl Iterator<Item = Range<usize>> + use<> {
    let PackedLayout { rows, block_rows, .. } = *layout;
    (0..rows).step_by(block_rows).map(move |start| start..rows.min(start + block_rows))
}
