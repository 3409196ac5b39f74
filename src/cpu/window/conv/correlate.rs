//! Slides filters over images: a product whose rows are the patches, read in place from a padded band.

use std::ops::Range;

use super::Filter;
use super::bands::{Axis, Band, Bands};
use super::winograd::{self, Tiling};
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, Region, Row, Rows, group_bytes, share};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::lane_count;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::tensor::Scratch;

/// The inputs of a band take about this many bytes.
const BAND_BYTES: usize = 64 << 10;

/// Panels that are multiplied together, and the filters that they hold.
type Group<'a, T> = (Panels<'a, T>, Range<usize>);

/// No dimension of the output is zero, and nor are `channels` or the taps.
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
        let count =
            (depth * filters * size_of::<T>()).div_ceil(group_bytes() * across).clamp(1, panels.count() / across);
        let group = |index| panels.part(share(panels.count(), 1, count * across, index));
        let groups = Vec::from_iter((0..count * across).map(group));

        let down = if across > 1 { 1 } else { tasks.min(bands.count()) };
        let own_bands = |task| share(bands.count(), 1, down, task);
        let parts = Target::new(out, filters).grid(
            (0..down).map(|task| self.first_pixel(&bands.get(own_bands(task).start))),
            groups.iter().step_by(count).map(|(_, filters)| filters.start),
        );
        workers.for_parts(parts, &|cell, out| {
            self.write_bands(&bands, own_bands(cell / across), &groups[cell % across * count..][..count], out, workers)
        })
    }

    /// Each group prefetches the next one, and the last prefetches the next band's inputs too.
    fn write_bands(
        &self,
        bands: &Bands,
        own: Range<usize>,
        groups: &[Group<T>],
        mut out: Target<T>,
        workers: &Workers,
    ) -> Result<()> {
        // Without dilation, the taps of one row are one run.
        let joined = if self.columns.dilation == 1 { self.columns.taps } else { 1 };
        let (runs, run_len) = (Vec::from_iter(bands.tap_offsets().step_by(joined)), joined * self.channels);
        let (first_pixel, first_filter) = (self.first_pixel(&bands.get(own.start)), groups[0].1.start);
        let padded = &mut Scratch::new(bands.padded_len())?[..];
        let (mut shape, mut patches) = ([0; 3], Vec::new());
        for index in own {
            let band = bands.get(index);
            if shape != band.shape() {
                shape = band.shape();
                self.list_patches(bands, shape, &mut patches);
            }
            bands.pad(&band, self.x, padded);
            let left = Left { values: padded, rows: Rows::Listed(&patches), runs: &runs, run_len, step: 1 };
            let pixels = self.first_pixel(&band) - first_pixel..out.size().0;
            let next_inputs = Region::of(bands.inputs(&bands.get((index + 1) % bands.count()), self.x));
            for (at, (panels, filters)) in groups.iter().enumerate() {
                workers.check()?;
                let next = (at + 1) % groups.len();
                let [body, tail] =
                    if next == at { Default::default() } else { groups[next].0.regions(runs.len() * run_len) };
                let upcoming = [body, tail, if next == 0 { next_inputs } else { Region::default() }];
                let epilogue = self.epilogue.of_columns(filters.clone());
                let out = out.part(pixels.clone(), filters.start - first_filter..filters.end - first_filter);
                tile::multiply_and_prefetch(&left, panels, false, epilogue, out, &upcoming);
            }
        }
        Ok(())
    }

    fn first_pixel(&self, band: &Band) -> usize {
        let [image, row, column] = self.out_pitches;
        band.images.start * image + band.rows.start * row + band.columns.start * column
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
