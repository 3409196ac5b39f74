//! Sums and products of integers that fail where they would wrap. Totals are kept in 128 bits, so only a result that
//! is itself too large fails, whatever the order of its terms.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::bind::{KernelFn, kernel};
use super::linear::matmul::matmul_integers;
use super::movement::gather::check_positions;
use super::movement::scatter;
use super::reduce::narrow::Sweep;
use crate::context::Workers;
use crate::dispatch;
use crate::error::Result;
use crate::ir::geometry::Product;
use crate::ir::{CheckedTotals, Reducer};
use crate::tensor::axes::Matrices;
use crate::tensor::integers::{overflow, to_i128};
use crate::tensor::{Buffer, DType, Number, TensorType, memory, shape};

/// How many elements pass between two interrupt checks.
const BETWEEN_CHECKS: usize = 1 << 18;

pub fn bind(totals: CheckedTotals, input: &TensorType, output: &TensorType) -> (KernelFn, usize) {
    match totals {
        CheckedTotals::Reduce { reducer, reduced } => {
            let layout = Matrices::new(&input.shape, &reduced);
            kernel(2 * input.count(), move |x, out, workers| {
                dispatch!(x[0].dtype(), T => reduce::<T>(reducer, &Sweep { layout: &layout, x: x[0].slice(), workers }, out);
                    U8 => u8, I8 => i8, U16 => u16, I16 => i16, U32 => u32, I32 => i32, U64 => u64, I64 => i64;
                    unreachable!("they are integers"))
            })
        }
        CheckedTotals::Scan { reducer, axis, exclusive, reverse } => {
            let (_, len, inner) = shape::around(&input.shape, axis);
            let scan = Scan { reducer, len, inner, exclusive, reverse };
            kernel(6 * input.count(), move |x, out, workers| {
                dispatch!(out.dtype(), T => scan.run::<T>(x[0].slice(), out.slice_mut(), workers);
                    U64 => u64, I64 => i64; unreachable!("ops widen their operands first"))
            })
        }
        CheckedTotals::MatMul(product) => kernel(output.count().saturating_mul(product.k), move |x, out, workers| {
            dispatch!(out.dtype(), T => matmul::<T>(&product, x[0], x[1], out, workers);
                U64 => u64, I64 => i64; unreachable!("ops widen their operands first"))
        }),
        CheckedTotals::Scatter { axis, shape } => {
            let (_, size, row) = shape::around(&shape, axis);
            kernel(output.count() + 10 * input.count(), move |x, out, _| {
                dispatch!(out.dtype(), T => scatter::<T>(x[0], (size, row), x[1].slice(), out);
                    U64 => u64, I64 => i64; unreachable!("ops widen their operands first"))
            })
        }
    }
}

impl Reducer {
    /// A total that saturates is beyond 64 bits, and stays so unless a factor of zero makes it right again.
    #[inline(always)]
    fn combine(self, total: i128, term: i128) -> i128 {
        if self == Self::Product { total.saturating_mul(term) } else { total + term }
    }

    fn start(self) -> i128 {
        (self == Self::Product).into()
    }

    fn name(self) -> &'static str {
        if self == Self::Product { "a product" } else { "a sum" }
    }
}

/// The low 64 bits of a total, or `None` if `dtype` cannot hold it.
#[inline(always)]
fn narrowed(total: i128, dtype: DType) -> Option<u64> {
    dtype.integer_range()?.contains(&total).then_some(total as u64)
}

fn reduce<T: Number>(reducer: Reducer, sweep: &Sweep<T>, out: &mut Buffer) -> Result<()> {
    let terms = sweep.layout.runs.count() * sweep.layout.len;
    if reducer == Reducer::Sum && T::DTYPE.is_narrow_integer() && terms <= i32::MAX as usize {
        // These cannot overflow, and 64-bit totals are vectorised.
        return sweep.run(0i64, |total, x, _| total + x.convert::<i64>(), |total| total, out.slice_mut());
    }
    let (dtype, overflowed) = (out.dtype(), AtomicBool::new(false));
    let finish = |total| {
        narrowed(total, dtype).unwrap_or_else(|| {
            overflowed.store(true, Relaxed);
            0
        })
    };
    sweep.run(reducer.start(), |total, x, _| reducer.combine(total, to_i128(x)), finish, out.slice_mut())?;
    if overflowed.into_inner() { Err(overflow(reducer.name())) } else { Ok(()) }
}

struct Scan {
    reducer: Reducer,
    /// The sizes along and after the axis.
    len: usize,
    inner: usize,
    exclusive: bool,
    reverse: bool,
}

impl Scan {
    fn run<T: Number>(&self, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
        let size = self.len * self.inner;
        workers.for_rows(out, size, 6 * x.len(), |first, out| {
            let mut matrices = x[first * size..].chunks(size).zip(out.chunks_mut(size));
            matrices.try_for_each(|(x, out)| self.down_columns(x, out, workers))
        })
    }

    fn down_columns<T: Number>(&self, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
        let mut totals = memory::vec_with_capacity(self.inner)?;
        totals.resize(self.inner, self.reducer.start());
        for step in 0..self.len {
            if (step * self.inner) % BETWEEN_CHECKS < self.inner {
                workers.check()?;
            }
            let row = if self.reverse { self.len - 1 - step } else { step };
            for (total, at) in totals.iter_mut().zip(row * self.inner..) {
                let before = std::mem::replace(total, self.reducer.combine(*total, to_i128(x[at])));
                let result = narrowed(if self.exclusive { before } else { *total }, T::DTYPE);
                out[at] = T::from_u64(result.ok_or_else(|| overflow(self.reducer.name()))?);
            }
        }
        Ok(())
    }
}

/// Whether a sum of `count` terms of at most this size is sure to fit, so that the wrapping kernels are right.
fn cannot_overflow(largest_term: u128, count: usize) -> bool {
    largest_term.saturating_mul(count as u128) <= i64::MAX as u128
}

fn largest_magnitude<T: Number>(x: &Buffer) -> u128 {
    x.slice::<T>().iter().map(|&x| to_i128(x).unsigned_abs()).max().unwrap_or(0)
}

fn matmul<T: Number>(product: &Product, a: &Buffer, b: &Buffer, out: &mut Buffer, workers: &Workers) -> Result<()> {
    let &Product { m, k, n, transpose_a, transpose_b } = product;
    let batch = out.len().checked_div(m * n).unwrap_or(0);
    if cannot_overflow(largest_magnitude::<T>(a) * largest_magnitude::<T>(b), k) {
        return matmul_integers::<i64>(product, batch, a.slice(), b.slice(), out.slice_mut(), workers);
    }
    let (a, b, cycles) = (a.slice::<T>(), b.slice::<T>(), out.len().saturating_mul(4 * k));
    let dot = |matrix: usize, row: usize, column: usize| {
        (0..k).try_fold(0i128, |sum, depth| {
            let left = a[matrix * m * k + if transpose_a { depth * m + row } else { row * k + depth }];
            let right = b[matrix * k * n + if transpose_b { column * k + depth } else { depth * n + column }];
            sum.checked_add(to_i128(left).checked_mul(to_i128(right))?)
        })
    };
    workers.for_rows(out.slice_mut::<u64>(), n, cycles, |first, out| {
        for (at, result) in (first * n..).zip(out) {
            let total = dot(at / (m * n), at / n % m, at % n).and_then(|total| narrowed(total, T::DTYPE));
            *result = total.ok_or_else(|| overflow("mat_mul"))?;
        }
        Ok(())
    })
}

fn scatter<T: Number>(values: &Buffer, (size, row): (usize, usize), indices: &[i64], out: &mut Buffer) -> Result<()> {
    if cannot_overflow(largest_magnitude::<T>(values), indices.len()) {
        out.bytes_mut().fill(0);
        return scatter::scatter::<i64>(values.slice(), (size, row), indices, out.slice_mut());
    }
    check_positions(indices, size)?;
    let mut totals = memory::vec_with_capacity(out.len())?;
    totals.resize(out.len(), 0i128);
    for (at, &value) in values.slice::<T>().iter().enumerate() {
        let (table, place) = (at / (indices.len() * row), at / row % indices.len());
        totals[(table * size + indices[place] as usize) * row + at % row] += to_i128(value);
    }
    for (result, total) in out.slice_mut::<u64>().iter_mut().zip(totals) {
        *result = narrowed(total, T::DTYPE).ok_or_else(|| overflow("a sum"))?;
    }
    Ok(())
}
