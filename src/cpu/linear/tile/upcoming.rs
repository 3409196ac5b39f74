//! What a product prefetches for the next one, so that memory works while it computes.

use std::cell::Cell;

use super::{Left, Matrix};
use crate::system::CACHE_LINE;
use crate::system::processor::prefetch_far;

const PIECE: usize = 2 * CACHE_LINE;

/// Only so many prefetches can be in flight, and asking for more would stall.
const PIECES_AT_ONCE: usize = 8;

const LONG_RUN: usize = 128;

/// Where a pair of cache lines starts. It is only ever prefetched.
#[derive(Clone, Copy)]
pub struct Piece(*const u8);

impl Piece {
    #[inline(always)]
    fn prefetch(self) {
        prefetch_far(self.0);
        prefetch_far(self.0.wrapping_add(CACHE_LINE));
    }
}

/// Spreads a product's prefetches evenly over its runs.
pub(super) struct Prefetcher<'a> {
    waiting: Cell<&'a [Piece]>,
    pieces_per_run: usize,
    /// Whether the left operand's own rows are worth prefetching.
    pub has_long_rows: bool,
}

impl<'a> Prefetcher<'a> {
    #[inline]
    pub fn new<T>(left: &Left<T>, upcoming: &'a [Piece], run_count: usize) -> Self {
        Self {
            waiting: Cell::new(upcoming),
            pieces_per_run: upcoming.len().div_ceil(run_count.max(1)).min(PIECES_AT_ONCE),
            has_long_rows: left.step == 1 && left.run_len >= LONG_RUN,
        }
    }

    #[inline(always)]
    pub fn has_pieces(&self) -> bool {
        !self.waiting.get().is_empty()
    }

    #[inline(always)]
    pub fn fetch_some(&self) {
        let waiting = self.waiting.get();
        let (now, later) = waiting.split_at(waiting.len().min(self.pieces_per_run));
        now.iter().for_each(|piece| piece.prefetch());
        self.waiting.set(later);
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
        // Attention's lines are this short, and a loop for each would take a tenth as long as multiplying them.
        if len * size_of::<T>() <= PIECE {
            let start = |line: usize| self.values.as_ptr().wrapping_add(line * self.step);
            return list.extend((0..lines).map(|line| Piece(start(line).cast())));
        }
        for line in 0..lines {
            list.extend(pieces(&self.values[line * self.step..][..len]));
        }
    }
}
