//! Instructions that safe Rust cannot name: those for the caches, and for the floating-point mode.

use crate::tensor::{DType, Element};

/// Asks for a cache line that will soon be needed. Any address will do.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast())
    };
}

/// Like [`prefetch`], for a line that is needed later and should not crowd the first-level cache until then.
#[inline(always)]
pub fn prefetch_far<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as in `prefetch`.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast())
    };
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
        let line = crate::tensor::CACHE_LINE / size_of::<T>();
        for (from, to) in rows {
            let start = to.as_ptr().align_offset(crate::tensor::CACHE_LINE).min(to.len());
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

#[cfg(target_arch = "x86_64")]
pub(super) mod float_register {
    use std::arch::asm;

    /// MXCSR's flush-to-zero and denormals-are-zero bits.
    pub const FLUSH: u64 = 0x8040;

    pub fn get() -> u64 {
        let mut mode = 0u32;
        // SAFETY: writes four bytes to `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut mode, options(nostack, preserves_flags)) };
        mode.into()
    }

    pub fn set(mode: u64) {
        // SAFETY: the value came from `get`, with only the flush bits changed. They affect no address or length.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &(mode as u32), options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
pub(super) mod float_register {
    use std::arch::asm;

    /// FPCR's flush-to-zero bit.
    pub const FLUSH: u64 = 1 << 24;

    pub fn get() -> u64 {
        let mode;
        // SAFETY: reads a register that user code may read.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
        mode
    }

    pub fn set(mode: u64) {
        // SAFETY: the value came from `get`, with only the flush bit changed. It affects no address or length.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(super) mod float_register {
    pub const FLUSH: u64 = 0;

    pub fn get() -> u64 {
        0
    }

    pub fn set(_mode: u64) {}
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
