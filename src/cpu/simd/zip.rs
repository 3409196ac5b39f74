//! Interleaves narrow elements. On x86-64 the compiler would move them one at a time.

pub type Bytes = [u8; 16];

/// The elements of `a` and `b` in turns. Each has `SIZE` bytes, which is 1 or 2.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn zip<const SIZE: usize>(a: Bytes, b: Bytes) -> [Bytes; 2] {
    use std::arch::x86_64::*;

    let (a, b) = (bytemuck::cast(a), bytemuck::cast(b));
    // SAFETY: SSE2 is part of x86-64.
    bytemuck::cast(unsafe {
        match SIZE {
            1 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
            _ => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
        }
    })
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn zip<const SIZE: usize>(a: Bytes, b: Bytes) -> [Bytes; 2] {
    let mut zipped = [[0; 16]; 2];
    let pairs = a.chunks_exact(SIZE).zip(b.chunks_exact(SIZE));
    for (out, (a, b)) in zipped.as_flattened_mut().chunks_exact_mut(2 * SIZE).zip(pairs) {
        out[..SIZE].copy_from_slice(a);
        out[SIZE..].copy_from_slice(b);
    }
    zipped
}
