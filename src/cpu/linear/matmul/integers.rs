//! Products of integer matrices, which wrap.

use crate::context::Workers;
use crate::cpu::simd::number::Arithmetic;
use crate::error::Result;
use crate::ir::geometry::Product;

/// Multiplies `batch` pairs of matrices, each stored after the last.
pub fn matmul_integers<T: Arithmetic>(
    p: &Product,
    batch: usize,
    a: &[T],
    b: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let Product { m, k, n, .. } = *p;
    let (a_row, a_column) = if p.transpose_a { (1, m) } else { (k, 1) };
    workers.for_rows(out, n, (batch * m * n).saturating_mul(k), |first, out| {
        for (row, out) in (first..).zip(out.chunks_exact_mut(n)) {
            let (a, b) = (&a[row / m * m * k..], &b[row / m * k * n..]);
            let a = |depth: usize| a[row % m * a_row + depth * a_column];
            if p.transpose_b {
                for (column, sum) in out.iter_mut().enumerate() {
                    *sum = (0..k).fold(T::ZERO, |sum, depth| sum.plus(a(depth).times(b[column * k + depth])));
                }
            } else {
                out.fill(T::ZERO);
                for depth in 0..k {
                    let scale = a(depth);
                    out.iter_mut().zip(&b[depth * n..]).for_each(|(sum, &value)| *sum = sum.plus(scale.times(value)));
                }
            }
        }
        Ok(())
    })
}
