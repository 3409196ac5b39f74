//! Chooses the vector instructions at run time.

use std::sync::LazyLock;

pub use pulp::{Simd, WithSimd};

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
