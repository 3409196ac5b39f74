//! The products of one block of tiles, with one panel of filters at a time.

use std::ops::Range;

use super::filter::{Panel, TAPS};
use super::tiling::{POSITIONS, Stack, Tiling, blocks};
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, Region};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::{Lanes, has_many_registers};
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::tensor::Scratch;
use crate::vectorized;

/// A larger transform is as quick to make again as to fetch.
const MOST_KEPT_BYTES: usize = 1 << 20;

pub struct Products<'a, T> {
    tiling: &'a Tiling,
    panels: &'a [Panel<'a, T>],
    channel_blocks: Vec<Range<usize>>,
    /// The transformed tiles, for one block of channels after another.
    inputs: Scratch<T>,
    input_stack: Stack,
    /// How many tiles were transformed last.
    tiles: usize,
    filter: FilterParts<T>,
    sums: Scratch<T>,
}

/// A part is the transform of one panel for one block of channels. Either the latest is held, or all of them.
struct FilterParts<T> {
    values: Scratch<T>,
    stack: Stack,
    keeps_all: bool,
    /// How many are kept so far.
    kept: usize,
}

impl<'a, T: Float> Products<'a, T> {
    /// For up to `tiles` at once. If it `is_reused` for other tiles, it may keep the filter's transform for them.
    pub fn new(tiling: &'a Tiling, panels: &'a [Panel<'a, T>], tiles: usize, is_reused: bool) -> Result<Self> {
        // With wider panels, fewer channels fill the cache.
        let channel_blocks = Vec::from_iter(blocks(tiling.channels, if has_many_registers() { 32 } else { 64 }));
        let deepest = channel_blocks.iter().map(Range::len).max().unwrap_or(0);
        let widest = panels.iter().map(|panel| panel.filters.len()).max().unwrap_or(0);

        let stack = Stack::new::<T>(deepest, widest);
        let whole_len = panels.len() * channel_blocks.len() * stack.len();
        let keeps_all = is_reused && whole_len * size_of::<T>() <= MOST_KEPT_BYTES;
        let values = Scratch::new(if keeps_all { whole_len } else { stack.len() })?;

        let input_stack = Stack::side_by_side::<T>(deepest);
        Ok(Self {
            tiling,
            panels,
            inputs: Scratch::new(channel_blocks.len() * tiles * input_stack.step)?,
            input_stack,
            channel_blocks,
            tiles: 0,
            filter: FilterParts { values, stack, keeps_all, kept: 0 },
            sums: Scratch::new(tiles * Stack::side_by_side::<T>(widest).step)?,
        })
    }

    pub fn transform_inputs(&mut self, x: &[T], tiles: Range<usize>) {
        let (tiling, stack) = (self.tiling, self.input_stack);
        self.tiles = tiles.len();
        for (channels, to) in self.channel_blocks.iter().zip(self.inputs.chunks_mut(tiles.len() * stack.step)) {
            let (tiles, channels) = (tiles.clone(), channels.clone());
            vectorized!(simd => tiling.transform_inputs(Lanes::new(simd), x, tiles, channels, (stack, to)));
        }
    }

    /// The products of the latest tiles with a panel. The panels must be taken in order.
    pub fn with_panel(&mut self, index: usize) -> (Stack, &[T]) {
        let (panel, pitches) = (&self.panels[index], (self.input_stack.pitch, self.filter.stack.pitch));
        let stack = Stack::side_by_side::<T>(panel.filters.len());
        let inputs = self.inputs.chunks(self.tiles * self.input_stack.step);
        for (block, (channels, values)) in self.channel_blocks.iter().zip(inputs).enumerate() {
            let part = index * self.channel_blocks.len() + block;
            let prefetches = part + 1 >= self.filter.kept;
            let weights = self.filter.get(part, panel, channels.clone());
            let left = Left::of(Matrix::row_major(values, self.input_stack.step), self.tiles, channels.len());
            let right = Panels::batch(weights, panel.filters.len(), POSITIONS, pitches);
            let upcoming = if prefetches { weights_of(self.panels, &self.channel_blocks, part + 1) } else { None };
            let sums = Target::new(&mut self.sums, stack.step);
            tile::multiply_and_prefetch(&left, &right, block > 0, Epilogue::NONE, sums, &upcoming.unwrap_or_default());
        }
        (stack, &self.sums)
    }
}

/// Where the weights for a part of the filter's transform lie, if there is such a part.
fn weights_of<T: Float>(panels: &[Panel<T>], channel_blocks: &[Range<usize>], part: usize) -> Option<[Region; TAPS]> {
    let (panel, block) = (part / channel_blocks.len(), part % channel_blocks.len());
    Some(panels.get(panel)?.regions(channel_blocks[block].clone()))
}

impl<T: Float> FilterParts<T> {
    /// The first position's matrix. The others follow it.
    fn get(&mut self, part: usize, panel: &Panel<T>, channels: Range<usize>) -> Matrix<'_, T> {
        let stack = self.stack;
        let values = &mut self.values[if self.keeps_all { part * stack.len() } else { 0 }..];
        if part >= self.kept {
            vectorized!(simd => panel.transform(Lanes::new(simd), channels, (stack, values)));
            self.kept += usize::from(self.keeps_all);
        }
        Matrix::row_major(values, stack.step)
    }
}
