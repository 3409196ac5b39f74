//! The vector instructions of integer products. A vector holds two neighbouring rows of eight columns, in 16 bits.

use bytemuck::Pod;

pub const COLUMNS: usize = 8;

pub trait Pairs: Copy {
    type Vector: Pod;
    /// A running sum for each column.
    type Sums: Copy;

    fn no_sums(self) -> Self::Sums;

    /// The same pair for every column.
    fn splat(self, pair: [i16; 2]) -> Self::Vector;

    /// The two pairs of rows in a quad of weights, each byte flipped and less its column's zero point.
    fn widen(self, quad: &[u8], flip: u8, zeros: Self::Vector) -> [Self::Vector; 2];

    fn add_products(self, sums: Self::Sums, a: Self::Vector, b: Self::Vector) -> Self::Sums;

    fn totals(self, sums: Self::Sums) -> [i32; COLUMNS];
}

/// Plain loops for the compiler to vectorise. The two rows of a pair keep separate sums, which suits NEON's widening
/// multiply-add.
#[derive(Clone, Copy)]
pub struct Portable;

impl Pairs for Portable {
    type Vector = [i16; 2 * COLUMNS];
    type Sums = [i32; 2 * COLUMNS];

    #[inline(always)]
    fn no_sums(self) -> Self::Sums {
        [0; 2 * COLUMNS]
    }

    #[inline(always)]
    fn splat(self, pair: [i16; 2]) -> Self::Vector {
        bytemuck::cast([pair; COLUMNS])
    }

    #[inline(always)]
    fn widen(self, quad: &[u8], flip: u8, zeros: Self::Vector) -> [Self::Vector; 2] {
        let quad = &quad[..4 * COLUMNS];
        [0, 1].map(|odd| std::array::from_fn(|lane| i16::from(quad[2 * lane + odd] ^ flip) - zeros[lane]))
    }

    #[inline(always)]
    fn add_products(self, sums: Self::Sums, a: Self::Vector, b: Self::Vector) -> Self::Sums {
        std::array::from_fn(|lane| sums[lane].wrapping_add(i32::from(a[lane]) * i32::from(b[lane])))
    }

    #[inline(always)]
    fn totals(self, sums: Self::Sums) -> [i32; COLUMNS] {
        std::array::from_fn(|column| sums[2 * column].wrapping_add(sums[2 * column + 1]))
    }
}

#[cfg(target_arch = "x86_64")]
impl Pairs for pulp::x86::V3 {
    type Vector = std::arch::x86_64::__m256i;
    type Sums = std::arch::x86_64::__m256i;

    #[inline(always)]
    fn no_sums(self) -> Self::Sums {
        self.avx._mm256_setzero_si256()
    }

    #[inline(always)]
    fn splat(self, pair: [i16; 2]) -> Self::Vector {
        self.avx._mm256_set1_epi32(bytemuck::cast(pair))
    }

    #[inline(always)]
    fn widen(self, quad: &[u8], flip: u8, zeros: Self::Vector) -> [Self::Vector; 2] {
        let Self { avx, avx2, .. } = self;
        let bytes = avx2._mm256_xor_si256(bytemuck::pod_read_unaligned(quad), avx._mm256_set1_epi8(flip as i8));
        let even = avx2._mm256_and_si256(bytes, avx._mm256_set1_epi16(0xff));
        let odd = avx2._mm256_srli_epi16::<8>(bytes);
        [avx2._mm256_sub_epi16(even, zeros), avx2._mm256_sub_epi16(odd, zeros)]
    }

    #[inline(always)]
    fn add_products(self, sums: Self::Sums, a: Self::Vector, b: Self::Vector) -> Self::Sums {
        self.avx2._mm256_add_epi32(sums, self.avx2._mm256_madd_epi16(a, b))
    }

    #[inline(always)]
    fn totals(self, sums: Self::Sums) -> [i32; COLUMNS] {
        bytemuck::cast(sums)
    }
}
