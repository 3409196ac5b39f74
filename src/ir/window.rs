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
    pub fn source(&self, output: usize, tap: usize) -> usize {
        output * self.stride + tap * self.dilation - self.pad_before
    }

    /// The taps of an output that are not on padding.
    #[inline(always)]
    pub fn taps(&self, output: usize) -> Range<usize> {
        let below = |bound: usize| {
            let distance = bound.saturating_sub(output * self.stride);
            self.size.min(if self.dilation == 1 { distance } else { distance.div_ceil(self.dilation) })
        };
        below(self.pad_before)..below(self.pad_before + self.input)
    }
}

impl Window {
    pub fn taps(&self) -> usize {
        self.rows.size.saturating_mul(self.columns.size)
    }

    pub fn input_pixels(&self) -> usize {
        self.rows.input * self.columns.input
    }

    pub fn output_pixels(&self) -> usize {
        self.rows.output * self.columns.output
    }
}
