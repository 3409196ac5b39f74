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

        // Rows of `b` are read as whole vectors, whose spare lanes are dropped. The last rows have no room for that.
        let direct = if k <= SHALLOW { 0 } else { k.saturating_sub((vector - n).div_ceil(b.step)) / 4 * 4 };
        let mut gathered = [lanes.zero(); SHALLOW];
        let shallow = k <= SHALLOW;
        for (depth, row) in gathered.iter_mut().enumerate().take(if shallow { k } else { 0 }) {
            if b.transposed {
                let row: &mut [T] = bytemuck::cast_slice_mut(std::slice::from_mut(row));
                (0..n).for_each(|column| row[column] = b.values[column * b.step + depth]);
            } else {
                *row = lanes.load_some(&b.values[depth * b.step..][..n]);
            }
        }

        for row in 0..m {
            let line = &a.values[row * row_step..];
            let mut sum = lanes.zero();
            if shallow {
                for (depth, &factors) in gathered[..k].iter().enumerate() {
                    sum = lanes.mul_add(lanes.splat(line[depth * depth_step]), factors, sum);
                }
            } else {
                let mut sums = [lanes.zero(); 4];
                for first in (0..direct).step_by(4) {
                    for (depth, sum) in (first..).zip(&mut sums) {
                        *sum = lanes.mul_add(
                            lanes.splat(line[depth * depth_step]),
                            lanes.load(&b.values[depth * b.step..]),
                            *sum,
                        );
                    }
                }
                for depth in direct..k {
                    let factors = lanes.load_some(&b.values[depth * b.step..][..n]);
                    sum = lanes.mul_add(lanes.splat(line[depth * depth_step]), factors, sum);
                }
                sum = lanes.add(sum, lanes.add(lanes.add(sums[0], sums[1]), lanes.add(sums[2], sums[3])));
            }
            sum = lanes.add(sum, bias);
            lanes.store_some(self.out.slice(row * self.step, n), if epilogue.relu { lanes.relu(sum) } else { sum });
        }
    }
}
