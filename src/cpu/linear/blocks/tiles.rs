//! Many rows times weights in blocks. Some panels at a time are turned into floats, for the usual tiles to multiply.

use std::ops::Range;

use bytemuck::cast;

use super::decoder::Decoder;
use super::rows::PAIR;
use super::{Multiplication, Panel};
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::matmul::DEPTH;
use crate::cpu::linear::panel_tasks::{Cell, fetch_ahead};
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, block_bytes, panel_width};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::words::{COLUMNS, Words};
use crate::error::Result;
use crate::tensor::Scratch;
use crate::with_words;

/// A group of widened panels stays in the cache while the rows pass over it.
pub fn multiply(all: &Multiplication, mut cell: Cell<f32>) -> Result<()> {
    let (k, height) = (all.it.k, cell.rows.len());
    let depth = block_depth(k);
    let strip_len = depth * strip_width();
    let strips = Vec::from_iter(strips_of(cell.panels.clone()));
    let strips_in_cache = group_strips(k).min(strips.len());
    let floats = &mut Scratch::new(strips_in_cache * strip_len)?[..];
    for group in strips.chunks(strips_in_cache) {
        let panels = group[0].start..group[group.len() - 1].end;
        let columns = panels.start * COLUMNS..all.it.n.min(panels.end * COLUMNS);
        for depths in (0..k).step_by(depth).map(|start| start..k.min(start + depth)) {
            for (panels, floats) in group.iter().zip(floats.chunks_exact_mut(strip_len)) {
                widen_strip(all, panels.clone(), depths.clone(), floats);
            }
            all.workers.check()?;
            let left = Left::of(Matrix::row_major(all.x, k).from(cell.rows.start, depths.start), height, depths.len());
            let out = cell.part(0..height, panels.clone());
            let epilogue = if depths.end == k { all.epilogue.of_columns(columns.clone()) } else { Epilogue::NONE };
            multiply_strips(&left, (floats, strip_len), depths.start > 0, epilogue, out);
        }
    }
    Ok(())
}

pub fn group_panels(k: usize) -> usize {
    group_strips(k) * strip_width() / COLUMNS
}

fn group_strips(k: usize) -> usize {
    (block_bytes() / (block_depth(k) * strip_width() * size_of::<f32>())).max(1)
}

/// Blocks of rows are whole words of weights.
fn block_depth(k: usize) -> usize {
    k.div_ceil(k.div_ceil(DEPTH)).next_multiple_of(8)
}

/// Whole strips that are each one panel of floats are swept together, so that a tile's rows stay in the first-level cache.
fn multiply_strips(
    left: &Left<f32>,
    (floats, strip_len): (&[f32], usize),
    accumulate: bool,
    epilogue: Epilogue<f32>,
    mut out: Target<f32>,
) {
    let (height, width) = out.size();
    let mut multiply = |right: Panels<f32>, columns: Range<usize>| {
        tile::multiply(left, &right, accumulate, epilogue.of_columns(columns.clone()), out.part(0..height, columns));
    };
    let together = if strip_width() == panel_width::<f32>() { width / strip_width() } else { 0 };
    multiply(Panels::spaced(together, strip_len, floats), 0..together * strip_width());
    for strip in together..width.div_ceil(strip_width()) {
        let columns = strip * strip_width()..width.min((strip + 1) * strip_width());
        let matrix = Matrix::row_major(&floats[strip * strip_len..], strip_width());
        multiply(Panels::in_place(matrix, left.run_len, columns.len()).expect("it is whole vectors"), columns);
    }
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
            fetch_ahead::<PAIR>(&panel.weights[word]);
            for place in 0..COUNT {
                let mut row = decoder.scales;
                for (vector, scales) in row.iter_mut().enumerate() {
                    let stored = decoder.floats::<COUNT>(&panel.weights[word], vector, place, 0);
                    *scales = lanes.mul(lanes.sub(stored, decoder.zeros[vector]), *scales);
                }
                out[((word - first) * COUNT + place) * step..][..COLUMNS]
                    .copy_from_slice(&cast::<_, [f32; COLUMNS]>(row));
            }
        }
    }
}
