//! Weights that are packed once and used many times: constants, and those that a loop does not change.

mod blocks;
pub mod gather;
mod multiply;
mod packing;
mod single_row;
mod split;
mod stored;
#[cfg(test)]
mod tests;

pub use multiply::Multiplication;
pub use packing::{pack, pack_in_place, unpack_in_place};
pub use stored::StoredWeight;

use self::single_row::STREAMS;
use super::matmul::{DEEPEST, DEPTH};
use super::tile::{block_bytes, panel_width};
use crate::cpu::simd::lanes::lane_count;
use crate::ir::geometry::Product;
use crate::ir::{ElementFormat, PackedLayout};
use crate::tensor::DType;
use crate::with_format;

/// A narrower or smaller matrix is read as quickly where it lies.
const FEWEST_COLUMNS: usize = 32;
const FEWEST_ELEMENTS: usize = 2048;

/// Blocks start at a multiple of so many rows, which keeps their panels aligned to cache lines.
const ROW_ALIGNMENT: usize = 16;

/// The layout for a product's right operand, if packing pays. It does not depend on the left operand, so plans for
/// every batch size share it.
pub fn layout_for_product(&Product { k, n, transpose_b, .. }: &Product, dtype: DType) -> Option<PackedLayout> {
    let format = ElementFormat::of_floats(dtype)?;
    if n < FEWEST_COLUMNS || k > DEEPEST || k * n < FEWEST_ELEMENTS {
        return None;
    }
    let block_rows = k.div_ceil(k.div_ceil(DEPTH)).next_multiple_of(ROW_ALIGNMENT);
    // A block must lie where its unpacked elements did, for packing to work in place.
    let block_columns = if transpose_b { with_format!(format, W => columns_in_cache::<W>(block_rows)) } else { n };
    Some(PackedLayout { format, rows: k, columns: n, block_rows, block_columns, transposed: transpose_b })
}

/// For a matrix that is swept whole, as a convolution's filter is.
pub fn layout_of_one_block(rows: usize, columns: usize, dtype: DType) -> Option<PackedLayout> {
    let format = ElementFormat::of_floats(dtype)?;
    let lanes = match format {
        ElementFormat::F32 => lane_count::<f32>(),
        ElementFormat::F64 => lane_count::<f64>(),
        // Its kernels widen nothing.
        _ => return None,
    };
    let layout = PackedLayout { format, rows, columns, block_rows: rows, block_columns: columns, transposed: false };
    (rows > 0 && columns >= lanes).then_some(layout)
}

/// The columns of as many panels as stay in a core's cache, in whole sets of those that are streamed together.
fn columns_in_cache<W: StoredWeight>(rows: usize) -> usize {
    let set = STREAMS * panel_width::<W::Float>();
    (block_bytes() / (rows * set * size_of::<W::Float>())).max(1) * set
}
