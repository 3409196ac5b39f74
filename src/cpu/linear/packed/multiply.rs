//! Products whose right operand is packed.

use std::ops::Range;

use super::blocks::{Block, column_blocks, row_blocks};
use super::columns_in_cache;
use super::single_row::{STREAMS, multiply_row};
use super::stored::{Floats, StoredWeight};
use crate::context::{TASKS_PER_THREAD, Workers};
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::matmul::{ROWS, rows};
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, panel_columns, panel_count, panel_width, pieces, share};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::{has_many_registers, lane_count};
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::PackedLayout;
use crate::ir::geometry::Product;
use crate::tensor::Scratch;

/// With fewer rows than this for each thread, fetching the weights is most of the work.
const FEW_ROWS: usize = 12;

/// With this many panels for each thread, it matters little that some have one more.
const MANY_PANELS: usize = 8;

/// A task of this many rows repays fetching its weights again.
const MANY_ROWS: usize = 128;

/// A single row streams this many caches' worth of weights between checks for an interruption.
const STREAMED_CACHES: usize = 16;

#[derive(Clone, Copy)]
pub struct Multiplication<'a, T, W> {
    pub product: Product,
    pub layout: &'a PackedLayout,
    pub a: &'a [T],
    pub weights: &'a [W],
    /// Whether the sums start from what the output holds.
    pub accumulates: bool,
    pub epilogue: Epilogue<'a, T>,
}

impl<T: Float, W: StoredWeight<Float = T>> Multiplication<'_, T, W> {
    pub fn run(&self, out: &mut [T], workers: &Workers) -> Result<()> {
        let Self { product, layout, weights: packed, accumulates, epilogue, .. } = *self;
        let Product { m, k, n, transpose_a, .. } = product;
        if m == 0 {
            return Ok(());
        }
        let a = Matrix { values: self.a, step: if transpose_a { m } else { k }, transposed: transpose_a && m > 1 };
        let (down, across) = split::<T, W>(&product, layout, workers);
        if m == 1 && shares_better_by_depth::<T>(layout, across) {
            return self.run_by_depth(a, across, out, workers);
        }
        let own_rows = |index| share(m, 2, down, index);
        let own_panels = |index| share(panel_count::<T>(n), 1, across, index);
        let row_starts = (0..down).map(|index| own_rows(index).start);
        let column_starts = (0..across).map(|index| own_panels(index).start * panel_width::<T>());
        workers.for_parts(Target::new(out, n).grid(row_starts, column_starts), &|cell, out| {
            let a = a.from(own_rows(cell / across).start, 0);
            let (panels, depths) = (own_panels(cell % across), 0..k);
            Task { layout, a, packed, accumulates, epilogue, panels, depths }.run(out, workers)
        })
    }

    /// A single row, of which each task takes some blocks of the weights' rows.
    fn run_by_depth(&self, a: Matrix<T>, parts: usize, out: &mut [T], workers: &Workers) -> Result<()> {
        let Self { product: Product { k, n, .. }, layout, weights: packed, .. } = *self;
        let mut sums = Scratch::new(parts * n)?;
        workers.for_parts(sums.chunks_mut(n), &|index, sums| {
            let (panels, depths) = (0..panel_count::<T>(n), share(k, layout.block_rows, parts, index));
            let task = Task { layout, a, packed, accumulates: false, epilogue: Epilogue::NONE, panels, depths };
            task.run(Target::new(sums, n), workers)
        })?;
        if !self.accumulates {
            out.fill(T::ZERO);
        }
        for sums in sums.chunks(n) {
            out.iter_mut().zip(sums).for_each(|(total, &sum)| *total += sum);
        }
        self.epilogue.apply(out);
        Ok(())
    }
}

/// Whether the blocks of rows come out even between so many threads, while the few panels do not.
fn shares_better_by_depth<T>(layout: &PackedLayout, threads: usize) -> bool {
    let panels = panel_count::<T>(layout.columns);
    let are_panels_uneven = !panels.is_multiple_of(threads) && panels < MANY_PANELS * threads;
    are_panels_uneven && row_blocks(layout).count().is_multiple_of(threads)
}

/// Into how many parts to cut the rows of the result, and its columns.
fn split<T: Float, W: StoredWeight>(product: &Product, layout: &PackedLayout, workers: &Workers) -> (usize, usize) {
    let Product { m, k, n, .. } = *product;
    let cycles = ((m + 4) * n.div_ceil(lane_count::<T>())).saturating_mul(k) / 2;
    let most_tasks = workers.tasks_for(cycles);
    let threads = workers.threads().min(most_tasks);
    let panels = panel_count::<T>(n);
    if m < FEW_ROWS * threads {
        return (1, threads.min(panels));
    }
    // Spare tasks let a quick core make up for a slow one. Each group of columns is a pass over the rows anyway.
    let tasks_per_thread = (most_tasks / threads).min(TASKS_PER_THREAD);
    let groups = n.div_ceil(columns_in_cache::<W>(layout.block_rows));
    // With columns of its own, a thread fetches only its part of the weights. With rows of its own, it finds them in
    // its cache from the step before, and leaves them there for the next.
    let weights_outweigh_rows = k * n >= m.saturating_mul(k + n);
    if weights_outweigh_rows && (panels.is_multiple_of(threads) || panels >= MANY_PANELS * threads) {
        return (1, threads * (groups / threads).clamp(1, tasks_per_thread));
    }
    let across = groups.min(tasks_per_thread);
    let bands_per_thread = (tasks_per_thread / across).min(m / (threads * MANY_ROWS)).max(1);
    (threads * bands_per_thread, across)
}

/// There must be enough to prefetch a whole panel, which is wider with more registers. If a few more are all that
/// there are, they need no second pass, and narrow weights need not be kept once they are widened.
fn leading_rows(height: usize) -> usize {
    height.min(if height <= ROWS || has_many_registers() { ROWS } else { ROWS / 2 })
}

/// Some rows of the left operand times some panels.
struct Task<'a, T, W> {
    layout: &'a PackedLayout,
    a: Matrix<'a, T>,
    packed: &'a [W],
    accumulates: bool,
    epilogue: Epilogue<'a, T>,
    panels: Range<usize>,
    /// The rows of the weights that it sums over, which are whole blocks.
    depths: Range<usize>,
}

/// Neighbouring panels of one block.
struct Group<'a, W> {
    weights: &'a [W],
    /// The rows and the columns of the whole matrix that they hold.
    rows: Range<usize>,
    columns: Range<usize>,
}

impl<T: Float, W: StoredWeight<Float = T>> Task<'_, T, W> {
    /// A group of panels stays in the cache while the left operand passes over it.
    fn run(&self, mut out: Target<T>, workers: &Workers) -> Result<()> {
        let (height, first_column) = (out.size().0, self.panels.start * panel_width::<T>());
        let streams = height == 1 && !self.a.transposed;
        let mut groups = self.groups(streams).peekable();
        while let Some(group) = groups.next() {
            let out = out.part(0..height, group.columns.start - first_column..group.columns.end - first_column);
            if streams {
                self.stream(group, out, workers)?;
            } else {
                let next = groups.peek().map_or(&[][..], |next| next.weights);
                self.multiply_in_tiles(group, next, out, workers)?;
            }
        }
        Ok(())
    }

    /// Weights that only stream by need not fit in the cache, and longer streams are quicker.
    fn groups(&self, streams: bool) -> impl Iterator<Item = Group<'_, W>> {
        let panels_in_cache = columns_in_cache::<W>(self.layout.block_rows) / panel_width::<T>();
        let most_panels = if streams { STREAMED_CACHES * panels_in_cache } else { panels_in_cache };
        column_blocks::<T>(self.layout).flat_map(move |columns| {
            let own = self.panels_within(&columns);
            let count = own.len().div_ceil(most_panels);
            (0..count).flat_map(move |index| {
                let (columns, panels) = (columns.clone(), share(own.len(), STREAMS, count, index));
                row_blocks(self.layout).filter(|rows| self.depths.contains(&rows.start)).map(move |rows| {
                    self.group(
                        Block { rows, columns: columns.clone() },
                        own.start + panels.start..own.start + panels.end,
                    )
                })
            })
        })
    }

    /// Those of the task's panels that lie in a block of columns, counted from the start of the block.
    fn panels_within(&self, columns: &Range<usize>) -> Range<usize> {
        let first = columns.start / panel_width::<T>();
        let within = |panel: usize| panel.saturating_sub(first).min(panel_count::<T>(columns.len()));
        within(self.panels.start)..within(self.panels.end)
    }

    fn group(&self, block: Block, panels: Range<usize>) -> Group<'_, W> {
        let (depth, width) = (block.rows.len(), block.columns.len());
        let start = panels.start * panel_width::<T>();
        let end = if panels.end == panel_count::<T>(width) { width } else { panels.end * panel_width::<T>() };
        let weights = &self.packed[block.span(self.layout)][start * depth..end * depth];
        Group { weights, rows: block.rows, columns: block.columns.start + start..block.columns.start + end }
    }

    /// Whether the products with these rows of the weights are added to the output.
    fn adds(&self, rows: &Range<usize>) -> bool {
        self.accumulates || rows.start > self.depths.start
    }

    /// It applies once the sums are whole.
    fn epilogue_of(&self, rows: &Range<usize>, columns: Range<usize>) -> Epilogue<'_, T> {
        if rows.end == self.layout.rows { self.epilogue.of_columns(columns) } else { Epilogue::NONE }
    }

    /// For a single row. A last panel of another width is left to the tiles.
    fn stream(&self, Group { weights, rows, columns }: Group<W>, mut out: Target<T>, workers: &Workers) -> Result<()> {
        workers.check()?;
        let has_odd_panel = !columns.len().is_multiple_of(panel_width::<T>());
        let width = (panel_count::<T>(columns.len()) - usize::from(has_odd_panel)) * panel_width::<T>();
        let (full_panels, odd_panel) = weights.split_at(width * rows.len());
        if width > 0 {
            let results = &mut out.row(0)[..width];
            multiply_row(&self.a.values[rows.clone()], full_panels, self.adds(&rows), results, workers);
            self.epilogue_of(&rows, columns.start..columns.start + width).apply(results);
        }
        if !has_odd_panel {
            return Ok(());
        }
        let out = out.part(0..1, width..columns.len());
        self.multiply_in_tiles(
            Group { weights: odd_panel, rows, columns: columns.start + width..columns.end },
            &[],
            out,
            workers,
        )
    }

    /// The leading rows take one panel at a time, while the next is fetched. The others then find them all in the cache.
    fn multiply_in_tiles(&self, group: Group<W>, next: &[W], mut out: Target<T>, workers: &Workers) -> Result<()> {
        let ((height, width), depth) = (out.size(), group.rows.len());
        let (row_step, step) = self.a.strides();
        let row_offsets = rows(height.min(ROWS), row_step);
        let left = |rows: Range<usize>| {
            let values = self.a.from(rows.start, group.rows.start).values;
            Left { values, rows: &row_offsets[..rows.len()], runs: &[0], run_len: depth, step }
        };
        let (epilogue, accumulate) = (self.epilogue_of(&group.rows, group.columns.clone()), self.adds(&group.rows));

        let leading = leading_rows(height);
        let mut floats = Floats::new(group.weights, height > leading)?;
        let mut upcoming = Vec::new();
        for columns in panel_columns::<T>(width) {
            workers.check()?;
            let span = columns.start * depth..columns.end * depth;
            let later = if columns.end < width { &group.weights[span.end..] } else { next };
            upcoming.clear();
            upcoming.extend(pieces(&later[..later.len().min(span.len())]));
            let panel = Panels::dense(depth, columns.len(), floats.widen(span));
            let (epilogue, out) = (epilogue.of_columns(columns.clone()), out.part(0..leading, columns));
            tile::multiply_and_prefetch(&left(0..leading), &panel, accumulate, epilogue, out, &upcoming);
        }

        let panels = Panels::dense(depth, width, floats.all());
        for first in (leading..height).step_by(ROWS) {
            workers.check()?;
            let rows = first..height.min(first + ROWS);
            tile::multiply(&left(rows.clone()), &panels, accumulate, epilogue, out.part(rows, 0..width));
        }
        Ok(())
    }
}
