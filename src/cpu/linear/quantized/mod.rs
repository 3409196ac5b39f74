//! Products of 8-bit integers, each less its zero point. The weights stay as bytes, and are widened to 16 bits as they
//! are read, so nothing saturates. The sums wrap at 32 bits, as ONNX's do.

mod layout;
mod multiply;
mod pairs;
#[cfg(test)]
mod tests;

pub use layout::{layout_for, pack_in_place, unpack_in_place};

use crate::context::Workers;
use crate::error::Result;
use crate::ir::geometry::Product;
use crate::tensor::{Buffer, DType, Scratch};

/// Matrices of int8 or uint8.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    bytes: &'a [u8],
    /// One zero point for all, or one for each row of a left operand and each column of a right one.
    zeros: &'a [u8],
    /// Flipping the top bit turns an int8 into a uint8 that is 128 greater. Its zero point moves with it.
    flip: u8,
}

impl<'a> Operand<'a> {
    pub fn new(elements: &'a Buffer, zeros: &'a Buffer) -> Self {
        let flip = if elements.dtype() == DType::I8 { 0x80 } else { 0 };
        Self { bytes: elements.bytes(), zeros: zeros.bytes(), flip }
    }

    /// The zero point of a row or a column, as a uint8.
    fn zero(&self, line: usize) -> i16 {
        i16::from(self.zeros[if self.zeros.len() == 1 { 0 } else { line }] ^ self.flip)
    }

    /// One matrix of a batch, which has so many lines of this length.
    fn matrix(&self, index: usize, lines: usize, length: usize) -> Self {
        let zeros = if self.zeros.len() == 1 { self.zeros } else { &self.zeros[index * lines..][..lines] };
        Self { bytes: &self.bytes[index * lines * length..][..lines * length], zeros, flip: self.flip }
    }
}

/// Multiplies a batch of matrices, of which none is transposed. `is_packed` tells whether `b` is packed already.
pub fn matmul(
    product: &Product,
    (a, b): (Operand, Operand),
    is_packed: bool,
    out: &mut [i32],
    workers: &Workers,
) -> Result<()> {
    let Product { m, k, n, .. } = *product;
    if out.is_empty() || k == 0 {
        out.fill(0);
        return Ok(());
    }
    if is_packed {
        return multiply::multiply(product, a, b, out, workers);
    }
    let mut packed = Scratch::new(k * n)?;
    for (index, out) in out.chunks_exact_mut(m * n).enumerate() {
        let b = b.matrix(index, n, k);
        layout::pack(b.bytes, n, &mut packed);
        multiply::multiply(product, a.matrix(index, m, k), Operand { bytes: &packed, ..b }, out, workers)?;
    }
    Ok(())
}
