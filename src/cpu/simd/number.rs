//! The types that arithmetic runs in.

use crate::cpu::simd::bits::Bits;
use crate::cpu::simd::ranked::Ranked;
use crate::cpu::simd::{Simd, has_fma};
use crate::tensor::Number;

/// `f32`, `f64`, `i64` or `u64`. Integers wrap.
pub trait Arithmetic: Number + Ranked {
    /// The type of a running total, which in `f32` would drift.
    type Total: Arithmetic;

    const ZERO: Self;
    const ONE: Self;
    /// Negative infinity, or the smallest integer.
    const LOWEST: Self;
    /// Infinity, or the largest integer.
    const HIGHEST: Self;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

/// `f32` or `f64`.
pub trait Float: Arithmetic + Bits + num_traits::Float + num_traits::NumAssignOps {
    /// `self * factor + term`, fused where the instruction set can.
    #[inline(always)]
    fn fma<S: Simd>(self, factor: Self, term: Self) -> Self {
        if has_fma::<S>() { self.mul_add(factor, term) } else { self * factor + term }
    }
}

impl Float for f32 {}
impl Float for f64 {}

macro_rules! arithmetic {
    ($($type:ty, $total:ty: $lowest:ident, $highest:ident, $plus:path, $minus:path, $times:path;)+) => {$(
        impl Arithmetic for $type {
            type Total = $total;

            const ZERO: Self = 0 as $type;
            const ONE: Self = 1 as $type;
            const LOWEST: Self = <$type>::$lowest;
            const HIGHEST: Self = <$type>::$highest;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                $minus(self, other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }
        }
    )+};
}

arithmetic! {
    f32, f64: NEG_INFINITY, INFINITY, std::ops::Add::add, std::ops::Sub::sub, std::ops::Mul::mul;
    f64, f64: NEG_INFINITY, INFINITY, std::ops::Add::add, std::ops::Sub::sub, std::ops::Mul::mul;
    i64, i64: MIN, MAX, i64::wrapping_add, i64::wrapping_sub, i64::wrapping_mul;
    u64, u64: MIN, MAX, u64::wrapping_add, u64::wrapping_sub, u64::wrapping_mul;
}
