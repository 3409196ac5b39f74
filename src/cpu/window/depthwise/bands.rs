//! A depthwise convolution whose input is computed as it goes, a band of rows at a time, and so never leaves the cache.

use std::ops::Range;

use crate::context::Workers;
use crate::cpu::linear::tile::block_bytes;
use crate::error::Result;
use crate::ir::geometry::{Span, Window};
use crate::tensor::Scratch;

/// Neighbouring tasks both compute the input between them. That is little beside so many windows' worth of their own.
const WINDOWS_PER_TASK: usize = 8;
const FEWEST_WINDOWS_PER_THREAD: usize = 2;

/// Fills whole rows of the input, from this one on. Rows count through the whole batch.
type Produce<'a, T> = dyn Fn(usize, &mut [T], &Workers) -> Result<()> + Sync + 'a;

/// Writes the results of a window over some input.
type Convolve<'a, T, Out> = dyn Fn(Window, &[T], &mut [Out], &Workers) -> Result<()> + Sync + 'a;

/// No size is zero.
pub(super) struct Bands<'a, T, Out> {
    pub window: Window,
    pub cycles: usize,
    pub produce: &'a Produce<'a, T>,
    pub convolve: &'a Convolve<'a, T, Out>,
}

impl<T: bytemuck::Pod + Sync, Out: Send> Bands<'_, T, Out> {
    pub fn run(&self, out: &mut [Out], workers: &Workers) -> Result<()> {
        let w = &self.window;
        let rows = w.batch * w.rows.output;
        if rows < FEWEST_WINDOWS_PER_THREAD * w.rows.size * workers.threads() {
            return self.write_in_two_steps(out, workers);
        }
        let most_tasks = (rows / (WINDOWS_PER_TASK * w.rows.size)).max(workers.threads());
        let tasks = workers.tasks_for(self.cycles).min(most_tasks);
        let (task_rows, alone) = (rows.div_ceil(tasks), workers.alone());
        workers.for_parts(out.chunks_mut(task_rows * self.output_row_len()), &|index, out| {
            self.write_rows(index * task_rows, out, &alone)
        })
    }

    fn write_in_two_steps(&self, out: &mut [Out], workers: &Workers) -> Result<()> {
        let mut input = Scratch::new(self.window.batch * self.window.rows.input * self.input_row_len())?;
        (self.produce)(0, &mut input, workers)?;
        (self.convolve)(self.window, &input, out, workers)
    }

    fn output_row_len(&self) -> usize {
        self.window.columns.output * self.window.channels
    }

    fn input_row_len(&self) -> usize {
        self.window.columns.input * self.window.channels
    }

    /// Writes the output from a row on.
    fn write_rows(&self, mut row: usize, mut out: &mut [Out], workers: &Workers) -> Result<()> {
        let span = self.window.rows;
        let band_height = (block_bytes() / 2 / (span.stride * self.input_row_len() * size_of::<T>())).max(1);
        let most_inputs = reach(span, band_height).min(span.input);
        let (mut input, mut held) = (Scratch::new(most_inputs * self.input_row_len())?, 0..0);
        while !out.is_empty() {
            workers.check()?;
            let (image, first) = (row / span.output, row % span.output);
            let height = band_height.min(span.output - first).min(out.len() / self.output_row_len());
            let (band, first_input) = band_of(span, first..first + height);
            let start = image * span.input + first_input;
            self.advance(&held, start..start + band.input, &mut input, workers)?;
            held = start..start + band.input;

            let (own, later) = out.split_at_mut(height * self.output_row_len());
            (self.convolve)(Window { batch: 1, rows: band, ..self.window }, &input, own, workers)?;
            (row, out) = (row + height, later);
        }
        Ok(())
    }

    /// Makes `input` hold the `wanted` rows. Those that it held already are moved, and not computed again.
    fn advance(&self, held: &Range<usize>, wanted: Range<usize>, input: &mut [T], workers: &Workers) -> Result<()> {
        let (len, kept) = (self.input_row_len(), held.end.saturating_sub(wanted.start));
        input.copy_within((held.len() - kept) * len..held.len() * len, 0);
        (self.produce)(wanted.start + kept, &mut input[kept * len..wanted.len() * len], workers)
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
