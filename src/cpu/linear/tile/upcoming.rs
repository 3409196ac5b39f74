//! What a product prefetches for the next one, so that memory works while it computes.
//!
//! The prefetches are spread evenly over the product's inner loop. In a burst they would take up all the slots for
//! cache misses, and the product's own loads would wait behind them.

use std::cell::Cell;

use super::Matrix;
use crate::cpu::movement::target::Target;
use crate::system::CACHE_LINE;
use crate::system::processor::prefetch_far;

/// Memory delivers no more lines than this in a round of the inner loop.
const MOST_LINES: usize = 4;

/// Some rows of bytes that lie `pitch` apart. They are only ever prefetched.
#[derive(Clone, Copy, Default)]
pub struct Region {
    start: usize,
    rows: usize,
    len: usize,
    pitch: usize,
}

impl Region {
    pub fn of<T>(values: &[T]) -> Self {
        Self { start: values.as_ptr().addr(), rows: 1, len: size_of_val(values), pitch: 0 }
    }

    pub fn of_results<T>(results: &mut Target<T>) -> Self {
        let ((rows, len), (start, step)) = (results.size(), results.raw());
        Self::of_rows(start.cast_const(), rows, len, step)
    }

    fn of_rows<T>(start: *const T, rows: usize, len: usize, step: usize) -> Self {
        let (start, len, pitch) = (start.addr(), len * size_of::<T>(), step * size_of::<T>());
        if len == pitch {
            return Self { start, rows: 1, len: rows * len, pitch };
        }
        // A row that starts inside a line may end in one more.
        let slack = if (start | pitch).is_multiple_of(CACHE_LINE) { 0 } else { CACHE_LINE - 1 };
        Self { start, rows, len: len + slack, pitch }
    }

    fn bytes(&self) -> usize {
        self.rows * self.len
    }
}

impl<T> Matrix<'_, T> {
    /// Where its first rows and columns lie.
    pub fn region(self, rows: usize, columns: usize) -> Region {
        let (rows, len) = if self.transposed { (columns, rows) } else { (rows, columns) };
        Region::of_rows(self.values.as_ptr(), rows, len, self.step)
    }
}

/// Walks through some regions at the pace that ends with the product.
pub(super) struct Prefetcher<'a> {
    later: Cell<&'a [Region]>,
    /// The rest of the current region, from the current row on.
    current: Cell<Region>,
    pub cursor: Cell<Cursor>,
}

/// The part of a [`Prefetcher`] that the inner loop keeps in registers.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    address: usize,
    row_end: usize,
    /// The bytes to advance by in a round, or zero at the end. Asking for a line twice costs less than a test would.
    pace: usize,
}

impl Cursor {
    const ENDED: Self = Self { address: 0, row_end: 0, pace: 0 };
}

impl<'a> Prefetcher<'a> {
    #[inline]
    pub fn new(regions: &'a [Region], rounds: impl FnOnce() -> usize) -> Self {
        let bytes: usize = regions.iter().map(Region::bytes).sum();
        let pace = if bytes == 0 { 0 } else { bytes.div_ceil(rounds().max(1)) };
        let pace = if pace > CACHE_LINE { pace.next_multiple_of(CACHE_LINE) } else { pace };
        let cursor = Cursor { pace: pace.min(MOST_LINES * CACHE_LINE), ..Cursor::ENDED };
        Self { later: Cell::new(regions), current: Cell::default(), cursor: Cell::new(cursor) }
    }

    /// Issues a round's prefetches.
    #[inline(always)]
    pub fn advance(&self, cursor: &mut Cursor) {
        let mut rest = cursor.pace;
        while rest > 0 {
            if cursor.address >= cursor.row_end && !self.start_row(cursor) {
                return *cursor = Cursor::ENDED;
            }
            prefetch_far(std::ptr::without_provenance::<u8>(cursor.address));
            let stride = rest.min(CACHE_LINE);
            cursor.address += stride;
            rest -= stride;
        }
    }

    /// Whether a row was left.
    #[inline(always)]
    fn start_row(&self, cursor: &mut Cursor) -> bool {
        let mut region = self.current.get();
        while region.rows == 0 {
            let Some((&next, later)) = self.later.get().split_first() else { return false };
            self.later.set(later);
            region = next;
        }
        (cursor.address, cursor.row_end) = (region.start, region.start + region.len);
        self.current.set(Region { start: region.start + region.pitch, rows: region.rows - 1, ..region });
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cursor's address after each round, until the walk ends.
    fn addresses(regions: &[Region], rounds: usize) -> Vec<usize> {
        let prefetcher = Prefetcher::new(regions, || rounds);
        let mut cursor = prefetcher.cursor.get();
        let advance = || {
            prefetcher.advance(&mut cursor);
            (cursor.pace > 0).then_some(cursor.address)
        };
        std::iter::from_fn(advance).collect()
    }

    #[test]
    fn it_walks_each_row_of_each_region_in_the_rounds_that_it_has() {
        let rows = Region { start: 1024, rows: 2, len: 128, pitch: 512 };
        let span = Region { start: 8192, rows: 1, len: 128, pitch: 0 };
        assert_eq!(addresses(&[rows, Region::default(), span], 6), [1088, 1152, 1600, 1664, 8256, 8320]);
    }

    #[test]
    fn it_goes_no_faster_than_memory_delivers() {
        let span = Region { start: 0, rows: 1, len: 768, pitch: 0 };
        assert_eq!(addresses(&[span], 1), [256, 512, 768]);
    }
}
