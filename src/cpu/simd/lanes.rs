//! Vector registers of either float type, for kernels that decide themselves what stays in registers.

use std::marker::PhantomData;

use bytemuck::cast;
use pulp::{Arch, Simd};

use crate::cpu::simd::number::Float;
use crate::cpu::simd::{arch, has_fma};

/// How many elements the vectors of [`vectorized!`](crate::vectorized) hold. A power of two.
#[inline(always)]
pub fn lane_count<T>() -> usize {
    let bytes = match arch() {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(_) => 64,
        #[cfg(target_arch = "x86_64")]
        Arch::V3(_) => 32,
        _ => 16,
    };
    bytes / size_of::<T>()
}

/// Whether there are 32 vector registers, not 16.
#[inline(always)]
pub fn has_many_registers() -> bool {
    match arch() {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(_) => true,
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(_) => true,
        _ => false,
    }
}

/// Operations on vectors of `T`. Vectors of either type are carried as `S::f32s`; the casts cost nothing.
#[derive(Clone, Copy)]
pub struct Lanes<S, T> {
    simd: S,
    element: PhantomData<T>,
}

impl<S: Simd, T: Float> Lanes<S, T> {
    pub const COUNT: usize = size_of::<S::f32s>() / size_of::<T>();
    const SINGLE: bool = size_of::<T>() == 4;

    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { simd, element: PhantomData }
    }

    #[inline(always)]
    pub fn zero(self) -> S::f32s {
        self.simd.splat_f32s(0.0)
    }

    #[inline(always)]
    pub fn splat(self, value: T) -> S::f32s {
        if Self::SINGLE { self.simd.splat_f32s(cast(value)) } else { cast(self.simd.splat_f64s(cast(value))) }
    }

    #[inline(always)]
    pub fn add(self, a: S::f32s, b: S::f32s) -> S::f32s {
        if Self::SINGLE { self.simd.add_f32s(a, b) } else { cast(self.simd.add_f64s(cast(a), cast(b))) }
    }

    #[inline(always)]
    pub fn sub(self, a: S::f32s, b: S::f32s) -> S::f32s {
        if Self::SINGLE { self.simd.sub_f32s(a, b) } else { cast(self.simd.sub_f64s(cast(a), cast(b))) }
    }

    #[inline(always)]
    pub fn mul(self, a: S::f32s, b: S::f32s) -> S::f32s {
        if Self::SINGLE { self.simd.mul_f32s(a, b) } else { cast(self.simd.mul_f64s(cast(a), cast(b))) }
    }

    #[inline(always)]
    pub fn mul_add(self, a: S::f32s, b: S::f32s, sum: S::f32s) -> S::f32s {
        match (Self::SINGLE, has_fma::<S>()) {
            (true, true) => self.simd.mul_add_f32s(a, b, sum),
            (true, false) => self.add(self.simd.mul_f32s(a, b), sum),
            (false, true) => cast(self.simd.mul_add_f64s(cast(a), cast(b), cast(sum))),
            (false, false) => self.add(cast(self.simd.mul_f64s(cast(a), cast(b))), sum),
        }
    }

    #[inline(always)]
    pub fn divide(self, a: S::f32s, b: S::f32s) -> S::f32s {
        if Self::SINGLE { self.simd.div_f32s(a, b) } else { cast(self.simd.div_f64s(cast(a), cast(b))) }
    }

    /// `b` where it is larger than `a`. So NaN in `a` is passed on.
    #[inline(always)]
    pub fn raise(self, a: S::f32s, b: S::f32s) -> S::f32s {
        let simd = self.simd;
        // AVX's maximum is just that, as it gives its second operand unless the first is larger.
        match (Self::SINGLE, cfg!(target_arch = "x86_64") && has_fma::<S>()) {
            (true, true) => simd.max_f32s(b, a),
            (false, true) => cast(simd.max_f64s(cast(b), cast(a))),
            (true, false) => simd.select_f32s(simd.less_than_f32s(a, b), b, a),
            (false, false) => cast(simd.select_f64s(simd.less_than_f64s(cast(a), cast(b)), cast(b), cast(a))),
        }
    }

    /// `b` where it is smaller than `a`, likewise.
    #[inline(always)]
    pub fn lower(self, a: S::f32s, b: S::f32s) -> S::f32s {
        let simd = self.simd;
        match (Self::SINGLE, cfg!(target_arch = "x86_64") && has_fma::<S>()) {
            (true, true) => simd.min_f32s(b, a),
            (false, true) => cast(simd.min_f64s(cast(b), cast(a))),
            (true, false) => simd.select_f32s(simd.less_than_f32s(b, a), b, a),
            (false, false) => cast(simd.select_f64s(simd.less_than_f64s(cast(b), cast(a)), cast(b), cast(a))),
        }
    }

    #[inline(always)]
    pub fn relu(self, a: S::f32s) -> S::f32s {
        self.raise(a, self.zero())
    }

    #[inline(always)]
    pub fn if_equal(self, a: S::f32s, b: S::f32s, then: S::f32s, otherwise: S::f32s) -> S::f32s {
        let simd = self.simd;
        if Self::SINGLE {
            simd.select_f32s(simd.equal_f32s(a, b), then, otherwise)
        } else {
            cast(simd.select_f64s(simd.equal_f64s(cast(a), cast(b)), cast(then), cast(otherwise)))
        }
    }

    #[inline(always)]
    pub fn sum(self, a: S::f32s) -> T {
        if Self::SINGLE { cast(self.simd.reduce_sum_f32s(a)) } else { cast(self.simd.reduce_sum_f64s(cast(a))) }
    }

    /// The first vector of `values`.
    #[inline(always)]
    pub fn load(self, values: &[T]) -> S::f32s {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..Self::COUNT]))
    }

    /// Where the vectors that cover `len` elements start. The last overlaps its neighbour, so one must fit.
    #[inline(always)]
    pub fn starts(self, len: usize) -> impl Iterator<Item = usize> + use<S, T> {
        (0..len.div_ceil(Self::COUNT)).map(move |index| (index * Self::COUNT).min(len - Self::COUNT))
    }

    #[inline(always)]
    pub fn store(self, values: &mut [T], vector: S::f32s) {
        bytemuck::cast_slice_mut(&mut values[..Self::COUNT]).copy_from_slice(bytemuck::bytes_of(&vector));
    }

    /// As much of a vector as `values` holds, then zeros.
    #[inline(always)]
    pub fn load_some(self, values: &[T]) -> S::f32s {
        self.simd.partial_load_f32s(bytemuck::cast_slice(values))
    }

    #[inline(always)]
    pub fn store_some(self, values: &mut [T], vector: S::f32s) {
        self.simd.partial_store_f32s(bytemuck::cast_slice_mut(values), vector)
    }
}
