//! Softmax and the cross-entropies, over rows of `classes` logits.
//!
//! A logit of negative infinity has probability zero. A row with NaN, with positive infinity or with no finite logit
//! gives NaN throughout.

mod narrow;
#[cfg(test)]
mod tests;
mod wide;

use crate::context::Workers;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::{bail, vectorized};

pub fn softmax<T: Float>(classes: usize, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    run(classes, x, Wanted::Probabilities, &mut [], out, workers)
}

pub fn log_softmax<T: Float>(classes: usize, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    run(classes, x, Wanted::Logarithms, &mut [], out, workers)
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
    if classes == 0 {
        loss.fill(T::ZERO);
    }
    run(classes, logits, Wanted::Loss(labels), loss, backprop, workers)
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
    run(classes, logits, Wanted::SparseLoss(labels), loss, backprop, workers)
}

#[derive(Clone, Copy)]
enum Wanted<'a, T> {
    Probabilities,
    Logarithms,
    Loss(&'a [T]),
    SparseLoss(&'a [i64]),
}

fn run<T: Float>(
    classes: usize,
    x: &[T],
    wanted: Wanted<T>,
    loss: &mut [T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    let is_narrow = classes <= narrow::MOST_CLASSES;
    let rows = (out.len() / classes).div_ceil(workers.tasks_for(size_of_val(x) / if is_narrow { 1 } else { 2 }));
    let mut losses = loss.chunks_mut(rows);
    let parts = out.chunks_mut(rows * classes).map(|out| (out, losses.next().unwrap_or_default()));
    workers.for_parts(parts, &|part, (out, loss)| {
        let (first, x) = (part * rows, &x[part * rows * classes..][..out.len()]);
        let wanted = match wanted {
            Wanted::Loss(labels) => Wanted::Loss(&labels[first * classes..]),
            Wanted::SparseLoss(labels) => Wanted::SparseLoss(&labels[first..]),
            other => other,
        };
        if is_narrow {
            vectorized!(simd => narrow::rows(simd, classes, x, wanted, loss, out))
        } else {
            vectorized!(simd => wide::rows(simd, classes, x, wanted, loss, out))
        }
        Ok(())
    })
}

/// One class's part of the loss.
#[inline(always)]
fn weighted<T: Float>(label: T, negative_log: T) -> T {
    if (label == T::ZERO) & (negative_log == T::HIGHEST) { T::ZERO } else { label * negative_log }
}
