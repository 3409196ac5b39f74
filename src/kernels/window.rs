//! The geometry of a window that slides over NHWC images.

use std::ops::Range;

/// One axis: tap `t` of output `o` reads input `o * stride + t * dilation - pad_before`, if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub input: usize,
    pub output: usize,
    pub size: usize,
    pub stride: usize,
    pub dilation: usize,
    pub pad_before: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub batch: usize,
    pub rows: Span,
    pub columns: Span,
    pub channels: usize,
}

impl Span {
    /// The input under a tap that is not on padding.
    #[inline(always)]
    pub(super) fn source(&self, output: usize, tap: usize) -> usize {
        output * self.stride + tap * self.dilation - self.pad_before
    }

    /// The taps of an output that are not on padding.
    #[inline(always)]
    pub(super) fn taps(&self, output: usize) -> Range<usize> {
        self.inside(output * self.stride, self.dilation, self.size)
    }

    /// The outputs for which a tap is not on padding.
    #[inline(always)]
    pub(super) fn outputs(&self, tap: usize) -> Range<usize> {
        self.inside(tap * self.dilation, self.stride, self.output)
    }

    /// Which of `count` places, `step` apart from `first`, lie between the paddings.
    #[inline(always)]
    fn inside(&self, first: usize, step: usize, count: usize) -> Range<usize> {
        let below = |bound: usize| bound.saturating_sub(first).div_ceil(step).min(count);
        below(self.pad_before)..below(self.pad_before + self.input)
    }
}

impl Window {
    pub(super) fn taps(&self) -> usize {
        self.rows.size.saturating_mul(self.columns.size)
    }

    pub(super) fn input_pixels(&self) -> usize {
        self.rows.input * self.columns.input
    }

    pub(super) fn output_pixels(&self) -> usize {
        self.rows.output * self.columns.output
    }

    /// Calls `visit(tap, input pixel, output column)` for every tap of one output row that is not on padding, each
    /// pixel's taps in order. `row` and the input pixel count through the whole batch.
    #[inline(always)]
    pub(super) fn visit_row(&self, row: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let (rows, columns) = (&self.rows, &self.columns);
        let (image, row) = (row / rows.output, row % rows.output);
        for row_tap in rows.taps(row) {
            let first_pixel = (image * rows.input + rows.source(row, row_tap)) * columns.input;
            for column_tap in 0..columns.size {
                let tap = row_tap * columns.size + column_tap;
                for column in columns.outputs(column_tap) {
                    visit(tap, first_pixel + columns.source(column, column_tap), column);
                }
            }
        }
    }
}
