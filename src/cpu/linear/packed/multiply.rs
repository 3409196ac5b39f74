//! Products whose right operand is packed.

use std::ops::Range;

use super::blocks::{Block, column_blocks, row_blocks};
use super::columns_in_cache;
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::matmul::{ROWS, rows};
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, STREAMS, panel_count, panel_width, share};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::lane_count;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::PackedLayout;
use crate::ir::geometry::Product;

/// With fewer rows than this for each thread, fetching the weights is most of the work.
const FEW_ROWS: usize = 12;

/// A task of this many rows repays fetching all of the weights, so taller products get spare tasks.
const MANY_ROWS: usize = 512;

pub fn multiply<T: Float>(
    product: &Product,
    layout: &PackedLayout,
    a: &[T],
    packed: &[T],
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let Product { m, k, n, transpose_a, .. } = *product;
    if m == 0 {
        return Ok(());
    }
    let a = Matrix { values: a, step: if transpose_a { m } else { k }, transposed: transpose_a && m > 1 };
    let (down, across) = split::<T>(product, workers);
    let own_rows = |index| share(m, 2, down, index);
    let own_panels = |index| share(panel_count::<T>(n), 1, across, index);
    let row_starts = (0..down).map(|index| own_rows(index).start);
    let column_starts = (0..across).map(|index| own_panels(index).start * panel_width::<T>());
    workers.for_parts(Target::new(out, n).grid(row_starts, column_starts), &|cell, out| {
        let a = a.from(own_rows(cell / across).start, 0);
        Task { layout, a, packed, epilogue, panels: own_panels(cell % across) }.run(out, workers)
    })
}

/// Into how many parts to cut the rows of the result, and its columns.
fn split<T: Float>(&Product { m, k, n, .. }: &Product, workers: &Workers) -> (usize, usize) {
    let cycles = ((m + 4) * n.div_ceil(lane_count::<T>())).saturating_mul(k) / 2;
    let most_tasks = workers.tasks_for(cycles);
    let threads = workers.threads().min(most_tasks);
    let panels = panel_count::<T>(n);
    let divides_evenly = panels.is_multiple_of(threads) || panels >= 8 * threads;
    // With columns of its own, a thread fetches only its part of the weights.
    if m < FEW_ROWS * threads || (n >= m && divides_evenly) {
        return (1, threads.min(panels));
    }
    let tasks_per_thread = (most_tasks.min(m / MANY_ROWS) / threads).max(1);
    (threads * tasks_per_thread, 1)
}

/// Some rows of the left operand times some panels.
struct Task<'a, T> {
    layout: &'a PackedLayout,
    a: Matrix<'a, T>,
    packed: &'a [T],
    epilogue: Epilogue<'a, T>,
    panels: Range<usize>,
}

impl<T: Float> Task<'_, T> {
    fn run(&self, mut out: Target<T>, workers: &Workers) -> Result<()> {
        let panels_in_cache = columns_in_cache(self.layout.format, self.layout.block_rows) / panel_width::<T>();
        for columns in column_blocks::<T>(self.layout) {
            let own = self.panels_within(&columns);
            let groups = own.len().div_ceil(panels_in_cache);
            for group in (0..groups).map(|group| share(own.len(), STREAMS, groups, group)) {
                self.multiply_group(&columns, own.start + group.start..own.start + group.end, &mut out, workers)?;
            }
        }
        Ok(())
    }

    /// Those of the task's panels that lie in a block of columns, counted from the start of the block.
    fn panels_within(&self, columns: &Range<usize>) -> Range<usize> {
        let first = columns.start / panel_width::<T>();
        let within = |panel: usize| panel.saturating_sub(first).min(panel_count::<T>(columns.len()));
        within(self.panels.start)..within(self.panels.end)
    }

    /// A group of panels stays in the cache, one block of rows at a time, while the left operand passes over it.
    fn multiply_group(
        &self,
        columns: &Range<usize>,
        group: Range<usize>,
        out: &mut Target<T>,
        workers: &Workers,
    ) -> Result<()> {
        let height = out.size().0;
        let first_own_column = self.panels.start * panel_width::<T>();
        let (row_step, step) = self.a.strides();
        let row_offsets = rows(height.min(ROWS), row_step);
        for depths in row_blocks(self.layout) {
            let block = Block { rows: depths.clone(), columns: columns.clone() };
            let all_panels = Panels::dense(depths.len(), columns.len(), &self.packed[block.span(self.layout)]);
            let (panels, in_block) = all_panels.part(group.clone());
            let in_matrix = columns.start + in_block.start..columns.start + in_block.end;
            let in_task = in_matrix.start - first_own_column..in_matrix.end - first_own_column;
            let accumulate = depths.start > 0;
            let is_last = depths.end == self.layout.rows;
            let epilogue = if is_last { self.epilogue.of_columns(in_matrix) } else { Epilogue::NONE };
            for first in (0..height).step_by(ROWS) {
                workers.check()?;
                let values = self.a.from(first, depths.start).values;
                let mut out = out.part(first..height, in_task.clone());
                if height == 1 && step == 1 {
                    tile::multiply_row(&values[..depths.len()], &panels, accumulate, out.row(0));
                    epilogue.apply(out.row(0));
                } else {
                    let rows = &row_offsets[..ROWS.min(height - first)];
                    let left = Left { values, rows, runs: &[0], run_len: depths.len(), step };
                    tile::multiply(&left, &panels, accumulate, epilogue, out);
                }
            }
        }
        Ok(())
    }
}
