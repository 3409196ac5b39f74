//! Rounds each block of the floats to int8, and multiplies those by 4-bit weights as integers.

use bytemuck::{Pod, Zeroable, cast};

use super::rows::{PAIR, pairs};
use super::{Multiplication, Panel};
use crate::cpu::linear::panel_tasks::{Cell, Work, band_height, fetch_ahead, for_cells, rows_from, store};
use crate::cpu::linear::quantized::dynamic::ROUNDER;
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::words::{COLUMNS, Line, Vector, Words, each_byte};
use crate::error::Result;
use crate::ir::BlockProduct;
use crate::system::processor::prefetch_start;
use crate::tensor::Scratch;
use crate::{vectorized, with_words};

/// The products of so many elements fit in a partial sum, as 16 x 15 x 127 is an int16,
/// and their weights in so many words.
const RUN: usize = 32;
const RUN_WORDS: usize = RUN / 8;

/// Part of a block of one row.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Run {
    /// For each word of weights, the elements that meet its low nibbles, and those that meet its high ones.
    bytes: [[u32; 2]; RUN_WORDS],
    scale: f32,
    /// The sum of the elements times the scale, negated. With it the weights' zero points are taken out.
    total: f32,
}

/// A tile stores its totals and loads them again for each run, which is slow if they straddle cache lines.
#[repr(align(64))]
struct Aligned<T>(T);

pub fn applies(it: &BlockProduct) -> bool {
    it.quantizes_input && it.bits == 4 && it.block_size.is_multiple_of(RUN)
}

pub fn multiply(all: &Multiplication, out: &mut [f32]) -> Result<()> {
    let BlockProduct { m, k, n, .. } = *all.it;
    let row_len = runs_per_row(all.it);
    let work =
        Work { depth: k, band_height: band_height(row_len * size_of::<Run>()), group_panels: None, panel_len: COLUMNS };
    if m == 1 {
        return for_cells(Target::new(out, n), work, all.workers, &|cell| multiply_row(all, cell));
    }
    let mut runs = Scratch::<Run>::new(m * row_len)?;
    all.workers.for_rows(&mut runs, row_len, m * k, |first, runs| quantize_rows(all, first, runs))?;
    for_cells(Target::new(out, n), work, all.workers, &|mut cell| {
        let band = &runs[cell.rows.start * row_len..cell.rows.end * row_len];
        with_words!(|words, VECTORS, HEIGHT| multiply_band::<_, VECTORS, HEIGHT>(words, all, band, &mut cell))?;
        all.apply_epilogue(&mut cell);
        Ok(())
    })
}

fn runs_per_row(it: &BlockProduct) -> usize {
    it.blocks * it.block_size / RUN
}

/// Fills `runs` from the row `first` on.
fn quantize_rows(all: &Multiplication, first: usize, runs: &mut [Run]) -> Result<()> {
    let BlockProduct { k, blocks, block_size, .. } = *all.it;
    let padded = &mut Scratch::new(blocks * block_size)?[..];
    padded[k..].fill(0.0);
    for (row, runs) in all.x[first * k..].chunks_exact(k).zip(runs.chunks_exact_mut(runs_per_row(all.it))) {
        padded[..k].copy_from_slice(row);
        vectorized!(_simd => quantize_row(padded, block_size, runs));
    }
    Ok(())
}

/// A block that holds NaN or an infinity gets such a scale.
#[inline(always)]
fn quantize_row(row: &[f32], block_size: usize, runs: &mut [Run]) {
    for (block, runs) in row.chunks_exact(block_size).zip(runs.chunks_exact_mut(block_size / RUN)) {
        let largest = f32::from_bits(block.iter().fold(0, |most, x| x.abs().to_bits().max(most)));
        let scale = largest / 127.0;
        let factor = if scale.is_normal() { scale.recip() } else { 0.0 };
        for (elements, run) in block.as_chunks::<RUN>().0.iter().zip(runs) {
            let (mut bytes, mut total) = ([0i8; RUN], 0);
            for (byte, &x) in bytes.iter_mut().zip(elements) {
                *byte = (x * factor + ROUNDER).to_bits() as i8;
                total += i32::from(*byte);
            }
            let evens_first: [i8; RUN] = std::array::from_fn(|at| bytes[at / 8 * 8 + at % 4 * 2 + at % 8 / 4]);
            *run = Run { bytes: cast(evens_first), scale, total: -total as f32 * scale };
        }
    }
}

/// Each weight is used once, so the work is to keep memory streaming. Each task rounds the row for itself, while its
/// first weights arrive.
fn multiply_row(all: &Multiplication, mut cell: Cell<f32>) -> Result<()> {
    let (first, count) = (cell.panels.start, cell.panels.len());
    for panel in pairs(count).take(1).flatten().map(|panel| all.panel(first + panel)) {
        prefetch_start(panel.weights);
        prefetch_start(panel.scales);
    }
    let row = &mut Scratch::new(runs_per_row(all.it))?[..];
    quantize_rows(all, 0, row)?;
    let out = cell.out.row(0);
    with_words!(|words, VECTORS, HEIGHT| for pair in pairs(count) {
        let panels = [all.panel(first + pair[0]), all.panel(first + pair[1])];
        let totals = stream::<_, VECTORS>(words, row, panels, all.it.block_size / RUN);
        store(totals[0], &mut out[pair[0] * COLUMNS..]);
        store(totals[1], &mut out[pair[1] * COLUMNS..]);
    });
    all.apply_epilogue(&mut cell);
    Ok(())
}

/// A row times two panels, which are read side by side.
#[inline(always)]
fn stream<W: Words, const VECTORS: usize>(
    words: W,
    row: &[Run],
    [first, second]: [Panel; PAIR],
    block_len: usize,
) -> [[f32; COLUMNS]; PAIR] {
    let [mut first_totals, mut second_totals] = [[[0.0; COLUMNS]]; PAIR];
    let weights = first.weights.as_chunks().0.iter().zip(second.weights.as_chunks().0);
    for ((at, block), weights) in runs_with_blocks(row.len(), block_len).zip(weights) {
        add_run::<W, VECTORS, 1>(words, (&[row], at), weights.0, first.parameters(block), &mut first_totals);
        add_run::<W, VECTORS, 1>(words, (&[row], at), weights.1, second.parameters(block), &mut second_totals);
    }
    [first_totals[0], second_totals[0]]
}

/// Each run's position with its block's, without a division.
#[inline(always)]
fn runs_with_blocks(runs: usize, block_len: usize) -> impl Iterator<Item = (usize, usize)> {
    let (mut block, mut block_end) = (0, block_len);
    (0..runs).map(move |at| {
        if at == block_end {
            (block, block_end) = (block + 1, block_end + block_len);
        }
        (at, block)
    })
}

#[inline(always)]
fn multiply_band<W: Words, const VECTORS: usize, const HEIGHT: usize>(
    words: W,
    all: &Multiplication,
    band: &[Run],
    cell: &mut Cell<f32>,
) -> Result<()> {
    let (height, block_len) = (cell.rows.len(), all.it.block_size / RUN);
    for index in cell.panels.clone() {
        all.workers.check()?;
        let (panel, mut out) = (all.panel(index), cell.part(0..height, index..index + 1));
        let (mut out_rows, mut first) = (out.rows(), 0);
        while first < height {
            let rows = &band[first * (band.len() / height)..];
            let Aligned(sums) = &mut Aligned([[0.0; COLUMNS]; HEIGHT]);
            // A few rows that are left over are quicker one by one.
            let count = if 2 * (height - first) > HEIGHT {
                tile::<W, VECTORS, HEIGHT>(words, rows, &panel, block_len, sums);
                HEIGHT
            } else {
                tile::<W, VECTORS, 1>(words, rows, &panel, block_len, std::array::from_mut(&mut sums[0]));
                1
            };
            sums[..count].iter().zip(&mut out_rows).for_each(|(&sums, out)| store(sums, out));
            first += count;
        }
    }
    Ok(())
}

/// Adds the first `HEIGHT` rows times a panel to `out`. If there are fewer rows, the last is repeated.
#[inline(always)]
fn tile<W: Words, const VECTORS: usize, const HEIGHT: usize>(
    words: W,
    band: &[Run],
    panel: &Panel,
    block_len: usize,
    out: &mut [[f32; COLUMNS]; HEIGHT],
) {
    let weights = panel.weights.as_chunks().0;
    let rows = rows_from::<_, HEIGHT>(band, weights.len(), 0);
    // The totals stay in memory, as a run needs the registers.
    let totals = std::hint::black_box(out);
    for (at, block) in runs_with_blocks(weights.len(), block_len) {
        add_run::<W, VECTORS, HEIGHT>(words, (&rows, at), &weights[at], panel.parameters(block), totals);
    }
}

/// Adds the products of one run of each row to its totals.
// Indexed loops over arrays of fixed size are what the compiler unrolls into registers most reliably.
#[allow(clippy::needless_range_loop)]
#[inline(always)]
fn add_run<W: Words, const VECTORS: usize, const HEIGHT: usize>(
    words: W,
    (rows, at): (&[&[Run]; HEIGHT], usize),
    weights: &[Line; RUN_WORDS],
    parameters: [Line; 2],
    totals: &mut [[f32; COLUMNS]; HEIGHT],
) {
    let mut partial = [[words.splat(0); VECTORS]; HEIGHT];
    let mut runs = [&rows[0][at]; HEIGHT];
    for row in 1..HEIGHT {
        runs[row] = &rows[row][at];
    }
    // The compiler does not unroll this as a loop, and a tile then takes longer.
    add_word(words, runs, weights, 0, &mut partial);
    add_word(words, runs, weights, 1, &mut partial);
    add_word(words, runs, weights, 2, &mut partial);
    add_word(words, runs, weights, 3, &mut partial);

    let lanes = Lanes::<W::Simd, f32>::new(words.simd());
    let [scales, zeros]: [[_; VECTORS]; 2] = cast(parameters);
    for row in 0..HEIGHT {
        let (scale, total) = (lanes.splat(runs[row].scale), lanes.splat(runs[row].total));
        let mut line: [_; VECTORS] = cast(totals[row]);
        for vector in 0..VECTORS {
            let sums = lanes.mul(cast(words.to_floats(words.total(partial[row][vector]))), scale);
            let centred = lanes.mul_add(zeros[vector], total, sums);
            line[vector] = lanes.mul_add(centred, scales[vector], line[vector]);
        }
        totals[row] = cast(line);
    }
}

/// Adds the products with one word of each column's weights: its low nibbles, and then its high ones.
#[allow(clippy::needless_range_loop)]
#[inline(always)]
fn add_word<W: Words, const VECTORS: usize, const HEIGHT: usize>(
    words: W,
    runs: [&Run; HEIGHT],
    weights: &[Line; RUN_WORDS],
    word: usize,
    partial: &mut [[Vector<W>; VECTORS]; HEIGHT],
) {
    fetch_ahead::<PAIR>(&weights[word]);
    let line: [Vector<W>; VECTORS] = cast(weights[word]);
    for half in 0..2 {
        let mut nibbles = line;
        for vector in 0..VECTORS {
            nibbles[vector] = words.bits(line[vector], 4 * half as u32, each_byte(15));
        }
        for row in 0..HEIGHT {
            let bytes = words.splat(runs[row].bytes[word][half]);
            for vector in 0..VECTORS {
                partial[row][vector] = words.dot_partial(partial[row][vector], nibbles[vector], bytes);
            }
        }
    }
}
