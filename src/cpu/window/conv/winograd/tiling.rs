//! How images are cut into tiles, and how transformed tiles are stored.

use std::ops::Range;

use pulp::Simd;

use super::transforms::{Transforms, both_axes, unrolled};
use crate::cpu::linear::tile::Matrix;
use crate::cpu::linear::tile::Panels;
use crate::cpu::simd::lanes::{Lanes, lane_count};
use crate::cpu::simd::number::Float;
use crate::cpu::window::conv::bands::Axis;
use crate::system::CACHE_LINE;
use crate::system::processor::prefetch_far;

/// The positions in a transformed tile.
pub const POSITIONS: usize = 36;

/// With fewer channels or filters, the transforms cost more than the products save. No vector is wider.
const NARROWEST: usize = 16;

/// The offset of a pixel in the padding. Two of them add up without overflow, and no slice is as long as one.
const OUTSIDE: usize = usize::MAX >> 2;

/// Tiles are numbered like pixels: along a line, then down an image, then through the batch.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub(super) batch: usize,
    pub(super) rows: Axis,
    pub(super) columns: Axis,
    pub(super) channels: usize,
    pub(super) filters: usize,
    /// How many tiles cover an image, each way.
    pub(super) down: usize,
    pub(super) across: usize,
}

impl Tiling {
    /// `None` unless Winograd's method applies.
    pub fn new(batch: usize, rows: Axis, columns: Axis, channels: usize, filters: usize) -> Option<Self> {
        let fits = |axis: Axis| (axis.taps, axis.stride, axis.dilation) == (3, 1, 1);
        let (down, across) = (rows.output.div_ceil(4), columns.output.div_ceil(4));
        let it = Self { batch, rows, columns, channels, filters, down, across };
        (fits(rows) && fits(columns) && channels.min(filters) >= NARROWEST).then_some(it)
    }

    /// The costs are in pixels of the direct method. A tile's products take four. The transforms of the tile and of the
    /// filter matter less as there are more channels and filters.
    pub fn speeds_up_correlation(&self) -> bool {
        let narrowest = self.channels.min(self.filters).min(128);
        let transforms = (64 * self.count() + 2048) / narrowest;
        4 * self.count() + transforms < self.pixels()
    }

    /// A tile costs about as much as eight pixels do directly, and transforming the sums back as much as 128.
    pub fn speeds_up_filter_gradient(&self) -> bool {
        8 * self.count() + 128 < self.pixels()
    }

    fn pixels(&self) -> usize {
        self.batch * self.rows.output * self.columns.output
    }

    /// The lines of tiles, through the whole batch.
    pub(super) fn lines(&self) -> usize {
        self.batch * self.down
    }

    pub(super) fn count(&self) -> usize {
        self.lines() * self.across
    }

    pub(super) fn cycles<T>(&self) -> usize {
        let vectors = (self.channels + 8) * (self.filters + 8) / lane_count::<T>();
        (self.count() * POSITIONS).saturating_mul(vectors) / 2
    }

    /// The first output pixel of a line of tiles.
    pub(super) fn first_pixel(&self, line: usize) -> usize {
        (line / self.down * self.rows.output + line % self.down * 4) * self.columns.output
    }

    /// The image, row and column of each tile's first output.
    #[inline(always)]
    pub(super) fn corners(&self, tiles: Range<usize>) -> impl Iterator<Item = [usize; 3]> {
        let line = tiles.start / self.across;
        let mut next = [line / self.down, line % self.down * 4, tiles.start % self.across * 4];
        tiles.map(move |_| {
            let [image, row, column] = next;
            next = match (row + 4 < self.rows.output, column + 4 < self.columns.output) {
                (_, true) => [image, row, column + 4],
                (true, false) => [image, row + 4, 0],
                (false, false) => [image + 1, 0, 0],
            };
            [image, row, column]
        })
    }

    /// The offsets of a tile's rows and of its columns. A sum of one of each is an output's offset, or is out of bounds
    /// for padding.
    #[inline(always)]
    pub(super) fn outputs(&self, [image, row, column]: [usize; 3]) -> ([usize; 4], [usize; 4]) {
        let (height, width) = (self.rows.output, self.columns.output);
        let line = width * self.filters;
        (offsets(row, height, image * height * line, line), offsets(column, width, 0, self.filters))
    }

    /// Transforms some channels of some tiles, giving each position a matrix with a row for each tile.
    #[inline(always)]
    pub(super) fn transform_inputs<S: Simd, T: Float>(
        &self,
        lanes: Lanes<S, T>,
        x: &[T],
        tiles: Range<usize>,
        channels: Range<usize>,
        (stack, scratch): (Stack, &mut [T]),
    ) {
        let (it, height, width) = (Transforms(lanes), self.rows.input, self.columns.input);
        let line = width * self.channels;
        for (tile, [image, row, column]) in self.corners(tiles).enumerate() {
            let rows: [_; 6] = offsets(row.wrapping_add_signed(self.rows.origin), height, image * height * line, line);
            let columns: [_; 6] = offsets(column.wrapping_add_signed(self.columns.origin), width, 0, self.channels);
            for channel in lanes.starts(channels.len()) {
                let x = &x[channels.start + channel..];
                let mut to = lanes.spaced_mut::<POSITIONS>(&mut scratch[tile * stack.step + channel..], stack.pitch);
                if starts_line::<T>(channel) {
                    prefetch_tile(x, (rows[2], columns[1]), line, self.channels);
                }
                both_axes!(it.input, 6 => 6, |r, c| lanes.load_or_zero(x, rows[r] + columns[c]), |value| {
                    to.store(6 * r + c, value)
                });
            }
        }
    }
}

/// Cuts channels or filters into blocks. The last absorbs a remainder that would be too narrow.
pub fn blocks(len: usize, block_len: usize) -> impl Iterator<Item = Range<usize>> {
    let count = (len - NARROWEST) / block_len + 1;
    (1..=count).map(move |end| (end - 1) * block_len..if end == count { len } else { end * block_len })
}

/// Whether a channel is a whole number of cache lines after the first.
#[inline(always)]
pub fn starts_line<T>(channel: usize) -> bool {
    (channel * size_of::<T>()).is_multiple_of(CACHE_LINE)
}

/// Prefetches a line of each of the 4x4 pixels that lie a tile below a row and a column.
#[inline(always)]
pub fn prefetch_tile<T>(values: &[T], (row, column): (usize, usize), line: usize, pixel: usize) {
    let first = values.as_ptr().wrapping_add(row + column);
    for r in 4..8 {
        (0..4).for_each(|c| prefetch_far(first.wrapping_add(r * line + c * pixel)));
    }
}

/// The offsets of `N` positions from `first` on, along an axis of `size`. A negative `first` has wrapped around.
#[inline(always)]
fn offsets<const N: usize>(first: usize, size: usize, base: usize, step: usize) -> [usize; N] {
    let mut offsets = [OUTSIDE; N];
    for (index, offset) in offsets.iter_mut().enumerate() {
        if first.wrapping_add(index) < size {
            *offset = base + first.wrapping_add(index) * step;
        }
    }
    offsets
}

/// The layout of a matrix for each position: rows are `step` apart, and matrices `pitch`.
#[derive(Clone, Copy)]
pub struct Stack {
    pub step: usize,
    pub pitch: usize,
}

impl Stack {
    pub fn new<T>(rows: usize, width: usize) -> Self {
        let step = width.next_multiple_of(CACHE_LINE / size_of::<T>());
        Self { step, pitch: spread::<T>(rows * step) }
    }

    /// Each row lies beside the same row of the other positions.
    pub fn side_by_side<T>(width: usize) -> Self {
        Self { step: spread::<T>(POSITIONS * width), pitch: width }
    }

    /// For matrices that are read down their columns.
    pub fn spread<T>(rows: usize, width: usize) -> Self {
        Self::new::<T>(rows, spread::<T>(width))
    }

    pub fn len(&self) -> usize {
        POSITIONS * self.pitch
    }

    /// A position's matrix, as the right operand of a product.
    pub fn panels<'a, T: Float>(&self, values: &'a [T], position: usize, rows: usize, width: usize) -> Panels<'a, T> {
        let matrix = Matrix::row_major(&values[position * self.pitch..], self.step);
        Panels::in_place(matrix, rows, width).expect("it is at least a vector wide")
    }
}

/// Rounds up to an odd number of cache lines, so that places this far apart fall in different cache sets.
fn spread<T>(len: usize) -> usize {
    let line = CACHE_LINE / size_of::<T>();
    (len.div_ceil(line) | 1) * line
}
