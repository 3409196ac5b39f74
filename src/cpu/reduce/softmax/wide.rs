//! Rows long enough to fill vectors.

use super::{Wanted, weighted};
use crate::cpu::simd::Simd;
use crate::cpu::simd::fold;
use crate::cpu::simd::math::{exp_of_negative, log};
use crate::cpu::simd::number::Float;

/// Every row is at least this long.
const STEP: usize = 16;

#[inline(always)]
pub fn rows<S: Simd, T: Float>(_: S, classes: usize, x: &[T], wanted: Wanted<T>, loss: &mut [T], out: &mut [T]) {
    for (row, (x, out)) in x.chunks(classes).zip(out.chunks_mut(classes)).enumerate() {
        let largest = fold::largest(x);
        exponentiate::<S, T>(x, largest, out);
        let sum = fold::sum(out, |power| power);
        if let Wanted::Logarithms = wanted {
            let log_sum = log::<S, T>(sum);
            out.iter_mut().zip(x).for_each(|(out, &x)| *out = (x - largest) - log_sum);
            continue;
        }
        let scale = sum.recip();
        if let Wanted::Loss(labels) = wanted {
            loss[row] = apply_labels(x, largest, log::<S, T>(sum), scale, &labels[row * classes..], out);
            continue;
        }
        out.iter_mut().for_each(|out| *out *= scale);
        if let Wanted::SparseLoss(labels) = wanted {
            let class = labels[row] as usize;
            loss[row] = log::<S, T>(sum) - (x[class] - largest);
            out[class] -= T::ONE;
        }
    }
}

/// Turns the powers in `out` into the gradient, and gives the loss.
#[inline(always)]
fn apply_labels<T: Float>(x: &[T], largest: T, log_sum: T, scale: T, labels: &[T], out: &mut [T]) -> T {
    const PART: usize = 256;
    let (mut terms, mut loss) = ([T::ZERO; PART], 0.0);
    for ((x, labels), out) in x.chunks(PART).zip(labels.chunks(PART)).zip(out.chunks_mut(PART)) {
        terms[..fold::LANES].fill(T::ZERO);
        for (((term, out), &x), &label) in terms.iter_mut().zip(out).zip(x).zip(labels) {
            *term = weighted(label, log_sum - (x - largest));
            *out = *out * scale - label;
        }
        loss += fold::sum(&terms[..x.len().max(fold::LANES)], |term| term).convert::<f64>();
    }
    T::from_f64(loss)
}

/// A last step that overlaps the others spares a scalar loop over the rest.
#[inline(always)]
fn exponentiate<S: Simd, T: Float>(x: &[T], largest: T, out: &mut [T]) {
    let mut part = 0..x.len() / STEP * STEP;
    loop {
        for (out, &x) in out[part.clone()].iter_mut().zip(&x[part.clone()]) {
            *out = exp_of_negative::<S, T>(x - largest);
        }
        if part.end == x.len() {
            return;
        }
        part = x.len() - STEP..x.len();
    }
}
