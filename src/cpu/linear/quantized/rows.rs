//! Copies the rows of the left operand, which for a convolution are patches of its images.

use std::ops::Range;

use super::multiply::Multiplication;
use super::operand::Operand;
use crate::cpu::simd::words::Line;
use crate::ir::geometry::Window;

const LINE: usize = size_of::<Line>();

/// Pads each to `row_len` with its zero point. That is at most a line more than it has.
pub fn read_rows(it: &Multiplication, rows: Range<usize>, row_len: usize, out: &mut [u8]) {
    let Multiplication { a, depth, .. } = *it;
    let pad = |row: usize, out: &mut [u8]| {
        if depth < row_len {
            copy_over(&[a.zero(row); LINE], row_len - depth, &mut out[depth..]);
        }
    };
    let Some(window) = it.window else {
        for (index, row) in rows.enumerate() {
            let out = &mut out[index * row_len..];
            copy_over(&a.bytes[row * depth..], depth, out);
            pad(row, out);
        }
        return;
    };
    let mut pixel = Pixel::at(&window, rows.start);
    for (index, row) in rows.enumerate() {
        let out = &mut out[index * row_len..];
        read_patch(&a, &window, pixel, out);
        pad(row, out);
        pixel = pixel.next(&window);
    }
}

/// A place in the result of a convolution.
#[derive(Clone, Copy)]
struct Pixel {
    image: usize,
    y: usize,
    x: usize,
}

impl Pixel {
    fn at(window: &Window, position: usize) -> Self {
        let (image, within) = (position / window.output_pixels(), position % window.output_pixels());
        Self { image, y: within / window.columns.output, x: within % window.columns.output }
    }

    /// Quicker than dividing again.
    fn next(self, window: &Window) -> Self {
        match (self.y + 1 < window.rows.output, self.x + 1 < window.columns.output) {
            (_, true) => Self { x: self.x + 1, ..self },
            (true, false) => Self { y: self.y + 1, x: 0, ..self },
            (false, false) => Self { image: self.image + 1, y: 0, x: 0 },
        }
    }
}

/// Padding counts as the zero point. What follows the patch in `out` may be overwritten.
fn read_patch(images: &Operand, window: &Window, Pixel { image, y, x }: Pixel, out: &mut [u8]) {
    let Window { rows, columns, channels, .. } = *window;
    let (down, across) = (rows.taps(y), columns.taps(x));
    let source = |tap_row: usize, tap: usize| {
        let pixel = (image * rows.input + rows.source(y, tap_row)) * columns.input + columns.source(x, tap);
        &images.bytes[pixel * channels..]
    };
    let row_len = columns.size * channels;
    if down.len() == rows.size && across.len() == columns.size && columns.dilation == 1 {
        return down.for_each(|tap_row| copy_over(source(tap_row, 0), row_len, &mut out[tap_row * row_len..]));
    }

    out[..rows.size * row_len].fill(images.zero(0));
    // Neighbouring taps are copied together.
    let run = if columns.dilation == 1 { across.len().max(1) } else { 1 };
    for tap_row in down {
        for tap in across.clone().step_by(run) {
            let pixels = &source(tap_row, tap)[..run * channels];
            out[tap_row * row_len + tap * channels..][..pixels.len()].copy_from_slice(pixels);
        }
    }
}

/// Copies the first `len` bytes, and perhaps some after them. A whole line is copied without a call.
#[inline(always)]
fn copy_over(from: &[u8], len: usize, to: &mut [u8]) {
    match (from.first_chunk::<LINE>(), to.first_chunk_mut()) {
        (Some(from), Some(to)) if len <= LINE => *to = *from,
        _ => copy_exactly(&from[..len], to),
    }
}

/// Kept apart, or the compiler would merge both kinds of copy into one call of `memcpy`.
#[inline(never)]
fn copy_exactly(from: &[u8], to: &mut [u8]) {
    to[..from.len()].copy_from_slice(from);
}
