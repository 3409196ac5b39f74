//! Reads one panel of packed weights. It lies in pieces, one in each block of rows.

use std::ops::Range;

use bytemuck::cast;

use super::layout::{QUAD, padded_panel, piece};
use super::multiply::Multiplication;
use super::sweep::Vectors;
use crate::cpu::simd::words::{Line, Words, each_byte};

pub struct Panel<'a> {
    it: &'a Multiplication<'a>,
    index: usize,
    padded: Option<Vec<Line>>,
}

impl<'a> Panel<'a> {
    #[inline(always)]
    pub fn new(it: &'a Multiplication<'a>, index: usize) -> Self {
        Self { it, index, padded: padded_panel(it.b.bytes, (it.depth, it.columns), index) }
    }

    /// The quads of the block with these rows. The next panel's follow them in memory.
    #[inline(always)]
    pub fn piece(&self, rows: &Range<usize>) -> &[Line] {
        match &self.padded {
            Some(lines) => &lines[rows.start / QUAD..rows.end.div_ceil(QUAD)],
            None => piece(self.it.b.bytes, self.it.columns, self.index, rows).as_chunks().0,
        }
    }
}

/// A line of quads, with each byte flipped.
#[inline(always)]
pub fn load<W: Words, const VECTORS: usize>(words: W, line: &Line, flip: u8) -> Vectors<W, VECTORS> {
    let mut quads: Vectors<W, VECTORS> = cast(*line);
    for quads in &mut quads {
        *quads = words.xor(*quads, words.splat(each_byte(flip)));
    }
    quads
}
