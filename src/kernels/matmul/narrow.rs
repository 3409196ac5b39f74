//! Small products whose rows fit in one vector, with nothing to set up.

use pulp::Simd;

use super::Operands;
use crate::kernels::lanes::{Kernel, Lanes, dispatch, lane_count};
use crate::kernels::number::Float;
use crate::kernels::tile::Target;

/// The most rows of `b` that are gathered on the stack.
const SHALLOW: usize = 8;

#[inline]
pub fn suits<T: Float>(operands: &Operands<T>) -> bool {
    let Operands { m, k, n, b, .. } = *operands;
    n <= lane_count::<T>() && if k <= SHALLOW { m * k <= 512 } else { !b.transposed && m <= 4 && k <= 1 << 16 }
}

#[inline]
pub fn multiply<T: Float>(operands: &Operands<T>, out: Target<T>, step: usize) {
    dispatch(Narrow { operands, out, step });
}

struct Narrow<'a, T> {
    operands: &'a Operands<'a, T>,
    out: Target<'a, T>,
    step: usize,
}

impl<T: Float> Kernel<T> for Narrow<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(mut self, lanes: Lanes<S, T>) {
        let Operands { m, k, n, a, b, epilogue } = *self.operands;
        let (vector, (row_step, depth_step)) = (Lanes::<S, T>::COUNT, a.strides());
        let bias = if let Some(bias) = epilogue.bias { lanes.load_some(bias) } else { lanes.zero() };
        let mut gathered = [lanes.zero(); SHALLOW];
        for (depth, row) in gathered.iter_mut().enumerate().take(if k <= SHALLOW { k } else { 0 }) {
            if b.transposed {
                let row: &mut [T] = bytemuck::cast_slice_mut(std::slice::from_mut(row));
                (0..n).for_each(|column| row[column] = b.values[column * b.step + depth]);
            } else {
                *row = lanes.load_some(&b.values[depth * b.step..][..n]);
            }
        }
        assert!((m - 1) * row_step + (k - 1) * depth_step < a.values.len());
        for row in 0..m {
            // SAFETY: the last element of `a` is in bounds, and no depth reaches `k`.
            let factor = |depth: usize| unsafe { *a.values.get_unchecked(row * row_step + depth * depth_step) };
            let mut sum = if k <= SHALLOW {
                let mut sum = lanes.mul_add(lanes.splat(factor(0)), gathered[0], lanes.zero());
                for (depth, &values) in gathered.iter().enumerate().take(k).skip(1) {
                    sum = lanes.mul_add(lanes.splat(factor(depth)), values, sum);
                }
                sum
            } else {
                deep_row(lanes, self.operands, factor)
            };
            sum = lanes.add(sum, bias);
            sum = if epilogue.relu { lanes.relu(sum) } else { sum };
            // A whole vector is quicker to store, and its spare lanes may land on rows that are yet to be written.
            if self.step == n && (m - row) * n >= vector {
                lanes.store(self.out.slice(row * n, vector), sum);
            } else {
                lanes.store_some(self.out.slice(row * self.step, n), sum);
            }
        }
    }
}

/// Rows of `b` are read as whole vectors, whose spare lanes are never used. Only the last have no room for that.
#[inline(always)]
fn deep_row<S: Simd, T: Float>(lanes: Lanes<S, T>, operands: &Operands<T>, factor: impl Fn(usize) -> T) -> S::f32s {
    let (Operands { k, n, b, .. }, vector) = (*operands, Lanes::<S, T>::COUNT);
    let (mut sums, mut done) = ([lanes.zero(); 4], 0);
    let values = &b.values[..(k - 1) * b.step + n];
    while done + 4 <= k && (done + 3) * b.step + vector <= values.len() {
        for (depth, sum) in (done..).zip(&mut sums) {
            // SAFETY: the last of these four vectors was just found to be in bounds.
            *sum = lanes.mul_add(
                lanes.splat(factor(depth)),
                unsafe { lanes.read(values.as_ptr().add(depth * b.step)) },
                *sum,
            );
        }
        done += 4;
    }
    for depth in done..k {
        sums[0] = lanes.mul_add(lanes.splat(factor(depth)), lanes.load_some(&values[depth * b.step..][..n]), sums[0]);
    }
    lanes.add(lanes.add(sums[0], sums[1]), lanes.add(sums[2], sums[3]))
}
