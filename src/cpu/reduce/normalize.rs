//! Layer normalisation with its gradient, and RMS normalisation.

use crate::context::Workers;
use crate::cpu::elementwise::{Partial, Share};
use crate::cpu::simd::fold::fold;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::Totals;
use crate::tensor::{Buffer, Scratch};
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
        vectorized!(_simd => for (x, out) in x[first * len..].chunks(len).zip(out.chunks_mut(len)) {
            normalize_row(x, scale, offset, epsilon, out);
        });
        Ok(())
    })
}

/// Divides each row by the root of its mean square, and scales it.
pub fn rms_norm(
    x: &[f32],
    width: usize,
    scale: Option<&[f32]>,
    epsilon: f32,
    out: &mut [f32],
    workers: &Workers,
) -> Result<()> {
    workers.for_rows(out, width, x.len() / 2, |first, out| {
        vectorized!(memory_bound f32 => for (x, out) in x[first * width..].chunks(width).zip(out.chunks_mut(width)) {
            let factor = (sum(x, |x| x * x) / width as f32 + epsilon).sqrt().recip();
            out.iter_mut().zip(x).for_each(|(out, &x)| *out = x * factor);
            out.iter_mut().zip(scale.unwrap_or_default()).for_each(|(out, &scale)| *out *= scale);
        });
        Ok(())
    })
}

/// The gradients of the values and of the scale, given that of the result.
pub fn layer_norm_gradient<T: Float>(
    [x, scale, grad]: [&[T]; 3],
    epsilon: T,
    x_grad: &mut [T],
    scale_grad: &mut Buffer,
    workers: &Workers,
) -> Result<()> {
    let len = scale.len().max(1);
    let share = (x.len() / len).div_ceil(workers.tasks_for(size_of_val(x) / 2)).max(1) * len;
    let mut shares = Vec::from_iter(x.chunks(share).map(|_| None));
    workers.for_parts(x_grad.chunks_mut(share).zip(&mut shares), &|task, (x_grad, closed)| {
        let mut partial = Partial::new(Totals::OfColumns { width: len }, T::DTYPE, &(0..share))?;
        let terms = &mut Scratch::<T>::new(len)?[..];
        for (first, x_grad) in (task * share..).step_by(len).zip(x_grad.chunks_mut(len)) {
            let (x, grad, terms) = (&x[first..][..len], &grad[first..][..len], &mut *terms);
            vectorized!(_simd => row_gradient(x, scale, grad, epsilon, x_grad, terms));
            partial.add(0, bytemuck::cast_slice(terms));
        }
        *closed = Some(partial.close());
        Ok(())
    })?;
    Share::add_up(shares.iter().flatten(), scale_grad)
}

/// What takes the row's mean from an element, and the reciprocal of the row's standard deviation.
#[inline(always)]
fn normalizer<T: Float>(x: &[T], epsilon: T) -> (impl Fn(T) -> T + use<T>, T) {
    let count = T::from_i64(x.len() as i64);
    let rough_mean = sum(x, |x| x) / count;
    let mut variance = sum(x, |x| square(x - rough_mean)) / count;
    let mut correction = T::ZERO;
    // Far from zero, the mean's rounding error may rival the spread. Another pass measures it.
    if square(rough_mean) > variance {
        correction = sum(x, |x| x - rough_mean) / count;
        variance = sum(x, |x| square((x - rough_mean) - correction)) / count;
    }
    (move |x: T| (x - rough_mean) - correction, (variance + epsilon).sqrt().recip())
}

#[inline(always)]
fn square<T: Float>(x: T) -> T {
    x * x
}

#[inline(always)]
fn normalize_row<T: Float>(x: &[T], scale: &[T], offset: &[T], epsilon: T, out: &mut [T]) {
    let (centred, factor) = normalizer(x, epsilon);
    for (((out, &x), &scale), &offset) in out.iter_mut().zip(x).zip(scale).zip(offset) {
        *out = centred(x) * factor * scale + offset;
    }
}

/// `terms` gets the row's part in the scale's gradient.
#[inline(always)]
fn row_gradient<T: Float>(x: &[T], scale: &[T], grad: &[T], epsilon: T, x_grad: &mut [T], terms: &mut [T]) {
    let ((centred, factor), count) = (normalizer(x, epsilon), T::from_i64(x.len() as i64));
    for (((term, weighted), &x), (&grad, &scale)) in
        terms.iter_mut().zip(&mut *x_grad).zip(x).zip(grad.iter().zip(scale))
    {
        *term = grad * (centred(x) * factor);
        *weighted = *term * scale;
    }
    let along = sum(x_grad, |x| x) / count * factor;
    x_grad.iter_mut().zip(grad).zip(scale).for_each(|((scaled, &grad), &scale)| *scaled = grad * scale);
    let mean = sum(x_grad, |x| x) / count;
    x_grad.iter_mut().zip(x).for_each(|(scaled, &x)| *scaled = (*scaled - mean - centred(x) * along) * factor);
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
