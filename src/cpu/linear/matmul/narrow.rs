//! Small products whose rows fit in one vector, with nothing to set up. `b` has no columns but its own.

use pulp::Simd;

use super::Operands;
use crate::cpu::linear::epilogue::activated;
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::{Lanes, lane_count};
use crate::cpu::simd::number::Float;
use crate::vectorized;

/// The most rows of `b` that are gathered on the stack.
const SHALLOW: usize = 8;

#[inline]
pub fn suits<T: Float>(operands: &Operands<T>) -> bool {
    let Operands { m, k, n, a, b, .. } = *operands;
    n <= lane_count::<T>()
        && if k <= SHALLOW { m * k <= 512 } else { !a.transposed && !b.transposed && m <= 4 && k <= super::DEEPEST }
}

#[inline]
pub fn multiply<T: Float>(operands: &Operands<T>, out: &mut [T]) {
    vectorized!(simd => multiply_rows(Lanes::new(simd), operands, out));
    operands.epilogue.apply_costly(Target::single_row(out));
}

#[inline(always)]
fn multiply_rows<S: Simd, T: Float>(lanes: Lanes<S, T>, operands: &Operands<T>, out: &mut [T]) {
    let Operands { m, k, n, a, b, epilogue } = *operands;
    let (vector, (row_step, depth_step)) = (Lanes::<S, T>::COUNT, a.strides());
    let scale = if let Some(scale) = epilogue.scale { lanes.load_some(scale) } else { lanes.splat(T::ONE) };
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
    for row in 0..m {
        let factor = |depth: usize| a.values[row * row_step + depth * depth_step];
        let sum = if k <= SHALLOW {
            let mut sum = lanes.mul_add(lanes.splat(factor(0)), gathered[0], lanes.zero());
            for (depth, &values) in gathered.iter().enumerate().take(k).skip(1) {
                sum = lanes.mul_add(lanes.splat(factor(depth)), values, sum);
            }
            sum
        } else {
            deep_row(lanes, &a.values[row * row_step..][..k], &b.values[..k * n], n)
        };
        let [[sum]] = activated(lanes, epilogue.activation, [[lanes.add(lanes.mul(sum, scale), bias)]]);
        // A whole vector is quicker to store, and its spare lanes may land on rows that are yet to be written.
        if (m - row) * n >= vector {
            lanes.store(&mut out[row * n..], sum);
        } else {
            lanes.store_some(&mut out[row * n..][..n], sum);
        }
    }
}

/// Loads rows of `b` as whole vectors, and ignores the spare lanes. The last rows need partial loads, to stay in
/// bounds.
#[inline(always)]
fn deep_row<S: Simd, T: Float>(lanes: Lanes<S, T>, mut factors: &[T], mut b: &[T], n: usize) -> S::f32s {
    let vector = Lanes::<S, T>::COUNT;
    // Knowing these bounds, the compiler checks four rows at once.
    let (n, mut sums) = (n.min(vector), [lanes.zero(); 4]);
    while let (Some((four, later)), Some(rows)) = (factors.split_first_chunk::<4>(), b.get(..4 * vector)) {
        for (row, sum) in sums.iter_mut().enumerate() {
            *sum = lanes.mul_add(lanes.splat(four[row]), lanes.load(&rows[row * n..]), *sum);
        }
        (factors, b) = (later, &b[4 * n..]);
    }
    for (&factor, row) in factors.iter().zip(b.chunks(n)) {
        sums[0] = lanes.mul_add(lanes.splat(factor), lanes.load_some(row), sums[0]);
    }
    lanes.add(lanes.add(sums[0], sums[1]), lanes.add(sums[2], sums[3]))
}
