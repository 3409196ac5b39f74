//! Copies the bits of a matrix whose columns are contiguous into one whose rows are.

use std::marker::PhantomData;
use std::ptr::copy_nonoverlapping;

/// The side of the squares that are transposed in registers.
pub const BLOCK: usize = 8;

/// Every element lies within a borrowed slice.
pub struct Tile<'a, T> {
    first: *const T,
    column_stride: isize,
    height: usize,
    width: usize,
    source: PhantomData<&'a [T]>,
}

impl<'a, T> Tile<'a, T> {
    pub fn new(source: &'a [T], first: isize, column_stride: isize, height: usize, width: usize) -> Self {
        let last_column = first as i128 + (width as i128 - 1) * column_stride as i128;
        assert!(
            [first as i128, last_column].iter().all(|&top| top >= 0 && top + height as i128 <= source.len() as i128)
        );
        Self { first: source.as_ptr().wrapping_offset(first), column_stride, height, width, source: PhantomData }
    }

    /// # Safety
    /// `T` must be plain bits, and the caller must own `height` rows of `width` elements, `stride` apart from `to` on.
    pub unsafe fn copy(&self, to: *mut T, stride: usize) {
        let Self { height, width, column_stride, .. } = *self;
        // SAFETY: all positions are within the tile, which both sides hold.
        unsafe {
            if height < BLOCK {
                return (0..height)
                    .for_each(|row| copy_line(self.at(row, 0), column_stride, to.add(row * stride), 1, width));
            }
            if width < BLOCK {
                return (0..width).for_each(|column| copy_line(self.at(0, column), 1, to.add(column), stride, height));
            }
            #[cfg(target_arch = "x86_64")]
            if let (4 | 8, Some(simd)) = (size_of::<T>(), crate::kernels::simd::avx2()) {
                return simd.vectorize(
                    #[inline(always)]
                    || {
                        self.copy_blocks(
                            to,
                            stride,
                            #[inline(always)]
                            |from, to| super::x86::transpose_block(from, column_stride, to, stride),
                        )
                    },
                );
            }
            self.copy_blocks(
                to,
                stride,
                #[inline(always)]
                |from, to| transpose_block(from, column_stride, to, stride),
            );
        }
    }

    /// `streamed` asks that the result stay out of the caches.
    ///
    /// # Safety
    /// That of [`Self::copy`], for both `buffer` and `to`.
    pub unsafe fn copy_through(&self, buffer: *mut T, buffer_stride: usize, to: *mut T, stride: usize, streamed: bool) {
        // SAFETY: the caller owns these rows on both sides.
        unsafe {
            self.copy(buffer, buffer_stride);
            let rows = (0..self.height).map(|row| (buffer.add(row * buffer_stride).cast_const(), to.add(row * stride)));
            if cfg!(target_arch = "x86_64") && streamed {
                #[cfg(target_arch = "x86_64")]
                super::x86::stream(rows, self.width);
            } else {
                rows.for_each(|(from, to)| copy_nonoverlapping(from, to, self.width));
            }
        }
    }

    #[inline(always)]
    fn at(&self, row: usize, column: usize) -> *const T {
        self.first.wrapping_offset(row as isize + column as isize * self.column_stride)
    }

    /// The last blocks overlap the ones before.
    #[inline(always)]
    fn copy_blocks(&self, to: *mut T, stride: usize, block: impl Fn(*const T, *mut T)) {
        let starts = |len: usize| (0..len.div_ceil(BLOCK)).map(move |index| (index * BLOCK).min(len - BLOCK));
        for column in starts(self.width) {
            for row in starts(self.height) {
                block(self.at(row, column), to.wrapping_add(row * stride + column));
            }
        }
    }
}

#[inline(always)]
unsafe fn copy_line<T>(from: *const T, from_stride: isize, to: *mut T, to_stride: usize, len: usize) {
    for step in 0..len {
        // SAFETY: the caller holds both lines.
        unsafe { to.add(step * to_stride).write(from.offset(step as isize * from_stride).read()) };
    }
}

#[inline(always)]
unsafe fn transpose_block<T>(from: *const T, from_stride: isize, to: *mut T, to_stride: usize) {
    #[cfg(target_arch = "aarch64")]
    if size_of::<T>() == 4 {
        use std::arch::aarch64::{vld1q_u32, vst1q_u32, vzipq_u32};
        for (row, column) in [(0, 0), (4, 0), (0, 4), (4, 4)] {
            // SAFETY: the caller holds both blocks, and every aarch64 processor has NEON.
            unsafe {
                let load = |step: usize| vld1q_u32(from.offset((column + step) as isize * from_stride).add(row).cast());
                let (even, odd) = (vzipq_u32(load(0), load(2)), vzipq_u32(load(1), load(3)));
                let (top, bottom) = (vzipq_u32(even.0, odd.0), vzipq_u32(even.1, odd.1));
                for (step, line) in [top.0, top.1, bottom.0, bottom.1].into_iter().enumerate() {
                    vst1q_u32(to.add((row + step) * to_stride + column).cast(), line);
                }
            }
        }
        return;
    }
    for row in 0..BLOCK {
        // SAFETY: the caller holds both blocks.
        unsafe { copy_line(from.add(row), from_stride, to.add(row * to_stride), 1, BLOCK) };
    }
}
