//! Products whose right operand is a constant, and so is packed into panels once for all runs.

use super::Epilogue;
use super::blocked::{DEPTH, FEW_ROWS, ROWS, depths, rows};
use crate::context::Workers;
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, block_bytes, panel_width, share};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::lane_count;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::geometry::Product;

/// With more rows than this, packing in each run costs too little to be worth a second copy of the weights.
const MOST_ROWS: usize = 1024;

/// Fewer rows read the weights where they lie.
pub fn is_profitable(&Product { m, k, n, transpose_a, .. }: &Product) -> bool {
    !transpose_a
        && (FEW_ROWS + 1..=MOST_ROWS).contains(&m)
        && (32..=super::DEEPEST).contains(&k)
        && n >= 32
        && k * n >= 1 << 13
}

pub fn pack<T: Float>(&Product { k, n, transpose_b, .. }: &Product, b: &[T], out: &mut [T]) {
    let b = Matrix { values: b, step: if transpose_b { k } else { n }, transposed: transpose_b };
    for (start, depth) in depths(k, DEPTH) {
        Panels::pack(b.from(start, 0), depth, n, &mut out[Panels::<T>::packed_len(start, n)..]);
    }
}

pub fn multiply<T: Float>(
    &Product { m, k, n, .. }: &Product,
    a: &[T],
    packed: &[T],
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let weights = |start, depth| Panels::packed(depth, n, &packed[Panels::<T>::packed_len(start, n)..]);
    let (count, cycles) = (weights(0, 0).count(), (m * n.div_ceil(lane_count::<T>())).saturating_mul(k) / 2);
    let tasks = workers.threads().min(workers.tasks_for(cycles));
    // With columns of its own, a thread fetches only its part of the weights.
    let by_columns = n >= m && (count.is_multiple_of(tasks) || count >= 8 * tasks);
    let (down, across) = if by_columns { (1, tasks) } else { (tasks.min(m / 2), 1) };
    let (own_rows, own_panels) = (|index| share(m, 2, down, index), |index| share(count, 1, across, index));
    let first_column = |index| own_panels(index).start * panel_width::<T>();
    let cells = Target::new(out, n).grid((0..down).map(|at| own_rows(at).start), (0..across).map(first_column));
    workers.for_parts(cells, &|cell, mut out| {
        let (own_rows, own_panels, skipped) =
            (own_rows(cell / across), own_panels(cell % across), first_column(cell % across));
        let (rows, height) = (rows(own_rows.len().min(ROWS), k), own_rows.len());
        let blocks = (own_panels.len() * panel_width::<T>() * k.min(DEPTH) * size_of::<T>()).div_ceil(block_bytes());
        for block in (0..blocks).map(|block| share(own_panels.len(), 1, blocks, block)) {
            for (start, depth) in depths(k, DEPTH) {
                let (panels, columns) =
                    weights(start, depth).part(own_panels.start + block.start..own_panels.start + block.end);
                let epilogue = if start + depth == k { epilogue.of_columns(columns.clone()) } else { Epilogue::NONE };
                for first in (0..height).step_by(ROWS) {
                    workers.check()?;
                    let (values, rows) =
                        (&a[(own_rows.start + first) * k + start..], &rows[..ROWS.min(height - first)]);
                    let left = Left { values, rows, runs: &[0], run_len: depth, step: 1 };
                    let out = out.part(first..height, columns.start - skipped..columns.end - skipped);
                    tile::multiply(&left, &panels, start > 0, epilogue, out);
                }
            }
        }
        Ok(())
    })
}
