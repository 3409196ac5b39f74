//! Orthonormal rows, for the orthogonal initializer.

use crate::context::Context;
use crate::error::Result;

/// Modified Gram-Schmidt. In float64 it keeps a random matrix orthogonal far beyond float32's precision.
pub fn gram_schmidt(mut rest: &mut [f64], width: usize, context: &Context) -> Result<()> {
    while let Some((row, later)) = rest.split_at_mut_checked(width) {
        context.workers.check()?;
        let norm = dot(row, row).sqrt();
        row.iter_mut().for_each(|value| *value /= norm);
        for other in later.chunks_exact_mut(width) {
            let share = dot(row, other);
            other.iter_mut().zip(&*row).for_each(|(value, along)| *value -= share * along);
        }
        rest = later;
    }
    Ok(())
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    ndarray::aview1(left).dot(&ndarray::aview1(right))
}
