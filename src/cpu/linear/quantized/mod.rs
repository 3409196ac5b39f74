//! Products and convolutions of 8-bit integers, each less its zero point. The weights stay as bytes, and nothing
//! saturates. The sums wrap at 32 bits, as ONNX's do.

pub mod dynamic;
#[cfg(target_arch = "x86_64")]
mod halves;
mod layout;
mod method;
mod multiply;
mod operand;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

pub use layout::{layout_for, pack_in_place, unpack_in_place};

use self::multiply::Multiplication;
use self::operand::Operand;
use super::epilogue::Epilogue;
use crate::context::Workers;
use crate::cpu::KernelFn;
use crate::cpu::bind::kernel;
use crate::error::Result;
use crate::ir::QuantizedProduct;
use crate::ir::geometry::Product;
use crate::tensor::{Buffer, Scratch};

pub fn bind(it: QuantizedProduct) -> (KernelFn, usize) {
    let Product { m, k, n, .. } = it.product;
    // Packed weights are constants, so they are looked through once.
    let known = OnceLock::new();
    kernel([it.batch, m + 2, k, n].into_iter().fold(1, usize::saturating_mul) / 16, move |x, out, workers| {
        let look = || m > 1 && gains_by_small_weights() && Operand::new(x[1], x[3]).is_small();
        let has_small_weights = if it.is_packed { *known.get_or_init(look) } else { look() };
        matmul(&it, x, has_small_weights, out, workers)
    })
}

/// Where products of bytes saturate, they take fewer instructions than products of int16, but as many multiplications.
fn gains_by_small_weights() -> bool {
    #[cfg(target_arch = "x86_64")]
    return !crate::cpu::simd::words::x86::has_one_multiplier();
    #[cfg(not(target_arch = "x86_64"))]
    false
}

fn matmul(
    it: &QuantizedProduct,
    x: &[&Buffer],
    has_small_weights: bool,
    out: &mut Buffer,
    workers: &Workers,
) -> Result<()> {
    let Product { m, k, n, .. } = it.product;
    if out.is_empty() {
        return Ok(());
    }
    let (a, b) = (Operand::new(x[0], x[2]), Operand::new(x[1], x[3]));
    let epilogue = it.epilogue.map(|epilogue| Epilogue::bind(epilogue, &x[2..]));
    let mut packed = Scratch::new(if it.is_packed { 0 } else { k * n })?;
    for (index, out) in out.slice_mut().chunks_exact_mut(m * n).enumerate() {
        let (a, mut b) = (a.matrix(index, it.batch), b.matrix(index, it.batch));
        if !packed.is_empty() {
            layout::pack(b.bytes, n, &mut packed);
            b.bytes = &packed;
        }
        Multiplication { a, b, depth: k, columns: n, window: it.window, epilogue, has_small_weights, workers }
            .run(out)?;
    }
    Ok(())
}
