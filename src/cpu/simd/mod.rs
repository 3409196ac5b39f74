//! Vector code, and the choice of its instruction set at run time.

mod bits;
pub mod fold;
#[allow(unsafe_code)]
pub mod halves;
pub mod lanes;
pub mod math;
pub mod number;
pub mod ranked;
#[allow(unsafe_code)]
pub mod scattered;
#[allow(unsafe_code)]
mod spaced;
pub mod words;
#[allow(unsafe_code)]
pub mod zip;

use std::sync::LazyLock;

pub use pulp::Simd;

static LIMIT: LazyLock<String> = LazyLock::new(|| std::env::var("TENSOR_STREAM_SIMD").unwrap_or_default());

static ARCH: LazyLock<pulp::Arch> = LazyLock::new(|| match LIMIT.as_str() {
    "portable" => pulp::Arch::Scalar,
    // Every processor with AVX2 has it, but a virtual machine may hide it. `halves.rs` relies on this check.
    #[cfg(target_arch = "x86_64")]
    _ if !is_x86_feature_detected!("f16c") => pulp::Arch::Scalar,
    #[cfg(target_arch = "x86_64")]
    "avx2" => pulp::x86::V3::try_new().map_or(pulp::Arch::Scalar, pulp::Arch::V3),
    _ => pulp::Arch::new(),
});

/// The best instructions that this processor has, unless `TENSOR_STREAM_SIMD` is `avx2` or `portable`. With `avx512`,
/// only VNNI is left out.
#[inline]
pub fn arch() -> pulp::Arch {
    *ARCH
}

/// Whether `TENSOR_STREAM_SIMD` names an instruction set.
pub fn is_limited() -> bool {
    !LIMIT.is_empty()
}

/// Whether `mul_add` is an instruction. Without one it is a slow library call.
#[inline(always)]
pub const fn has_fma<S: Simd>() -> bool {
    cfg!(target_arch = "aarch64") || size_of::<S::f32s>() > 16
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn avx2() -> Option<pulp::x86::V3> {
    match arch() {
        pulp::Arch::V4(simd) => Some(*simd),
        pulp::Arch::V3(simd) => Some(simd),
        _ => None,
    }
}

/// Keeps the portable copy of a kernel out of its caller, which would otherwise pay for that copy's stack frame.
#[inline(never)]
pub fn out_of_line<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

/// Makes a closure `FnOnce` alone. Any other is called through a shim, which the compiler may leave out of line, and so
/// without the instruction set.
#[inline(always)]
pub fn once<R, F: FnOnce() -> R>(kernel: F) -> F {
    kernel
}

/// `vectorized!(simd => kernel(simd, ...))` compiles the call once for each instruction set, and runs the best. The
/// kernel, and all that it calls, must be `#[inline(always)]`.
///
/// `vectorized!(memory_bound T => ...)` is for loops that wait on memory. Only floats get a second copy, for AVX2:
/// AVX-512 gains such loops little, and each copy costs build time.
#[macro_export]
macro_rules! vectorized {
    (memory_bound $T:ty => $kernel:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let result = if const { <$T as $crate::tensor::Element>::DTYPE.is_float() }
            && let Some(simd) = $crate::cpu::simd::avx2()
        {
            simd.vectorize($crate::cpu::simd::once(
                #[inline(always)]
                move || $kernel,
            ))
        } else {
            $kernel
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = $kernel;
        result
    }};
    ($simd:ident => $kernel:expr) => {
        match $crate::cpu::simd::arch() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4($simd) => $simd.vectorize($crate::cpu::simd::once(
                #[inline(always)]
                || $kernel,
            )),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($simd) => $simd.vectorize($crate::cpu::simd::once(
                #[inline(always)]
                || $kernel,
            )),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => $kernel,
            _ => {
                let $simd = pulp::Scalar128b;
                $crate::cpu::simd::out_of_line(
                    #[inline(always)]
                    || $kernel,
                )
            }
        }
    };
}
