//! Matrix products.

mod integers;
#[cfg(test)]
mod tests;

pub use integers::matmul_integers;

use super::number::Float;
use crate::context::Workers;
use crate::error::Result;

/// `a` is stored `m` x `k` and `b` is stored `k` x `n`, in rows, or the other way round where transposed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub m: usize,
    pub k: usize,
    pub n: usize,
    pub transpose_a: bool,
    pub transpose_b: bool,
}

impl Product {
    /// How far apart the rows of `a` are, and its columns.
    fn a_strides(&self) -> (usize, usize) {
        if self.transpose_a { (1, self.m) } else { (self.k, 1) }
    }

    fn b_strides(&self) -> (usize, usize) {
        if self.transpose_b { (1, self.k) } else { (self.n, 1) }
    }
}

/// What is done to a result while it is at hand: a bias for each column, then a relu that passes NaN on.
#[derive(Clone, Copy)]
pub struct Epilogue<'a, T> {
    pub bias: Option<&'a [T]>,
    pub relu: bool,
}

impl<T: Float> Epilogue<'_, T> {
    pub const NONE: Self = Self { bias: None, relu: false };

    /// Applies it to whole rows.
    pub(super) fn apply(&self, rows: &mut [T]) {
        if let Some(bias) = self.bias {
            for row in rows.chunks_exact_mut(bias.len()) {
                row.iter_mut().zip(bias).for_each(|(value, &bias)| *value += bias);
            }
        }
        if self.relu {
            rows.iter_mut().for_each(|value| *value = if *value < T::ZERO { T::ZERO } else { *value });
        }
    }
}

/// Multiplies `batch` pairs of matrices, each stored after the last.
pub fn matmul<T: Float>(
    p: &Product,
    batch: usize,
    a: &[T],
    b: &[T],
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let Product { m, k, n, .. } = *p;
    assert!(a.len() == batch * m * k && b.len() == batch * k * n && out.len() == batch * m * n);
    let ((a_row, a_column), (b_row, b_column)) = (p.a_strides(), p.b_strides());
    workers.for_rows(out, n, (batch * m * n).saturating_mul(k) / 12, |mut row, mut out| {
        while !out.is_empty() {
            let rows = (m - row % m).min(out.len() / n);
            let part = out.split_off_mut(..rows * n).expect("whole rows");
            if k == 0 {
                part.fill(T::ZERO);
            } else {
                let (a, b) = (&a[row / m * m * k + row % m * a_row..], &b[row / m * k * n..]);
                // SAFETY: the lengths were checked above, and these rows belong to one pair of matrices.
                unsafe {
                    gemm::gemm(
                        rows,
                        n,
                        k,
                        part.as_mut_ptr(),
                        1,
                        n as isize,
                        false,
                        a.as_ptr(),
                        a_column as isize,
                        a_row as isize,
                        b.as_ptr(),
                        b_column as isize,
                        b_row as isize,
                        T::ZERO,
                        T::ONE,
                        false,
                        false,
                        false,
                        gemm::Parallelism::None,
                    );
                }
            }
            epilogue.apply(part);
            row += rows;
        }
        Ok(())
    })
}
