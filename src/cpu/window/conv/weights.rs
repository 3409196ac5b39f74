//! The gradient of a convolution's filter: a product with a row for each tap and channel, summed over the pixels.

use std::ops::Range;

use super::bands::Bands;
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::partial_sums::{parts_for, sum_by_halves, sum_in_parts};
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, Region, Row, Rows, block_bytes, panel_width, share};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::lane_count;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::geometry::Window;
use crate::system::CACHE_LINE;
use crate::tensor::Scratch;

/// What one tile reads of a band, which should stay in the first-level cache.
const BAND_BYTES: usize = 12 << 10;

/// The rows that are multiplied between two interrupt checks.
const ROWS: usize = 960;

/// More bands than this are summed by halves.
const MOST_BANDS: usize = 512;

pub fn filter_gradient<T: Float>(
    w: &Window,
    filters: usize,
    x: &[T],
    grad: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (channels, lanes, pixels) = (w.channels, lane_count::<T>(), w.batch * w.output_pixels());
    let cycles = (pixels * filters.div_ceil(lanes)).saturating_mul(w.taps() * channels) / 2;
    let parts = parts_for(cycles, out.len(), workers);

    // Pad pixels to an odd number of cache lines. An even stride would map them to only a few cache sets.
    let bytes = channels * size_of::<T>();
    let pitch = channels + if bytes.is_multiple_of(2 * CACHE_LINE) { CACHE_LINE / size_of::<T>() } else { 0 };
    let per_band = (BAND_BYTES / bytes.min(CACHE_LINE)).min(512).min(pixels.div_ceil(parts));
    let bands = Bands::new(w.batch, w.rows.into(), w.columns.into(), channels, pitch, per_band);
    let deepest: usize = bands.get(0).shape().iter().product();
    let blocks = (deepest * filters * size_of::<T>()).div_ceil(block_bytes()).min(filters.div_ceil(panel_width::<T>()));
    let packed_len = Panels::<T>::packed_len(deepest, share(filters, panel_width::<T>(), blocks, 0).len());

    let sum_bands = |indices: Range<usize>, sum: &mut [T]| {
        let mut scratch = Scratch::new(packed_len.saturating_add(bands.padded_len()))?;
        let (packed, padded) = scratch.split_at_mut(packed_len);
        let offsets = bands.tap_offsets().flat_map(|tap| tap..tap + channels);
        let rows: Vec<_> = offsets.enumerate().map(|(out, left)| Row { left, out }).collect();
        let (down, step) = (bands.rows.stride * bands.pitches[1], bands.columns.stride * pitch);
        let (mut runs, mut sum) = (Vec::new(), Target::new(sum, filters));
        for index in indices.clone() {
            let band = bands.get(index);
            let [images, height, width] = band.shape();
            bands.pad(&band, x, padded);
            runs.clear();
            (0..images).for_each(|image| runs.extend((0..height).map(|row| image * bands.pitches[0] + row * down)));
            let first = (band.images.start * w.rows.output + band.rows.start) * w.columns.output + band.columns.start;
            let next_inputs = bands.inputs(&bands.get((index + 1) % bands.count()), x);
            let later_grad = &grad[(first + runs.len() * width) * filters..];
            let mut upcoming = [next_inputs, &later_grad[..later_grad.len().min(deepest * filters)]].map(Region::of);
            for range in (0..blocks).map(|block| share(filters, panel_width::<T>(), blocks, block)) {
                let grad = Matrix::row_major(grad, filters).from(first, range.start);
                let in_place = Panels::in_place(grad, runs.len() * width, range.len())
                    .filter(|_| filters <= panel_width::<T>() + lanes);
                let panels = in_place.unwrap_or_else(|| Panels::pack(grad, runs.len() * width, range.len(), packed));
                for rows in rows.chunks(ROWS) {
                    workers.check()?;
                    let left = Left { values: padded, rows: Rows::Listed(rows), runs: &runs, run_len: width, step };
                    let sum = sum.part(0..sum.size().0, range.clone());
                    let upcoming = std::mem::take(&mut upcoming);
                    tile::multiply_and_prefetch(&left, &panels, index > indices.start, Epilogue::NONE, sum, &upcoming);
                }
            }
        }
        Ok(())
    };
    sum_in_parts(bands.count(), parts, Epilogue::NONE, out, workers, &|indices, sum| {
        sum_by_halves(indices, MOST_BANDS, sum, &sum_bands)
    })
}
