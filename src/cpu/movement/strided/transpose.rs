//! Copies a view whose contiguous axis is not its last, in tiles, so that both sides use whole cache lines.

use crate::context::Workers;
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::copy_past_caches;
use crate::cpu::movement::transpose::transpose;
use crate::error::Result;
use crate::system::CACHE_LINE;
use crate::tensor::axes::{Axes, Axis};
use crate::tensor::{Buffer, Element};

/// From this many bytes on, tiles are staged in a buffer. Rows that are far apart map to the same cache sets, so each
/// should be touched only once.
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
        let worthwhile = columns.stride > 1 && axes.count() > 0 && others[rows].size * columns.size >= 64;
        worthwhile.then_some(Self { before, rows: others[rows].size, between, columns })
    }

    /// For any element but text.
    pub fn run<T: Element>(&self, source: &[T], offset: isize, out: &mut [T], workers: &Workers) -> Result<()> {
        let (&Self { rows, columns, .. }, bytes) = (self, size_of_val(out));
        let (buffered, streamed) = (bytes >= BUFFERED_FROM && columns.size.min(rows) > 32, bytes >= STREAMED_FROM);
        let side = if streamed { 1024 } else { 512 } / size_of::<T>().max(4);
        // A tile that the matrix cuts short one way grows the other way.
        let extent = |across: usize| (side * side / 4 / across).next_multiple_of(16).max(side);
        let tasks = workers.tasks_for(bytes.max(4 * out.len()) / if streamed { 2 } else { 6 });
        let down = Cuts::new(self.before.count(), rows, extent(columns.size), tasks);
        let across = Cuts::new(self.between.count(), columns.size, extent(rows), tasks.div_ceil(down.tasks));
        let cells = Target::new(out, self.between.count() * columns.size).grid(down.starts(), across.starts());
        workers.for_parts(cells, &|cell, mut out| {
            let padded = across.side.next_multiple_of(32) + CACHE_LINE / size_of::<T>();
            let mut buffer = buffered.then(|| Buffer::for_overwrite(T::DTYPE, down.side * padded)).transpose()?;
            for (outer, row, rows) in down.tiles(cell / across.tasks) {
                for (middle, column, places) in across.tiles(cell % across.tasks) {
                    let corner = offset + self.before.offset(outer) + self.between.offset(middle);
                    let (step, size) = (columns.stride as usize, (rows.len(), places.len()));
                    let (from, mut to) =
                        (&source[corner as usize + row + column * step..], out.part(rows.clone(), places));
                    let Some(buffer) = buffer.as_mut().map(Buffer::slice_mut::<T>) else {
                        transpose(from, step, to);
                        continue;
                    };
                    transpose(from, step, Target::new(buffer, padded).part(0..size.0, 0..size.1));
                    let lines = buffer.chunks(padded).zip(to.rows());
                    if streamed {
                        copy_past_caches(lines);
                    } else {
                        lines.for_each(|(from, to)| to.clone_from_slice(&from[..size.1]));
                    }
                }
            }
            Ok(())
        })
    }
}

/// One axis of the result: `matrices` runs of `len`, each cut into tiles of `side`, which `tasks` tasks share.
struct Cuts {
    matrices: usize,
    len: usize,
    side: usize,
    tasks: usize,
}

impl Cuts {
    fn new(matrices: usize, len: usize, side: usize, tasks: usize) -> Self {
        Self { matrices, len, side: side.min(len), tasks: tasks.min(matrices * len.div_ceil(side)) }
    }

    fn first_tile(&self, task: usize) -> usize {
        task * self.matrices * self.len.div_ceil(self.side) / self.tasks
    }

    /// A tile's matrix, and its position in that.
    fn locate(&self, tile: usize) -> (usize, usize) {
        let per_matrix = self.len.div_ceil(self.side);
        (tile / per_matrix, tile % per_matrix * self.side)
    }

    fn start(&self, task: usize) -> usize {
        let (matrix, position) = self.locate(self.first_tile(task));
        matrix * self.len + position
    }

    fn starts(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.tasks).map(|task| self.start(task))
    }

    /// Each of a task's tiles, located, with its range in the task's own part of the result.
    fn tiles(&self, task: usize) -> impl Iterator<Item = (usize, usize, std::ops::Range<usize>)> {
        let origin = self.start(task);
        (self.first_tile(task)..self.first_tile(task + 1)).map(move |tile| {
            let (matrix, position) = self.locate(tile);
            let start = matrix * self.len + position - origin;
            (matrix, position, start..start + self.side.min(self.len - position))
        })
    }
}
