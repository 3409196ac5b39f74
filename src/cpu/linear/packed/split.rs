//! Cuts a product with packed weights into tasks: a band of rows that stays in the cache, times some panels.

use std::ops::Range;

use smallvec::SmallVec;

use super::blocks::row_blocks;
use crate::context::Workers;
use crate::cpu::linear::tile::{TILE_HEIGHT, block_bytes, group_bytes, panel_count, panel_width, share};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::lane_count;
use crate::ir::PackedLayout;
use crate::ir::geometry::Product;

/// With fewer rows than this for each thread, fetching the weights is most of the work.
const FEW_ROWS: usize = 12;

/// With this many panels for each thread, it matters little that some have one more.
const MANY_PANELS: usize = 8;

/// Beyond this many rows, fetching the weights again for each band no longer shows.
const TALLEST_BAND: usize = 256;

/// In cycles. Shorter tasks balance the threads no better.
const SHORTEST_TASK: usize = 500_000;

/// The result is a grid of cells. Its columns are dealt out in `column_shares`, and each share's cells are in order of
/// their rows, so that a thread's next task mostly has the same band.
pub struct Split {
    rows: usize,
    panels: usize,
    /// The rows are dealt out in so many shares, each of as many bands.
    row_shares: usize,
    down: usize,
    across: usize,
    pub column_shares: usize,
}

impl Split {
    pub fn choose<T>(&Product { m, k, n, .. }: &Product, layout: &PackedLayout, workers: &Workers) -> Self {
        let cycles = ((m + 4) * n.div_ceil(lane_count::<T>())).saturating_mul(k) / 2;
        let threads = workers.threads().min(workers.tasks_for(cycles));
        let panels = panel_count::<T>(n);

        // With columns of its own, a thread fetches only its part of the weights. With rows of its own, it finds them
        // in its cache from the step before, and leaves them there for the next.
        let weights_outweigh_rows = k * n >= m.saturating_mul(k + n);
        let takes_columns = m < FEW_ROWS * threads || (weights_outweigh_rows && comes_out_even(panels, threads));
        let column_shares = if takes_columns { threads.min(panels) } else { 1 };
        let row_shares = (threads / column_shares).min(m / FEW_ROWS).max(1);

        let tallest_band = (block_bytes() / (layout.block_rows * size_of::<T>())).min(TALLEST_BAND);
        let down = m.div_ceil(tallest_band).next_multiple_of(row_shares);
        let groups = panels.div_ceil(panels_in_group::<T>(layout.block_rows));
        let most_across = if m < FEW_ROWS { 1 } else { groups.min(cycles / (down * SHORTEST_TASK)) };
        let across = column_shares * (most_across / column_shares).max(1);
        Self { rows: m, panels, row_shares, down, across, column_shares }
    }

    /// A task's rows and panels.
    pub fn cell(&self, task: usize) -> (Range<usize>, Range<usize>) {
        let (band, strip) = self.place(task);
        (self.band(band), self.panels(strip))
    }

    /// Each task's part of the result.
    pub fn cut<'a, T>(&self, out: Target<'a, T>) -> impl ExactSizeIterator<Item = Target<'a, T>> {
        let row_starts = (0..self.down).map(|index| self.band(index).start);
        let column_starts = (0..self.across).map(|index| self.panels(index).start * panel_width::<T>());
        let mut cells = SmallVec::<[_; 8]>::from_iter(out.grid(row_starts, column_starts).into_iter().map(Some));
        (0..cells.len()).map(move |task| {
            let (band, strip) = self.place(task);
            cells[band * self.across + strip].take().expect("each task has a cell of its own")
        })
    }

    /// How far down the grid a task's cell is, and how far across.
    fn place(&self, task: usize) -> (usize, usize) {
        let per_share = self.across / self.column_shares;
        let (column_share, within) = (task / (self.down * per_share), task % (self.down * per_share));
        (within / per_share, column_share * per_share + within % per_share)
    }

    /// Shares are even, and only the last band of each has a short tile.
    fn band(&self, index: usize) -> Range<usize> {
        let per_share = self.down / self.row_shares;
        let rows = share(self.rows, 2, self.row_shares, index / per_share);
        let band = share(rows.len(), TILE_HEIGHT, per_share, index % per_share);
        rows.start + band.start..rows.start + band.end
    }

    fn panels(&self, index: usize) -> Range<usize> {
        share(self.panels, 1, self.across, index)
    }
}

/// How many panels of this depth to multiply at a time.
pub fn panels_in_group<T>(depth: usize) -> usize {
    (group_bytes() / (depth * panel_width::<T>() * size_of::<T>())).max(1)
}

/// Whether the blocks of rows come out even between so many threads, while the few panels do not.
pub fn shares_better_by_depth<T>(layout: &PackedLayout, threads: usize) -> bool {
    !comes_out_even(panel_count::<T>(layout.columns), threads) && row_blocks(layout).count().is_multiple_of(threads)
}

fn comes_out_even(panels: usize, threads: usize) -> bool {
    panels.is_multiple_of(threads) || panels >= MANY_PANELS * threads
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::layout_for_product;
    use super::*;
    use crate::cpu::linear::tile::columns_of;
    use crate::cpu::testing::vector::cases;
    use crate::tensor::DType;

    proptest! {
        #![proptest_config(cases(64))]

        #[test]
        fn each_task_is_given_the_results_of_its_own_rows_and_panels(
            m in prop_oneof![1..30usize, 30..900usize], k in 64..3000usize, n in 32..1200usize, threads in 1..40usize
        ) {
            let product = Product { m, k, n, transpose_a: false, transpose_b: false };
            let layout = layout_for_product(&product, DType::F32).unwrap();
            let split = Split::choose::<f32>(&product, &layout, &Workers::new(threads));
            let mut positions = Vec::from_iter(0..(m * n) as u32);
            let mut covered = 0;
            for (task, mut out) in split.cut(Target::new(&mut positions, n)).enumerate() {
                let (rows, panels) = split.cell(task);
                let columns = columns_of::<f32>(panels, n);
                prop_assert_eq!(out.size(), (rows.len(), columns.len()));
                prop_assert_eq!(out.row(0)[0] as usize, rows.start * n + columns.start);
                covered += rows.len() * columns.len();
            }
            prop_assert_eq!(covered, m * n);
        }
    }
}
