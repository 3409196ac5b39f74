//! Loads and stores with fewer checks, for kernels in which the usual ones would take longer than the arithmetic.

use std::marker::PhantomData;

use pulp::Simd;

use super::lanes::Lanes;
use super::number::Float;

/// `N` vectors of a slice, which start `pitch` apart. Their bounds are checked once.
pub struct Spaced<S, Slice, const N: usize> {
    values: Slice,
    pitch: usize,
    simd: PhantomData<S>,
}

impl<S: Simd, T: Float> Lanes<S, T> {
    #[inline(always)]
    pub fn spaced<const N: usize>(self, values: &[T], pitch: usize) -> Spaced<S, &[T], N> {
        assert!(Self::extent(N, pitch) <= values.len());
        Spaced { values, pitch, simd: PhantomData }
    }

    #[inline(always)]
    pub fn spaced_mut<const N: usize>(self, values: &mut [T], pitch: usize) -> Spaced<S, &mut [T], N> {
        assert!(Self::extent(N, pitch) <= values.len());
        Spaced { values, pitch, simd: PhantomData }
    }

    #[inline(always)]
    fn extent(count: usize, pitch: usize) -> usize {
        pitch.saturating_mul(count - 1).saturating_add(Self::COUNT)
    }

    /// The vector at an offset, or zeros unless all of it is within `values`.
    #[inline(always)]
    pub fn load_or_zero(self, values: &[T], offset: usize) -> S::f32s {
        if offset < values.len().saturating_sub(Self::COUNT - 1) {
            // SAFETY: that was just checked, and any bits make a vector.
            unsafe { values.as_ptr().add(offset).cast::<S::f32s>().read_unaligned() }
        } else {
            self.zero()
        }
    }

    /// Does nothing unless all of the vector lands within `values`.
    #[inline(always)]
    pub fn store_if_within(self, values: &mut [T], offset: usize, vector: S::f32s) {
        if offset < values.len().saturating_sub(Self::COUNT - 1) {
            // SAFETY: that was just checked, and any bits make floats.
            unsafe { values.as_mut_ptr().add(offset).cast::<S::f32s>().write_unaligned(vector) }
        }
    }
}

impl<S: Simd, T: Float, const N: usize> Spaced<S, &[T], N> {
    #[inline(always)]
    pub fn load(&self, index: usize) -> S::f32s {
        assert!(index < N);
        // SAFETY: the last vector is within the slice, and any bits make a vector.
        unsafe { self.values.as_ptr().add(index * self.pitch).cast::<S::f32s>().read_unaligned() }
    }
}

impl<S: Simd, T: Float, const N: usize> Spaced<S, &mut [T], N> {
    #[inline(always)]
    pub fn store(&mut self, index: usize, vector: S::f32s) {
        assert!(index < N);
        // SAFETY: the last vector is within the slice, and any bits make floats.
        unsafe { self.values.as_mut_ptr().add(index * self.pitch).cast::<S::f32s>().write_unaligned(vector) }
    }
}
