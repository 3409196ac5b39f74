//! Products whose right operand is rearranged once and used many times, as a loop's weights are.
//!
//! It is stored as strips of [`Product::STRIP`] columns, each a contiguous matrix, with zeros after the last column.

use super::Epilogue;
use super::blocked::{DEPTH, ROWS, depths, rows};
use crate::context::Workers;
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, share};
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::cpu::simd::lanes::lane_count;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::geometry::Product;

const STRIP: usize = Product::STRIP;

pub fn pack<T: Float>(
    &Product { k, n, transpose_b, .. }: &Product,
    b: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    workers.for_rows(out, k * STRIP, b.len(), |first, strips| {
        for (column, strip) in (first * STRIP..).step_by(STRIP).zip(strips.chunks_exact_mut(k * STRIP)) {
            let width = STRIP.min(n - column);
            if width < STRIP {
                strip.fill(T::ZERO);
            }
            if transpose_b {
                transpose(&b[column * k..], k, Target::new(strip, STRIP).part(0..k, 0..width));
            } else {
                let rows = strip.chunks_exact_mut(STRIP).zip(b.chunks_exact(n));
                rows.for_each(|(to, from)| to[..width].copy_from_slice(&from[column..][..width]));
            }
        }
        Ok(())
    })
}

pub fn multiply<T: Float>(
    &Product { m, k, n, transpose_a, .. }: &Product,
    a: &[T],
    packed: &[T],
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let a = Matrix { values: a, step: if transpose_a { m } else { k }, transposed: transpose_a };
    let tasks =
        workers.threads().min(workers.tasks_for(((m + 4) * n.div_ceil(lane_count::<T>())).saturating_mul(k) / 2));
    // With columns of its own, each thread keeps only a part of the weights in its cache.
    let strips = n.div_ceil(STRIP);
    let is_even = n.is_multiple_of(STRIP * tasks) || strips >= 4 * tasks || m < 12 * tasks;
    let (down, across) = if is_even { (1, tasks.min(strips)) } else { (tasks, 1) };
    let (own_rows, own_columns) = (|index| share(m, 2, down, index), |index| share(n, STRIP, across, index));
    let cells =
        Target::new(out, n).grid((0..down).map(|at| own_rows(at).start), (0..across).map(|at| own_columns(at).start));
    let (row_step, step) = a.strides();
    workers.for_parts(cells, &|cell, mut out| {
        let (own_rows, own_columns) = (own_rows(cell / across), own_columns(cell % across));
        let (rows, a) = (rows(own_rows.len().min(ROWS), row_step), a.from(own_rows.start, 0));
        for columns in own_columns.clone().step_by(STRIP).map(|first| first..n.min(first + STRIP)) {
            let strip = Matrix::row_major(&packed[columns.start * k..], STRIP);
            for (start, depth) in depths(k, 2 * DEPTH) {
                let panels = Panels::in_place(strip.from(start, 0), depth, columns.len()).expect("strips are whole");
                let epilogue = if start + depth == k { epilogue.of_columns(columns.clone()) } else { Epilogue::NONE };
                for first in (0..own_rows.len()).step_by(ROWS) {
                    workers.check()?;
                    let (values, rows) = (a.from(first, start).values, &rows[..ROWS.min(own_rows.len() - first)]);
                    let out = out.part(first..own_rows.len(), columns.start - own_columns.start..own_columns.len());
                    tile::multiply(
                        &Left { values, rows, runs: &[0], run_len: depth, step },
                        &panels,
                        start > 0,
                        epilogue,
                        out,
                    );
                }
            }
        }
        Ok(())
    })
}
