//! The transform of the products into results.

use std::ops::Range;

use pulp::Simd;

use super::tiling::{POSITIONS, Stack, Tiling, prefetch_tile, starts_line};
use super::transforms::{Transforms, both_axes, unrolled};
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;
use crate::ir::Activation;

/// Those of some tiles and filters.
pub struct Outputs<'a, T> {
    pub tiling: &'a Tiling,
    pub tiles: Range<usize>,
    pub filters: Range<usize>,
    pub epilogue: Epilogue<'a, T>,
    /// The elements of the whole output that come before this task's.
    pub skipped: usize,
}

impl<T: Float> Outputs<'_, T> {
    /// Writes the results, and tells whether they were all finite. Of the activations it applies only a relu, as more
    /// would slow the transform.
    #[inline(always)]
    pub fn write<S: Simd>(&self, lanes: Lanes<S, T>, (stack, products): (Stack, &[T]), out: &mut [T]) -> bool {
        // Zero times a value that is not finite is NaN.
        let (it, mut zeros) = (Transforms(lanes), [lanes.zero(); 4]);
        let has_relu = self.epilogue.activation == Some(Activation::Relu);
        let line = self.tiling.columns.output * self.tiling.filters;
        for (tile, corner) in self.tiling.corners(self.tiles.clone()).enumerate() {
            let (rows, columns) = self.tiling.outputs(corner);
            for start in lanes.starts(self.filters.len()) {
                let from = lanes.spaced::<POSITIONS>(&products[tile * stack.step + start..], stack.pitch);
                let filter = self.filters.start + start;
                let scale = match self.epilogue.scale {
                    Some(scale) => lanes.load(&scale[filter..]),
                    None => lanes.splat(T::ONE),
                };
                let bias = if let Some(bias) = self.epilogue.bias { lanes.load(&bias[filter..]) } else { lanes.zero() };
                let out = &mut out[filter..];
                if starts_line::<T>(start) {
                    prefetch_tile(out, (rows[0] - self.skipped, columns[0]), line, self.tiling.filters);
                }
                both_axes!(it.output, 6 => 4, |r, c| from.load(6 * r + c), |sum| {
                    zeros[c] = lanes.mul_add(sum, lanes.zero(), zeros[c]);
                    let sum = lanes.mul_add(sum, scale, bias);
                    let result = if has_relu { lanes.relu(sum) } else { sum };
                    lanes.store_if_within(out, rows[r] + columns[c] - self.skipped, result);
                });
            }
        }
        lanes.sum(lanes.add(lanes.add(zeros[0], zeros[1]), lanes.add(zeros[2], zeros[3]))) == T::ZERO
    }
}
