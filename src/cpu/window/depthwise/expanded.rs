//! A 1x1 convolution and the depthwise one after it, a band of rows at a time. The wide image between them is the largest
//! in a mobile net, and so never leaves the cache.

use std::ops::Range;

use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::matmul::matmul;
use crate::cpu::linear::tile::block_bytes;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::geometry::{Product, Span, Window};
use crate::ir::{Convolution, ExpandedDepthwise};
use crate::tensor::Scratch;

/// Neighbouring tasks both expand the rows between them. That is little beside so many windows' worth of their own.
const WINDOWS_PER_TASK: usize = 8;
const FEWEST_WINDOWS_PER_THREAD: usize = 2;

/// A filter, and what follows its convolution.
pub type Stage<'a, T> = (&'a [T], Epilogue<'a, T>);

/// No size is zero.
pub struct Expanded<'a, T> {
    pub it: &'a ExpandedDepthwise,
    pub x: &'a [T],
    pub pointwise: Stage<'a, T>,
    pub depthwise: Stage<'a, T>,
}

impl<T: Float> Expanded<'_, T> {
    pub fn run(&self, out: &mut [T], workers: &Workers) -> Result<()> {
        let w = &self.it.window;
        let rows = w.batch * w.rows.output;
        if rows < FEWEST_WINDOWS_PER_THREAD * w.rows.size * workers.threads() {
            return self.write_in_two_steps(out, workers);
        }
        let most_tasks = (rows / (WINDOWS_PER_TASK * w.rows.size)).max(workers.threads());
        let tasks = workers.tasks_for(self.it.multiplies() / 8).min(most_tasks);
        let (task_rows, alone) = (rows.div_ceil(tasks), workers.alone());
        workers.for_parts(out.chunks_mut(task_rows * self.output_row_len()), &|index, out| {
            self.write_rows(index * task_rows, out, &alone)
        })
    }

    fn write_in_two_steps(&self, out: &mut [T], workers: &Workers) -> Result<()> {
        let rows = self.it.window.batch * self.it.window.rows.input;
        let mut wide = Scratch::new(rows * self.wide_row_len())?;
        self.expand(&(0..0), 0..rows, &mut wide, workers)?;
        self.convolve(self.it.window, &wide, out, workers)
    }

    fn convolve(&self, window: Window, wide: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
        let convolution = Convolution { window, filters: 1, depthwise: true, winograd: false };
        super::forward(&convolution, wide, self.depthwise.0, self.depthwise.1, out, workers)
    }

    fn output_row_len(&self) -> usize {
        self.it.window.columns.output * self.it.window.channels
    }

    fn wide_row_len(&self) -> usize {
        self.it.window.columns.input * self.it.window.channels
    }

    /// Writes the output from a row on. Rows count through the whole batch, here and in the input.
    fn write_rows(&self, mut row: usize, mut out: &mut [T], workers: &Workers) -> Result<()> {
        let span = self.it.window.rows;
        let band_height = (block_bytes() / 2 / (span.stride * self.wide_row_len() * size_of::<T>())).max(1);
        let most_inputs = reach(span, band_height).min(span.input);
        let (mut wide, mut held) = (Scratch::new(most_inputs * self.wide_row_len())?, 0..0);
        while !out.is_empty() {
            workers.check()?;
            let (image, first) = (row / span.output, row % span.output);
            let height = band_height.min(span.output - first).min(out.len() / self.output_row_len());
            let (band, first_input) = band_of(span, first..first + height);
            let start = image * span.input + first_input;
            self.expand(&held, start..start + band.input, &mut wide, workers)?;
            held = start..start + band.input;

            let (own, later) = out.split_at_mut(height * self.output_row_len());
            self.convolve(Window { batch: 1, rows: band, ..self.it.window }, &wide, own, workers)?;
            (row, out) = (row + height, later);
        }
        Ok(())
    }

    /// Makes `wide` hold the `wanted` rows. Those that it held already are moved, and not computed again.
    fn expand(&self, held: &Range<usize>, wanted: Range<usize>, wide: &mut [T], workers: &Workers) -> Result<()> {
        let (len, kept) = (self.wide_row_len(), held.end.saturating_sub(wanted.start));
        wide.copy_within((held.len() - kept) * len..held.len() * len, 0);

        let (pixels, k, n) = (self.it.window.columns.input, self.it.input_channels, self.it.window.channels);
        let product = Product { m: (wanted.len() - kept) * pixels, k, n, transpose_a: false, transpose_b: false };
        let (x, out) = (&self.x[(wanted.start + kept) * pixels * k..], &mut wide[kept * len..wanted.len() * len]);
        matmul(&product, 1, x, self.pointwise.0, self.pointwise.1, out, workers)
    }
}

/// How many inputs lie under so many neighbouring outputs, padding included.
fn reach(span: Span, outputs: usize) -> usize {
    (outputs - 1) * span.stride + (span.size - 1) * span.dilation + 1
}

/// The span of some outputs over just the inputs that they read, and the first of those.
fn band_of(span: Span, outputs: Range<usize>) -> (Span, usize) {
    let padded_start = outputs.start * span.stride;
    let input = |padded: usize| padded.saturating_sub(span.pad_before).min(span.input);
    let (start, end) = (input(padded_start), input(padded_start + reach(span, outputs.len())));
    let pad_before = span.pad_before.saturating_sub(padded_start);
    (Span { input: end - start, output: outputs.len(), pad_before, ..span }, start)
}
