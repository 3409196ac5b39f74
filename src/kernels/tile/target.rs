//! An output of which a task writes scattered pieces.

use std::marker::PhantomData;

/// Like `&mut [T]`, but it may span elements that belong to other tasks.
pub struct Target<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a shared reference gives access to the elements only through `alias`, whose caller keeps threads apart.
unsafe impl<T: Send> Sync for Target<'_, T> {}

impl<'a, T> Target<'a, T> {
    pub fn new(slice: &'a mut [T]) -> Self {
        Self { start: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }

    /// # Safety
    /// No element may be used through two aliases that are alive at once.
    pub unsafe fn alias(&self) -> Target<'_, T> {
        Target { start: self.start, len: self.len, borrow: PhantomData }
    }

    #[inline]
    pub fn skip(&mut self, count: usize) -> Target<'_, T> {
        assert!(count <= self.len);
        Target { start: self.start.wrapping_add(count), len: self.len - count, borrow: PhantomData }
    }

    #[inline]
    pub fn slice(&mut self, start: usize, len: usize) -> &mut [T] {
        // SAFETY: the range is checked, and `&mut self` or the contract of `alias` makes it exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.skip(start).reaching(len), len) }
    }

    /// The address of the first element, after a check that there are `len` of them.
    #[inline]
    pub fn reaching(&mut self, len: usize) -> *mut T {
        assert!(len <= self.len);
        self.start
    }
}
