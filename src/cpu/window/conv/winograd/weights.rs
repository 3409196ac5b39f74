//! The gradient of the filter: transformed inputs times transformed gradients, summed over the tiles.

use std::ops::Range;

use pulp::Simd;

use super::tiling::{POSITIONS, Stack, Tiling, blocks, prefetch_tile, starts_line};
use super::transforms::{Transforms, both_axes, unrolled};
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::partial_sums::{parts_for, sum_by_halves, sum_in_parts};
use crate::cpu::linear::tile::{self, Left, Matrix, share};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::tensor::Scratch;
use crate::vectorized;

/// The tiles that are summed in registers, before the sums are transformed back.
const BLOCK: usize = 64;

/// The filters that are multiplied together.
const FILTERS: usize = 64;

/// More tiles than this are summed by halves.
const MOST_TILES: usize = 256 * BLOCK;

/// The channels whose sums wait in the cache until every position has its own.
const CHANNELS: usize = 64;

/// Tells whether all the results were finite.
pub fn filter_gradient<T: Float>(
    tiling: &Tiling,
    x: &[T],
    grad: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<bool> {
    let parts = parts_for(tiling.cycles::<T>(), out.len(), workers);
    sum_in_parts(tiling.count(), parts, Epilogue::NONE, out, workers, &|tiles, sum| {
        sum_by_halves(tiles, MOST_TILES, sum, &|tiles, sum| sum_tiles(tiling, x, grad, tiles, sum, workers))
    })?;
    Ok(vectorized!(memory_bound T => out.iter().fold(true, |finite, value| finite & value.is_finite())))
}

fn sum_tiles<T: Float>(
    tiling: &Tiling,
    x: &[T],
    grad: &[T],
    all: Range<usize>,
    sum: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let own_tiles = |block| share(all.len(), 1, all.len().div_ceil(BLOCK), block);
    let most = own_tiles(0).len();
    let widest = blocks(tiling.filters, FILTERS).map(|block| block.len()).max().unwrap_or(0);
    let (inputs, grads) = (Stack::spread::<T>(most, tiling.channels), Stack::new::<T>(most, widest));
    let products = Stack::new::<T>(CHANNELS.min(tiling.channels), widest);
    let mut scratch = Scratch::new(inputs.len() + grads.len() + products.len())?;
    let (input_scratch, scratch) = scratch.split_at_mut(inputs.len());
    let (grad_scratch, product_scratch) = scratch.split_at_mut(grads.len());
    sum.fill(T::ZERO);
    for tiles in (0..all.len().div_ceil(BLOCK)).map(own_tiles).map(|it| all.start + it.start..all.start + it.end) {
        let to = (inputs, &mut *input_scratch);
        vectorized!(simd => tiling.transform_inputs(Lanes::new(simd), x, tiles.clone(), 0..tiling.channels, to));
        for filters in blocks(tiling.filters, FILTERS) {
            workers.check()?;
            let (grad, width) = (&grad[filters.start..], filters.len());
            vectorized!(simd => transform_grads(Lanes::new(simd), tiling, grad, tiles.clone(), width, (grads, grad_scratch)));
            for first in (0..tiling.channels).step_by(CHANNELS) {
                let rows = CHANNELS.min(tiling.channels - first);
                for position in 0..POSITIONS {
                    let values = &input_scratch[position * inputs.pitch + first..];
                    let left = Left::of(Matrix::row_major(values, inputs.step).transposed(), rows, tiles.len());
                    let right = grads.panels(grad_scratch, position, tiles.len(), width);
                    let to = Target::new(&mut product_scratch[position * products.pitch..], products.step);
                    tile::multiply(&left, &right, false, Epilogue::NONE, to);
                }
                let (sum, size) = (&mut sum[first * tiling.filters + filters.start..], (rows, width));
                vectorized!(simd => add_taps(Lanes::new(simd), tiling, (products, product_scratch), size, sum));
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn transform_grads<S: Simd, T: Float>(
    lanes: Lanes<S, T>,
    tiling: &Tiling,
    grad: &[T],
    tiles: Range<usize>,
    width: usize,
    (stack, scratch): (Stack, &mut [T]),
) {
    let it = Transforms(lanes);
    for (tile, corner) in tiling.corners(tiles).enumerate() {
        let (rows, columns) = tiling.outputs(corner);
        for start in lanes.starts(width) {
            let grad = &grad[start..];
            let mut to = lanes.spaced_mut::<POSITIONS>(&mut scratch[tile * stack.step + start..], stack.pitch);
            if starts_line::<T>(start) {
                prefetch_tile(grad, (rows[0], columns[0]), tiling.columns.output * tiling.filters, tiling.filters);
            }
            both_axes!(it.output_gradient, 4 => 6, |r, c| lanes.load_or_zero(grad, rows[r] + columns[c]), |value| {
                to.store(6 * r + c, value)
            });
        }
    }
}

/// Transforms the products of some channels and filters back, and adds them to the taps that `sum` starts with.
#[inline(always)]
fn add_taps<S: Simd, T: Float>(
    lanes: Lanes<S, T>,
    tiling: &Tiling,
    (stack, products): (Stack, &[T]),
    (channels, width): (usize, usize),
    sum: &mut [T],
) {
    let (it, vector, per_tap) = (Transforms(lanes), Lanes::<S, T>::COUNT, tiling.channels * tiling.filters);
    for channel in 0..channels {
        for start in (0..width).step_by(vector) {
            let from = lanes.spaced::<POSITIONS>(&products[channel * stack.step + start..], stack.pitch);
            let sum = &mut sum[channel * tiling.filters + start..];
            both_axes!(it.filter_gradient, 6 => 3, |r, c| from.load(6 * r + c), |term| {
                let to = &mut sum[(3 * r + c) * per_tap..];
                if start + vector <= width {
                    lanes.store(to, lanes.add(lanes.load(to), term));
                } else {
                    let to = &mut to[..width - start];
                    lanes.store_some(to, lanes.add(lanes.load_some(to), term));
                }
            });
        }
    }
}
