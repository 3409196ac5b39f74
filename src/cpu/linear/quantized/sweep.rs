//! The inner loops of integer products, for instruction sets whose products of bytes are exact.

// Indexed loops over arrays of fixed size are what the compiler unrolls into registers most reliably.
#![allow(clippy::needless_range_loop)]

use bytemuck::cast;

use super::band::Band;
use super::panel::Panel;
use crate::cpu::linear::panel_tasks::rows_from;
use crate::cpu::simd::words::{COLUMNS, Portable, Vector, Words, each_byte};
use crate::error::Result;

/// A word for each column of a panel.
pub type Vectors<W, const VECTORS: usize> = [Vector<W>; VECTORS];

/// How an instruction set multiplies a band by one panel after another. The weights are int8.
pub trait Sweep<W: Words, const VECTORS: usize>: Sized {
    fn new(band: &Band) -> Result<Self>;

    /// Readies itself for a panel, and gives the sum of each column.
    fn prepare(&mut self, words: W, weights: &[Vectors<W, VECTORS>]) -> Vectors<W, VECTORS>;

    /// The sums of the rows from `first` on.
    fn tile<const HEIGHT: usize>(
        &self,
        words: W,
        band: &Band,
        first: usize,
        weights: &[Vectors<W, VECTORS>],
    ) -> [Vectors<W, VECTORS>; HEIGHT];

    /// For a band of one row, which uses each weight once. Gives its sums and those of the columns. The second may be
    /// zeros, if the row's zero point is already taken out of the first.
    fn stream(&self, words: W, row: &Band, panel: &Panel) -> [[i32; COLUMNS]; 2];
}

pub trait HasSweep: Words {
    type Sweep<const VECTORS: usize>: Sweep<Self, VECTORS>;
}

impl HasSweep for Portable {
    type Sweep<const VECTORS: usize> = Exact;
}

#[cfg(target_arch = "aarch64")]
impl HasSweep for crate::cpu::simd::words::neon::DotProduct {
    type Sweep<const VECTORS: usize> = Exact;
}

#[cfg(target_arch = "x86_64")]
impl HasSweep for crate::cpu::simd::words::x86::Vnni {
    type Sweep<const VECTORS: usize> = Exact;
}

pub struct Exact;

impl<W: Words, const VECTORS: usize> Sweep<W, VECTORS> for Exact {
    #[inline(always)]
    fn new(_: &Band) -> Result<Self> {
        Ok(Self)
    }

    #[inline(always)]
    fn prepare(&mut self, words: W, weights: &[Vectors<W, VECTORS>]) -> Vectors<W, VECTORS> {
        let mut totals = [words.splat(0); VECTORS];
        for quads in weights {
            add_products(words, &mut totals, each_byte(1), quads);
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
    ) -> [Vectors<W, VECTORS>; HEIGHT] {
        let (rows, weights) = (rows_from::<_, HEIGHT>(&band.quads, band.row_len, first), &weights[..band.row_len]);
        let mut sums = [[words.splat(0); VECTORS]; HEIGHT];
        for at in 0..band.row_len {
            for row in 0..HEIGHT {
                add_products(words, &mut sums[row], rows[row][at], &weights[at]);
            }
        }
        sums
    }

    #[inline(always)]
    fn stream(&self, words: W, row: &Band, panel: &Panel) -> [[i32; COLUMNS]; 2] {
        let mut all = [[words.splat(0); VECTORS]; 2];
        for first in panel.starts() {
            let [mut sums, mut totals] = [[words.splat(0); VECTORS]; 2];
            for (&factors, quads) in row.quads[first..].iter().zip(panel.piece(words, first, true)) {
                add_products(words, &mut sums, factors, &quads);
                add_products(words, &mut totals, each_byte(1), &quads);
            }
            add_piece(words, &mut all[0], sums);
            add_piece(words, &mut all[1], totals);
        }
        cast(all)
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

/// Each piece has sums of its own. Those that outlive it would not be given registers.
#[inline(always)]
pub fn add_piece<W: Words, const VECTORS: usize>(words: W, all: &mut Vectors<W, VECTORS>, sums: Vectors<W, VECTORS>) {
    for vector in 0..VECTORS {
        all[vector] = words.add(all[vector], sums[vector]);
    }
}
