//! Products and convolutions of 8-bit integers, each less its zero point. The weights stay as bytes, and nothing
//! saturates. The sums wrap at 32 bits, as ONNX's do.

mod band;
pub mod dynamic;
mod finish;
mod layout;
mod multiply;
mod operand;
mod panel;
mod rows;
#[cfg(target_arch = "x86_64")]
mod saturating;
mod sweep;
#[cfg(test)]
mod tests;

pub use layout::{layout_for, pack_in_place, unpack_in_place};

use self::multiply::Multiplication;
use self::operand::Operand;
use super::epilogue::Epilogue;
use crate::context::Workers;
use crate::error::Result;
use crate::ir::QuantizedProduct;
use crate::ir::geometry::Product;
use crate::tensor::{Buffer, Scratch};

pub fn matmul(it: &QuantizedProduct, x: &[&Buffer], out: &mut Buffer, workers: &Workers) -> Result<()> {
    let Product { m, k, n, .. } = it.product;
    if out.is_empty() {
        return Ok(());
    }
    let (a, b) = (Operand::new(x[0], x[2]), Operand::new(x[1], x[3]));
    let epilogue = it.epilogue.map(|epilogue| Epilogue::bind(epilogue, &x[2..]));
    let factor = if it.has_factor { x[x.len() - 1].slice()[0] } else { 1.0 };
    let mut packed = Scratch::new(if it.is_packed { 0 } else { k * n })?;
    let matrix_bytes = m * n * out.dtype().width();
    for (index, out) in out.bytes_mut().chunks_exact_mut(matrix_bytes).enumerate() {
        let (a, mut b) = (a.matrix(index, it.batch), b.matrix(index, it.batch));
        if !packed.is_empty() {
            layout::pack(b.bytes, n, &mut packed);
            b.bytes = &packed;
        }
        Multiplication {
            a,
            b,
            depth: k,
            columns: n,
            window: it.window,
            epilogue,
            factor,
            accumulates: it.accumulates,
            requantization: it.requantization,
            has_weight_zeros: b.has_signed_zeros(),
            workers,
        }
        .run(out)?;
    }
    Ok(())
}
