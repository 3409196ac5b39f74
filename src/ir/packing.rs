//! The one layout in which the right operand of a product, or a convolution's filter, is kept for many uses.

use crate::tensor::DType;

/// How the elements of a packed matrix are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementFormat {
    /// Widened to float32 as it is read.
    F16,
    /// Likewise. Its tensors are uint16.
    BFloat16,
    F32,
    F64,
    /// int8 or uint8, for products of integers.
    Int8,
    /// Any 32 bits: a scale, a zero point, or several quantized weights of one block.
    Words,
}

impl ElementFormat {
    pub fn of_floats(dtype: DType) -> Option<Self> {
        match dtype {
            DType::F16 => Some(Self::F16),
            DType::U16 => Some(Self::BFloat16),
            DType::F32 => Some(Self::F32),
            DType::F64 => Some(Self::F64),
            _ => None,
        }
    }
}

/// A matrix that is cut into blocks of columns, each of those into blocks of rows, and each block into the panels that
/// a kernel holds in registers. It has no padding, so packing only permutes the elements, and can be done in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackedLayout {
    pub format: ElementFormat,
    pub rows: usize,
    pub columns: usize,
    pub block_rows: usize,
    pub block_columns: usize,
    /// Whether the unpacked matrix is stored column by column.
    pub transposed: bool,
}
