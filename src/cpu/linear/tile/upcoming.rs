//! What a product prefetches for the next one, so that memory works while it computes.

use super::Matrix;
use crate::system::CACHE_LINE;
use crate::system::processor::prefetch_far;

const PIECE: usize = 2 * CACHE_LINE;

/// Where a pair of cache lines starts. It is only ever prefetched.
#[derive(Clone, Copy)]
pub struct Piece(*const u8);

impl Piece {
    #[inline(always)]
    pub fn prefetch(self) {
        prefetch_far(self.0);
        prefetch_far(self.0.wrapping_add(CACHE_LINE));
    }
}

pub fn pieces<T>(values: &[T]) -> impl Iterator<Item = Piece> + use<T> {
    let start = values.as_ptr().cast::<u8>();
    (0..size_of_val(values).div_ceil(PIECE)).map(move |index| Piece(start.wrapping_add(index * PIECE)))
}

impl<T> Matrix<'_, T> {
    /// Adds the pieces of its first rows and columns to a list.
    pub fn list_pieces(self, rows: usize, columns: usize, list: &mut Vec<Piece>) {
        let (lines, len) = if self.transposed { (columns, rows) } else { (rows, columns) };
        if len == self.step {
            return list.extend(pieces(&self.values[..lines * len]));
        }
        for line in self.values.chunks(self.step).take(lines) {
            list.extend(pieces(&line[..len]));
        }
    }
}
