//! Pairwise coupling, by the second method of Wu, Lin and Weng (2004), "Probability estimates for multi-class
//! classification by pairwise coupling". It stops where libsvm does, so that the probabilities are the same.

use crate::context::Workers;
use crate::error::Result;
use crate::tensor::Scratch;

const MOST_SWEEPS: usize = 100;

/// Divided by the number of classes.
const TOLERANCE: f64 = 0.005;

pub fn cycles(pairs: usize) -> usize {
    pairs.saturating_mul(30)
}

/// `pairs` has a square for each row of `out`. Its entry (i, j) is the chance of class i, given that it is i or j.
pub fn couple(pairs: &[f64], classes: usize, out: &mut [f64], workers: &Workers) -> Result<()> {
    workers.for_rows(out, classes, cycles(pairs.len()), |first, rows| {
        let mut quadratic = Scratch::new(classes * classes)?;
        let mut gradient = Scratch::new(classes)?;
        for (chances, square) in rows.chunks_exact_mut(classes).zip(pairs.chunks_exact(classes * classes).skip(first)) {
            fill_quadratic(square, classes, &mut quadratic);
            minimize(&quadratic, chances, &mut gradient);
        }
        Ok(())
    })
}

/// The matrix Q for which pᵀQp is the disagreement between the chances p and the pairs.
fn fill_quadratic(pairs: &[f64], classes: usize, quadratic: &mut [f64]) {
    for (i, row) in quadratic.chunks_exact_mut(classes).enumerate() {
        row[i] = 0.0;
        for j in (0..classes).filter(|&j| j != i) {
            let loses = pairs[j * classes + i];
            row[i] += loses * loses;
            row[j] = -loses * pairs[i * classes + j];
        }
    }
}

/// Coordinate descent on pᵀQp, over chances that sum to 1. At the minimum, every element of Qp is equal.
fn minimize(quadratic: &[f64], chances: &mut [f64], gradient: &mut [f64]) {
    let classes = chances.len();
    let rows = || quadratic.chunks_exact(classes);
    chances.fill(1.0 / classes as f64);
    for (slope, row) in gradient.iter_mut().zip(rows()) {
        *slope = dot(row, chances);
    }
    for _ in 0..MOST_SWEEPS {
        let level = dot(chances, gradient);
        if gradient.iter().all(|slope| (slope - level).abs() < TOLERANCE / classes as f64) {
            break;
        }
        for (class, row) in rows().enumerate() {
            let step = (dot(chances, gradient) - gradient[class]) / row[class];
            chances[class] += step;
            for ((chance, slope), entry) in chances.iter_mut().zip(gradient.iter_mut()).zip(row) {
                *chance /= 1.0 + step;
                *slope = (*slope + step * entry) / (1.0 + step);
            }
        }
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
