//! Loads from rows that lie anywhere, with one bounds check for them all.

use std::marker::PhantomData;

use pulp::Simd;

use super::lanes::Lanes;
use super::number::Float;

/// A list of rows of one length.
pub struct ScatteredRows<'a, T> {
    starts: Vec<*const T>,
    row_len: usize,
    rows: PhantomData<&'a [T]>,
}

/// One vector in each of some rows, all at the same offset.
pub struct Column<'a, S, T> {
    starts: &'a [*const T],
    offset: usize,
    simd: PhantomData<S>,
}

impl<'a, T: Float> ScatteredRows<'a, T> {
    pub fn new(row_len: usize) -> Self {
        Self { starts: Vec::new(), row_len, rows: PhantomData }
    }

    pub fn clear(&mut self) {
        self.starts.clear();
    }

    /// Adds the first `count` rows of `values`.
    #[inline]
    pub fn extend(&mut self, values: &'a [T], count: usize) {
        assert!(count.checked_mul(self.row_len).is_some_and(|len| len <= values.len()));
        self.starts.extend((0..count).map(|row| values.as_ptr().wrapping_add(row * self.row_len)));
    }

    #[inline]
    pub fn repeat(&mut self, row: &'a [T], count: usize) {
        assert!(self.row_len <= row.len());
        self.starts.extend(std::iter::repeat_n(row.as_ptr(), count));
    }

    /// The vectors at an offset, for `count` rows at a time.
    #[inline(always)]
    pub fn columns<S: Simd>(&self, offset: usize, count: usize) -> impl Iterator<Item = Column<'_, S, T>> {
        assert!(offset < self.row_len.saturating_sub(Lanes::<S, T>::COUNT - 1));
        self.starts.chunks(count).map(move |starts| Column { starts, offset, simd: PhantomData })
    }
}

impl<S: Simd, T> Column<'_, S, T> {
    /// For `count` of the rows.
    #[inline(always)]
    pub fn part(self, first: usize, count: usize) -> Self {
        Self { starts: &self.starts[first..][..count], ..self }
    }

    #[inline(always)]
    pub fn load(&self, row: usize) -> S::f32s {
        // SAFETY: each row is borrowed and long enough for a vector at this offset, and any bits make a vector.
        unsafe { self.starts[row].add(self.offset).cast::<S::f32s>().read_unaligned() }
    }
}
