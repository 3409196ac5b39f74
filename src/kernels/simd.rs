//! Chooses the vector instructions at run time.

use std::sync::LazyLock;

pub use pulp::Simd;

use crate::tensor::Element;

static ARCH: LazyLock<pulp::Arch> = LazyLock::new(|| match std::env::var("TENSOR_STREAM_SIMD").as_deref() {
    Ok("portable") => pulp::Arch::Scalar,
    _ => pulp::Arch::new(),
});

/// The best instructions that this processor has, unless `TENSOR_STREAM_SIMD=portable`.
#[inline]
pub fn arch() -> pulp::Arch {
    *ARCH
}

/// Whether `mul_add` is an instruction. Without one it is a slow library call.
#[inline(always)]
pub const fn has_fma<S: Simd>() -> bool {
    !S::IS_SCALAR
}

/// Runs an `#[inline(always)]` closure over elements of `T`, compiled for AVX2 where they are floats. It is for loops
/// that wait on memory: AVX-512 gains them little, and each further copy costs build time.
#[inline(always)]
pub fn widened<T: Element, R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if const { matches!(T::DTYPE, crate::tensor::DType::F32 | crate::tensor::DType::F64) }
        && let Some(simd) = avx2()
    {
        return simd.vectorize(body);
    }
    body()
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

/// Defines a function whose body is compiled once for each instruction set, with `$S` naming it. The body, and
/// whatever `#[inline(always)]` code it calls, is left to the compiler to vectorise.
#[macro_export]
macro_rules! vectorized {
    ($(#[$meta:meta])* $visibility:vis fn $name:ident<$S:ident $(, $T:ident: $bound:path)*>
        ($($argument:ident: $type:ty),* $(,)?) $(-> $output:ty)? $body:block) => {
        $(#[$meta])*
        $visibility fn $name<$($T: $bound),*>($($argument: $type),*) $(-> $output)? {
            #[inline(always)]
            #[allow(clippy::extra_unused_type_parameters)]
            fn body<$S: pulp::Simd, $($T: $bound),*>($($argument: $type),*) $(-> $output)? $body

            match $crate::kernels::simd::arch() {
                #[cfg(target_arch = "x86_64")]
                pulp::Arch::V4(simd) => simd.vectorize(#[inline(always)] || body::<pulp::x86::V4, $($T),*>($($argument),*)),
                #[cfg(target_arch = "x86_64")]
                pulp::Arch::V3(simd) => simd.vectorize(#[inline(always)] || body::<pulp::x86::V3, $($T),*>($($argument),*)),
                #[cfg(target_arch = "aarch64")]
                pulp::Arch::Neon(_) => body::<pulp::aarch64::Neon, $($T),*>($($argument),*),
                _ => body::<pulp::Scalar, $($T),*>($($argument),*),
            }
        }
    };
}
