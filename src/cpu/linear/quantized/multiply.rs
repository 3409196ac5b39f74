//! One integer product with packed weights: its tasks, its tiles, and the stream that serves a single row.

use std::ops::Range;

use super::Operand;
use super::layout::{BLOCK_ROWS, PANEL_WIDTH, PanelBytes, QUAD, panel_columns, whole_panel};
use super::pairs::{COLUMNS, Pairs, Portable};
use crate::context::Workers;
use crate::cpu::linear::tile::{block_bytes, share};
use crate::cpu::movement::target::Target;
use crate::error::Result;
use crate::ir::geometry::Product;
use crate::system::processor::prefetch;
use crate::tensor::Scratch;

/// Each panel is widened again for each band of rows. Beyond this many, that no longer shows.
const TALLEST_BAND: usize = 120;
const SHORTEST_BAND: usize = 24;

const PREFETCH_BYTES: usize = 2048;

/// The weights of two rows of a panel.
type WidePair<P> = [<P as Pairs>::Vector; 2];

pub fn multiply(product: &Product, a: Operand, b: Operand, out: &mut [i32], workers: &Workers) -> Result<()> {
    let Product { m, k, n, .. } = *product;
    let panel_count = n.div_ceil(PANEL_WIDTH);
    let cycles = ((m + 4) * panel_count).saturating_mul(k) / 2;
    let threads = workers.threads().min(workers.tasks_for(cycles));
    // With columns of its own, a thread fetches and widens only its part of the weights.
    let (down, across) = if m < threads * TALLEST_BAND / 2 { (1, threads.min(panel_count)) } else { (threads, 1) };
    let own_rows = |index| share(m, 1, down, index);
    let own_panels = |index| share(panel_count, 1, across, index);
    let row_starts = (0..down).map(|index| own_rows(index).start);
    let column_starts = (0..across).map(|index| own_panels(index).start * PANEL_WIDTH);
    workers.for_parts(Target::new(out, n).grid(row_starts, column_starts), &|cell, out| {
        let (rows, panels) = (own_rows(cell / across), own_panels(cell % across));
        Task { a, b, depth: k, columns: n, rows, panels, workers }.run(out)
    })
}

/// Some rows of the left operand times some panels.
struct Task<'a> {
    a: Operand<'a>,
    b: Operand<'a>,
    depth: usize,
    /// Of the whole product.
    columns: usize,
    rows: Range<usize>,
    panels: Range<usize>,
    workers: &'a Workers,
}

impl Task<'_> {
    fn run(&self, out: Target<i32>) -> Result<()> {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = crate::cpu::simd::avx2() {
            return avx2.vectorize(crate::cpu::simd::once(
                #[inline(always)]
                || self.run_with::<_, 6>(avx2, out),
            ));
        }
        self.run_with::<_, 2>(Portable, out)
    }

    /// A tile is `HEIGHT` rows by one panel, whose sums must fit in the registers.
    #[inline(always)]
    fn run_with<P: Pairs, const HEIGHT: usize>(&self, simd: P, mut out: Target<i32>) -> Result<()> {
        let height = self.rows.len();
        if height == 1 {
            return self.stream(simd, out.row(0));
        }
        let tallest = (block_bytes() / (self.pair_count() * size_of::<[i16; 2]>())).clamp(SHORTEST_BAND, TALLEST_BAND);
        let bands = height.div_ceil(tallest);
        for band in 0..bands {
            let rows = share(height, HEIGHT, bands, band);
            let first_row = self.rows.start + rows.start;
            self.multiply_band::<P, HEIGHT>(simd, first_row, out.part(rows, 0..out.size().1))?;
        }
        Ok(())
    }

    /// The band stays in the second-level cache, and each panel in turn is widened into the first.
    #[inline(always)]
    fn multiply_band<P: Pairs, const HEIGHT: usize>(
        &self,
        simd: P,
        first_row: usize,
        mut out: Target<i32>,
    ) -> Result<()> {
        let (height, pair_count) = (out.size().0, self.pair_count());
        let band = self.centred_rows(first_row..first_row + height, height.next_multiple_of(HEIGHT))?;
        let mut weights = Scratch::<WidePair<P>>::new(pair_count)?;
        let mut spare = [0; size_of::<PanelBytes>()];
        for panel in self.panels.clone() {
            self.workers.check()?;
            self.widen_panel(simd, panel, &mut spare, &mut weights);
            let mut out = out.part(0..height, self.own_columns(panel));
            let mut out_rows = out.rows();
            for rows in band.chunks_exact(HEIGHT * pair_count) {
                for (sums, out) in multiply_tile::<P, HEIGHT>(simd, rows, &weights).into_iter().zip(&mut out_rows) {
                    store(totals(simd, sums), out);
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn widen_panel<P: Pairs>(&self, simd: P, panel: usize, spare: &mut PanelBytes, weights: &mut [WidePair<P>]) {
        let zeros = self.zeros::<P>(panel);
        for (block, weights) in self.blocks().zip(weights.chunks_mut(BLOCK_ROWS / 2)) {
            let quads = whole_panel(block, self.columns, panel, spare).chunks_exact(QUAD * PANEL_WIDTH);
            for (quad, weights) in quads.zip(weights.chunks_exact_mut(2)) {
                weights.copy_from_slice(&widen_quad(simd, quad, self.b.flip, zeros));
            }
        }
    }

    /// For a single row. Each weight is used once, so they are read in the order of memory and widened in registers.
    #[inline(always)]
    fn stream<P: Pairs>(&self, simd: P, out: &mut [i32]) -> Result<()> {
        let row = self.centred_rows(self.rows.clone(), 1)?;
        let mut spare = [0; size_of::<PanelBytes>()];
        out.fill(0);
        for (block, factors) in self.blocks().zip(row.chunks(BLOCK_ROWS / 2)) {
            self.workers.check()?;
            for panel in self.panels.clone() {
                let zeros = self.zeros::<P>(panel);
                let quads = whole_panel(block, self.columns, panel, &mut spare).chunks_exact(QUAD * PANEL_WIDTH);
                let mut sums = [simd.no_sums(); 2];
                for (quad, factors) in quads.zip(factors.chunks_exact(2)) {
                    prefetch(quad.as_ptr().wrapping_add(PREFETCH_BYTES));
                    let [first, second] = widen_quad(simd, quad, self.b.flip, zeros);
                    add_pair(simd, factors[0], first, &mut sums);
                    add_pair(simd, factors[1], second, &mut sums);
                }
                for (out, total) in out[self.own_columns(panel)].iter_mut().zip(totals(simd, sums)) {
                    *out = out.wrapping_add(total);
                }
            }
        }
        Ok(())
    }

    /// Rows of the left operand less their zero points. Zeros pad them to whole quads, and to `height` rows.
    #[inline(always)]
    fn centred_rows(&self, rows: Range<usize>, height: usize) -> Result<Scratch<[i16; 2]>> {
        let mut centred = Scratch::<[i16; 2]>::new(height * self.pair_count())?;
        let (given, padding) = centred.split_at_mut(rows.len() * self.pair_count());
        padding.fill([0; 2]);
        for (row, centred) in rows.zip(given.chunks_exact_mut(self.pair_count())) {
            let (centred, padding) = centred.as_flattened_mut().split_at_mut(self.depth);
            let (zero, flip) = (self.a.zero(row), self.a.flip);
            for (centred, &byte) in centred.iter_mut().zip(&self.a.bytes[row * self.depth..]) {
                *centred = i16::from(byte ^ flip) - zero;
            }
            padding.fill(0);
        }
        Ok(centred)
    }

    /// The zero points of a panel's columns, in the shape of its weights.
    #[inline(always)]
    fn zeros<P: Pairs>(&self, panel: usize) -> WidePair<P> {
        let mut zeros = [[self.b.zero(0); 2]; PANEL_WIDTH];
        if self.b.zeros.len() > 1 {
            for (pair, &zero) in zeros.iter_mut().zip(&self.b.zeros[panel * PANEL_WIDTH..]) {
                *pair = [i16::from(zero ^ self.b.flip); 2];
            }
        }
        bytemuck::cast(zeros)
    }

    fn pair_count(&self) -> usize {
        self.depth.next_multiple_of(QUAD) / 2
    }

    fn blocks(&self) -> impl Iterator<Item = &[u8]> {
        self.b.bytes.chunks(BLOCK_ROWS * self.columns)
    }

    /// A panel's columns, counted from the task's first.
    fn own_columns(&self, panel: usize) -> Range<usize> {
        let (columns, first) = (panel_columns(self.columns, panel), self.panels.start * PANEL_WIDTH);
        columns.start - first..columns.end - first
    }
}

#[inline(always)]
fn widen_quad<P: Pairs>(simd: P, quad: &[u8], flip: u8, zeros: WidePair<P>) -> [WidePair<P>; 2] {
    let left = simd.widen(&quad[..QUAD * COLUMNS], flip, zeros[0]);
    let right = simd.widen(&quad[QUAD * COLUMNS..], flip, zeros[1]);
    [[left[0], right[0]], [left[1], right[1]]]
}

#[inline(always)]
fn multiply_tile<P: Pairs, const HEIGHT: usize>(
    simd: P,
    rows: &[[i16; 2]],
    weights: &[WidePair<P>],
) -> [[P::Sums; 2]; HEIGHT] {
    let len = weights.len();
    let mut each_row = [&rows[..len]; HEIGHT];
    for (index, row) in each_row.iter_mut().enumerate() {
        *row = &rows[index * len..][..len];
    }
    let mut sums = [[simd.no_sums(); 2]; HEIGHT];
    for (at, &weights) in weights.iter().enumerate() {
        for row in 0..HEIGHT {
            add_pair(simd, each_row[row][at], weights, &mut sums[row]);
        }
    }
    sums
}

#[inline(always)]
fn add_pair<P: Pairs>(simd: P, factors: [i16; 2], weights: WidePair<P>, sums: &mut [P::Sums; 2]) {
    let factors = simd.splat(factors);
    sums[0] = simd.add_products(sums[0], factors, weights[0]);
    sums[1] = simd.add_products(sums[1], factors, weights[1]);
}

#[inline(always)]
fn totals<P: Pairs>(simd: P, sums: [P::Sums; 2]) -> [i32; PANEL_WIDTH] {
    bytemuck::cast([simd.totals(sums[0]), simd.totals(sums[1])])
}

/// A full panel's row has a fixed size, and so is stored without a call.
#[inline(always)]
fn store(totals: [i32; PANEL_WIDTH], out: &mut [i32]) {
    match out.first_chunk_mut() {
        Some(full) => *full = totals,
        None => store_part(totals, out),
    }
}

/// Kept apart, or the compiler would merge both kinds of store into one call of `memcpy`.
#[inline(never)]
fn store_part(totals: [i32; PANEL_WIDTH], out: &mut [i32]) {
    out.copy_from_slice(&totals[..out.len()]);
}
