//! Turns the search for a smallest element, or for one by magnitude, into the search for a largest.

use crate::tensor::Number;

/// A type whose elements can be searched: `f32`, `f64`, `i64`, `u64`, `i32` or `u8`.
pub trait Ranked: Number {
    /// No rank is lower.
    const LOWEST_RANK: Self;

    /// A value that orders as this one or its magnitude does, or in reverse. NaN stays NaN.
    fn rank(self, by_magnitude: bool, reversed: bool) -> Self;
}

macro_rules! floats {
    ($($type:ty),+) => {$(
        impl Ranked for $type {
            const LOWEST_RANK: Self = Self::NEG_INFINITY;

            #[inline(always)]
            fn rank(self, by_magnitude: bool, reversed: bool) -> Self {
                let sign_if = |wanted| if wanted { Self::to_bits(-0.0) } else { 0 };
                Self::from_bits((self.to_bits() & !sign_if(by_magnitude)) ^ sign_if(reversed))
            }
        }
    )+};
}

macro_rules! integers {
    ($($type:ty),+) => {$(
        impl Ranked for $type {
            const LOWEST_RANK: Self = Self::MIN;

            #[inline(always)]
            fn rank(self, by_magnitude: bool, reversed: bool) -> Self {
                // Offsetting magnitudes by MIN makes room for the magnitude of MIN itself.
                let rank = if by_magnitude { Self::MIN.wrapping_add(self.abs_diff(0) as Self) } else { self };
                rank ^ if reversed { !0 } else { 0 }
            }
        }
    )+};
}

floats!(f32, f64);
integers!(i64, u64, i32, u8);
