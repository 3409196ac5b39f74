//! Problems and plain references for the tests of reductions, softmax and strided copies.

use ndarray::ArrayViewD;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::cpu::simd::number::Float;
use crate::tensor::Number;

pub fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 64, ..Config::default() }
}

pub struct Random(rand_mt::Mt64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(rand_mt::Mt64::new(seed))
    }

    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn fraction(&mut self) -> f64 {
        self.bits() as f64 / u64::MAX as f64
    }

    pub fn floats<T: Float>(&mut self, len: usize, limit: f64) -> Vec<T> {
        (0..len).map(|_| T::from_f64((2.0 * self.fraction() - 1.0) * limit)).collect()
    }

    /// Whole numbers, whose sums are exact in any order.
    pub fn whole<T: Number>(&mut self, len: usize, limit: u64) -> Vec<T> {
        (0..len).map(|_| T::from_i64((self.bits() % (2 * limit + 1)) as i64 - limit as i64)).collect()
    }

    /// Puts the `odd` values in none, a few or most of the places.
    pub fn sprinkle<T: Copy>(&mut self, values: &mut [T], odd: &[T]) {
        for _ in 0..[0, 1, 3, values.len() * 3][self.bits() as usize % 4].min(values.len() * 3) {
            values[self.bits() as usize % values.len()] = odd[self.bits() as usize % odd.len()];
        }
    }
}

/// Shapes of up to `most` elements, with axes of every order of length.
pub fn shapes(most: usize) -> impl Strategy<Value = Vec<usize>> {
    let sizes = prop_oneof![1 => Just(0), 24 => 1..6usize, 12 => 6..70usize, 6 => 70..700usize, 4 => 700..most];
    prop::collection::vec(sizes, 0..6).prop_map(move |mut shape| {
        while shape.iter().map(|&size| size.max(1)).product::<usize>() > most {
            *shape.iter_mut().max().unwrap() /= 2;
        }
        shape
    })
}

/// A shape, and the axes to reduce.
pub fn reductions(most: usize) -> impl Strategy<Value = (Vec<usize>, Vec<bool>)> {
    (shapes(most), any::<[bool; 6]>()).prop_map(|(shape, reduced)| (shape.clone(), reduced[..shape.len()].to_vec()))
}

/// For each element of a reduction's result, its terms in row-major order.
pub fn terms<T: Copy>(x: &[T], shape: &[usize], reduced: &[bool]) -> Vec<Vec<T>> {
    let (folded, kept): (Vec<_>, Vec<_>) = (0..shape.len()).partition(|&axis| reduced[axis]);
    let [len, count] = [&folded, &kept].map(|axes| axes.iter().map(|&axis| shape[axis]).product());
    let moved = ArrayViewD::from_shape(shape, x).unwrap().permuted_axes([kept, folded].concat());
    let mut moved = moved.iter().copied();
    (0..count).map(|_| moved.by_ref().take(len).collect()).collect()
}

/// Each element is within `tolerance` times the larger of one and the expected value.
#[track_caller]
pub fn assert_close<T: Number>(actual: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, &expected)) in actual.iter().zip(expected).enumerate() {
        let actual: f64 = actual.convert();
        let near = expected.is_finite() && (actual - expected).abs() <= tolerance * expected.abs().max(1.0);
        assert!(
            near || actual == expected || (actual.is_nan() && expected.is_nan()),
            "{actual} != {expected} at {index}"
        );
    }
}
