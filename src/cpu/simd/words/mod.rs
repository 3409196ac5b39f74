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

    /// Whether [`Self::dot`] sums its products by twos in 16 bits first, and so is exact only for small operands.
    const SATURATES: bool = false;

    /// Whether the left operand of [`Self::dot`] is int8, and not uint8.
    const LEFT_IS_SIGNED: bool = false;

    fn simd(self) -> Self::Simd;

    /// Adds to each lane the products of its four bytes. Those of `right` are int8.
    fn dot(self, sums: Vector<Self>, left: Vector<Self>, right: Vector<Self>) -> Vector<Self>;

    /// As [`Self::dot`], for bytes below 16 and bytes from -127 to 127. Up to eight calls may add to one partial sum.
    #[inline(always)]
    fn dot_nibbles(self, partial: Vector<Self>, nibbles: Vector<Self>, bytes: Vector<Self>) -> Vector<Self> {
        self.dot(partial, nibbles, bytes)
    }

    /// A partial sum of [`Self::dot_nibbles`], as int32.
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

/// The same byte in each place of a word.
#[inline(always)]
pub const fn each_byte(byte: u8) -> u32 {
    u32::from_ne_bytes([byte; 4])
}

/// As [`vectorized!`](crate::vectorized), for a kernel that takes [`Words`]. `VECTORS` of them make a line, and the sums
/// of `HEIGHT` lines fit in the registers.
#[macro_export]
macro_rules! with_words {
    (|$words:ident, $VECTORS:ident, $HEIGHT:ident| $kernel:expr) => {
        match $crate::cpu::simd::arch() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4(simd) => match $crate::cpu::simd::words::x86::Vnni::new(simd) {
                Some($words) => $crate::with_words!(@in simd, $VECTORS = 1, $HEIGHT = 12, $kernel),
                None => {
                    let $words = simd;
                    $crate::with_words!(@in simd, $VECTORS = 1, $HEIGHT = 12, $kernel)
                }
            },
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($words) => $crate::with_words!(@in $words, $VECTORS = 2, $HEIGHT = 4, $kernel),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon(simd) if std::arch::is_aarch64_feature_detected!("dotprod") => {
                let $words = $crate::cpu::simd::words::neon::DotProduct::new(simd).expect("it was detected");
                $crate::with_words!(@in simd, $VECTORS = 4, $HEIGHT = 4, $kernel)
            }
            _ => {
                let $words = $crate::cpu::simd::words::Portable;
                $crate::with_words!(@in pulp::Scalar128b, $VECTORS = 4, $HEIGHT = 2, $kernel)
            }
        }
    };
    (@in $simd:expr, $VECTORS:ident = $vectors:literal, $HEIGHT:ident = $height:literal, $kernel:expr) => {{
        const $VECTORS: usize = $vectors;
        #[allow(dead_code)]
        const $HEIGHT: usize = $height;
        pulp::Simd::vectorize($simd, $crate::cpu::simd::once(#[inline(always)] || $kernel))
    }};
}
