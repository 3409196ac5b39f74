//! One integer product with packed weights: its tiles, and the stream that serves a single row.

use std::ops::Range;

use bytemuck::{Zeroable, cast};

use super::layout::{BLOCK_ROWS, PanelBytes, QUAD, panel_columns, whole_panel};
use super::method::{Bytes, ColumnTerms, Method, RowTerms};
use super::operand::Operand;
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::panel_tasks::{Cell, for_cells, store};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::words::{COLUMNS, Line, Vector, Words, each_byte};
use crate::error::Result;
use crate::ir::geometry::Window;
use crate::system::processor::prefetch;
use crate::tensor::Scratch;
use crate::with_words;

/// The same place in the next panel.
const PREFETCH_BYTES: usize = size_of::<PanelBytes>();

pub struct Multiplication<'a> {
    pub a: Operand<'a>,
    pub b: Operand<'a>,
    pub depth: usize,
    pub columns: usize,
    pub window: Option<Window>,
    pub epilogue: Option<Epilogue<'a, f32>>,
    /// Only processors whose products of bytes saturate need to know.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub has_small_weights: bool,
    pub workers: &'a Workers,
}

/// Rows of the left operand, as a method wants them.
struct Band<F> {
    factors: Scratch<F>,
    terms: Scratch<RowTerms>,
    /// How far apart the rows are.
    step: usize,
}

/// What turns a panel's sums into results.
struct Finish {
    zeros: [i32; COLUMNS],
    probed: [i32; COLUMNS],
    scale: [f32; COLUMNS],
    bias: [f32; COLUMNS],
    /// The least result, if the results are floats.
    floor: Option<f32>,
}

impl Multiplication<'_> {
    /// `out` gets the bits of int32 or of float32.
    pub fn run(&self, out: &mut [u32]) -> Result<()> {
        let sizes = (self.depth, 2 * self.depth.max(1));
        for_cells(Target::new(out, self.columns), sizes, self.workers, &|cell| self.multiply(cell))
    }

    fn multiply(&self, cell: Cell<u32>) -> Result<()> {
        with_words!(|words, VECTORS, HEIGHT| words.multiply::<VECTORS, HEIGHT>(self, cell))
    }

    /// The band stays in the second-level cache, and each panel in turn is widened into the first.
    #[inline(always)]
    fn in_tiles<W: Words, M: Method<W>, const VECTORS: usize, const HEIGHT: usize>(
        &self,
        words: W,
        mut cell: Cell<u32>,
    ) -> Result<()> {
        let (height, quads) = (cell.rows.len(), self.depth.div_ceil(QUAD));
        let band = self.band::<W, M>(words, cell.rows.clone())?;
        let weights = &mut Scratch::<[M::Weights; VECTORS]>::new(quads)?[..];
        let mut spare = [0; size_of::<PanelBytes>()];
        for panel in cell.panels.clone() {
            self.workers.check()?;
            let mut finish = self.finish(panel, M::RIGHT_IS_SIGNED);
            let mut probed = [words.splat(0); VECTORS];
            self.for_quads::<W, M, VECTORS>(
                words,
                (panel, &finish),
                &mut spare,
                #[inline(always)]
                |at, expanded| {
                    weights[at] = expanded;
                    add_probe::<W, M, VECTORS>(words, expanded, &mut probed);
                },
            );
            finish.probed = cast(probed);

            let mut out = cell.part(panel..panel + 1);
            let (mut out_rows, mut first) = (out.rows().zip(band.terms.iter()), 0);
            while first < height {
                let mut sums = [[0; COLUMNS]; HEIGHT];
                // A few rows that are left over are quicker one by one.
                let count = if 3 * (height - first) > HEIGHT {
                    tile::<W, M, VECTORS, HEIGHT>(words, &band, first, weights, &mut sums);
                    HEIGHT
                } else {
                    tile::<W, M, VECTORS, 1>(words, &band, first, weights, &mut sums);
                    1
                };
                for (&sums, (out, &terms)) in sums[..count].iter().zip(&mut out_rows) {
                    store(finish.results::<W, M>(sums, terms), out);
                }
                first += count;
            }
        }
        Ok(())
    }

    /// For a single row. Each weight is used once, so it is widened in registers.
    #[inline(always)]
    fn stream<W: Words, M: Method<W>, const VECTORS: usize>(&self, words: W, mut cell: Cell<u32>) -> Result<()> {
        let band = self.band::<W, M>(words, cell.rows.clone())?;
        let factors = &band.factors[..];
        let mut spare = [0; size_of::<PanelBytes>()];
        self.workers.check()?;
        for panel in cell.panels.clone() {
            let mut finish = self.finish(panel, M::RIGHT_IS_SIGNED);
            let [mut sums, mut probed] = [[words.splat(0); VECTORS]; 2];
            self.for_quads::<W, M, VECTORS>(
                words,
                (panel, &finish),
                &mut spare,
                #[inline(always)]
                |at, expanded| {
                    for (sums, weights) in sums.iter_mut().zip(expanded) {
                        *sums = M::add(words, *sums, &factors[at], weights);
                    }
                    add_probe::<W, M, VECTORS>(words, expanded, &mut probed);
                },
            );
            finish.probed = cast(probed);
            store(finish.results::<W, M>(cast(sums), band.terms[0]), cell.part(panel..panel + 1).row(0));
        }
        Ok(())
    }

    /// Visits a panel's quads, each with its number.
    #[inline(always)]
    fn for_quads<W: Words, M: Method<W>, const VECTORS: usize>(
        &self,
        words: W,
        (panel, finish): (usize, &Finish),
        spare: &mut PanelBytes,
        mut visit: impl FnMut(usize, [M::Weights; VECTORS]),
    ) {
        let flip = words.splat(each_byte(self.b.flip(M::RIGHT_IS_SIGNED)));
        let zeros: [Vector<W>; VECTORS] = cast(finish.zeros.map(|zero| zero | (zero << 16)));
        for (index, block) in self.b.bytes.chunks(BLOCK_ROWS * self.columns).enumerate() {
            for (at, line) in (index * BLOCK_ROWS / QUAD..).zip(whole_panel(block, self.columns, panel, spare)) {
                prefetch(line.as_ptr().wrapping_add(PREFETCH_BYTES));
                let quads: [Vector<W>; VECTORS] = cast(*line);
                let mut expanded = [M::Weights::zeroed(); VECTORS];
                for vector in 0..VECTORS {
                    expanded[vector] = M::expand(words, words.xor(quads[vector], flip), zeros[vector]);
                }
                visit(at, expanded);
            }
        }
    }

    #[inline(always)]
    fn band<W: Words, M: Method<W>>(&self, words: W, rows: Range<usize>) -> Result<Band<M::Factors>> {
        let line_count = self.depth.div_ceil(size_of::<Line>());
        let step = line_count * size_of::<Line>() / QUAD;
        let mut band = Band { factors: Scratch::new(rows.len() * step)?, terms: Scratch::new(rows.len())?, step };
        let lines = &mut Scratch::<Line>::new(line_count)?[..];
        let flip = self.a.flip(M::LEFT_IS_SIGNED);
        for (index, row) in rows.enumerate() {
            self.read_row(row, lines.as_flattened_mut());
            if flip != 0 {
                lines.as_flattened_mut().iter_mut().for_each(|byte| *byte ^= flip);
            }
            let factors = &mut band.factors[index * step..][..step];
            band.terms[index] = M::encode(words, lines, self.a.zero(row) ^ flip, factors);
        }
        Ok(band)
    }

    /// Its zero point pads it, and so cancels whatever pads the weights.
    fn read_row(&self, row: usize, out: &mut [u8]) {
        let (elements, padding) = out.split_at_mut(self.depth);
        padding.fill(self.a.zero(row));
        match &self.window {
            Some(window) => self.a.read_patch(window, row, elements),
            None => elements.copy_from_slice(&self.a.bytes[row * self.depth..][..self.depth]),
        }
    }

    #[inline(always)]
    fn finish(&self, panel: usize, is_signed: bool) -> Finish {
        let columns = panel_columns(self.columns, panel);
        let Epilogue { scale, bias, relu } = self.epilogue.unwrap_or(Epilogue::NONE);
        let flip = self.b.flip(is_signed);
        let number = |zero: u8| if is_signed { i32::from((zero ^ flip) as i8) } else { i32::from(zero ^ flip) };
        Finish {
            zeros: of_columns(self.b.zeros, &columns).map(number),
            probed: [0; COLUMNS],
            scale: of_columns(scale.unwrap_or(&[1.0]), &columns),
            bias: of_columns(bias.unwrap_or(&[-0.0]), &columns),
            floor: self.epilogue.map(|_| if relu { 0.0 } else { f32::NEG_INFINITY }),
        }
    }
}

/// A panel's part of what has a value for each column, or one for all.
#[inline(always)]
fn of_columns<T: Copy>(all: &[T], columns: &Range<usize>) -> [T; COLUMNS] {
    let mut line = [all[0]; COLUMNS];
    if all.len() > 1 {
        match all[columns.clone()].first_chunk() {
            Some(&full) => return full,
            None => line[..columns.len()].copy_from_slice(&all[columns.clone()]),
        }
    }
    line
}

impl Finish {
    #[inline(always)]
    fn results<W: Words, M: Method<W>>(&self, mut sums: [i32; COLUMNS], row: RowTerms) -> [u32; COLUMNS] {
        for (column, sum) in sums.iter_mut().enumerate() {
            *sum = M::corrected(*sum, row, ColumnTerms { zero: self.zeros[column], probed: self.probed[column] });
        }
        let Some(floor) = self.floor else { return cast(sums) };
        let mut floats = [0.0; COLUMNS];
        for (column, float) in floats.iter_mut().enumerate() {
            let value = sums[column] as f32 * self.scale[column] + self.bias[column];
            *float = if value < floor { floor } else { value };
        }
        cast(floats)
    }
}

#[inline(always)]
fn add_probe<W: Words, M: Method<W>, const VECTORS: usize>(
    words: W,
    weights: [M::Weights; VECTORS],
    probed: &mut [Vector<W>; VECTORS],
) {
    let Some(probe) = M::PROBE else { return };
    for (probed, weights) in probed.iter_mut().zip(weights) {
        *probed = M::add(words, *probed, &probe, weights);
    }
}

/// `HEIGHT` rows from `first` on times a panel. If the band ends before that, its last row is repeated.
// Indexed loops over arrays of fixed size are what the compiler unrolls into registers most reliably.
#[allow(clippy::needless_range_loop)]
#[inline(always)]
fn tile<W: Words, M: Method<W>, const VECTORS: usize, const HEIGHT: usize>(
    words: W,
    band: &Band<M::Factors>,
    first: usize,
    weights: &[[M::Weights; VECTORS]],
    out: &mut [[i32; COLUMNS]],
) {
    let (factors, last) = (&band.factors[..], band.terms.len() - 1);
    let mut rows = [&factors[..weights.len()]; HEIGHT];
    for row in 0..HEIGHT {
        rows[row] = &factors[(first + row).min(last) * band.step..][..weights.len()];
    }
    let mut sums = [[words.splat(0); VECTORS]; HEIGHT];
    for at in 0..weights.len() {
        for row in 0..HEIGHT {
            for vector in 0..VECTORS {
                sums[row][vector] = M::add(words, sums[row][vector], &rows[row][at], weights[at][vector]);
            }
        }
    }
    for row in 0..HEIGHT {
        out[row] = cast(sums[row]);
    }
}

/// Each instruction set's choice of a method.
trait Multiplier: Words {
    #[inline(always)]
    fn multiply<const VECTORS: usize, const HEIGHT: usize>(self, it: &Multiplication, cell: Cell<u32>) -> Result<()> {
        const { assert!(!Self::SATURATES) };
        match cell.rows.len() {
            1 => it.stream::<Self, Bytes, VECTORS>(self, cell),
            _ => it.in_tiles::<Self, Bytes, VECTORS, HEIGHT>(self, cell),
        }
    }
}

impl Multiplier for crate::cpu::simd::words::Portable {}

#[cfg(target_arch = "aarch64")]
impl Multiplier for crate::cpu::simd::words::neon::DotProduct {}

#[cfg(target_arch = "x86_64")]
impl Multiplier for crate::cpu::simd::words::x86::Vnni {}

#[cfg(target_arch = "x86_64")]
impl<W: crate::cpu::simd::words::x86::Halves> Multiplier for W {
    #[inline(always)]
    fn multiply<const VECTORS: usize, const HEIGHT: usize>(self, it: &Multiplication, cell: Cell<u32>) -> Result<()> {
        use super::halves::{Direct, Paired};
        match cell.rows.len() {
            1 => it.stream::<W, Direct, VECTORS>(self, cell),
            _ if it.has_small_weights => it.in_tiles::<W, Bytes, VECTORS, HEIGHT>(self, cell),
            _ => it.in_tiles::<W, Paired, VECTORS, HEIGHT>(self, cell),
        }
    }
}
