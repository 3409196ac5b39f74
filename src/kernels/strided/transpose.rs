//! Copies a view whose contiguous axis is not its last, in tiles, so that both sides use whole cache lines.

use crate::context::{Disjoint, Workers};
use crate::error::Result;
use crate::kernels::axes::{Axes, Axis};
use crate::tensor::Element;

const TILE_ROWS: usize = 64;
const TILE_COLUMNS: usize = 64;

/// The result's axes are `before`, `rows`, `between` and `columns`. Neighbouring rows are neighbours in the source.
#[derive(Clone, Debug)]
pub struct Transpose {
    before: Axes,
    rows: usize,
    between: Axes,
    columns: Axis,
}

impl Transpose {
    pub fn of(axes: &Axes) -> Option<Self> {
        let (&columns, others) = axes.0.split_last()?;
        let rows = others.iter().rposition(|axis| axis.stride == 1)?;
        let (before, between) = (Axes(others[..rows].into()), Axes(others[rows + 1..].into()));
        let worthwhile = columns.stride.abs() > 1 && axes.count() > 0 && others[rows].size * columns.size >= 64;
        worthwhile.then_some(Self { before, rows: others[rows].size, between, columns })
    }

    pub fn run<T: Element>(&self, source: &[T], offset: isize, out: &mut [T], workers: &Workers) -> Result<()> {
        let Self { rows, columns, .. } = *self;
        let (between, cycles) = (self.between.count(), out.len() * size_of::<T>().max(4) / 4);
        // A tile that the matrix cuts short one way grows the other way.
        let height = (TILE_ROWS * TILE_COLUMNS / columns.size).next_multiple_of(16).max(TILE_ROWS);
        let width = (TILE_ROWS * TILE_COLUMNS / rows).next_multiple_of(16).max(TILE_COLUMNS);
        let (down, across) = (rows.div_ceil(height), columns.size.div_ceil(width));
        let tiles = self.before.count() * between * down * across;
        let tasks = workers.tasks_for(cycles).min(tiles);
        let out = Disjoint::new(out);
        workers.for_each(tasks, |task| {
            for tile in task * tiles / tasks..(task + 1) * tiles / tasks {
                let (matrix, row, column) =
                    (tile / across / down, tile / across % down * height, tile % across * width);
                let (outer, middle) = (matrix / between, matrix % between);
                let corner = offset + self.before.offset(outer) + self.between.offset(middle);
                let tile = Tile {
                    height: height.min(rows - row),
                    width: width.min(columns.size - column),
                    from: corner + row as isize + column as isize * columns.stride,
                    column_stride: columns.stride,
                    to: ((outer * rows + row) * between + middle) * columns.size + column,
                    row_stride: between * columns.size,
                };
                // SAFETY: each tile is copied once, and no two overlap in the result.
                unsafe { tile.copy(source, &out) };
            }
            Ok(())
        })
    }
}

/// Element `(row, column)` goes from `from + row + column * column_stride` to `to + row * row_stride + column`.
#[derive(Clone, Copy)]
struct Tile {
    height: usize,
    width: usize,
    from: isize,
    column_stride: isize,
    to: usize,
    row_stride: usize,
}

impl Tile {
    /// # Safety
    /// Nothing else may reach the tile's places in `out`.
    unsafe fn copy<T: Element>(self, source: &[T], out: &Disjoint<T>) {
        for row in 0..self.height {
            let start = self.to + row * self.row_stride;
            // SAFETY: this is a row of the tile.
            for (column, out) in (0..).zip(unsafe { out.part(start..start + self.width) }) {
                *out = source[(self.from + column * self.column_stride) as usize + row].clone();
            }
        }
    }
}
