//! Softmax and the cross-entropies, over rows of `classes` logits.
//!
//! A logit of negative infinity has probability zero. A row with NaN, with positive infinity or with no finite logit
//! gives NaN throughout.

#[cfg(test)]
mod tests;

use super::fold;
use super::math::{exp_of_negative, log};
use super::number::Float;
use super::simd::Simd;
use crate::context::{Disjoint, Workers};
use crate::error::Result;
use crate::{bail, vectorized};

/// Rows are taken in batches of at most this many, and of at most `BATCH_ELEMENTS` if that holds more than one.
const BATCH_ROWS: usize = 64;
const BATCH_ELEMENTS: usize = 2048;

/// Shorter rows than this are exponentiated a whole batch at a time, so that vectors are full.
const LONG: usize = 64;

pub fn softmax<T: Float>(classes: usize, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    for_batches(classes, x, out, workers, &|_, x, out, rows| {
        exponentiate(classes, x, out, rows);
        normalize(classes, out, rows);
    })
}

pub fn log_softmax<T: Float>(classes: usize, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    for_batches(classes, x, out, workers, &|_, x, out, rows| {
        exponentiate(classes, x, out, rows);
        take_logs(rows);
        write_log_probabilities(classes, x, out, rows);
    })
}

/// `backprop` is the softmax less the labels. A label of zero adds nothing to the loss, whatever its probability.
pub fn cross_entropy<T: Float>(
    classes: usize,
    logits: &[T],
    labels: &[T],
    loss: &mut [T],
    backprop: &mut [T],
    workers: &Workers,
) -> Result<()> {
    for_losses(classes, logits, loss, backprop, workers, &|first, x, loss, backprop, rows| {
        apply_labels(classes, x, &labels[first * classes..][..x.len()], loss, backprop, rows);
    })
}

/// [`cross_entropy`] with one class for each row.
pub fn sparse_cross_entropy<T: Float>(
    classes: usize,
    logits: &[T],
    labels: &[i64],
    loss: &mut [T],
    backprop: &mut [T],
    workers: &Workers,
) -> Result<()> {
    if let Some(label) = labels.iter().find(|&&label| !(0..classes as i64).contains(&label)) {
        bail!(Execution, "label {label} is outside the range [0, {classes})");
    }
    for_losses(classes, logits, loss, backprop, workers, &|first, x, loss, backprop, rows| {
        for (row, loss) in loss.iter_mut().enumerate() {
            let labelled = row * classes + labels[first + row] as usize;
            *loss = rows.sums[row] - (x[labelled] - rows.largest[row]);
            backprop[labelled] -= T::ONE;
        }
    })
}

/// What is known of each row of a batch.
struct Rows<T> {
    count: usize,
    largest: [T; BATCH_ROWS],
    /// The sums of `exp(x - largest)`, and after [`take_logs`] their logarithms.
    sums: [T; BATCH_ROWS],
}

/// `(first row, logits, out, rows)`
type BatchTask<'a, T> = dyn Fn(usize, &[T], &mut [T], &mut Rows<T>) + Sync + 'a;

fn for_batches<T: Float>(classes: usize, x: &[T], out: &mut [T], workers: &Workers, task: &BatchTask<T>) -> Result<()> {
    let cycles = size_of_val(x) / if classes < LONG { 1 } else { 3 };
    workers.for_rows(out, classes, cycles, |mut first, out| {
        let mut rows = Rows { count: 0, largest: [T::ZERO; BATCH_ROWS], sums: [T::ONE; BATCH_ROWS] };
        for out in out.chunks_mut((BATCH_ELEMENTS / classes).clamp(1, BATCH_ROWS) * classes) {
            rows.count = out.len() / classes;
            task(first, &x[first * classes..][..out.len()], out, &mut rows);
            first += rows.count;
        }
        Ok(())
    })
}

/// `(first row, logits, loss, probabilities, rows with logarithms)`
type LossTask<'a, T> = dyn Fn(usize, &[T], &mut [T], &mut [T], &Rows<T>) + Sync + 'a;

fn for_losses<T: Float>(
    classes: usize,
    logits: &[T],
    loss: &mut [T],
    backprop: &mut [T],
    workers: &Workers,
    task: &LossTask<T>,
) -> Result<()> {
    if classes == 0 {
        loss.fill(T::ZERO);
    }
    let loss = Disjoint::new(loss);
    for_batches(classes, logits, backprop, workers, &|first, x, backprop, rows| {
        exponentiate(classes, x, backprop, rows);
        normalize(classes, backprop, rows);
        take_logs(rows);
        // SAFETY: no two batches share a row.
        task(first, x, unsafe { loss.part(first..first + rows.count) }, backprop, rows);
    })
}

vectorized! {
    /// Writes `exp(x - largest)`, and fills in `rows`.
    fn exponentiate<S, T: Float>(classes: usize, x: &[T], out: &mut [T], rows: &mut Rows<T>) {
        for ((x, out), largest) in x.chunks(classes).zip(out.chunks_mut(classes)).zip(&mut rows.largest) {
            *largest = fold::largest(x, T::LOWEST, |x| x);
            if classes < LONG {
                out.iter_mut().zip(x).for_each(|(out, &x)| *out = x - *largest);
            } else {
                exponentiate_row::<S, T>(x, *largest, out);
            }
        }
        if classes < LONG {
            for out in out.iter_mut() {
                *out = exp_of_negative::<S, T>(*out);
            }
        }
        for (out, sum) in out.chunks(classes).zip(&mut rows.sums) {
            *sum = fold::sum(out, |x| x);
        }
    }
}

#[inline(always)]
fn exponentiate_row<S: Simd, T: Float>(x: &[T], largest: T, out: &mut [T]) {
    for (out, &x) in out.iter_mut().zip(x) {
        *out = exp_of_negative::<S, T>(x - largest);
    }
}

vectorized! {
    fn normalize<S, T: Float>(classes: usize, out: &mut [T], rows: &Rows<T>) {
        for (out, sum) in out.chunks_mut(classes).zip(&rows.sums) {
            let scale = sum.recip();
            out.iter_mut().for_each(|out| *out *= scale);
        }
    }
}

vectorized! {
    fn take_logs<S, T: Float>(rows: &mut Rows<T>) {
        for sum in &mut rows.sums[..rows.count] {
            *sum = log::<S, T>(*sum);
        }
    }
}

vectorized! {
    fn write_log_probabilities<S, T: Float>(classes: usize, x: &[T], out: &mut [T], rows: &Rows<T>) {
        for (row, (x, out)) in x.chunks(classes).zip(out.chunks_mut(classes)).enumerate() {
            let (largest, log_sum) = (rows.largest[row], rows.sums[row]);
            out.iter_mut().zip(x).for_each(|(out, &x)| *out = (x - largest) - log_sum);
        }
    }
}

vectorized! {
    fn apply_labels<S, T: Float>(classes: usize, x: &[T], labels: &[T], loss: &mut [T], backprop: &mut [T], rows: &Rows<T>) {
        let mut terms = [T::ZERO; 256];
        for (row, loss) in loss.iter_mut().enumerate() {
            let (largest, log_sum) = (rows.largest[row], rows.sums[row]);
            let (x, labels) = (&x[row * classes..][..classes], &labels[row * classes..][..classes]);
            *loss = T::ZERO;
            for (x, labels) in x.chunks(256).zip(labels.chunks(256)) {
                for ((term, &x), &label) in terms.iter_mut().zip(x).zip(labels) {
                    let surprise = log_sum - (x - largest);
                    *term = if (label == T::ZERO) & (surprise == T::HIGHEST) { T::ZERO } else { label * surprise };
                }
                *loss += fold::sum(&terms[..x.len()], |x| x);
            }
        }
        backprop.iter_mut().zip(labels).for_each(|(probability, &label)| *probability -= label);
    }
}
