//! Greedy non-maximum suppression.

use crate::context::Workers;
use crate::error::Result;
use crate::tensor::memory;

pub struct Limits {
    pub most_boxes: usize,
    /// A box is suppressed if its intersection over union with a better one is greater.
    pub overlap: f32,
    /// A box must score more.
    pub score: Option<f32>,
}

#[derive(Clone, Copy)]
struct Rectangle {
    low: [f32; 2],
    high: [f32; 2],
}

impl Rectangle {
    /// From either pair of opposite corners. One with a NaN is empty.
    fn new(corners: [f32; 4]) -> Self {
        let [y1, x1, y2, x2] = corners;
        Self { low: [y1.min(y2), x1.min(x2)], high: [y1.max(y2), x1.max(x2)] }
    }

    fn area(&self) -> f32 {
        (self.high[0] - self.low[0]) * (self.high[1] - self.low[1])
    }

    /// NaN, which exceeds no limit, if both are empty.
    fn intersection_over_union(&self, other: &Self) -> f32 {
        let shared =
            |axis: usize| (self.high[axis].min(other.high[axis]) - self.low[axis].max(other.low[axis])).max(0.0);
        let intersection = shared(0) * shared(1);
        intersection / (self.area() + other.area() - intersection)
    }
}

/// The positions of the boxes that score enough, best first. Ties keep their order, and NaN comes last.
fn ranked(scores: &[f32], least: Option<f32>) -> Result<Vec<usize>> {
    let mut order = memory::vec_with_capacity(scores.len())?;
    order.extend((0..scores.len()).filter(|&at| least.is_none_or(|least| scores[at] > least)));
    // Adding 0 makes -0 equal to 0.
    let key = |at: usize| scores[at].max(f32::NEG_INFINITY) + 0.0;
    order.sort_by(|&a, &b| key(b).total_cmp(&key(a)));
    Ok(order)
}

/// The positions of the boxes that are kept, best first.
pub fn select(boxes: &[[f32; 4]], scores: &[f32], limits: &Limits, workers: &Workers) -> Result<Vec<usize>> {
    let mut positions = Vec::new();
    let mut kept = Vec::new();
    for at in ranked(scores, limits.score)? {
        if kept.len() == limits.most_boxes {
            break;
        }
        workers.check()?;
        let candidate = Rectangle::new(boxes[at]);
        if !kept.iter().any(|better| candidate.intersection_over_union(better) > limits.overlap) {
            positions.push(at);
            kept.push(candidate);
        }
    }
    Ok(positions)
}
