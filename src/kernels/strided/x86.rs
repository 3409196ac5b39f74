//! The instructions that a transpose needs and the compiler does not find.

use std::arch::x86_64::*;
use std::ptr::copy_nonoverlapping;

/// Transposes 8 x 8 elements of four or eight bytes.
///
/// # Safety
/// The processor must have AVX, and the caller must hold both blocks.
#[inline(always)]
pub unsafe fn transpose_block<T>(from: *const T, from_stride: isize, to: *mut T, to_stride: usize) {
    // Each vector is loaded as two halves from different columns, which saves the slow shuffles across halves.
    // SAFETY: all positions are within the blocks.
    unsafe {
        let at = |row: usize, column: usize| from.offset(column as isize * from_stride).add(row);
        if size_of::<T>() == 4 {
            for row in [0, 4] {
                let mut columns = [_mm256_setzero_ps(); 4];
                for (column, pair) in columns.iter_mut().enumerate() {
                    *pair = _mm256_loadu2_m128(at(row, column + 4).cast(), at(row, column).cast());
                }
                let [a, b, c, d] = columns;
                let (top_left, top_right) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
                let (bottom_left, bottom_right) = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
                let line = |step: usize| to.add((row + step) * to_stride).cast();
                _mm256_storeu_ps(line(0), _mm256_shuffle_ps::<0x44>(top_left, top_right));
                _mm256_storeu_ps(line(1), _mm256_shuffle_ps::<0xee>(top_left, top_right));
                _mm256_storeu_ps(line(2), _mm256_shuffle_ps::<0x44>(bottom_left, bottom_right));
                _mm256_storeu_ps(line(3), _mm256_shuffle_ps::<0xee>(bottom_left, bottom_right));
            }
        } else {
            for row in [0, 2, 4, 6] {
                for column in [0, 4] {
                    let even = _mm256_loadu2_m128d(at(row, column + 2).cast(), at(row, column).cast());
                    let odd = _mm256_loadu2_m128d(at(row, column + 3).cast(), at(row, column + 1).cast());
                    _mm256_storeu_pd(to.add(row * to_stride + column).cast(), _mm256_unpacklo_pd(even, odd));
                    _mm256_storeu_pd(to.add((row + 1) * to_stride + column).cast(), _mm256_unpackhi_pd(even, odd));
                }
            }
        }
    }
}

/// Copies rows of `len` elements, writing whole cache lines straight to memory without first reading them.
///
/// # Safety
/// That of `copy_nonoverlapping`, for each row.
pub unsafe fn stream<T>(rows: impl Iterator<Item = (*const T, *mut T)>, len: usize) {
    const LINE: usize = 64;
    let bytes = len * size_of::<T>();
    // SAFETY: `start..end` is within the row and aligned. The fence orders the stores before any later access.
    unsafe {
        for (from, to) in rows {
            let (from, to) = (from.cast::<u8>(), to.cast::<u8>());
            let start = (to.addr().wrapping_neg() % LINE).min(bytes);
            let end = start + (bytes - start) / LINE * LINE;
            copy_nonoverlapping(from, to, start);
            for place in (start..end).step_by(size_of::<__m128i>()) {
                _mm_stream_si128(to.add(place).cast(), _mm_loadu_si128(from.add(place).cast()));
            }
            copy_nonoverlapping(from.add(end), to.add(end), bytes - end);
        }
        _mm_sfence();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn streaming_copies_exactly_the_row_at_any_alignment() {
        let from = Vec::from_iter(1..=200u8);
        for (start, len) in (0..64).flat_map(|start| [1, 63, 64, 200].map(|len| (start, len))) {
            let (mut to, mut expected) = ([0; 300], [0; 300]);
            expected[start..][..len].copy_from_slice(&from[..len]);
            // SAFETY: both rows hold `len` bytes.
            unsafe { super::stream([(from.as_ptr(), to[start..].as_mut_ptr())].into_iter(), len) };
            assert_eq!(to, expected);
        }
    }
}
