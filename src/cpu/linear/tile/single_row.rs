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

/// So many panels, far apart, are read side by side. Memory gives several streams faster than one, and their separate
/// sums hide the latency of a multiply-add.
pub const STREAMS: usize = 4;
const PREFETCH_BYTES: usize = 512;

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
    let rounds = panels.count.div_ceil(STREAMS);
    for round in 0..rounds {
        let panel_of = |stream: usize| round + stream * rounds;
        // A stream that has run out of panels reads the last one again, and its sums are dropped.
        let rows_of = |stream| {
            let start = panel_of(stream).min(panels.count - 1) * panels.pitch;
            panels.values[start..][..factors.len() * width].chunks_exact(width)
        };
        let rows = rows_of(0).zip(rows_of(1)).zip(rows_of(2).zip(rows_of(3)));
        let mut sums = [[lanes.zero(); 4]; STREAMS];
        for (&factor, ((first, second), (third, fourth))) in factors.iter().zip(rows) {
            let factor = lanes.splat(factor);
            for (sums, row) in sums.iter_mut().zip([first, second, third, fourth]) {
                add_row(lanes, factor, row, sums);
            }
        }
        for (stream, sums) in sums.into_iter().enumerate().filter(|&(stream, _)| panel_of(stream) < panels.count) {
            for (sum, out) in sums.into_iter().zip(out[panel_of(stream) * width..][..width].chunks_exact_mut(vector)) {
                let total = if accumulate { lanes.add(sum, lanes.load(out)) } else { sum };
                lanes.store(out, total);
            }
        }
    }
}

#[inline(always)]
fn add_row<S: Simd, T: Float>(lanes: Lanes<S, T>, factor: S::f32s, row: &[T], sums: &mut [S::f32s; 4]) {
    for line in (0..size_of_val(row)).step_by(CACHE_LINE) {
        prefetch(row.as_ptr().wrapping_byte_add(PREFETCH_BYTES + line));
    }
    for (sum, weights) in sums.iter_mut().zip(row.chunks_exact(Lanes::<S, T>::COUNT)) {
        *sum = lanes.mul_add(factor, lanes.load(weights), *sum);
    }
}
