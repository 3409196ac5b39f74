//! The forward kernel for the usual windows. Loads are what bounds a depthwise convolution, so a strip of neighbouring
//! pixels stays in registers, and each input under it is loaded once for all the taps that reach it.
//!
//! The inputs are found through a table, in which padding is a pixel of zeros. Branching on it instead would keep the
//! compiler from holding the strip in registers.

use std::ops::Range;

use pulp::Simd;

use super::visitors::Forward;
use crate::context::Workers;
use crate::cpu::linear::epilogue::{Epilogue, activated};
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;
use crate::cpu::simd::scattered::ScatteredRows;
use crate::error::Result;
use crate::ir::geometry::{Span, Window};
use crate::tensor::Scratch;
use crate::vectorized;

/// The pixels in a strip.
const STRIP: usize = 8;

/// With fewer, the table would cost more than it saves. They fill a vector of any width.
const FEWEST_CHANNELS: usize = 16;

pub fn suits<T>(w: &Window) -> bool {
    let Span { size, stride, dilation, output, .. } = w.columns;
    let is_usual = matches!((size, stride, dilation), (3 | 5, 1 | 2, 1) | (7, 1, 1));
    size_of::<T>() == 4 && is_usual && w.channels >= FEWEST_CHANNELS && output > STRIP / 2
}

/// Computes some output rows, which count through the whole batch. Output offsets count from the first of them.
pub fn slide<T: Float>(w: &Window, rows: Range<usize>, kernel: Forward<T>, workers: &Workers) -> Result<()> {
    if const { size_of::<T>() != 4 } {
        unreachable!("it is compiled only for float32");
    }
    let Forward { x, filter, epilogue, out } = kernel;
    let mut zeros = Scratch::new(w.channels)?;
    zeros.fill(T::ZERO);
    let mut line = Line::new(w, filter, epilogue);
    for (row, out) in rows.zip(out.chunks_exact_mut(w.columns.output * w.channels)) {
        workers.check()?;
        line.move_to(row, x, &zeros);
        match (w.columns.size, w.columns.stride) {
            (3, 1) => line.write::<3, 1>(out),
            (3, _) => line.write::<3, 2>(out),
            (5, 1) => line.write::<5, 1>(out),
            (5, _) => line.write::<5, 2>(out),
            _ => line.write::<7, 1>(out),
        }
    }
    Ok(())
}

/// What one row of the output is made from.
struct Line<'a, T> {
    w: &'a Window,
    filter: &'a [T],
    epilogue: Epilogue<'a, T>,
    /// The first of the filter's rows that is not on padding.
    first_tap: usize,
    /// For each of those rows, the `reach` input pixels that lie under whole strips.
    inputs: ScatteredRows<'a, T>,
    reach: usize,
}

impl<'a, T: Float> Line<'a, T> {
    fn new(w: &'a Window, filter: &'a [T], epilogue: Epilogue<'a, T>) -> Self {
        let reach = (w.columns.output.next_multiple_of(STRIP) - 1) * w.columns.stride + w.columns.size;
        Self { w, filter, epilogue, first_tap: 0, inputs: ScatteredRows::new(w.channels), reach }
    }

    fn move_to(&mut self, row: usize, x: &'a [T], zeros: &'a [T]) {
        let Window { rows, columns, channels, .. } = *self.w;
        let (image, row) = (row / rows.output, row % rows.output);
        let on_left = columns.pad_before.min(self.reach);
        let pixels = columns.input.min(self.reach - on_left);

        self.first_tap = rows.taps(row).start;
        self.inputs.clear();
        for tap in rows.taps(row) {
            let source = image * rows.input + rows.source(row, tap);
            self.inputs.repeat(zeros, on_left);
            self.inputs.extend(&x[source * columns.input * channels..], pixels);
            self.inputs.repeat(zeros, self.reach - on_left - pixels);
        }
    }

    /// For a filter that is `SIZE` wide.
    fn write<const SIZE: usize, const STRIDE: usize>(&self, out: &mut [T]) {
        vectorized!(simd => self.write_strips::<_, SIZE, STRIDE>(Lanes::new(simd), out));
    }

    #[inline(always)]
    fn write_strips<S: Simd, const SIZE: usize, const STRIDE: usize>(&self, lanes: Lanes<S, T>, out: &mut [T]) {
        let (channels, Epilogue { scale, bias, activation }) = (self.w.channels, self.epilogue);
        for (strip, out) in out.chunks_mut(STRIP * channels).enumerate() {
            for channel in lanes.starts(channels) {
                let mut sums = self.sum_strip::<S, SIZE, STRIDE>(lanes, strip, channel);
                if let Some(scale) = scale {
                    for sum in &mut sums {
                        *sum = lanes.mul(*sum, lanes.load(&scale[channel..]));
                    }
                }
                if let Some(bias) = bias {
                    for sum in &mut sums {
                        *sum = lanes.add(*sum, lanes.load(&bias[channel..]));
                    }
                }
                let [sums] = activated(lanes, activation, [sums]);
                // The last strip may be short of pixels.
                for (pixel, sum) in sums.into_iter().enumerate() {
                    lanes.store_if_within(out, pixel * channels + channel, sum);
                }
            }
        }
    }

    /// One vector of channels for each pixel of a strip. The compiler merges the loads that repeat.
    #[inline(always)]
    fn sum_strip<S: Simd, const SIZE: usize, const STRIDE: usize>(
        &self,
        lanes: Lanes<S, T>,
        strip: usize,
        channel: usize,
    ) -> [S::f32s; STRIP] {
        let channels = self.w.channels;
        let mut sums = [lanes.zero(); STRIP];
        for (row, inputs) in (self.first_tap..).zip(self.inputs.columns::<S>(channel, self.reach)) {
            let inputs = inputs.part(strip * STRIP * STRIDE, (STRIP - 1) * STRIDE + SIZE);
            let weights = lanes.spaced::<SIZE>(&self.filter[row * SIZE * channels + channel..], channels);
            for (pixel, sum) in sums.iter_mut().enumerate() {
                for tap in 0..SIZE {
                    *sum = lanes.mul_add(inputs.load(pixel * STRIDE + tap), weights.load(tap), *sum);
                }
            }
        }
        sums
    }
}
