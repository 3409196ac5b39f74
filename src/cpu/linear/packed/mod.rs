//! Weights that are packed once and used many times: constants, and those that a loop does not change.

mod blocks;
mod multiply;
mod packing;
#[cfg(test)]
mod tests;

pub use multiply::multiply;
pub use packing::{pack, pack_in_place, unpack_in_place};

use super::matmul::{DEEPEST, DEPTH};
use super::tile::{STREAMS, block_bytes, panel_width};
use crate::cpu::simd::lanes::lane_count;
use crate::ir::geometry::Product;
use crate::ir::{ElementFormat, PackedLayout};
use crate::tensor::DType;

/// A narrower or smaller matrix is read as quickly where it lies.
const FEWEST_COLUMNS: usize = 32;
const FEWEST_ELEMENTS: usize = 2048;

/// Blocks start at a multiple of so many rows, which keeps their panels aligned to cache lines.
const ROW_ALIGNMENT: usize = 16;

/// The layout for a product's right operand, if packing pays. It does not depend on the left operand, so plans for
/// every batch size share it.
pub fn layout_for_product(&Product { k, n, transpose_b, .. }: &Product, dtype: DType) -> Option<PackedLayout> {
    let format = ElementFormat::of(dtype)?;
    if n < FEWEST_COLUMNS || k > DEEPEST || k * n < FEWEST_ELEMENTS {
        return None;
    }
    let block_rows = k.div_ceil(k.div_ceil(DEPTH)).next_multiple_of(ROW_ALIGNMENT);
    // A block must lie where its unpacked elements did, for packing to work in place.
    let block_columns = if transpose_b { columns_in_cache(format, block_rows) } else { n };
    Some(PackedLayout { format, rows: k, columns: n, block_rows, block_columns, transposed: transpose_b })
}

/// A convolution sweeps its whole filter at once, so that is one block.
pub fn layout_for_filter(rows: usize, columns: usize, dtype: DType) -> Option<PackedLayout> {
    let format = ElementFormat::of(dtype)?;
    let lanes = match format {
        ElementFormat::F32 => lane_count::<f32>(),
        ElementFormat::F64 => lane_count::<f64>(),
    };
    let layout = PackedLayout { format, rows, columns, block_rows: rows, block_columns: columns, transposed: false };
    (rows > 0 && columns >= lanes).then_some(layout)
}

/// The columns of as many panels as stay in a core's cache, in whole sets of those that are streamed together.
fn columns_in_cache(format: ElementFormat, rows: usize) -> usize {
    let (panel, width) = match format {
        ElementFormat::F32 => (panel_width::<f32>(), size_of::<f32>()),
        ElementFormat::F64 => (panel_width::<f64>(), size_of::<f64>()),
    };
    let set = STREAMS * panel;
    (block_bytes() / (rows * set * width)).max(1) * set
}
