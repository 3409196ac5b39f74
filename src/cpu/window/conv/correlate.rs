//! Slides filters over images: a product whose rows are the patches, read in place from a padded band.

use super::Filter;
use super::bands::{Axis, Bands};
use super::winograd::{self, Tiling};
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, Row, Rows, group_bytes, share};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::lane_count;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::tensor::Scratch;

/// The inputs of a band take about this many bytes.
const BAND_BYTES: usize = 64 << 10;

/// No dimension of the output is zero, and nor is `channels`.
pub struct Correlation<'a, T> {
    pub batch: usize,
    pub rows: Axis,
    pub columns: Axis,
    pub channels: usize,
    pub filters: usize,
    pub x: &'a [T],
    pub filter: Filter<'a, T>,
    pub epilogue: Epilogue<'a, T>,
    /// How many pixels apart the images, rows and columns of the output are.
    pub out_pitches: [usize; 3],
}

impl<T: Float> Correlation<'_, T> {
    /// `winograd` may be true only if the output's pixels are consecutive.
    pub fn write(&self, winograd: bool, out: &mut [T], workers: &Workers) -> Result<()> {
        let Self { batch, rows, columns, channels, filters, x, epilogue, .. } = *self;
        if const { size_of::<T>() == 4 }
            && winograd
            && let Some(tiling) = Tiling::new(batch, rows, columns, channels, filters)
            && tiling.speeds_up_correlation()
            && winograd::correlate(&tiling, x, self.filter, epilogue, out, workers)?
        {
            return Ok(());
        }
        self.write_directly(out, workers)
    }

    fn write_directly(&self, out: &mut [T], workers: &Workers) -> Result<()> {
        let Self { batch, rows, columns, channels, filters, .. } = *self;
        let lanes = lane_count::<T>();
        let (pixels, depth) = (batch * rows.output * columns.output, rows.taps * columns.taps * channels);
        let tasks = workers.tasks_for((pixels * filters.div_ceil(lanes)).saturating_mul(depth + 8) / 2);
        let mut scratch;
        let panels = match self.filter {
            Filter::Packed(packed) => Panels::dense(depth, filters, packed),
            Filter::Plain(plain) => {
                scratch = Scratch::new(Panels::<T>::packed_len(depth, filters))?;
                Panels::pack_together(Matrix::row_major(plain, filters), depth, filters, &mut scratch, workers)?
            }
        };
        // Where filters outnumber pixels, each thread takes some filters, and so fetches only those.
        let threads = workers.threads().min(tasks);
        let across = if filters >= pixels && panels.count() >= 4 * threads { threads } else { 1 };
        let per_pixel = (rows.stride * columns.stride).saturating_mul(channels * size_of::<T>());
        let per_band = (BAND_BYTES / per_pixel).clamp(96, 1024).min(pixels.div_ceil(threads / across));
        let bands = Bands::new(batch, rows, columns, channels, channels, per_band);
        let blocks =
            (depth * filters * size_of::<T>()).div_ceil(group_bytes() * across).clamp(1, panels.count() / across);
        let block = |index| panels.part(share(panels.count(), 1, blocks * across, index));

        // Without dilation, the taps of one row are one run.
        let joined = if columns.dilation == 1 { columns.taps.max(1) } else { 1 };
        let down = if across > 1 { 1 } else { tasks.min(bands.count()) };
        let first_pixel = |band: usize| {
            let (band, [image, row, column]) = (bands.get(band), self.out_pitches);
            band.images.start * image + band.rows.start * row + band.columns.start * column
        };
        let own_bands = |task| share(bands.count(), 1, down, task);
        let parts = Target::new(out, filters).grid(
            (0..down).map(|task| first_pixel(own_bands(task).start)),
            (0..across).map(|at| block(at * blocks).1.start),
        );
        workers.for_parts(parts, &|cell, mut out| {
            let (task, first_block) = (cell / across, cell % across * blocks);
            let skipped = block(first_block).1.start;
            let padded = &mut Scratch::new(bands.padded_len())?[..];
            let runs: Vec<usize> = bands.tap_offsets().step_by(joined).collect();
            let (mut shape, mut patches) = ([0; 3], Vec::new());
            for (index, band) in own_bands(task).map(|index| (index, bands.get(index))) {
                if shape != band.shape() {
                    shape = band.shape();
                    self.list_patches(&bands, shape, &mut patches);
                }
                bands.pad(&band, self.x, padded);
                let pixels = first_pixel(index) - first_pixel(own_bands(task).start)..out.size().0;
                let rows = Rows::Listed(&patches);
                let left = Left { values: padded, rows, runs: &runs, run_len: joined * channels, step: 1 };
                for index in 0..blocks {
                    workers.check()?;
                    let (panels, range) = block(first_block + index);
                    let (next, _) = block(first_block + (index + 1) % blocks);
                    let upcoming = if blocks > 1 { next.regions(depth) } else { Default::default() };
                    let epilogue = self.epilogue.of_columns(range.clone());
                    let out = out.part(pixels.clone(), range.start - skipped..range.end - skipped);
                    tile::multiply_and_prefetch(&left, &panels, false, epilogue, out, &upcoming);
                }
            }
            Ok(())
        })
    }

    fn list_patches(&self, bands: &Bands, [images, rows, columns]: [usize; 3], patches: &mut Vec<Row>) {
        let (from, to) = (bands.pitches, self.out_pitches);
        let (down, across) = (self.rows.stride * from[1], self.columns.stride * from[2]);
        patches.clear();
        patches.reserve(images * rows * columns);
        for (image, row) in (0..images).flat_map(|image| (0..rows).map(move |row| (image, row))) {
            let (left, out) = (image * from[0] + row * down, image * to[0] + row * to[1]);
            patches.extend((0..columns).map(|column| Row { left: left + column * across, out: out + column * to[2] }));
        }
    }
}
