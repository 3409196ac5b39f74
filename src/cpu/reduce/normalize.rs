//! Layer normalisation.

use crate::context::Workers;
use crate::cpu::simd::fold::fold;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::vectorized;

/// Brings each row of `scale.len()` elements to mean zero and variance one, then scales and offsets it.
pub fn layer_norm<T: Float>(
    x: &[T],
    scale: &[T],
    offset: &[T],
    epsilon: T,
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let len = scale.len();
    workers.for_rows(out, len, size_of_val(x) / if len < 64 { 1 } else { 4 }, |first, out| {
        vectorized!(memory_bound T => {
            for (x, out) in x[first * len..].chunks(len).zip(out.chunks_mut(len)) {
                normalize_row(x, scale, offset, epsilon, out);
            }
        });
        Ok(())
    })
}

#[inline(always)]
fn normalize_row<T: Float>(x: &[T], scale: &[T], offset: &[T], epsilon: T, out: &mut [T]) {
    let count = T::from_i64(x.len() as i64);
    // Far from zero, the mean's rounding error may rival the spread. A second pass measures it.
    let rough_mean = sum(x, |x| x) / count;
    let correction = sum(x, |x| x - rough_mean) / count;
    let centred = |x: T| (x - rough_mean) - correction;
    let variance = sum(x, |x| centred(x) * centred(x)) / count;
    let factor = (variance + epsilon).sqrt().recip();
    for (((out, &x), &scale), &offset) in out.iter_mut().zip(x).zip(scale).zip(offset) {
        *out = centred(x) * factor * scale + offset;
    }
}

#[inline(always)]
fn sum<T: Float>(row: &[T], term: impl Fn(T) -> T) -> T {
    fold(row, T::ZERO, term, T::plus)
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, ArrayView1};
    use proptest::prelude::*;

    use super::*;
    use crate::cpu::testing::vector::*;

    proptest! {
        #![proptest_config(cases(100))]

        #[test]
        fn is_accurate_wherever_the_mean_lies(
            rows in 0..16usize, len in prop_oneof![0..40usize, 40..1300usize], threads in 1..4usize, seed: u64
        ) {
            let (mut random, mean) = (Random::new(seed), [0.0, -30.0, 1e5][seed as usize % 3]);
            let x: Vec<_> = random.floats::<f32>(rows * len, 1.0).iter().map(|x| x + mean).collect();
            let (scale, offset) = (random.floats(len, 2.0), random.floats(len, 1.0));
            let wide = |values: &[f32]| ArrayView1::from(values).mapv(f64::from);
            let plain = |row: Array1<f64>| (&row - row.mean().unwrap()) / (row.var(0.0) + 1e-5).sqrt();
            let expected = x.chunks(len.max(1)).flat_map(|row| plain(wide(row)) * wide(&scale) + wide(&offset));

            let mut out = vec![f32::NAN; x.len()];
            layer_norm(&x, &scale, &offset, 1e-5, &mut out, &Workers::new(threads)).unwrap();
            assert_close(&out, &expected.collect::<Vec<_>>(), 2e-6);
        }
    }
}
