//! One integer product with packed weights, task by task and panel by panel.

use bytemuck::cast;
use smallvec::SmallVec;

use super::band::{Band, RowTerms};
use super::finish::Finish;
use super::layout::{QUAD, blocks};
use super::operand::Operand;
use super::panel::{Panel, load};
use super::sweep::{RowSums, STREAMS, SingleRow, Sweeps, Tiles, Vectors};
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::panel_tasks::{Cell, Work, band_height, for_cells};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::words::{COLUMNS, Words};
use crate::error::Result;
use crate::ir::Quantization;
use crate::ir::geometry::Window;
use crate::system::processor::{prefetch_far, prefetch_start};
use crate::tensor::Scratch;
use crate::with_words;

pub struct Multiplication<'a> {
    pub a: Operand<'a>,
    pub b: Operand<'a>,
    pub depth: usize,
    pub columns: usize,
    pub window: Option<Window>,
    pub epilogue: Option<Epilogue<'a, f32>>,
    /// Multiplies the epilogue's scale.
    pub factor: f32,
    /// Whether the results, which are then floats, are added to what the output holds.
    pub accumulates: bool,
    pub requantization: Option<Quantization>,
    /// Whether a zero point of the weights, as int8, is not 0. Only then are the rows' totals needed.
    pub has_weight_zeros: bool,
    pub workers: &'a Workers,
}

impl Multiplication<'_> {
    /// `out` gets int32, float32 or bytes.
    pub fn run(&self, out: &mut [u8]) -> Result<()> {
        let width = if self.requantization.is_some() { 1 } else { 4 };
        let band_height = band_height(2 * self.depth.max(1));
        let work = Work { depth: self.depth, band_height, group_panels: None, panel_len: COLUMNS * width };
        for_cells(Target::new(out, self.columns * width), work, self.workers, &|cell| match cell.rows.len() {
            1 => with_words!(|words, VECTORS, HEIGHT| self.single_row::<_, VECTORS>(words, cell)),
            _ => with_words!(|words, VECTORS, HEIGHT| self.in_tiles::<_, VECTORS, HEIGHT>(words, cell)),
        })
    }

    #[inline(always)]
    fn in_tiles<W: Sweeps, const VECTORS: usize, const HEIGHT: usize>(&self, words: W, cell: Cell<u8>) -> Result<()> {
        if const { W::PAIRS_PANELS } {
            self.sweep_strips::<W, VECTORS, 2, HEIGHT>(words, cell)
        } else {
            self.sweep_strips::<W, VECTORS, VECTORS, HEIGHT>(words, cell)
        }
    }

    /// The band stays in the second-level cache, and each strip of panels in turn is copied into the first. A strip is
    /// `WIDTH` vectors wide. If the last is short of a panel, that part of its sums is dropped.
    #[inline(always)]
    fn sweep_strips<W: Sweeps, const VECTORS: usize, const WIDTH: usize, const HEIGHT: usize>(
        &self,
        words: W,
        mut cell: Cell<u8>,
    ) -> Result<()> {
        let (band, height) = (Band::new(words, self, cell.rows.clone())?, cell.rows.len());
        let mut sweep = <W::Tiles<WIDTH>>::new(&band, HEIGHT)?;
        let weights = &mut Scratch::<Vectors<W, WIDTH>>::new(band.row_len)?[..];
        weights[self.depth / QUAD..].fill([words.splat(0); WIDTH]);
        let mut sums = [[words.splat(0); WIDTH]; HEIGHT];
        for start in cell.panels.clone().step_by(WIDTH / VECTORS) {
            self.workers.check()?;
            let panels = start..cell.panels.end.min(start + WIDTH / VECTORS);
            for (place, panel) in panels.clone().enumerate() {
                self.copy_panel::<W, VECTORS, WIDTH>(words, panel, weights, place);
            }
            let totals = sweep.prepare(words, weights);
            let mut finishes = SmallVec::<[Finish; 2]>::new();
            for (panel, &totals) in panels.clone().zip(totals.as_chunks::<VECTORS>().0) {
                finishes.push(Finish::new(self, panel, cast(totals)));
            }
            let mut strip = cell.part(0..height, panels);
            let (mut outs, mut first) = (strip.rows(), 0);
            while first < height {
                let terms = &band.terms[first..];
                // A few rows that are left over are quicker one by one.
                if 3 * terms.len() > HEIGHT {
                    sweep.tile::<HEIGHT>(words, &band, first, weights, &mut sums);
                    write_tile::<W, VECTORS, WIDTH, HEIGHT>(words, &sums, &finishes, terms, &mut outs);
                    first += HEIGHT;
                } else {
                    let sums = std::array::from_mut(&mut sums[0]);
                    sweep.tile::<1>(words, &band, first, weights, sums);
                    write_tile::<W, VECTORS, WIDTH, 1>(words, sums, &finishes, terms, &mut outs);
                    first += 1;
                }
            }
        }
        Ok(())
    }

    /// Copies a panel, as int8, to its place in a strip. Meanwhile it prefetches the panel that will replace it.
    #[inline(always)]
    fn copy_panel<W: Words, const VECTORS: usize, const WIDTH: usize>(
        &self,
        words: W,
        panel: usize,
        strip: &mut [Vectors<W, WIDTH>],
        place: usize,
    ) {
        let (packed, flip) = (Panel::new(self, panel), self.b.flip(true));
        for rows in blocks((self.depth, self.columns)) {
            let piece = packed.piece(&rows);
            for (weights, line) in strip[rows.start / QUAD..].iter_mut().zip(piece) {
                prefetch_far(std::ptr::from_ref(line).wrapping_add(WIDTH / VECTORS * piece.len()));
                weights.as_chunks_mut::<VECTORS>().0[place] = load(words, line, flip);
            }
        }
    }

    /// Each weight is used once, so the work is to keep memory streaming. Panels that are far apart are read side by side.
    #[inline(always)]
    fn single_row<W: Sweeps, const VECTORS: usize>(&self, words: W, mut cell: Cell<u8>) -> Result<()> {
        let panels = Vec::from_iter(cell.panels.clone().map(|panel| Panel::new(self, panel)));
        let rounds = panels.len().div_ceil(STREAMS);
        // Memory works while the row is prepared.
        for rows in blocks((self.depth, self.columns)).take(1) {
            panels.iter().step_by(rounds).for_each(|panel| prefetch_start(panel.piece(&rows)));
        }
        let row = Band::new(words, self, cell.rows.clone())?;
        let sweep = <W::SingleRow<VECTORS>>::new(&row)?;
        let all = &mut Scratch::<RowSums<W, VECTORS>>::new(panels.len())?[..];
        all.fill(sweep.first_sums(words));
        for rows in blocks((self.depth, self.columns)) {
            for round in 0..rounds {
                // A stream that has run out of panels reads the first one again, and its sums are dropped.
                let mut pieces = [panels[round].piece(&rows); STREAMS];
                for (piece, panel) in pieces.iter_mut().zip(panels[round..].iter().step_by(rounds)) {
                    *piece = panel.piece(&rows);
                }
                let sums = sweep.stream(words, (&row, rows.start / QUAD), pieces, &self.b);
                for (all, sums) in all[round..].iter_mut().step_by(rounds).zip(&sums) {
                    for (all, &sums) in all.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                        *all = words.add(*all, sums);
                    }
                }
            }
        }
        let outs = cell.out.row(0).chunks_mut(cell.panel_len);
        for ((panel, &[sums, totals]), out) in cell.panels.clone().zip(&*all).zip(outs) {
            Finish::new(self, panel, cast(totals)).write(words, [sums], &[row.terms[0]], &mut [out]);
        }
        Ok(())
    }
}

/// Writes a strip's sums, a panel at a time, to the next rows of `outs`. There are as many as `terms`.
#[inline(always)]
fn write_tile<'a, W: Words, const VECTORS: usize, const WIDTH: usize, const HEIGHT: usize>(
    words: W,
    sums: &[Vectors<W, WIDTH>; HEIGHT],
    finishes: &[Finish],
    terms: &[RowTerms],
    outs: &mut impl Iterator<Item = &'a mut [u8]>,
) {
    // Rows that a last tile lacks have nowhere to go, and any terms will do for them.
    let mut rows: [&mut [u8]; HEIGHT] = std::array::from_fn(|_| Default::default());
    for (row, out) in rows.iter_mut().zip(outs) {
        *row = out;
    }
    let mut padded = [terms[0]; HEIGHT];
    let terms = terms.first_chunk().unwrap_or_else(|| {
        padded[..terms.len()].copy_from_slice(terms);
        &padded
    });
    for (place, finish) in finishes.iter().enumerate().take(WIDTH / VECTORS) {
        let mut own = [[words.splat(0); VECTORS]; HEIGHT];
        for (own, row) in own.iter_mut().zip(sums) {
            *own = row.as_chunks().0[place];
        }
        finish.write(words, own, terms, &mut rows);
    }
}
