//! Slides filters over images: a product whose rows are the patches, read in place from a padded band.

use super::bands::{Axis, Bands};
use super::winograd::{self, Tiling};
use crate::context::Workers;
use crate::cpu::linear::matmul::Epilogue;
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, Row, block_bytes, panel_width, share};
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
    /// Taps x channels x filters.
    pub filter: &'a [T],
    pub epilogue: Epilogue<'a, T>,
    /// How many pixels apart the images, rows and columns of the output are.
    pub out_pitches: [usize; 3],
}

impl<T: Float> Correlation<'_, T> {
    /// Winograd's method may be allowed only if the output's pixels are consecutive.
    pub fn write(&self, winograd: bool, out: &mut [T], workers: &Workers) -> Result<()> {
        if const { size_of::<T>() == 4 }
            && winograd
            && let Some(tiling) = Tiling::new(self.batch, self.rows, self.columns, self.channels, self.filters)
            && winograd::correlate(&tiling, self.x, self.filter, self.epilogue, out, workers)?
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
        let per_pixel = (rows.stride * columns.stride).saturating_mul(channels * size_of::<T>());
        let per_band = (BAND_BYTES / per_pixel).clamp(96, 1024).min(pixels.div_ceil(workers.threads().min(tasks)));
        let bands = Bands::new(batch, rows, columns, channels, channels, per_band);

        let blocks =
            (depth * filters * size_of::<T>()).div_ceil(block_bytes()).clamp(1, filters.div_ceil(panel_width::<T>()));
        let mut room = Scratch::new(Panels::<T>::packed_len(depth, filters))?;
        let mut room = &mut room[..];
        let mut pack = |block| {
            let range = share(filters, panel_width::<T>(), blocks, block);
            let values = self.filter.get(range.start..).unwrap_or_default();
            let (own, rest) = std::mem::take(&mut room).split_at_mut(Panels::<T>::packed_len(depth, range.len()));
            room = rest;
            (Panels::pack(Matrix { values, step: filters, transposed: false }, depth, range.len(), own), range)
        };
        let blocks: Vec<_> = (0..blocks).map(&mut pack).collect();

        // Without dilation, the taps of one row are one run.
        let joined = if columns.dilation == 1 { columns.taps.max(1) } else { 1 };
        let tasks = tasks.min(bands.count());
        let first_pixel = |band: usize| {
            let (band, [image, row, column]) = (bands.get(band), self.out_pitches);
            band.images.start * image + band.rows.start * row + band.columns.start * column
        };
        let own_bands = |task| share(bands.count(), 1, tasks, task);
        let parts = Target::new(out, filters).grid((0..tasks).map(|task| first_pixel(own_bands(task).start)), 0..1);
        workers.for_parts(parts, &|task, mut out| {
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
                for (panels, range) in &blocks {
                    workers.check()?;
                    let left =
                        Left { values: padded, rows: &patches, runs: &runs, run_len: joined * channels, step: 1 };
                    let epilogue = self.epilogue.of_columns(range.clone());
                    tile::multiply(&left, panels, false, epilogue, out.part(pixels.clone(), range.clone()));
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
