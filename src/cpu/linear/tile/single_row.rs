//! One row times dense panels. Each weight is used once, so the work is to keep memory streaming.

use pulp::Simd;

use super::panels::{Panels, Strips, panel_vectors};
use super::{Left, Row, multiply};
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;
use crate::system::CACHE_LINE;
use crate::system::processor::prefetch;
use crate::vectorized;

/// So many rows of a panel have sums of their own, which hides the latency of a multiply-add.
const UNROLLED: usize = 4;
const PREFETCH_BYTES: usize = 2048;

/// Writes `factors` times `right` to `out`, or adds it to what is there.
pub fn multiply_row<T: Float>(factors: &[T], right: &Panels<T>, accumulate: bool, out: &mut [T]) {
    let (body_out, tail_out) = out.split_at_mut(right.body.count * right.body.width);
    vectorized!(simd => multiply_full_panels(Lanes::new(simd), factors, &right.body, accumulate, body_out));
    if right.tail.count > 0 {
        let (tail, columns) = right.part(right.body.count..right.count());
        let left = Left { values: factors, rows: &[Row::default()], runs: &[0], run_len: factors.len(), step: 1 };
        multiply(&left, &tail, accumulate, Epilogue::NONE, Target::new(tail_out, columns.len()));
    }
}

#[inline(always)]
fn multiply_full_panels<S: Simd, T: Float>(
    lanes: Lanes<S, T>,
    factors: &[T],
    panels: &Strips<T>,
    accumulate: bool,
    out: &mut [T],
) {
    let vector = Lanes::<S, T>::COUNT;
    let width = panel_vectors::<S>() * vector;
    let (factor_groups, last_factors) = factors.as_chunks::<UNROLLED>();
    for (panel, out) in panels.values.chunks_exact(factors.len() * width).zip(out.chunks_exact_mut(width)) {
        let mut sums = [[lanes.zero(); 4]; UNROLLED];
        let row_groups = panel.chunks_exact(UNROLLED * width);
        let last_rows = row_groups.remainder().chunks_exact(width);
        for (rows, factors) in row_groups.zip(factor_groups) {
            for line in (0..size_of_val(rows)).step_by(CACHE_LINE) {
                prefetch(rows.as_ptr().wrapping_byte_add(PREFETCH_BYTES + line));
            }
            for (row, sums) in sums.iter_mut().enumerate() {
                add_row(lanes, factors[row], &rows[row * width..], sums);
            }
        }
        for (row, &factor) in last_rows.zip(last_factors) {
            add_row(lanes, factor, row, &mut sums[0]);
        }
        for (at, out) in out.chunks_exact_mut(vector).enumerate() {
            let total = lanes.add(lanes.add(sums[0][at], sums[1][at]), lanes.add(sums[2][at], sums[3][at]));
            let total = if accumulate { lanes.add(total, lanes.load(out)) } else { total };
            lanes.store(out, total);
        }
    }
}

#[inline(always)]
fn add_row<S: Simd, T: Float>(lanes: Lanes<S, T>, factor: T, row: &[T], sums: &mut [S::f32s; 4]) {
    let factor = lanes.splat(factor);
    for (at, sum) in sums.iter_mut().enumerate().take(panel_vectors::<S>()) {
        *sum = lanes.mul_add(factor, lanes.load(&row[at * Lanes::<S, T>::COUNT..]), *sum);
    }
}
