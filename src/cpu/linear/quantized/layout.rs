//! How 8-bit weights are packed. The matrix is cut into blocks of rows, each block into panels of columns, and each
//! panel into quads of four rows. In a quad, the bytes of one column lie together.

use std::ops::Range;

use crate::cpu::simd::words::{COLUMNS, Line};
use crate::cpu::simd::zip::zip;
use crate::error::Result;
use crate::ir::geometry::Product;
use crate::ir::{ElementFormat, PackedLayout};
use crate::tensor::Scratch;

/// Packing in place copies one block at a time. Deeper blocks make longer streams for a single row's product.
const BLOCK_BYTES: usize = 2 << 20;
const ROW_UNIT: usize = 256;

const PANEL_WIDTH: usize = COLUMNS;
pub const QUAD: usize = 4;

/// The rows in each block of a matrix, but for the last.
#[inline(always)]
fn block_rows(columns: usize) -> usize {
    (BLOCK_BYTES / (ROW_UNIT * columns.max(1))).max(1) * ROW_UNIT
}

pub fn layout_for(&Product { k, n, .. }: &Product) -> Option<PackedLayout> {
    let format = ElementFormat::Int8;
    let layout =
        PackedLayout { format, rows: k, columns: n, block_rows: block_rows(n), block_columns: n, transposed: false };
    (k > 0 && n > 0).then_some(layout)
}

pub fn pack(matrix: &[u8], columns: usize, packed: &mut [u8]) {
    let block_len = block_rows(columns) * columns;
    for (block, packed) in matrix.chunks(block_len).zip(packed.chunks_mut(block_len)) {
        pack_block(block, columns, packed);
    }
}

/// If it fails, nothing has changed.
pub fn pack_in_place(layout: &PackedLayout, matrix: &mut [u8]) -> Result<()> {
    in_place(layout, matrix, pack_block)
}

/// If it fails, nothing has changed.
pub fn unpack_in_place(layout: &PackedLayout, packed: &mut [u8]) -> Result<()> {
    in_place(layout, packed, unpack_block)
}

/// The rows of each block.
#[inline(always)]
pub fn blocks((rows, columns): (usize, usize)) -> impl Iterator<Item = Range<usize>> + Clone {
    let depth = block_rows(columns);
    (0..rows).step_by(depth).map(move |first| first..rows.min(first + depth))
}

/// The bytes of one panel in the block with these rows.
#[inline(always)]
pub fn piece<'a>(packed: &'a [u8], columns: usize, panel: usize, rows: &Range<usize>) -> &'a [u8] {
    let start = rows.start * columns + panel * PANEL_WIDTH * rows.len();
    &packed[start..][..panel_columns(columns, panel).len() * rows.len()]
}

/// If a panel has fewer columns, or its last quad fewer rows: all of it, padded to whole lines.
#[inline(always)]
pub fn padded_panel(packed: &[u8], size: (usize, usize), panel: usize) -> Option<Vec<Line>> {
    let is_whole = panel_columns(size.1, panel).len() == PANEL_WIDTH && size.0.is_multiple_of(QUAD);
    (!is_whole).then(|| pad(packed, size, panel))
}

#[inline(always)]
pub fn panel_columns(columns: usize, panel: usize) -> Range<usize> {
    panel * PANEL_WIDTH..columns.min((panel + 1) * PANEL_WIDTH)
}

/// Where an element lies in a quad. The last quad of a matrix may have fewer rows.
fn place(row: usize, column: usize, height: usize) -> usize {
    column * height + row
}

fn pad(packed: &[u8], size: (usize, usize), panel: usize) -> Vec<Line> {
    let width = panel_columns(size.1, panel).len();
    let pieces = blocks(size).map(|rows| piece(packed, size.1, panel, &rows));
    let padded = |quad: &[u8]| {
        let (mut line, height) = ([0; size_of::<Line>()], quad.len() / width);
        if height == QUAD {
            line[..quad.len()].copy_from_slice(quad);
            return line;
        }
        for (row, column) in ndarray::indices((height, width)) {
            line[place(row, column, QUAD)] = quad[place(row, column, height)];
        }
        line
    };
    pieces.flat_map(|piece| piece.chunks(QUAD * width)).map(padded).collect()
}

fn in_place(layout: &PackedLayout, matrix: &mut [u8], rearrange: fn(&[u8], usize, &mut [u8])) -> Result<()> {
    let block_len = layout.block_rows.min(layout.rows) * layout.columns;
    let mut scratch = Scratch::new(block_len)?;
    for block in matrix.chunks_mut(block_len) {
        let before = &mut scratch[..block.len()];
        before.copy_from_slice(block);
        rearrange(before, layout.columns, block);
    }
    Ok(())
}

/// Calls `visit` with each quad's rows and columns in a block, and with where it starts once that is packed.
fn for_quads(depth: usize, columns: usize, mut visit: impl FnMut(Range<usize>, Range<usize>, usize)) {
    for first in (0..depth).step_by(QUAD) {
        for panel in 0..columns.div_ceil(PANEL_WIDTH) {
            let own = panel_columns(columns, panel);
            let start = own.start * depth + first * own.len();
            visit(first..depth.min(first + QUAD), own, start);
        }
    }
}

fn pack_block(block: &[u8], columns: usize, packed: &mut [u8]) {
    for_quads(block.len() / columns, columns, |rows, own, start| {
        let from = &block[rows.start * columns + own.start..];
        let quad = &mut packed[start..][..rows.len() * own.len()];
        if rows.len() == QUAD && own.len() == PANEL_WIDTH {
            return interleave(from, columns, quad);
        }
        for (index, column) in ndarray::indices((rows.len(), own.len())) {
            quad[place(index, column, rows.len())] = from[index * columns + column];
        }
    });
}

/// A whole quad, from rows that are `step` apart.
#[inline(always)]
fn interleave(from: &[u8], step: usize, quad: &mut [u8]) {
    let row = |index: usize| *from[index * step..].first_chunk().expect("the panel is full");
    let (upper, lower) = (zip::<1>(row(0), row(1)), zip::<1>(row(2), row(3)));
    let line = [zip::<2>(upper[0], lower[0]), zip::<2>(upper[1], lower[1])];
    *quad.first_chunk_mut().expect("the quad is whole") = bytemuck::cast::<_, Line>(line);
}

fn unpack_block(packed: &[u8], columns: usize, block: &mut [u8]) {
    for_quads(block.len() / columns, columns, |rows, own, start| {
        for (row, column) in ndarray::indices((rows.len(), own.len())) {
            block[(rows.start + row) * columns + own.start + column] = packed[start + place(row, column, rows.len())];
        }
    });
}
