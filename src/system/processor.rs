//! Instructions that safe Rust cannot name: those for the caches, for float16 and bytes, and for the floating-point mode.
//!
//! Rust's documentation calls it undefined behaviour to run Rust code in any but the default floating-point mode, as the
//! compiler assumes that mode when it folds and moves arithmetic. We do so knowingly. All that can differ is whether a
//! subnormal is taken for zero, and no `unsafe` code takes an address or a length from a float.

/// Asks for a cache line that will soon be needed. Any address will do.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast())
    };
}

/// Asks for so many bytes from an address on, a line at a time.
#[inline(always)]
pub fn prefetch_bytes<T>(start: *const T, len: usize) {
    for line in (0..len).step_by(super::CACHE_LINE) {
        prefetch(start.wrapping_byte_add(line));
    }
}

/// Asks for the first lines of a row or another value. The processor follows a longer one by itself.
#[inline(always)]
pub fn prefetch_start<T: ?Sized>(value: &T) {
    const LINES: usize = 8;
    let start = std::ptr::from_ref(value).cast::<u8>();
    let offset = start.addr() % super::CACHE_LINE;
    for line in (0..offset + size_of_val(value)).step_by(super::CACHE_LINE).take(LINES) {
        prefetch(start.wrapping_add(line));
    }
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

/// Like [`prefetch`], for a line that is read once and should displace nothing. It is as quick as [`prefetch`] on AMD's
/// processors, and has not been timed on others.
#[inline(always)]
pub fn prefetch_once<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as in `prefetch`.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_NTA }>(_address.cast())
    };
}

pub fn is_amd() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        static IS_AMD: std::sync::LazyLock<bool> =
            std::sync::LazyLock::new(|| std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Auth");
        *IS_AMD
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Widens eight float16 numbers, subnormal ones too. It is assembly because the intrinsic needs the feature `f16c`,
/// which pulp's kernels are not compiled with, and so would not be inlined into them.
///
/// # Safety
/// The processor must have AVX and F16C.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
#[inline]
pub unsafe fn widen_eight_halves(halves: std::arch::x86_64::__m128i) -> std::arch::x86_64::__m256 {
    let floats;
    // SAFETY: the caller vouches for the instruction, which touches only these registers.
    unsafe {
        std::arch::asm!(
            "vcvtph2ps {floats}, {halves}",
            floats = lateout(ymm_reg) floats,
            halves = in(xmm_reg) halves,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    floats
}

/// Adds to each of `sums` the products of four pairs of signed bytes. It is assembly because the intrinsic is unstable.
///
/// # Safety
/// The processor must have the dot product extension.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub unsafe fn dot_bytes(
    mut sums: std::arch::aarch64::int32x4_t,
    a: std::arch::aarch64::int8x16_t,
    b: std::arch::aarch64::int8x16_t,
) -> std::arch::aarch64::int32x4_t {
    // SAFETY: the caller vouches for the instruction, which touches only these registers.
    unsafe {
        std::arch::asm!(
            ".arch_extension dotprod",
            "sdot {sums:v}.4s, {a:v}.16b, {b:v}.16b",
            sums = inout(vreg) sums,
            a = in(vreg) a,
            b = in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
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
