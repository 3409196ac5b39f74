//! Transposes a block that is small enough for the caches.

use crate::kernels::number::Float;

/// Writes `from[row * from_step + column]` to `to[column * to_step + row]`.
pub fn transpose<T: Float>(rows: usize, columns: usize, from: &[T], from_step: usize, to: &mut [T], to_step: usize) {
    #[cfg(target_arch = "x86_64")]
    if avx::try_transpose(rows, columns, from, from_step, to, to_step) {
        return;
    }
    for column in 0..columns {
        for (row, to) in to[column * to_step..][..rows].iter_mut().enumerate() {
            *to = from[row * from_step + column];
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx {
    use std::arch::x86_64::*;

    use crate::kernels::number::Float;
    use crate::kernels::simd::arch;

    /// Declines a matrix that does not hold a whole block.
    #[inline]
    pub fn try_transpose<T: Float>(
        rows: usize,
        columns: usize,
        from: &[T],
        from_step: usize,
        to: &mut [T],
        to_step: usize,
    ) -> bool {
        let half = 16 / size_of::<T>();
        let fits = rows >= 2 * half && columns > 0 && (rows - 1) * from_step + columns.max(half) <= from.len();
        if !fits || matches!(arch(), pulp::Arch::Scalar) {
            return false;
        }
        assert!((columns - 1) * to_step + rows <= to.len());
        // SAFETY: every instruction set but the portable one has AVX, and the sizes were just checked.
        unsafe { blocks(rows, columns, from.as_ptr(), from_step, to.as_mut_ptr(), to_step) };
        true
    }

    /// Goes by blocks a vector high and half a vector wide. The last ones overlap their neighbours.
    ///
    /// # Safety
    /// Both matrices must be in bounds, and a block must be readable from each row of `from`.
    #[target_feature(enable = "avx")]
    unsafe fn blocks<T>(rows: usize, columns: usize, from: *const T, from_step: usize, to: *mut T, to_step: usize) {
        let half = 16 / size_of::<T>();
        for row in (0..rows.div_ceil(2 * half)).map(|block| (block * 2 * half).min(rows - 2 * half)) {
            for column in (0..columns.div_ceil(half)).map(|block| (block * half).min(columns.saturating_sub(half))) {
                let (from, to) = (from.wrapping_add(row * from_step + column), to.wrapping_add(column * to_step + row));
                let line = |index: usize| from.wrapping_add(index * from_step).cast();
                // SAFETY: the block is readable.
                let load = |index| unsafe { _mm256_loadu2_m128(line(index + half), line(index)) };
                let store = |index: usize, vector| {
                    if index < columns {
                        // SAFETY: the column is inside the matrix.
                        unsafe { _mm256_storeu_ps(to.add(index * to_step).cast(), vector) }
                    }
                };
                let store_pairs = |index, a, b| {
                    store(index, _mm256_shuffle_ps::<0x44>(a, b));
                    store(index + 1, _mm256_shuffle_ps::<0xEE>(a, b));
                };
                if half == 2 {
                    store_pairs(0, load(0), load(1));
                } else {
                    let (a, b, c, d) = (load(0), load(1), load(2), load(3));
                    store_pairs(0, _mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
                    store_pairs(2, _mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
                }
            }
        }
    }
}
