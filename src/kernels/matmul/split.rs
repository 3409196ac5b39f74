//! Chooses how threads share one product.

use super::Operands;
use crate::context::Workers;
use crate::kernels::lanes::lane_count;
use crate::kernels::number::Float;

pub enum Split {
    /// Each task has a rectangle of the output.
    Grid { down: usize, across: usize },
    /// Each task has a range of the inner dimension, and their results are added.
    Depth(usize),
}

/// A thread with this many cycles of work has it in several tasks, in case its core is busy with something else.
const LONG_SHARE: usize = 8_000_000;

/// Fetching and packing a part of `b` costs as much as multiplying this many rows by it.
const ROWS_PER_FETCH: usize = 8;

/// The cycles spent on waiting for the parts of a sum, and on adding each vector of them.
const JOIN: usize = 1500;
const JOIN_PER_VECTOR: usize = 6;

impl Split {
    pub fn choose<T: Float>(operands: &Operands<T>, workers: &Workers) -> Self {
        let (Operands { m, k, n, .. }, cycles) = (*operands, operands.cycles());
        let vectors = n.div_ceil(lane_count::<T>());
        let threads = workers.threads().min(workers.tasks_for(cycles));
        let tasks = threads * (cycles / (threads * LONG_SHARE)).clamp(1, 4);
        // Twice the cycles of one task. Fetching `a` costs about as much as one more vector of columns.
        let cost = |m: usize, k: usize, vectors: usize| ((m + ROWS_PER_FETCH) * (vectors + 1)).saturating_mul(k + 2);
        let grid = |down: usize| (down, (tasks / down).min(vectors));
        let grid_cost = |(down, across): (usize, usize)| cost(m.div_ceil(down), k, vectors.div_ceil(across));
        let grids = (1..=tasks.min(m.div_ceil(2))).map(grid);
        let (down, across) = grids.min_by_key(|&grid| grid_cost(grid)).unwrap_or((1, 1));
        let by_depth = cost(m, k.div_ceil(tasks), vectors).saturating_add(2 * (JOIN + JOIN_PER_VECTOR * m * vectors));
        // The partial sums must be small beside the operands.
        let affordable = tasks * m * n <= (m + n) * k / 4;
        if affordable && by_depth < grid_cost((down, across)) {
            Self::Depth(tasks)
        } else {
            Self::Grid { down, across }
        }
    }
}
