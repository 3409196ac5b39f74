//! The filter's transform. It is four times as large as the filter, so it is made a part at a time, in the cache.

use std::ops::Range;

use pulp::Simd;

use super::tiling::{POSITIONS, Stack, Tiling};
use super::transforms::{Transforms, both_axes, unrolled};
use crate::cpu::linear::tile::{Matrix, Region, panel_columns};
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;
use crate::cpu::window::conv::Filter;

pub const TAPS: usize = 9;

/// The filters that are multiplied together.
#[derive(Clone)]
pub struct Panel<'a, T> {
    pub filters: Range<usize>,
    /// It has a row for each tap and channel.
    weights: Matrix<'a, T>,
    channels: usize,
}

impl<'a, T: Float> Panel<'a, T> {
    pub fn all(tiling: &Tiling, filter: Filter<'a, T>) -> Vec<Self> {
        let panel = |filters: Range<usize>| {
            let weights = match filter {
                Filter::Plain(all) => Matrix::row_major(&all[filters.start..], tiling.filters),
                Filter::Packed(all) => Matrix::row_major(&all[filters.start * TAPS * tiling.channels..], filters.len()),
            };
            Self { filters, weights, channels: tiling.channels }
        };
        panel_columns::<T>(tiling.filters).map(panel).collect()
    }

    /// The same panel, where the first `skipped` filters are not counted.
    pub fn after(&self, skipped: usize) -> Self {
        Self { filters: self.filters.start - skipped..self.filters.end - skipped, ..*self }
    }

    /// Where the weights of some channels lie.
    pub fn regions(&self, channels: Range<usize>) -> [Region; TAPS] {
        let first = |tap: usize| self.weights.from(tap * self.channels + channels.start, 0);
        std::array::from_fn(|tap| first(tap).region(channels.len(), self.filters.len()))
    }

    /// Gives each position a matrix with a row for each of these channels.
    #[inline(always)]
    pub fn transform<S: Simd>(&self, lanes: Lanes<S, T>, channels: Range<usize>, (stack, out): (Stack, &mut [T])) {
        let (it, per_tap) = (Transforms(lanes), self.channels * self.weights.step);
        for (row, channel) in channels.enumerate() {
            for start in lanes.starts(self.filters.len()) {
                let from = lanes.spaced::<TAPS>(&self.weights.values[channel * self.weights.step + start..], per_tap);
                let mut to = lanes.spaced_mut::<POSITIONS>(&mut out[row * stack.step + start..], stack.pitch);
                both_axes!(it.filter, 3 => 6, |r, c| from.load(3 * r + c), |value| to.store(6 * r + c, value));
            }
        }
    }
}
