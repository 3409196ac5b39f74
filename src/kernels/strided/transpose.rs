//! Copies a view whose contiguous axis is not its last, in tiles, so that both sides use whole cache lines.

use super::tile::{BLOCK, Tile};
use crate::context::{Disjoint, Workers};
use crate::error::Result;
use crate::kernels::axes::{Axes, Axis};
use crate::tensor::{Element, Scratch};

/// From this many bytes on, tiles pass through a buffer. Rows far apart compete for the same few places in the
/// caches, and so each is best touched once.
const BUFFERED_FROM: usize = 512 << 10;

/// A result of this many bytes would push its source out of the caches, and is written past them.
const STREAMED_FROM: usize = 12 << 20;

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
        let worthwhile =
            columns.stride.unsigned_abs() > 1 && axes.count() > 0 && others[rows].size * columns.size >= 64;
        worthwhile.then_some(Self { before, rows: others[rows].size, between, columns })
    }

    /// For any element but text, since it copies bits.
    pub fn run<T: Element>(&self, source: &[T], offset: isize, out: &mut [T], workers: &Workers) -> Result<()> {
        let (Self { rows, columns, .. }, between, bytes) = (self, self.between.count(), size_of_val(out));
        assert!(!std::mem::needs_drop::<T>() && out.len() == self.before.count() * rows * between * columns.size);
        let buffered = bytes >= BUFFERED_FROM && columns.size.min(*rows) > 4 * BLOCK;
        let streamed = bytes >= STREAMED_FROM;
        let side = if streamed { 1024 } else { 512 } / size_of::<T>().max(4);
        // A tile that the matrix cuts short one way grows the other way.
        let extent = |across: usize| (side * side / 4 / across).next_multiple_of(16).max(side);
        let (height, width) = (extent(columns.size).min(*rows), extent(*rows).min(columns.size));
        let (down, across) = (rows.div_ceil(height), columns.size.div_ceil(width));
        let tiles = self.before.count() * between * down * across;
        let tasks = workers.tasks_for(bytes.max(4 * out.len()) / if streamed { 2 } else { 6 }).min(tiles);
        let out = Disjoint::new(out);
        workers.for_each(tasks, |task| {
            let padded_width = width.next_multiple_of(32) + 64 / size_of::<T>();
            let mut buffer =
                buffered.then(|| Scratch::<u8>::new(height * padded_width * size_of::<T>())).transpose()?;
            for tile in task * tiles / tasks..(task + 1) * tiles / tasks {
                let (matrix, row, column) =
                    (tile / across / down, tile / across % down * height, tile % across * width);
                let (outer, middle) = (matrix / between, matrix % between);
                let corner = offset + self.before.offset(outer) + self.between.offset(middle);
                let first = corner + row as isize + column as isize * columns.stride;
                let tile =
                    Tile::new(source, first, columns.stride, height.min(rows - row), width.min(columns.size - column));
                let to = ((outer * rows + row) * between + middle) * columns.size + column;
                // SAFETY: the tiles partition a result of the length asserted above, and each is copied once. The
                // buffer is aligned to a cache line, and holds `height` padded rows.
                unsafe {
                    let (to, stride) = (out.as_mut_ptr().add(to), between * columns.size);
                    match &mut buffer {
                        Some(buffer) => {
                            tile.copy_through(buffer.as_mut_ptr().cast(), padded_width, to, stride, streamed)
                        }
                        None => tile.copy(to, stride),
                    }
                }
            }
            Ok(())
        })
    }
}
