//! Vectors of 32-bit words, for products of bytes and nibbles. Each lane serves one column of the result.

#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code)]
pub mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub mod x86;

use pulp::Simd;

pub use portable::Portable;

/// Quantized weights are packed in panels of so many columns, whatever the instruction set.
pub const COLUMNS: usize = 16;

/// A word for each column of a panel: one cache line.
pub type Line = [u8; 4 * COLUMNS];

pub type Vector<W> = <<W as Words>::Simd as Simd>::u32s;

/// An instruction set. Vectors of floats are carried as words too; the casts cost nothing.
pub trait Words: Copy {
    type Simd: Simd;

    /// Whether the left operand of [`Self::dot`] is int8, and not uint8.
    const LEFT_IS_SIGNED: bool = false;

    fn simd(self) -> Self::Simd;

    /// Runs a kernel with these instructions. It, and all that it calls, must be `#[inline(always)]`.
    #[inline(never)]
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    /// Adds to each lane the products of its four bytes. Those of `right` are int8. With [`Halves`](x86::Halves), two
    /// neighbouring products saturate unless their sum fits in an int16.
    fn dot(self, sums: Vector<Self>, left: Vector<Self>, right: Vector<Self>) -> Vector<Self>;

    /// As [`Self::dot`], but quicker where it keeps each half of a lane as an int16, which wraps.
    #[inline(always)]
    fn dot_partial(self, partial: Vector<Self>, left: Vector<Self>, right: Vector<Self>) -> Vector<Self> {
        self.dot(partial, left, right)
    }

    /// A sum from [`Self::dot_partial`], as int32.
    #[inline(always)]
    fn total(self, partial: Vector<Self>) -> Vector<Self> {
        partial
    }

    /// From int32 to float32.
    fn to_floats(self, integers: Vector<Self>) -> Vector<Self>;

    #[inline(always)]
    fn splat(self, word: u32) -> Vector<Self> {
        self.simd().splat_u32s(word)
    }

    #[inline(always)]
    fn add(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self> {
        self.simd().add_u32s(a, b)
    }

    #[inline(always)]
    fn xor(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self> {
        self.simd().xor_u32s(a, b)
    }

    /// `(words >> shift) & mask`
    #[inline(always)]
    fn bits(self, words: Vector<Self>, shift: u32, mask: u32) -> Vector<Self> {
        let shifted = self.simd().wrapping_dyn_shr_u32s(words, self.splat(shift));
        self.simd().and_u32s(shifted, self.splat(mask))
    }

    /// The sum of the lanes, as int32.
    #[inline(always)]
    fn sum(self, words: Vector<Self>) -> i32 {
        bytemuck::cast_slice::<_, i32>(&[words]).iter().fold(0, |sum, &word| sum.wrapping_add(word))
    }
}

pub enum InstructionSet {
    #[cfg(target_arch = "x86_64")]
    Vnni(x86::Vnni),
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::DotProduct),
    Portable(Portable),
}

impl InstructionSet {
    #[inline]
    pub fn best() -> Self {
        match super::arch() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4(simd) => x86::Vnni::new(simd).map_or(Self::Avx512(simd), Self::Vnni),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3(simd) => Self::Avx2(simd),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon(simd) => neon::DotProduct::new(simd).map_or(Self::Portable(Portable), Self::Neon),
            _ => Self::Portable(Portable),
        }
    }
}

/// The same byte in each place of a word.
#[inline(always)]
pub const fn each_byte(byte: u8) -> u32 {
    u32::from_ne_bytes([byte; 4])
}

/// As [`vectorized!`](crate::vectorized), for a kernel that takes [`Words`]. `VECTORS` of them make a line, and the sums
/// of `HEIGHT` lines fit in the registers.
#[macro_export]
macro_rules! with_words {
    (|$words:ident, $VECTORS:ident, $HEIGHT:ident| $kernel:expr) => {{
        use $crate::cpu::simd::words::InstructionSet;
        match InstructionSet::best() {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Vnni($words) => $crate::with_words!(@run $words, $VECTORS = 1, $HEIGHT = 8, $kernel),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512($words) => $crate::with_words!(@run $words, $VECTORS = 1, $HEIGHT = 12, $kernel),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2($words) => $crate::with_words!(@run $words, $VECTORS = 2, $HEIGHT = 4, $kernel),
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon($words) => $crate::with_words!(@run $words, $VECTORS = 4, $HEIGHT = 4, $kernel),
            InstructionSet::Portable($words) => $crate::with_words!(@run $words, $VECTORS = 4, $HEIGHT = 2, $kernel),
        }
    }};
    (@run $words:ident, $VECTORS:ident = $vectors:literal, $HEIGHT:ident = $height:literal, $kernel:expr) => {{
        #[allow(dead_code)]
        const $VECTORS: usize = $vectors;
        #[allow(dead_code)]
        const $HEIGHT: usize = $height;
        $crate::cpu::simd::words::Words::run($words, $crate::cpu::simd::once(#[inline(always)] || $kernel))
    }};
}
