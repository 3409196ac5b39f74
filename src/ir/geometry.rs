//! The geometry of products, sliding windows and strided regions.

use std::ops::Range;

use crate::ensure;
use crate::error::Result;
use crate::tensor::axes::{self, Axes};
use crate::tensor::{Shape, shape};

/// `a` is stored `m` x `k` and `b` is stored `k` x `n`, in rows, or the other way round where transposed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub m: usize,
    pub k: usize,
    pub n: usize,
    pub transpose_a: bool,
    pub transpose_b: bool,
}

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

/// A window that slides over NHWC images.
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

    /// The number of pixels, if each output reads only the input in its own place.
    pub fn pointwise_pixels(&self) -> Option<usize> {
        let plain =
            |span: Span| span.size == 1 && span.stride == 1 && span.input == span.output && span.pad_before == 0;
        (plain(self.rows) && plain(self.columns)).then(|| self.batch * self.input_pixels())
    }

    pub fn input_pixels(&self) -> usize {
        self.rows.input * self.columns.input
    }

    pub fn output_pixels(&self) -> usize {
        self.rows.output * self.columns.output
    }

    /// How many elements the windows cover in all, for each channel.
    pub fn covered(&self) -> usize {
        let sizes = [self.batch, self.rows.output, self.columns.output, self.rows.size, self.columns.size];
        sizes.into_iter().fold(1, usize::saturating_mul)
    }
}

/// Part of a tensor, as offsets into its elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub shape: Shape,
    pub strides: Vec<isize>,
    pub offset: usize,
}

impl Region {
    pub fn whole(shape: &[usize]) -> Self {
        Self {
            shape: shape.into(),
            strides: shape::strides(shape).iter().map(|&stride| stride as isize).collect(),
            offset: 0,
        }
    }

    /// Keeps `count` positions along an axis, `step` apart.
    pub fn narrow(mut self, axis: usize, start: usize, count: usize, step: isize) -> Self {
        if count > 0 {
            self.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
        }
        self.shape[axis] = count;
        self.strides[axis] *= if count > 1 { step } else { 1 };
        self
    }

    pub fn permuted(&self, order: &[usize]) -> Self {
        Self {
            shape: order.iter().map(|&at| self.shape[at]).collect(),
            strides: order.iter().map(|&at| self.strides[at]).collect(),
            offset: self.offset,
        }
    }

    /// A negative start counts from the end, a size of -1 takes the rest, and axes left out are taken whole.
    pub fn block(shape: &[usize], starts: &[i64], counts: &[i64]) -> Result<Self> {
        let fits = starts.len() == counts.len() && starts.len() <= shape.len();
        ensure!(fits, Execution, "start {starts:?} and size {counts:?} do not suit shape {shape:?}");
        let mut region = Self::whole(shape);
        for (axis, (&start, &count)) in starts.iter().zip(counts).enumerate() {
            let size = shape[axis] as i64;
            let start = if start < 0 { start + size } else { start };
            let count = if count == -1 { size.saturating_sub(start) } else { count };
            let inside = (0..=size).contains(&start) && (0..=size - start).contains(&count);
            ensure!(inside, Execution, "a slice of size {counts:?} from {starts:?} is outside shape {shape:?}");
            region = region.narrow(axis, start as usize, count as usize, 1);
        }
        Ok(region)
    }

    pub fn axes(&self) -> Axes {
        Axes::merged(self.shape.iter().zip(&self.strides).map(|(&size, &stride)| axes::Axis { size, stride }))
    }

    /// This region of a copy of `inner`, as a region of what that was copied from. `None` unless each of its axes steps
    /// forwards along a single axis of `inner`.
    pub fn through(&self, inner: &Self) -> Option<Self> {
        if self.shape.contains(&0) {
            return None;
        }
        let inner_axes = inner.axes();
        let sizes = Shape::from_iter(inner_axes.0.iter().map(|axis| axis.size));
        let dense = shape::strides(&sizes);
        // The furthest that it reaches along each inner axis.
        let mut reach = Shape::from_iter(sizes.iter().zip(&dense).map(|(size, dense)| self.offset / dense % size));
        let mut strides = vec![0; self.shape.len()];
        for (axis, (&size, &stride)) in self.shape.iter().zip(&self.strides).enumerate().filter(|it| *it.1.0 > 1) {
            let stride = usize::try_from(stride).ok()?;
            let along = dense.iter().position(|&dense| stride.is_multiple_of(dense))?;
            reach[along] += (size - 1) * (stride / dense[along]);
            strides[axis] = (stride / dense[along]) as isize * inner_axes.0[along].stride;
        }
        let offset = inner.offset.wrapping_add_signed(inner_axes.offset(self.offset));
        let stays_inside = reach.iter().zip(&sizes).all(|(reach, size)| reach < size);
        stays_inside.then(|| Self { shape: self.shape.clone(), strides, offset })
    }

    /// Whether it is all of a tensor of `count` elements, in order.
    pub fn is_all_of(&self, count: usize) -> bool {
        let mut axes = self.shape.iter().zip(&self.strides).zip(shape::strides(&self.shape));
        shape::len(&self.shape) == count && axes.all(|((&size, &stride), dense)| size == 1 || stride == dense as isize)
    }

    /// Whether it is all of a tensor of `count` elements, with the axes in any order.
    pub fn is_permutation_of(&self, count: usize) -> bool {
        let mut outermost_first = Vec::from_iter(0..self.shape.len());
        outermost_first.sort_by_key(|&axis| std::cmp::Reverse(self.strides[axis]));
        self.permuted(&outermost_first).is_all_of(count)
    }

    /// The shape of a tensor of `count` elements, if this is that tensor with its last two axes swapped.
    pub fn transpose_of(&self, count: usize) -> Option<Shape> {
        let rows = self.shape.len().checked_sub(2)?;
        let source = self.permuted(&Vec::from_iter((0..rows).chain([rows + 1, rows])));
        source.is_all_of(count).then_some(source.shape)
    }
}
