//! Vector shuffles that transpose a block, and stores that take it past the caches.

use crate::cpu::movement::target::Target;
use crate::cpu::simd::zip::{Bytes, zip};
use crate::tensor::{DType, Element};
use crate::vectorized;

const FEW_COLUMNS: usize = 4;

/// In bytes.
const BLOCK_HEIGHT: usize = 16;

/// Fills column `c` of `to` with the elements that start at `from[c * step]`.
pub fn transpose<T: Element>(from: &[T], step: usize, mut to: Target<T>) {
    let (height, width) = to.size();
    if height == 0 || width == 0 {
        return;
    }
    let fits = |block_width: usize| {
        let last_column_end = (width - 1) * step + height.max(BLOCK_HEIGHT / size_of::<T>());
        width * size_of::<T>() >= block_width && last_column_end <= from.len()
    };
    // Only numbers and booleans have these sizes.
    if matches!(size_of::<T>(), 4 | 8) && vector::is_available() && fits(vector::BYTES) {
        // SAFETY: the processor and the sizes were just checked.
        return unsafe { vector::transpose(from, step, to) };
    }
    if matches!(size_of::<T>(), 1 | 2) && fits(size_of::<Bytes>()) {
        // SAFETY: the sizes were just checked.
        return unsafe { transpose_narrow(from, step, to) };
    }
    // Planes of colours become pixels this way, and a loop along each short row would be mostly overhead.
    if let Some(all) = to.as_slice().filter(|_| width == 3) {
        let planes = [0, 1, 2].map(|column| &from[column * step..][..height]);
        vectorized!(memory_bound T => interleave(planes, all));
        return;
    }
    if let Some(all) = to.as_slice().filter(|_| width <= FEW_COLUMNS) {
        for column in 0..width {
            let plane = &from[column * step..][..height];
            all.chunks_exact_mut(width).zip(plane).for_each(|(row, value)| row[column].clone_from(value));
        }
        return;
    }
    for (row, to) in to.rows().enumerate() {
        to.iter_mut().enumerate().for_each(|(column, to)| to.clone_from(&from[column * step + row]));
    }
}

#[inline(always)]
fn interleave<T: Clone>([red, green, blue]: [&[T]; 3], pixels: &mut [T]) {
    for (((pixel, red), green), blue) in pixels.as_chunks_mut().0.iter_mut().zip(red).zip(green).zip(blue) {
        *pixel = [red.clone(), green.clone(), blue.clone()];
    }
}

/// # Safety
/// `T` must be plain bits of one or two bytes, `to` as wide as a block, and each column readable for a block's height.
unsafe fn transpose_narrow<T>(from: &[T], step: usize, to: Target<T>) {
    let (height, size) = (to.size().0, size_of::<T>());
    let square = if size == 1 { transpose_square::<1, 16> } else { transpose_square::<2, 8> };
    for_blocks(size_of::<Bytes>(), from, step, to, |from, to, to_step| {
        // SAFETY: the block is readable, and only rows within the matrix are written.
        unsafe { square((from.cast(), step * size), (to.cast(), to_step * size), height) }
    })
}

/// Each round zips the first half of the lines with the second, which rotates the bits of every element's position by
/// one. So a few rounds swap its row and its column.
///
/// # Safety
/// `SIDE` lines must be readable, and as many writable, or `height` if that is less. The steps are in bytes.
unsafe fn transpose_square<const SIZE: usize, const SIDE: usize>(
    (from, step): (*const u8, usize),
    (to, to_step): (*mut u8, usize),
    height: usize,
) {
    // SAFETY: the caller vouches for it.
    let mut lines: [Bytes; SIDE] = std::array::from_fn(|line| unsafe { *from.add(line * step).cast() });
    for _ in 0..SIDE.ilog2() {
        let before = lines;
        for (index, pair) in lines.as_chunks_mut().0.iter_mut().enumerate() {
            *pair = zip::<SIZE>(before[index], before[index + SIDE / 2]);
        }
    }
    for (row, line) in (0..height).zip(lines) {
        // SAFETY: the caller vouches for it.
        unsafe { *to.add(row * to_step).cast() = line };
    }
}

/// Calls `block(from, to, to_step)` for blocks that are `bytes` wide. The last ones overlap their neighbours. A matrix
/// that is less high than a block is read past the ends of its columns.
#[inline(always)]
fn for_blocks<T>(bytes: usize, from: &[T], step: usize, mut to: Target<T>, block: impl Fn(*const T, *mut T, usize)) {
    let ((height, width), (to, to_step)) = (to.size(), to.raw());
    let starts =
        |len: usize, side: usize| (0..len.div_ceil(side)).map(move |at| (at * side).min(len.saturating_sub(side)));
    for column in starts(width, bytes / size_of::<T>()) {
        for row in starts(height, BLOCK_HEIGHT / size_of::<T>()) {
            block(from.as_ptr().wrapping_add(column * step + row), to.wrapping_add(row * to_step + column), to_step);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod vector {
    use std::arch::x86_64::*;

    pub const BYTES: usize = 32;

    pub fn is_available() -> bool {
        crate::cpu::simd::avx2().is_some()
    }

    /// # Safety
    /// `T` must be a number of four or eight bytes, `to` a vector wide, and each column readable for a block's height.
    #[target_feature(enable = "avx")]
    pub unsafe fn transpose<T>(from: &[T], step: usize, to: super::Target<T>) {
        let (height, half) = (to.size().0, 16 / size_of::<T>());
        super::for_blocks(BYTES, from, step, to, |from, to, to_step| {
            // Loading each vector as two halves from different columns saves the slow shuffles across halves.
            // SAFETY: the block is readable, and only rows within the matrix are written.
            unsafe {
                let load = |at| _mm256_loadu2_m128(from.add((at + half) * step).cast(), from.add(at * step).cast());
                let store = |row: usize, a, b| {
                    if row < height {
                        _mm256_storeu_ps(to.add(row * to_step).cast(), _mm256_shuffle_ps::<0x44>(a, b));
                    }
                    if row + 1 < height {
                        _mm256_storeu_ps(to.add((row + 1) * to_step).cast(), _mm256_shuffle_ps::<0xEE>(a, b));
                    }
                };
                if half == 2 {
                    return store(0, load(0), load(1));
                }
                let (a, b, c, d) = (load(0), load(1), load(2), load(3));
                store(0, _mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
                store(2, _mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
            }
        })
    }
}

#[cfg(target_arch = "aarch64")]
mod vector {
    use std::arch::aarch64::*;

    pub const BYTES: usize = 16;

    pub fn is_available() -> bool {
        !matches!(crate::cpu::simd::arch(), pulp::Arch::Scalar)
    }

    /// # Safety
    /// `T` must be a number of four or eight bytes, `to` a vector wide, and each column readable for a block's height.
    pub unsafe fn transpose<T>(from: &[T], step: usize, to: super::Target<T>) {
        let height = to.size().0;
        // SAFETY: the block is readable, and only rows within the matrix are written.
        super::for_blocks(BYTES, from, step, to, |from, to, to_step| unsafe {
            let load = |at: usize| vld1q_u32(from.add(at * step).cast());
            let store = |rows: &[uint32x4_t]| {
                (0..height).zip(rows).for_each(|(row, &line)| vst1q_u32(to.add(row * to_step).cast(), line));
            };
            if size_of::<T>() == 8 {
                let (a, b) = (vreinterpretq_u64_u32(load(0)), vreinterpretq_u64_u32(load(1)));
                return store(&[vreinterpretq_u32_u64(vzip1q_u64(a, b)), vreinterpretq_u32_u64(vzip2q_u64(a, b))]);
            }
            let (even, odd) = (vzipq_u32(load(0), load(2)), vzipq_u32(load(1), load(3)));
            let (top, bottom) = (vzipq_u32(even.0, odd.0), vzipq_u32(even.1, odd.1));
            store(&[top.0, top.1, bottom.0, bottom.1]);
        })
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod vector {
    pub const BYTES: usize = 16;

    pub fn is_available() -> bool {
        false
    }

    pub unsafe fn transpose<T>(_: &[T], _: usize, _: super::Target<T>) {}
}

/// Copies rows of anything but strings, writing whole cache lines straight to memory without first reading them.
pub fn copy_past_caches<'a, T: Element>(rows: impl Iterator<Item = (&'a [T], &'a mut [T])>) {
    assert!(T::DTYPE != DType::Text);
    #[cfg(not(target_arch = "x86_64"))]
    rows.for_each(|(from, to)| to.clone_from_slice(&from[..to.len()]));
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the elements are plain bits, and the lines are aligned and within both rows. The fence orders the
    // stores before any later access.
    unsafe {
        use std::arch::x86_64::*;
        let line = crate::system::CACHE_LINE / size_of::<T>();
        for (from, to) in rows {
            let start = to.as_ptr().align_offset(crate::system::CACHE_LINE).min(to.len());
            let (from, end) = (&from[..to.len()], start + (to.len() - start) / line * line);
            to[..start].clone_from_slice(&from[..start]);
            to[end..].clone_from_slice(&from[end..]);
            for at in (start..end).step_by(line / 4) {
                _mm_stream_si128(to.as_mut_ptr().add(at).cast(), _mm_loadu_si128(from.as_ptr().add(at).cast()));
            }
        }
        _mm_sfence();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn copies_exactly_the_row_at_any_alignment() {
        let from = Vec::from_iter(1..=200u8);
        for (start, len) in (0..64).flat_map(|start| [1, 63, 64, 200].map(|len| (start, len))) {
            let (mut to, mut expected) = ([0; 300], [0; 300]);
            expected[start..][..len].copy_from_slice(&from[..len]);
            super::copy_past_caches([(&from[..], &mut to[start..][..len])].into_iter());
            assert_eq!(to, expected);
        }
    }
}
