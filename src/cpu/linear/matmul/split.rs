//! Chooses how threads share one product.

use super::Operands;
use super::blocked::{FEW_ROWS, is_small};
use crate::context::{TASKS_PER_THREAD, Workers};
use crate::cpu::simd::lanes::lane_count;
use crate::cpu::simd::number::Float;

pub enum Split {
    /// Each task has a rectangle of the output.
    Grid { down: usize, across: usize },
    /// Each task has a range of the inner dimension, and their results are added.
    Depth(usize),
}

/// A thread with this many cycles of work has it in several tasks, in case its core is busy with something else.
const LONG_SHARE: usize = 8_000_000;

/// Streaming a part of `b`, or packing it, costs as much as multiplying this many more rows by it. Fetching a part of
/// `a` costs as much as this many more vectors of columns.
const ROWS_PER_STREAM: usize = 5;
const ROWS_PER_PACKING: usize = 24;
const VECTORS_PER_FETCH: usize = 2;

/// The cycles spent on waiting for the parts of a sum, and on adding each vector of them.
const JOIN: usize = 1500;
const JOIN_PER_VECTOR: usize = 6;

impl Split {
    pub fn choose<T: Float>(operands: &Operands<T>, workers: &Workers) -> Self {
        let (Operands { m, k, n, b, .. }, cycles) = (*operands, operands.cycles());
        let vectors = n.div_ceil(lane_count::<T>());
        let threads = workers.threads().min(workers.tasks_for(cycles));
        let tasks = threads * (cycles / (threads * LONG_SHARE)).clamp(1, TASKS_PER_THREAD);
        let rows_per_fetch = if m <= FEW_ROWS || is_small(b, k) { ROWS_PER_STREAM } else { ROWS_PER_PACKING };
        let task_cycles = |m: usize, k: usize, vectors: usize| {
            ((m + rows_per_fetch) * (vectors + VECTORS_PER_FETCH)).saturating_mul(k + 2) / 2
        };
        let grid = |down: usize| {
            let across = (tasks / down).min(vectors);
            let cycles = task_cycles(m.div_ceil(down), k, vectors.div_ceil(across));
            // With few rows the product is bound by memory, and streaming parts of rows is slower than whole ones.
            let waits = across > 1 && m <= FEW_ROWS && !b.transposed;
            (if waits { cycles + cycles / 2 } else { cycles }, across, down)
        };
        let (by_grid, across, down) = (2..=tasks.min(m.div_ceil(2))).map(grid).fold(grid(1), Ord::min);
        let by_depth = task_cycles(m, k.div_ceil(tasks), vectors) + JOIN + JOIN_PER_VECTOR * m * vectors;
        // The partial sums must be small beside the operands.
        let affordable = tasks * m * n <= (m + n) * k / 4;
        if affordable && by_depth < by_grid { Self::Depth(tasks) } else { Self::Grid { down, across } }
    }
}
