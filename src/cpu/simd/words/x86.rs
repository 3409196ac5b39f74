//! AVX2 and AVX-512, whose products of bytes saturate, and VNNI, whose products do not.

use bytemuck::cast;
use pulp::Simd;
use pulp::x86::{V3, V4};

use super::{Vector, Words};

/// Defines [`Words::run`] for a type whose values prove that the processor has these features.
macro_rules! run_with {
    ($features:literal) => {
        #[inline(always)]
        fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
            #[target_feature(enable = $features)]
            fn with_features<R>(kernel: impl FnOnce() -> R) -> R {
                kernel()
            }
            // SAFETY: `self` was made only once they had been detected.
            unsafe { with_features(kernel) }
        }
    };
}

/// Words as pairs of int16, whose products are exact where those of bytes are not.
pub trait Halves: Words {
    /// The sum of each lane's two products.
    fn multiply_halves(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self>;

    /// The same sums. The compiler would otherwise regroup a tile's additions, and then run out of registers.
    fn in_order(self, sums: Vector<Self>) -> Vector<Self>;

    /// The lower byte of each half, as uint16.
    #[inline(always)]
    fn low_bytes(self, words: Vector<Self>) -> Vector<Self> {
        self.bits(words, 0, 0x00ff_00ff)
    }

    /// The upper byte of each half, as uint16.
    fn high_bytes(self, words: Vector<Self>) -> Vector<Self>;

    /// The upper byte of each half, as int16.
    fn signed_high_bytes(self, words: Vector<Self>) -> Vector<Self>;

    #[inline(always)]
    fn add_halves(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self> {
        cast(self.simd().add_u16s(cast(a), cast(b)))
    }

    #[inline(always)]
    fn subtract_halves(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self> {
        cast(self.simd().sub_u16s(cast(a), cast(b)))
    }
}

macro_rules! saturating {
    (
        $simd:ty, $features:literal, $vector:ident in $register:ident,
        $integers:ident.$maddubs:ident.$madd:ident.$shift:ident.$signed_shift:ident, $floats:ident.$convert:ident
    ) => {
        impl Words for $simd {
            type Simd = Self;

            run_with!($features);

            #[inline(always)]
            fn simd(self) -> Self {
                self
            }

            #[inline(always)]
            fn dot(self, sums: Vector<Self>, left: Vector<Self>, right: Vector<Self>) -> Vector<Self> {
                self.in_order(self.add(sums, self.total(cast(self.$integers.$maddubs(cast(left), cast(right))))))
            }

            #[inline(always)]
            fn dot_partial(self, partial: Vector<Self>, left: Vector<Self>, right: Vector<Self>) -> Vector<Self> {
                self.in_order(self.add_halves(partial, cast(self.$integers.$maddubs(cast(left), cast(right)))))
            }

            #[inline(always)]
            fn total(self, partial: Vector<Self>) -> Vector<Self> {
                self.multiply_halves(partial, self.splat(0x0001_0001))
            }

            #[inline(always)]
            fn to_floats(self, integers: Vector<Self>) -> Vector<Self> {
                cast(self.$floats.$convert(cast(integers)))
            }
        }

        impl Halves for $simd {
            #[inline(always)]
            fn multiply_halves(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self> {
                cast(self.$integers.$madd(cast(a), cast(b)))
            }

            #[inline(always)]
            fn in_order(self, sums: Vector<Self>) -> Vector<Self> {
                #[target_feature(enable = $features)]
                #[inline]
                fn opaque(mut sums: std::arch::x86_64::$vector) -> std::arch::x86_64::$vector {
                    // SAFETY: it has no instruction.
                    unsafe { std::arch::asm!("/* {} */", inout($register) sums, options(nomem, nostack, preserves_flags)) };
                    sums
                }
                // SAFETY: `self` was made only once the features had been detected.
                cast(unsafe { opaque(cast(sums)) })
            }

            #[inline(always)]
            fn high_bytes(self, words: Vector<Self>) -> Vector<Self> {
                cast(self.$integers.$shift::<8>(cast(words)))
            }

            #[inline(always)]
            fn signed_high_bytes(self, words: Vector<Self>) -> Vector<Self> {
                cast(self.$integers.$signed_shift::<8>(cast(words)))
            }
        }
    };
}

saturating! {
    V3, "avx2,fma", __m256i in ymm_reg,
    avx2._mm256_maddubs_epi16._mm256_madd_epi16._mm256_srli_epi16._mm256_srai_epi16, avx._mm256_cvtepi32_ps
}

saturating! {
    V4, "avx512f,avx512bw,avx512dq,avx512vl", __m512i in zmm_reg,
    avx512bw._mm512_maddubs_epi16._mm512_madd_epi16._mm512_srli_epi16._mm512_srai_epi16, avx512f._mm512_cvtepi32_ps
}

#[derive(Clone, Copy)]
pub struct Vnni(V4);

impl Vnni {
    pub fn new(simd: V4) -> Option<Self> {
        (is_x86_feature_detected!("avx512vnni") && !crate::cpu::simd::is_limited()).then_some(Self(simd))
    }
}

impl Words for Vnni {
    type Simd = V4;

    run_with!("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni");

    #[inline(always)]
    fn simd(self) -> V4 {
        self.0
    }

    #[inline(always)]
    fn dot(self, sums: Vector<Self>, left: Vector<Self>, right: Vector<Self>) -> Vector<Self> {
        // SAFETY: `new` found VNNI.
        cast(unsafe { std::arch::x86_64::_mm512_dpbusd_epi32(cast(sums), cast(left), cast(right)) })
    }

    #[inline(always)]
    fn to_floats(self, integers: Vector<Self>) -> Vector<Self> {
        self.0.to_floats(integers)
    }
}
