//! NEON with the dot product extension, which Arm's processors have had since 2017.

use bytemuck::cast;
use pulp::aarch64::Neon;

use super::{Vector, Words};
use crate::system::processor::dot_bytes;

#[derive(Clone, Copy)]
pub struct DotProduct(Neon);

impl DotProduct {
    pub fn new(simd: Neon) -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("dotprod").then_some(Self(simd))
    }
}

impl Words for DotProduct {
    type Simd = Neon;

    const LEFT_IS_SIGNED: bool = true;

    #[inline(always)]
    fn simd(self) -> Neon {
        self.0
    }

    #[inline(always)]
    fn dot(self, sums: Vector<Self>, left: Vector<Self>, right: Vector<Self>) -> Vector<Self> {
        // SAFETY: `new` found the extension.
        cast(unsafe { dot_bytes(cast(sums), cast(left), cast(right)) })
    }

    #[inline(always)]
    fn to_floats(self, integers: Vector<Self>) -> Vector<Self> {
        cast(self.0.neon.vcvtq_f32_s32(cast(integers)))
    }
}
