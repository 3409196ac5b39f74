//! One integer product with packed weights, task by task and panel by panel.

use bytemuck::cast;

use super::band::Band;
use super::finish::Finish;
use super::layout::{BLOCK_ROWS, QUAD, padded_panel, piece};
use super::operand::Operand;
use super::sweep::{HasSweep, Sweep, Vectors};
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::panel_tasks::{Cell, PREFETCH_BYTES, find_next_pages, for_cells, store};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::words::{COLUMNS, Line, Words, each_byte};
use crate::error::Result;
use crate::ir::geometry::Window;
use crate::system::processor::prefetch;
use crate::tensor::Scratch;
use crate::with_words;

pub struct Multiplication<'a> {
    pub a: Operand<'a>,
    pub b: Operand<'a>,
    pub depth: usize,
    pub columns: usize,
    pub window: Option<Window>,
    pub epilogue: Option<Epilogue<'a, f32>>,
    pub workers: &'a Workers,
}

impl Multiplication<'_> {
    /// `out` gets the bits of int32 or of float32.
    pub fn run(&self, out: &mut [u32]) -> Result<()> {
        let sizes = (self.depth, 2 * self.depth.max(1));
        for_cells(Target::new(out, self.columns), sizes, self.workers, &|cell| match cell.rows.len() {
            1 => with_words!(|words, VECTORS, HEIGHT| self.single_row::<_, VECTORS>(words, cell)),
            _ => with_words!(|words, VECTORS, HEIGHT| self.in_tiles::<_, VECTORS, HEIGHT>(words, cell)),
        })
    }

    /// The band stays in the second-level cache, and each panel in turn is copied into the first.
    #[inline(always)]
    fn in_tiles<W: HasSweep, const VECTORS: usize, const HEIGHT: usize>(
        &self,
        words: W,
        mut cell: Cell<u32>,
    ) -> Result<()> {
        let band = Band::new(words, self, cell.rows.clone())?;
        let mut sweep = <W::Sweep<VECTORS>>::new(&band)?;
        let weights = &mut Scratch::<Vectors<W, VECTORS>>::new(band.row_len)?[..];
        weights[self.depth / QUAD..].fill([words.splat(0); VECTORS]);
        for panel in cell.panels.clone() {
            self.workers.check()?;
            self.for_quads(
                words,
                panel,
                true,
                #[inline(always)]
                |at, quads| weights[at] = quads,
            );
            let finish = Finish::new(self, panel, cast(sweep.prepare(words, weights)));
            let mut out = cell.part(panel..panel + 1);
            let (mut out_rows, mut first) = (out.rows().zip(band.terms.iter()), 0);
            while first < band.terms.len() {
                // A few rows that are left over are quicker one by one.
                let sums: &[_] = match 3 * (band.terms.len() - first) > HEIGHT {
                    true => &sweep.tile::<HEIGHT>(words, &band, first, weights),
                    false => &sweep.tile::<1>(words, &band, first, weights),
                };
                for (&sums, (out, &terms)) in sums.iter().zip(&mut out_rows) {
                    store(finish.results(cast::<_, [i32; COLUMNS]>(sums), terms), out);
                }
                first += sums.len();
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn single_row<W: HasSweep, const VECTORS: usize>(&self, words: W, mut cell: Cell<u32>) -> Result<()> {
        let row = Band::new(words, self, cell.rows.clone())?;
        let sweep = <W::Sweep<VECTORS>>::new(&row)?;
        for (panel, out) in cell.panels.clone().zip(cell.out.row(0).chunks_mut(COLUMNS)) {
            let [sums, totals] = sweep.stream(words, self, &row, panel);
            store(Finish::new(self, panel, totals).results(sums, row.terms[0]), out);
        }
        Ok(())
    }

    /// Visits a panel's quads, as int8 or as uint8, each with its number.
    #[inline(always)]
    pub fn for_quads<W: Words, const VECTORS: usize>(
        &self,
        words: W,
        panel: usize,
        as_signed: bool,
        mut visit: impl FnMut(usize, Vectors<W, VECTORS>),
    ) {
        let (flip, size) = (words.splat(each_byte(self.b.flip(as_signed))), (self.depth, self.columns));
        let padded = padded_panel(self.b.bytes, size, panel);
        for first in (0..self.depth).step_by(BLOCK_ROWS) {
            let lines = match &padded {
                Some(lines) => &lines[first / QUAD..lines.len().min((first + BLOCK_ROWS) / QUAD)],
                None => piece(self.b.bytes, size, panel, first).as_chunks().0,
            };
            let following = self.start_after(first, panel).wrapping_sub(size_of_val(lines));
            find_next_pages(lines);
            for (index, line) in lines.iter().enumerate() {
                let ahead = index * size_of::<Line>() + PREFETCH_BYTES;
                prefetch(
                    if ahead < size_of_val(lines) { lines.as_ptr().cast() } else { following }.wrapping_add(ahead),
                );
                let mut quads: Vectors<W, VECTORS> = cast(*line);
                for quads in &mut quads {
                    *quads = words.xor(*quads, flip);
                }
                visit(first / QUAD + index, quads);
            }
        }
    }

    /// What is read after a panel's block that starts at row `first`: its next block, or else the next panel's first.
    #[inline(always)]
    fn start_after(&self, first: usize, panel: usize) -> *const u8 {
        let (first, panel) = if first + BLOCK_ROWS < self.depth { (first + BLOCK_ROWS, panel) } else { (0, panel + 1) };
        self.b.bytes.as_ptr().wrapping_add(first * self.columns + panel * COLUMNS * BLOCK_ROWS.min(self.depth - first))
    }
}
