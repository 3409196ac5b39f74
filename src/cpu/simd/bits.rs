//! Integer arithmetic on the bits of a float, at its own width, so that generic code keeps its vector lanes.

pub trait Bits: Copy {
    /// How many bits follow the exponent.
    const FRACTION_BITS: u32;
    const EXPONENT_BIAS: u32;

    /// The float whose bits are the low ones of `bits`.
    fn with_bits(bits: u64) -> Self;
    fn bits_and(self, other: Self) -> Self;
    fn bits_or(self, other: Self) -> Self;
    fn bits_plus(self, other: Self) -> Self;
    fn bits_minus(self, other: Self) -> Self;
    fn bits_left(self, places: u32) -> Self;
    fn bits_right(self, places: u32) -> Self;
}

macro_rules! bits {
    ($($type:ty),+) => {$(
        impl Bits for $type {
            const FRACTION_BITS: u32 = Self::MANTISSA_DIGITS - 1;
            const EXPONENT_BIAS: u32 = Self::MAX_EXP as u32 - 1;

            #[inline(always)]
            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }

            #[inline(always)]
            fn bits_and(self, other: Self) -> Self {
                Self::from_bits(self.to_bits() & other.to_bits())
            }

            #[inline(always)]
            fn bits_or(self, other: Self) -> Self {
                Self::from_bits(self.to_bits() | other.to_bits())
            }

            #[inline(always)]
            fn bits_plus(self, other: Self) -> Self {
                Self::from_bits(self.to_bits().wrapping_add(other.to_bits()))
            }

            #[inline(always)]
            fn bits_minus(self, other: Self) -> Self {
                Self::from_bits(self.to_bits().wrapping_sub(other.to_bits()))
            }

            #[inline(always)]
            fn bits_left(self, places: u32) -> Self {
                Self::from_bits(self.to_bits() << places)
            }

            #[inline(always)]
            fn bits_right(self, places: u32) -> Self {
                Self::from_bits(self.to_bits() >> places)
            }
        }
    )+};
}

bits!(f32, f64);
