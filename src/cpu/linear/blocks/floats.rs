//! Turns the weights into floats as they are needed: in registers for a few rows, and some panels at a time for more.

use std::ops::Range;

use bytemuck::cast;

use super::{Multiplication, Panel};
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::matmul::{DEPTH, ROWS, rows};
use crate::cpu::linear::panel_tasks::{Cell, fetch_ahead, for_cells, store};
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, block_bytes, panel_width};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::Simd;
use crate::cpu::simd::fold::fold;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::words::{COLUMNS, Line, Vector, Words, each_byte};
use crate::error::Result;
use crate::tensor::Scratch;
use crate::with_words;

const FEWEST_FOR_TILES: usize = 3;

/// The weights are widened again for each band of rows. Beyond this many, that no longer shows.
const TALLEST_BAND: usize = 512;

type Floats<W> = <<W as Words>::Simd as Simd>::f32s;

pub fn multiply(all: &Multiplication, out: &mut [f32]) -> Result<()> {
    let sizes = (2 * all.it.k, TALLEST_BAND);
    for_cells(Target::new(out, all.it.n), sizes, all.workers, &|cell| match cell.rows.len() {
        FEWEST_FOR_TILES.. => in_tiles(all, cell),
        _ => row_by_row(all, cell),
    })
}

fn row_by_row(all: &Multiplication, mut cell: Cell<f32>) -> Result<()> {
    let k = all.it.k;
    let factors = &mut Scratch::new(all.it.blocks * all.it.block_size)?[..];
    let block_totals = &mut Scratch::new(all.it.blocks)?[..];
    factors[k..].fill(0.0);
    for (index, row) in cell.rows.clone().enumerate() {
        all.workers.check()?;
        factors[..k].copy_from_slice(&all.x[row * k..][..k]);
        for (total, block) in block_totals.iter_mut().zip(factors.chunks_exact(all.it.block_size)) {
            *total = fold(block, 0.0, |x| x, |a, b| a + b);
        }
        undo_places(factors, all.it.bits as u32);
        let (out, row) = (cell.out.row(index), (&*factors, &*block_totals));
        let (count, half) = (cell.panels.len(), cell.panels.len().div_ceil(2));
        with_words!(|words, VECTORS, HEIGHT| for first in 0..half {
            // An odd panel out is paired with the last one, which is then computed twice.
            let pair = [first, (first + half).min(count - 1)];
            let panels = [all.panel(cell.panels.start + pair[0]), all.panel(cell.panels.start + pair[1])];
            let sums = match all.it.bits {
                4 => stream::<_, VECTORS, 8>(words, all, &panels, row),
                _ => stream::<_, VECTORS, 4>(words, all, &panels, row),
            };
            for (panel, sums) in pair.into_iter().zip(sums) {
                store(sums, &mut out[panel * COLUMNS..]);
            }
        });
    }
    all.apply_epilogue(&mut cell);
    Ok(())
}

/// Weights are masked where they lie in their word, which saves a shift. So each factor is divided by its weight's place
/// value, which is exact. The last weight of a word is shifted and needs no mask.
fn undo_places(factors: &mut [f32], bits: u32) {
    let count = 32 / bits;
    let divisor = |place: u32| if place == count - 1 { 1 } else { 1 << (bits * place) };
    let scales: [f32; 8] = std::array::from_fn(|at| (divisor(at as u32 % count) as f32).recip());
    for factors in factors.chunks_mut(scales.len()) {
        factors.iter_mut().zip(scales).for_each(|(factor, scale)| *factor *= scale);
    }
}

/// A row times two panels whose words hold `COUNT` weights. Memory gives two streams faster than one, and their
/// separate sums hide the latency of a multiply-add. The zero points are taken out once for each block.
// Indexed loops over arrays of fixed size are what the compiler unrolls into registers most reliably.
#[allow(clippy::needless_range_loop)]
#[inline(always)]
fn stream<W: Words, const VECTORS: usize, const COUNT: usize>(
    words: W,
    all: &Multiplication,
    [first, second]: &[Panel; 2],
    (factors, block_totals): (&[f32], &[f32]),
) -> [[f32; COLUMNS]; 2] {
    let (lanes, block_len) = (Lanes::<W::Simd, f32>::new(words.simd()), all.it.words_per_block());
    let blocks = first.weights.chunks_exact(block_len).zip(second.weights.chunks_exact(block_len));
    let factors = factors.as_chunks::<COUNT>().0.chunks_exact(block_len);
    let mut totals = [[lanes.zero(); VECTORS]; 2];
    for (block, ((first_lines, second_lines), factors)) in blocks.zip(factors).enumerate() {
        let decoders = [Decoder::<W, VECTORS>::new(words, all, first, block), Decoder::new(words, all, second, block)];
        let mut sums = [[lanes.zero(); VECTORS]; 2];
        for ((first_line, second_line), factors) in first_lines.iter().zip(second_lines).zip(factors) {
            let lines = [first_line, second_line];
            lines.into_iter().for_each(fetch_ahead);
            for place in 0..COUNT {
                let factor = lanes.splat(factors[place]);
                for panel in 0..2 {
                    for vector in 0..VECTORS {
                        let weights = decoders[0].in_place::<COUNT>(lines[panel], vector, place);
                        sums[panel][vector] = lanes.mul_add(weights, factor, sums[panel][vector]);
                    }
                }
            }
        }
        for (totals, (sums, decoder)) in totals.iter_mut().zip(sums.into_iter().zip(decoders)) {
            for vector in 0..VECTORS {
                let centred = lanes.mul_add(decoder.zeros[vector], lanes.splat(-block_totals[block]), sums[vector]);
                totals[vector] = lanes.mul_add(centred, decoder.scales[vector], totals[vector]);
            }
        }
    }
    cast(totals)
}

/// A group of widened panels stays in the cache while the rows pass over it.
fn in_tiles(all: &Multiplication, mut cell: Cell<f32>) -> Result<()> {
    let (k, height) = (all.it.k, cell.rows.len());
    let depth = k.div_ceil(k.div_ceil(DEPTH)).next_multiple_of(8);
    let strip_len = depth * strip_width();
    let strips = Vec::from_iter(strips_of(cell.panels.clone()));
    let strips_in_cache = (block_bytes() / (strip_len * size_of::<f32>())).clamp(1, strips.len());
    let floats = &mut Scratch::new(strips_in_cache * strip_len)?[..];
    let row_offsets = rows(height.min(ROWS), k);
    for group in strips.chunks(strips_in_cache) {
        for depths in (0..k).step_by(depth).map(|start| start..k.min(start + depth)) {
            for (panels, floats) in group.iter().zip(floats.chunks_exact_mut(strip_len)) {
                widen_strip(all, panels.clone(), depths.clone(), floats);
            }
            for first in (0..height).step_by(ROWS) {
                all.workers.check()?;
                let values = &all.x[(cell.rows.start + first) * k + depths.start..];
                let rows = &row_offsets[..ROWS.min(height - first)];
                let left = Left { values, rows, runs: &[0], run_len: depths.len(), step: 1 };
                for (panels, floats) in group.iter().zip(floats.chunks_exact(strip_len)) {
                    let mut out = cell.part(panels.clone());
                    let width = out.size().1;
                    let columns = panels.start * COLUMNS..panels.start * COLUMNS + width;
                    let right = Panels::in_place(Matrix::row_major(floats, strip_width()), depths.len(), width);
                    let epilogue = if depths.end == k { all.epilogue.of_columns(columns) } else { Epilogue::NONE };
                    let out = out.part(first..height, 0..width);
                    tile::multiply(&left, &right.expect("it is whole vectors"), depths.start > 0, epilogue, out);
                }
            }
        }
    }
    Ok(())
}

/// A strip is as many panels of weights as a tile of floats is wide, and at least one.
fn strip_width() -> usize {
    panel_width::<f32>().max(COLUMNS)
}

fn strips_of(panels: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let count = strip_width() / COLUMNS;
    panels.clone().step_by(count).map(move |first| first..panels.end.min(first + count))
}

fn widen_strip(all: &Multiplication, panels: Range<usize>, rows: Range<usize>, floats: &mut [f32]) {
    for (index, panel) in panels.enumerate() {
        let out = (&mut floats[index * COLUMNS..], strip_width());
        with_words!(|words, VECTORS, HEIGHT| match all.it.bits {
            4 => widen::<_, VECTORS, 8>(words, all, &all.panel(panel), rows.clone(), out),
            _ => widen::<_, VECTORS, 4>(words, all, &all.panel(panel), rows.clone(), out),
        });
    }
}

/// Writes the whole words that hold some rows of a panel, as rows of floats that are `step` apart.
#[inline(always)]
fn widen<W: Words, const VECTORS: usize, const COUNT: usize>(
    words: W,
    all: &Multiplication,
    panel: &Panel,
    rows: Range<usize>,
    (out, step): (&mut [f32], usize),
) {
    let (lanes, block_len) = (Lanes::<W::Simd, f32>::new(words.simd()), all.it.words_per_block());
    let (first, end) = (rows.start / COUNT, rows.end.div_ceil(COUNT));
    for block in first / block_len..end.div_ceil(block_len) {
        let decoder = Decoder::<W, VECTORS>::new(words, all, panel, block);
        for word in first.max(block * block_len)..end.min((block + 1) * block_len) {
            fetch_ahead(&panel.weights[word]);
            for place in 0..COUNT {
                let mut row = decoder.scales;
                for (vector, scales) in row.iter_mut().enumerate() {
                    let stored = decoder.stored::<COUNT>(&panel.weights[word], vector, place);
                    *scales = lanes.mul(lanes.sub(stored, decoder.zeros[vector]), *scales);
                }
                out[((word - first) * COUNT + place) * step..][..COLUMNS]
                    .copy_from_slice(&cast::<_, [f32; COLUMNS]>(row));
            }
        }
    }
}

/// Reads the weights of one block.
struct Decoder<W: Words, const VECTORS: usize> {
    words: W,
    flip: Vector<W>,
    scales: [Floats<W>; VECTORS],
    zeros: [Floats<W>; VECTORS],
}

impl<W: Words, const VECTORS: usize> Decoder<W, VECTORS> {
    #[inline(always)]
    fn new(words: W, all: &Multiplication, panel: &Panel, block: usize) -> Self {
        let shift = if all.is_signed { 0x80 } else { 0 };
        let [scales, zeros] = panel.parameters(block);
        let (scales, mut zeros): (_, [Floats<W>; VECTORS]) = (cast(*scales), cast(*zeros));
        for zeros in &mut zeros {
            *zeros = words.simd().add_f32s(*zeros, words.simd().splat_f32s(f32::from(shift)));
        }
        Self { words, flip: words.splat(each_byte(shift)), scales, zeros }
    }

    /// The weights at one place of each word.
    #[inline(always)]
    fn stored<const COUNT: usize>(&self, line: &Line, vector: usize, place: usize) -> Floats<W> {
        let bits = 32 / COUNT as u32;
        self.floats::<COUNT>(line, vector, bits * place as u32, (1 << bits) - 1)
    }

    /// The same, as [`undo_places`] expects them.
    #[inline(always)]
    fn in_place<const COUNT: usize>(&self, line: &Line, vector: usize, place: usize) -> Floats<W> {
        let bits = 32 / COUNT as u32;
        if place == COUNT - 1 {
            return self.stored::<COUNT>(line, vector, place);
        }
        self.floats::<COUNT>(line, vector, 0, ((1 << bits) - 1) << (bits * place as u32))
    }

    #[inline(always)]
    fn floats<const COUNT: usize>(&self, line: &Line, vector: usize, shift: u32, mask: u32) -> Floats<W> {
        let words = self.words;
        let stored = cast::<_, [Vector<W>; VECTORS]>(*line)[vector];
        let unsigned = if COUNT == 4 { words.xor(stored, self.flip) } else { stored };
        let integers = words.bits(unsigned, shift, mask);
        cast(words.to_floats(integers))
    }
}
