//! The inner loops of integer products, for instruction sets whose products of bytes are exact.

// Indexed loops over arrays of fixed size are what the compiler unrolls into registers most reliably.
#![allow(clippy::needless_range_loop)]

use super::band::Band;
use super::operand::Operand;
use super::panel::load;
use crate::cpu::linear::panel_tasks::{fetch_ahead, rows_from};
use crate::cpu::simd::words::{Line, Portable, Vector, Words, each_byte};
use crate::error::Result;

/// A word for each column of a panel.
pub type Vectors<W, const VECTORS: usize> = [Vector<W>; VECTORS];

/// A single row's sums, and those of the columns. The second are zeros if its zero point is taken out of the first.
pub type RowSums<W, const VECTORS: usize> = [Vectors<W, VECTORS>; 2];

/// Memory gives several streams faster than one.
pub const STREAMS: usize = 3;

/// How an instruction set multiplies a band by one panel after another. The weights are int8.
pub trait Tiles<W: Words, const VECTORS: usize>: Sized {
    /// No tile will cross a multiple of `height` rows.
    fn new(band: &Band, height: usize) -> Result<Self>;

    /// Readies itself for a panel, and gives the sum of each column.
    fn prepare(&mut self, words: W, weights: &[Vectors<W, VECTORS>]) -> Vectors<W, VECTORS>;

    /// Sets `out` to the sums of the rows from `first` on.
    fn tile<const HEIGHT: usize>(
        &self,
        words: W,
        band: &Band,
        first: usize,
        weights: &[Vectors<W, VECTORS>],
        out: &mut [Vectors<W, VECTORS>; HEIGHT],
    );
}

/// How an instruction set multiplies a band of one row, which uses each weight once.
pub trait SingleRow<W: Words, const VECTORS: usize>: Sized {
    fn new(row: &Band) -> Result<Self>;

    /// What the sums of each panel start from.
    fn first_sums(&self, words: W) -> RowSums<W, VECTORS>;

    /// That row, from one of its quads on, times pieces of several panels of `weights`.
    fn stream(
        &self,
        words: W,
        row: (&Band, usize),
        pieces: [&[Line]; STREAMS],
        weights: &Operand,
    ) -> [RowSums<W, VECTORS>; STREAMS];
}

pub trait Sweeps: Words {
    /// Whether a tile is two panels wide, of one vector each. With a load for each product, it would wait for loads.
    const PAIRS_PANELS: bool = false;

    type Tiles<const VECTORS: usize>: Tiles<Self, VECTORS>;
    type SingleRow<const VECTORS: usize>: SingleRow<Self, VECTORS>;
}

impl Sweeps for Portable {
    type Tiles<const VECTORS: usize> = Exact;
    type SingleRow<const VECTORS: usize> = Exact;
}

#[cfg(target_arch = "aarch64")]
impl Sweeps for crate::cpu::simd::words::neon::DotProduct {
    type Tiles<const VECTORS: usize> = Exact;
    type SingleRow<const VECTORS: usize> = Exact;
}

#[cfg(target_arch = "x86_64")]
impl Sweeps for crate::cpu::simd::words::x86::Vnni {
    const PAIRS_PANELS: bool = true;

    type Tiles<const VECTORS: usize> = Exact;
    type SingleRow<const VECTORS: usize> = Exact;
}

pub struct Exact;

impl<W: Words, const VECTORS: usize> Tiles<W, VECTORS> for Exact {
    #[inline(always)]
    fn new(_: &Band, _: usize) -> Result<Self> {
        Ok(Self)
    }

    #[inline(always)]
    fn prepare(&mut self, words: W, weights: &[Vectors<W, VECTORS>]) -> Vectors<W, VECTORS> {
        // With a single sum, each product would wait for the last. A row is whole lines, so no quad is left over.
        let mut parts = [[words.splat(0); VECTORS]; 4];
        for group in weights.as_chunks::<4>().0 {
            for (part, quads) in parts.iter_mut().zip(group) {
                add_products(words, part, each_byte(1), quads);
            }
        }
        let mut totals = [words.splat(0); VECTORS];
        for part in parts {
            for vector in 0..VECTORS {
                totals[vector] = words.add(totals[vector], part[vector]);
            }
        }
        totals
    }

    #[inline(always)]
    fn tile<const HEIGHT: usize>(
        &self,
        words: W,
        band: &Band,
        first: usize,
        weights: &[Vectors<W, VECTORS>],
        out: &mut [Vectors<W, VECTORS>; HEIGHT],
    ) {
        let (mut rows, weights) = (rows_from::<_, HEIGHT>(&band.quads, band.row_len, first), &weights[..band.used_len]);
        // Cut to one length, they need no bounds checks in the loop.
        for row in &mut rows {
            *row = &row[..weights.len()];
        }
        let mut sums = [[words.splat(0); VECTORS]; HEIGHT];
        for at in 0..weights.len() {
            for row in 0..HEIGHT {
                add_products(words, &mut sums[row], rows[row][at], &weights[at]);
            }
        }
        *out = sums;
    }
}

impl<W: Words, const VECTORS: usize> SingleRow<W, VECTORS> for Exact {
    #[inline(always)]
    fn new(_: &Band) -> Result<Self> {
        Ok(Self)
    }

    #[inline(always)]
    fn first_sums(&self, words: W) -> RowSums<W, VECTORS> {
        [[words.splat(0); VECTORS]; 2]
    }

    #[inline(always)]
    fn stream(
        &self,
        words: W,
        (row, first): (&Band, usize),
        pieces: [&[Line]; STREAMS],
        weights: &Operand,
    ) -> [RowSums<W, VECTORS>; STREAMS] {
        let (mut all, flip) = ([[[words.splat(0); VECTORS]; 2]; STREAMS], weights.flip(true));
        for (&factors, lines) in row.quads[first..].iter().zip(side_by_side(pieces)) {
            for ([sums, totals], line) in all.iter_mut().zip(lines) {
                fetch_ahead::<STREAMS>(line);
                let quads = load(words, line, flip);
                add_products(words, sums, factors, &quads);
                add_products(words, totals, each_byte(1), &quads);
            }
        }
        all
    }
}

#[inline(always)]
fn add_products<W: Words, const VECTORS: usize>(
    words: W,
    sums: &mut Vectors<W, VECTORS>,
    factors: u32,
    quads: &Vectors<W, VECTORS>,
) {
    for vector in 0..VECTORS {
        sums[vector] = words.dot(sums[vector], words.splat(factors), quads[vector]);
    }
}

/// The first line of each piece, then the second of each, and so on.
#[inline(always)]
fn side_by_side([a, b, c]: [&[Line]; STREAMS]) -> impl Iterator<Item = [&Line; STREAMS]> {
    a.iter().zip(b).zip(c).map(|((a, b), c)| [a, b, c])
}
