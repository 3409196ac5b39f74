//! Products whose right operand is packed.

use std::ops::Range;

use super::blocks::{Block, column_blocks, row_blocks};
use super::columns_in_cache;
use super::single_row::{STREAMS, multiply_row};
use super::split::{Split, panels_in_group, shares_better_by_depth};
use super::stored::{StoredWeight, as_floats};
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::tile::{
    self, Left, Matrix, Panels, Region, TILE_HEIGHT, columns_of, panel_count, panel_width, share,
};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::PackedLayout;
use crate::ir::geometry::Product;
use crate::tensor::Scratch;

/// A single row streams this many caches' worth of weights between checks for an interruption.
const STREAMED_CACHES: usize = 16;

/// Fewer rows need all their time to prefetch the next weights.
const FEWEST_FETCHED_ROWS: usize = 48;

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
        let split = Split::choose::<T>(&product, layout, workers);
        if m == 1 && shares_better_by_depth::<T>(layout, split.column_shares) {
            return self.run_by_depth(a, split.column_shares, out, workers);
        }
        let task = |index: usize| {
            let (rows, panels) = split.cell(index);
            Task { layout, a: a.from(rows.start, 0), packed, accumulates, epilogue, panels, depths: 0..k }
        };
        let outs = split.cut(Target::new(out, n));
        let count = outs.len();
        workers.for_parts(outs, &|index, out| task(index).run(out, Some(&task((index + 1) % count)), workers))
    }

    /// A single row, of which each task takes some blocks of the weights' rows.
    fn run_by_depth(&self, a: Matrix<T>, parts: usize, out: &mut [T], workers: &Workers) -> Result<()> {
        let Self { product: Product { k, n, .. }, layout, weights: packed, .. } = *self;
        let mut sums = Scratch::new(parts * n)?;
        workers.for_parts(sums.chunks_mut(n), &|index, sums| {
            let (panels, depths) = (0..panel_count::<T>(n), share(k, layout.block_rows, parts, index));
            let task = Task { layout, a, packed, accumulates: false, epilogue: Epilogue::NONE, panels, depths };
            task.run(Target::new(sums, n), None, workers)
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
    fn run(&self, mut out: Target<T>, next: Option<&Self>, workers: &Workers) -> Result<()> {
        if out.size().0 > 1 || self.a.transposed {
            return self.multiply_rows(out, next, workers);
        }
        // Weights that only stream by need not fit in the cache, and longer streams are quicker.
        let most_panels = STREAMED_CACHES * columns_in_cache::<W>(self.layout.block_rows) / panel_width::<T>();
        for group in self.groups(most_panels, STREAMS) {
            let out = out.part(0..1, self.own_columns(&group));
            self.stream(group, out, workers)?;
        }
        Ok(())
    }

    /// The rows stay in the cache while the groups pass over them. Each group prefetches the one after it.
    fn multiply_rows(&self, mut out: Target<T>, next: Option<&Self>, workers: &Workers) -> Result<()> {
        let (height, most_panels) = (out.size().0, panels_in_group::<T>(self.layout.block_rows));
        let mut groups = self.groups(most_panels, 1).peekable();
        while let Some(group) = groups.next() {
            workers.check()?;
            let first_of_next = || next?.groups(most_panels, 1).next().map(|group| group.weights);
            let upcoming = groups.peek().map(|group| group.weights).or_else(first_of_next).unwrap_or_default();
            let out = out.part(0..height, self.own_columns(&group));
            self.multiply_in_tiles(&group, out, upcoming)?;
        }
        Ok(())
    }

    /// A group's columns, counted from the task's first.
    fn own_columns(&self, group: &Group<W>) -> Range<usize> {
        let first = self.panels.start * panel_width::<T>();
        group.columns.start - first..group.columns.end - first
    }

    /// Its panels in the order in which they are stored, in groups of whole sets.
    fn groups(&self, most_panels: usize, set: usize) -> impl Iterator<Item = Group<'_, W>> {
        column_blocks::<T>(self.layout).flat_map(move |columns| {
            let own = self.panels_within(&columns);
            let count = own.len().div_ceil(most_panels);
            row_blocks(self.layout).filter(|rows| self.depths.contains(&rows.start)).flat_map(move |rows| {
                let (columns, own) = (columns.clone(), own.clone());
                (0..count).map(move |index| {
                    let panels = share(own.len(), set, count, index);
                    let block = Block { rows: rows.clone(), columns: columns.clone() };
                    self.group(block, own.start + panels.start..own.start + panels.end)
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
        let (depth, Range { start, end }) = (block.rows.len(), columns_of::<T>(panels, block.columns.len()));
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
        let group = Group { weights: odd_panel, rows, columns: columns.start + width..columns.end };
        self.multiply_in_tiles(&group, out, &[])
    }

    fn multiply_in_tiles(&self, group: &Group<W>, out: Target<T>, upcoming: &[W]) -> Result<()> {
        let depth = group.rows.len();
        let left = Left::of(self.a.from(0, group.rows.start), out.size().0, depth);
        let mut widened = None;
        let panels = Panels::dense(depth, group.columns.len(), as_floats(group.weights, &mut widened)?);
        let epilogue = self.epilogue_of(&group.rows, group.columns.clone());
        let upcoming = [self.rows_to_fetch(group, out.size().0), Region::of(upcoming)];
        tile::multiply_and_prefetch(&left, &panels, self.adds(&group.rows), epilogue, out, &upcoming);
        Ok(())
    }

    /// The first group to pass over some rows finds them outside the cache, and so fetches ahead of its own tiles.
    fn rows_to_fetch(&self, group: &Group<W>, height: usize) -> Region {
        if height < FEWEST_FETCHED_ROWS || self.own_columns(group).start > 0 {
            return Region::default();
        }
        self.a.from(TILE_HEIGHT, group.rows.start).region(height - TILE_HEIGHT, group.rows.len())
    }
}
