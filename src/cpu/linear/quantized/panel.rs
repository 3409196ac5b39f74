//! Reads one panel of packed weights. It lies in pieces, one in each block of rows.

use bytemuck::cast;

use super::layout::{BLOCK_ROWS, QUAD, padded_panel, piece};
use super::multiply::Multiplication;
use super::sweep::Vectors;
use crate::cpu::linear::panel_tasks::PREFETCH_BYTES;
use crate::cpu::simd::words::{COLUMNS, Line, Vector, Words, each_byte};
use crate::system::processor::prefetch;

const LINES_AHEAD: usize = PREFETCH_BYTES / size_of::<Line>();

pub struct Panel<'a> {
    it: &'a Multiplication<'a>,
    index: usize,
    padded: Option<Vec<Line>>,
}

/// The quads of one piece.
pub struct Quads<'a, W: Words, const VECTORS: usize> {
    words: W,
    flip: Vector<W>,
    lines: std::slice::Iter<'a, Line>,
    /// The piece that is read next.
    following: *const Line,
}

impl<'a> Panel<'a> {
    #[inline(always)]
    pub fn new(it: &'a Multiplication<'a>, index: usize) -> Self {
        Self { it, index, padded: padded_panel(it.b.bytes, (it.depth, it.columns), index) }
    }

    /// The number of each piece's first quad.
    #[inline(always)]
    pub fn starts(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.it.depth.div_ceil(QUAD)).step_by(BLOCK_ROWS / QUAD)
    }

    /// The weights of one piece, as int8 or as uint8.
    #[inline(always)]
    pub fn piece<W: Words, const VECTORS: usize>(
        &self,
        words: W,
        start: usize,
        as_signed: bool,
    ) -> Quads<'_, W, VECTORS> {
        let flip = words.splat(each_byte(self.it.b.flip(as_signed)));
        Quads { words, flip, lines: self.lines(start * QUAD).iter(), following: self.start_after(start * QUAD) }
    }

    #[inline(always)]
    fn lines(&self, first: usize) -> &[Line] {
        match &self.padded {
            Some(lines) => &lines[first / QUAD..lines.len().min((first + BLOCK_ROWS) / QUAD)],
            None => piece(self.it.b.bytes, (self.it.depth, self.it.columns), self.index, first).as_chunks().0,
        }
    }

    /// Where the piece after the one at row `first` starts. The next panel follows the last.
    #[inline(always)]
    fn start_after(&self, first: usize) -> *const Line {
        let Multiplication { b, depth, columns, .. } = *self.it;
        let (first, panel) =
            if first + BLOCK_ROWS < depth { (first + BLOCK_ROWS, self.index) } else { (0, self.index + 1) };
        b.bytes.as_ptr().wrapping_add(first * columns + panel * COLUMNS * BLOCK_ROWS.min(depth - first)).cast()
    }
}

impl<W: Words, const VECTORS: usize> Iterator for Quads<'_, W, VECTORS> {
    type Item = Vectors<W, VECTORS>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let left = self.lines.len();
        let line = self.lines.next()?;
        let ahead = if left > LINES_AHEAD { std::ptr::from_ref(line) } else { self.following.wrapping_sub(left) };
        prefetch(ahead.wrapping_add(LINES_AHEAD));
        let mut quads: Self::Item = cast(*line);
        for quads in &mut quads {
            *quads = self.words.xor(*quads, self.flip);
        }
        Some(quads)
    }
}
