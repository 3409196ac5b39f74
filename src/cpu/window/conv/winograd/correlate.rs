//! The convolution itself, which is also the gradient of its input.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pulp::Simd;

use super::tiling::{FILTER_BLOCK, POSITIONS, Stack, Tiling, prefetch_tile};
use super::transforms::{Transforms, both_axes, unrolled};
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::tile::{self, Left, Row, share};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::tensor::Scratch;
use crate::vectorized;

/// The tiles that are multiplied together. More would leave the cache, and fewer would read the filter too often.
const BLOCK: usize = 48;

/// Tells whether all the results were finite.
pub fn correlate<T: Float>(
    tiling: &Tiling,
    x: &[T],
    filter: &[T],
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<bool> {
    let mut transformed = Scratch::new(transformed_len::<T>(tiling))?;
    transform(tiling, filter, &mut transformed, workers)?;
    correlate_transformed(tiling, x, &transformed, epilogue, out, workers)
}

pub fn transformed_len<T>(tiling: &Tiling) -> usize {
    tiling.filter_blocks().count() * Stack::new::<T>(tiling.channels, tiling.widest_block()).len()
}

pub fn transform<T: Float>(tiling: &Tiling, filter: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    let weights = Stack::new::<T>(tiling.channels, tiling.widest_block());
    let blocks = Vec::from_iter(tiling.filter_blocks());
    let shares = workers.tasks_for(2 * out.len()).div_ceil(blocks.len()).min(tiling.channels);
    let own_channels = |index| share(tiling.channels, 1, shares, index);
    let parts = Target::new(out, weights.pitch).grid(
        (0..blocks.len()).map(|block| block * POSITIONS),
        (0..shares).map(|index| own_channels(index).start * weights.step),
    );
    workers.for_parts(parts, &|cell, mut out| {
        let own = (own_channels(cell % shares), blocks[cell / shares].clone());
        let positions = &mut Vec::from_iter(out.rows())[..];
        vectorized!(simd => transform_filter(Lanes::new(simd), tiling, filter, own.clone(), (weights.step, positions)));
        Ok(())
    })
}

/// As [`correlate`], with a filter that [`transform`] has made.
pub fn correlate_transformed<T: Float>(
    tiling: &Tiling,
    x: &[T],
    transformed: &[T],
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<bool> {
    let threads = workers.threads();
    if threads > 1 && tiling.count() < threads * BLOCK && tiling.filters.is_multiple_of(threads * FILTER_BLOCK) {
        return correlate_by_filters(tiling, x, transformed, epilogue, out, workers);
    }
    let (blocks, widest) = (Vec::from_iter(tiling.filter_blocks()), tiling.widest_block());
    let weights = Stack::new::<T>(tiling.channels, widest);
    let lines = tiling.batch * tiling.down;
    let full_blocks = (tiling.count() / BLOCK / workers.threads()).max(1) * workers.threads();
    let tasks = workers.tasks_for(tiling.cycles::<T>()).min(lines).min(full_blocks);
    let (finite, mut rest) = (AtomicBool::new(true), out);
    let parts = (0..tasks).map(|task| {
        let lines = share(lines, 1, tasks, task);
        let len = (tiling.first_pixel(lines.end) - tiling.first_pixel(lines.start)) * tiling.filters;
        rest.split_off_mut(..len).expect("the tiles cover the output")
    });
    workers.for_parts(parts, &|task, out| {
        let lines = share(lines, 1, tasks, task);
        let (first, count) = (lines.start * tiling.across, lines.len() * tiling.across);
        let own_tiles = |block| share(count, 2, count.div_ceil(BLOCK), block);
        let most = own_tiles(0).len();
        let (inputs, products) = (Stack::new::<T>(most, tiling.channels), Stack::new::<T>(most, widest));
        let mut scratch = Scratch::new(inputs.len() + products.len())?;
        let (input_scratch, product_scratch) = scratch.split_at_mut(inputs.len());
        let rows = Vec::from_iter((0..most).map(|tile| Row { left: tile * inputs.step, out: tile }));
        for tiles in (0..count.div_ceil(BLOCK)).map(own_tiles).map(|it| first + it.start..first + it.end) {
            vectorized!(simd => tiling.transform_inputs(Lanes::new(simd), x, tiles.clone(), (inputs, input_scratch)));
            for (filters, transformed) in blocks.iter().zip(transformed.chunks(weights.len())) {
                workers.check()?;
                for position in 0..POSITIONS {
                    let (values, rows) = (&input_scratch[position * inputs.pitch..], &rows[..tiles.len()]);
                    let left = Left { values, rows, runs: &[0], run_len: tiling.channels, step: 1 };
                    let right = weights.panels(transformed, position, tiling.channels, filters.len());
                    let to = Target::new(&mut product_scratch[position * products.pitch..], products.step);
                    tile::multiply(&left, &right, false, Epilogue::NONE, to);
                }
                let skipped = tiling.first_pixel(lines.start) * tiling.filters;
                let block = Outputs { tiling, tiles: tiles.clone(), filters: filters.clone(), epilogue, skipped };
                if !vectorized!(simd => block.write(Lanes::new(simd), (products, product_scratch), out)) {
                    finite.store(false, Relaxed);
                }
            }
        }
        Ok(())
    })?;
    Ok(finite.into_inner())
}

/// With few tiles, fetching the filters dominates. So each thread takes some of the filters, and all of the tiles.
fn correlate_by_filters<T: Float>(
    tiling: &Tiling,
    x: &[T],
    transformed: &[T],
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<bool> {
    let (own, finite) = (Tiling { filters: tiling.filters / workers.threads(), ..*tiling }, AtomicBool::new(true));
    let parts = Target::new(out, tiling.filters).grid(0..1, (0..workers.threads()).map(|task| task * own.filters));
    workers.for_parts(parts, &|task, mut out| {
        let (mut results, alone) = (Scratch::new(out.size().0 * own.filters)?, workers.alone());
        let epilogue = epilogue.of_columns(task * own.filters..(task + 1) * own.filters);
        let transformed = &transformed[task * transformed_len::<T>(&own)..];
        finite.fetch_and(correlate_transformed(&own, x, transformed, epilogue, &mut results, &alone)?, Relaxed);
        out.rows().zip(results.chunks(own.filters)).for_each(|(to, from)| to.copy_from_slice(from));
        Ok(())
    })?;
    Ok(finite.into_inner())
}

#[inline(always)]
fn transform_filter<S: Simd, T: Float>(
    lanes: Lanes<S, T>,
    tiling: &Tiling,
    filter: &[T],
    (channels, filters): (Range<usize>, Range<usize>),
    (step, positions): (usize, &mut [&mut [T]]),
) {
    let (it, per_tap) = (Transforms(lanes), tiling.channels * tiling.filters);
    for (row, channel) in channels.enumerate() {
        for start in lanes.starts(filters.len()) {
            let from = &filter[channel * tiling.filters + filters.start + start..];
            both_axes!(it.filter, 3 => 6, |r, c| lanes.load(&from[(3 * r + c) * per_tap..]), |value| {
                lanes.store(&mut positions[6 * r + c][row * step + start..], value)
            });
        }
    }
}

/// The output transform for some tiles and filters.
struct Outputs<'a, T> {
    tiling: &'a Tiling,
    tiles: Range<usize>,
    filters: Range<usize>,
    epilogue: Epilogue<'a, T>,
    /// The elements of the whole output that come before this task's.
    skipped: usize,
}

impl<T: Float> Outputs<'_, T> {
    /// Writes the results, and tells whether they were all finite.
    #[inline(always)]
    fn write<S: Simd>(&self, lanes: Lanes<S, T>, (stack, products): (Stack, &[T]), out: &mut [T]) -> bool {
        // Zero times a value that is not finite is NaN.
        let (it, mut zeros) = (Transforms(lanes), [lanes.zero(); 4]);
        let line = self.tiling.columns.output * self.tiling.filters;
        for (tile, corner) in self.tiling.corners(self.tiles.clone()).enumerate() {
            let (rows, columns) = self.tiling.outputs(corner);
            for start in lanes.starts(self.filters.len()) {
                let (from, filter) = (&products[tile * stack.step + start..], self.filters.start + start);
                let scale = match self.epilogue.scale {
                    Some(scale) => lanes.load(&scale[filter..]),
                    None => lanes.splat(T::ONE),
                };
                let bias = if let Some(bias) = self.epilogue.bias { lanes.load(&bias[filter..]) } else { lanes.zero() };
                let out = &mut out[filter..];
                prefetch_tile(out, (rows[0] - self.skipped, columns[0]), line, self.tiling.filters);
                both_axes!(it.output, 6 => 4, |r, c| lanes.load(&from[(6 * r + c) * stack.pitch..]), |sum| {
                    zeros[c] = lanes.mul_add(sum, lanes.zero(), zeros[c]);
                    let sum = lanes.mul_add(sum, scale, bias);
                    if let Some(to) = out.get_mut(rows[r] + columns[c] - self.skipped..) {
                        lanes.store(to, if self.epilogue.relu { lanes.relu(sum) } else { sum });
                    }
                });
            }
        }
        lanes.sum(lanes.add(lanes.add(zeros[0], zeros[1]), lanes.add(zeros[2], zeros[3]))) == T::ZERO
    }
}
