//! Matrix products.

mod blocked;
mod dots;
mod integers;
#[cfg(any(test, target_arch = "aarch64"))]
#[allow(unsafe_code)]
mod library;
mod narrow;
mod split;
#[cfg(test)]
mod tests;

pub(super) use blocked::DEPTH;
pub use integers::matmul_integers;

use std::ops::Range;

use self::split::Split;
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::partial_sums::{sum_by_halves, sum_in_parts};
use crate::cpu::linear::tile::{Matrix, share};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::lane_count;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::geometry::Product;
use crate::tensor::Scratch;

/// A deeper product is summed by halves, which bounds its rounding error.
pub(super) const DEEPEST: usize = 1 << 14;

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
    if out.is_empty() {
        return Ok(());
    } else if k == 0 {
        out.fill(T::ZERO);
        epilogue.apply(out);
        return Ok(());
    } else if n == 1 && m > 1 {
        // The kernels vectorise along rows, and a single column is stored like a row, so compute the transposed
        // product.
        let flipped = Product { m: 1, k, n: m, transpose_a: false, transpose_b: !p.transpose_a };
        matmul(&flipped, batch, b, a, Epilogue::NONE, out, workers)?;
        epilogue.apply(out);
        return Ok(());
    }
    let pair = |index: usize| Operands::new(p, &a[index * m * k..], &b[index * k * n..], epilogue);
    if batch == 1 {
        return pair(0).multiply(out, workers);
    }
    let cycles = pair(0).cycles();
    if batch < 4 * workers.threads() && !batch.is_multiple_of(workers.threads()) && workers.tasks_for(cycles) > 2 {
        return out.chunks_exact_mut(m * n).enumerate().try_for_each(|(index, out)| pair(index).multiply(out, workers));
    }
    workers.for_rows(out, m * n, cycles.saturating_mul(batch), |first, out| {
        let mut outs = (first..).zip(out.chunks_exact_mut(m * n));
        outs.try_for_each(|(index, out)| pair(index).multiply_alone(out, workers))
    })
}

/// A product, or a part of one. No dimension is zero.
#[derive(Clone, Copy)]
struct Operands<'a, T> {
    m: usize,
    k: usize,
    n: usize,
    a: Matrix<'a, T>,
    b: Matrix<'a, T>,
    epilogue: Epilogue<'a, T>,
}

impl<'a, T: Float> Operands<'a, T> {
    #[inline]
    fn new(p: &Product, a: &'a [T], b: &'a [T], epilogue: Epilogue<'a, T>) -> Self {
        let Product { m, k, n, .. } = *p;
        // A single row or column is the same in both layouts, so it is given the one that suits the kernels.
        let (transpose_a, transpose_b) = (p.transpose_a && m > 1 && k > 1, (p.transpose_b || n == 1) && k > 1);
        let a = Matrix { values: a, step: if transpose_a { m } else { k }, transposed: transpose_a };
        let b = Matrix { values: b, step: if transpose_b { k } else { n }, transposed: transpose_b };
        Self { m, k, n, a, b, epilogue }
    }

    /// An estimate: two vector multiply-adds in a cycle, plus the wait for memory, which dominates with few rows.
    #[inline]
    fn cycles(&self) -> usize {
        let vectors = self.n.div_ceil(lane_count::<T>());
        ((self.m + 4) * vectors).saturating_mul(self.k + 2) / 2 + 100
    }

    fn part(&self, rows: Range<usize>, depths: Range<usize>, columns: Range<usize>) -> Self {
        let (a, b) = (self.a.from(rows.start, depths.start), self.b.from(depths.start, columns.start));
        Self { m: rows.len(), k: depths.len(), n: columns.len(), a, b, epilogue: self.epilogue.of_columns(columns) }
    }

    #[inline]
    fn multiply(&self, out: &mut [T], workers: &Workers) -> Result<()> {
        if workers.threads() == 1 || workers.tasks_for(self.cycles()) == 1 {
            self.multiply_alone(out, workers)
        } else {
            self.multiply_together(out, workers)
        }
    }

    fn multiply_together(&self, out: &mut [T], workers: &Workers) -> Result<()> {
        let (Self { m, k, n, .. }, lanes) = (*self, lane_count::<T>());
        match Split::choose(self, workers) {
            Split::Depth(parts) => sum_in_parts(k, parts, self.epilogue, out, workers, &|depths, sum| {
                let part = Self { epilogue: Epilogue::NONE, ..self.part(0..m, depths, 0..n) };
                part.multiply_alone(sum, workers)
            }),
            Split::Grid { down, across } => {
                let (rows, columns) = (|index| share(m, 2, down, index), |index| share(n, lanes, across, index));
                let cells = Target::new(out, n)
                    .grid((0..down).map(|at| rows(at).start), (0..across).map(|at| columns(at).start));
                workers.for_parts(cells, &|cell, out| {
                    self.part(rows(cell / across), 0..k, columns(cell % across)).multiply_into(out, workers)
                })
            }
        }
    }

    #[inline]
    fn multiply_alone(&self, out: &mut [T], workers: &Workers) -> Result<()> {
        if narrow::suits(self) && !dots::suits(self) {
            narrow::multiply(self, out);
            Ok(())
        } else {
            self.multiply_into(Target::new(out, self.n), workers)
        }
    }

    /// Multiplies on this thread, and looks for an interruption as it goes.
    fn multiply_into(&self, out: Target<T>, workers: &Workers) -> Result<()> {
        if self.k > DEEPEST {
            return self.multiply_by_halves(out, workers);
        }
        #[cfg(any(test, target_arch = "aarch64"))]
        if library::suits(self) {
            return library::multiply(self, out, workers);
        }
        if dots::suits(self) { dots::multiply(self, out, workers) } else { blocked::multiply(self, out, workers) }
    }

    fn multiply_by_halves(&self, mut out: Target<T>, workers: &Workers) -> Result<()> {
        let Self { m, k, n, .. } = *self;
        let mut sums = Scratch::new(m * n)?;
        sum_by_halves(0..k, DEEPEST, &mut sums, &|depths, sum| {
            Self { epilogue: Epilogue::NONE, ..self.part(0..m, depths, 0..n) }.multiply_alone(sum, workers)
        })?;
        self.epilogue.apply(&mut sums);
        out.rows().zip(sums.chunks(n)).for_each(|(row, sums)| row.copy_from_slice(sums));
        Ok(())
    }
}
