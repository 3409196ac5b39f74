//! One output that several tasks write, each in its own places.

use std::marker::PhantomData;
use std::ops::Range;

pub struct Disjoint<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: this stands for a `&mut [T]` whose parts go to different threads, which `T: Send` allows.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(slice: &'a mut [T]) -> Self {
        Self { start: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }

    /// # Safety
    /// No element of `range` may be reached in any other way while the result lives.
    #[inline]
    pub unsafe fn part(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is in bounds, and the caller vouches that it is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) }
    }

    /// # Safety
    /// None of these elements may be written while the result lives.
    #[inline]
    pub unsafe fn view(&self, start: usize, len: usize) -> &'a [T] {
        assert!(start <= self.len && len <= self.len - start);
        // SAFETY: the range is in bounds, and the caller vouches that nobody writes it.
        unsafe { std::slice::from_raw_parts(self.start.add(start), len) }
    }

    /// For parts that are not contiguous.
    pub fn as_mut_ptr(&self) -> *mut T {
        self.start
    }
}
