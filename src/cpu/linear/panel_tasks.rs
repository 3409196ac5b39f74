//! Shares a product with quantized weights between threads. A task is a band of rows times some panels.

use std::ops::Range;

use super::tile::{block_bytes, share};
use crate::context::{TASKS_PER_THREAD, Workers};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::words::{COLUMNS, Line};
use crate::error::Result;
use crate::system::processor::{prefetch, prefetch_far};
use crate::with_words;

/// Each panel is fetched and widened again for each band. Beyond this many rows, that no longer shows.
const TALLEST_BAND: usize = 256;
const SHORTEST_BAND: usize = 48;

/// A task with fewer panels would spend too much of its time on preparing its rows.
const FEWEST_PANELS: usize = 4;

/// How far ahead the weights are fetched, in all the panels that are read side by side.
const PREFETCH_LINES: usize = 128;

pub struct Cell<'a, T> {
    pub rows: Range<usize>,
    pub panels: Range<usize>,
    pub out: Target<'a, T>,
    /// The elements of `out` that a panel gives for each row.
    pub panel_len: usize,
}

impl Cell<'_, f32> {
    /// Its columns, counted from the first of the whole product.
    pub fn columns(&self) -> Range<usize> {
        let first = self.panels.start * COLUMNS;
        first..first + self.out.size().1
    }
}

impl<T> Cell<'_, T> {
    /// The results of some of its rows, counted from its first, and some of its panels.
    #[inline(always)]
    pub fn part(&mut self, rows: Range<usize>, panels: Range<usize>) -> Target<'_, T> {
        let width = self.out.size().1;
        let edge = |panel: usize| ((panel - self.panels.start) * self.panel_len).min(width);
        self.out.part(rows, edge(panels.start)..edge(panels.end))
    }
}

/// How many rows of this size stay near the core while the panels pass over them.
pub fn band_height(row_bytes: usize) -> usize {
    (2 * block_bytes() / row_bytes).clamp(SHORTEST_BAND, TALLEST_BAND)
}

/// What decides how a product is cut.
pub struct Work {
    /// A task takes about `depth / 2` cycles for each row and panel.
    pub depth: usize,
    pub band_height: usize,
    /// If a task passes over its rows once for every so many panels. Cutting between those groups then costs nothing.
    pub group_panels: Option<usize>,
    /// As a [`Cell`] has it.
    pub panel_len: usize,
}

pub fn for_cells<T: Send>(
    out: Target<T>,
    Work { depth, band_height, group_panels, panel_len }: Work,
    workers: &Workers,
    task: &(dyn Fn(Cell<T>) -> Result<()> + Sync),
) -> Result<()> {
    let (height, panels) = (out.size().0, out.size().1.div_ceil(panel_len));
    // Fetching the weights takes about as long as multiplying three rows by them.
    let tasks = workers.tasks_for(((height + 3) * panels).saturating_mul(depth) / 2);
    let threads = workers.threads().min(tasks);
    let bands = height.div_ceil(band_height);
    let groups = group_panels.map_or(1, |group| panels.div_ceil(group));
    let spare = |groups: usize| groups.min(tasks / threads).clamp(1, TASKS_PER_THREAD);
    // Bands are whole tiles.
    let row_unit = with_words!(|_words, VECTORS, HEIGHT| HEIGHT);
    // With panels of its own, a thread fetches and widens only its part of the weights. With rows of its own, it
    // prepares only those, and finds them in its cache from the step before, which counts for more.
    let width = panels * COLUMNS;
    let weights_outweigh_rows = depth.saturating_mul(width) / 2 >= height.saturating_mul(depth + width);
    let takes_panels = bands < threads && (weights_outweigh_rows || height < SHORTEST_BAND * threads);
    let (down, across) = match panels / FEWEST_PANELS {
        most if height == 1 => (1, tasks.min(most).max(1)),
        most if takes_panels && most >= threads => (bands, threads * spare(groups / threads)),
        _ => (bands.next_multiple_of(threads).min(height.div_ceil(row_unit)), spare(groups)),
    };
    let own_rows = |index| share(height, row_unit, down, index);
    let own_panels = |index| share(panels, 1, across, index);
    let row_starts = (0..down).map(|index| own_rows(index).start);
    let column_starts = (0..across).map(|index| own_panels(index).start * panel_len);
    workers.for_parts(out.grid(row_starts, column_starts), &|cell, out| {
        task(Cell { rows: own_rows(cell / across), panels: own_panels(cell % across), out, panel_len })
    })
}

/// A full panel's row has a fixed size, and so is stored without a call.
#[inline(always)]
pub fn store<T: Copy, const LEN: usize>(line: [T; LEN], out: &mut [T]) {
    // The next panel's results go there.
    prefetch_far(out.as_ptr().wrapping_add(LEN));
    match out.first_chunk_mut() {
        Some(full) => *full = line,
        None => store_part(line, out),
    }
}

/// Kept apart, or the compiler would merge both kinds of store into one call of `memcpy`.
#[inline(never)]
fn store_part<T: Copy, const LEN: usize>(line: [T; LEN], out: &mut [T]) {
    out.copy_from_slice(&line[..out.len()]);
}

/// `HEIGHT` rows of a matrix from `first` on. If it ends before that, its last row is repeated.
#[inline(always)]
pub fn rows_from<T, const HEIGHT: usize>(matrix: &[T], row_len: usize, first: usize) -> [&[T]; HEIGHT] {
    let mut rows = [&matrix[..row_len]; HEIGHT];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = &matrix[((first + index) * row_len).min(matrix.len() - row_len)..][..row_len];
    }
    rows
}

/// For a line of one of so many panels that are read side by side.
#[inline(always)]
pub fn fetch_ahead<const STREAMS: usize>(line: &Line) {
    prefetch(std::ptr::from_ref(line).wrapping_add(PREFETCH_LINES / STREAMS.next_power_of_two()));
}
