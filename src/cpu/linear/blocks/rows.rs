//! A few rows times weights in blocks. Each weight is used once, so it is turned into a number in registers.

// Indexed loops over arrays of fixed size are what the compiler unrolls into registers most reliably.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use bytemuck::cast;

use super::decoder::{Decoder, Floats};
use super::{Multiplication, Panel};
use crate::cpu::linear::panel_tasks::{Cell, fetch_ahead, store};
use crate::cpu::simd::fold::fold;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::words::{COLUMNS, Line, Words};
use crate::error::Result;
use crate::tensor::Scratch;
use crate::with_words;

/// So many panels, far apart, are read side by side. Memory gives two streams faster than one, and their separate sums
/// hide the latency of a multiply-add.
pub const PAIR: usize = 2;

/// Pairs up so many panels. An odd one out is paired with the last, which is then computed twice.
#[inline(always)]
pub fn pairs(count: usize) -> impl Iterator<Item = [usize; PAIR]> {
    let half = count.div_ceil(PAIR);
    (0..half).map(move |first| [first, (first + half).min(count - 1)])
}

pub type Sums<W, const VECTORS: usize> = [[Floats<W>; VECTORS]; PAIR];

/// One row of the left operand, in a form that meets the stored weights.
pub trait Factors<W: Words> {
    /// Its products with some lines of each panel, which start at the word `first`. The weights count as unsigned.
    fn sums<const VECTORS: usize>(
        &self,
        decoder: &Decoder<W, VECTORS>,
        first: usize,
        lines: [&[Line]; PAIR],
    ) -> Sums<W, VECTORS>;
}

/// What a row's sweep over some panels reads, but for its factors.
pub struct Sweep<'a> {
    all: &'a Multiplication<'a>,
    panels: Range<usize>,
    /// The sum of the row's elements in each block. With it the zero points are taken out.
    block_totals: &'a [f32],
}

pub fn multiply(all: &Multiplication, mut cell: Cell<f32>) -> Result<()> {
    let k = all.it.k;
    let padded = &mut Scratch::new(all.it.blocks * all.it.block_size)?[..];
    let block_totals = &mut Scratch::new(all.it.blocks)?[..];
    padded[k..].fill(0.0);
    for (index, row) in cell.rows.clone().enumerate() {
        all.workers.check()?;
        padded[..k].copy_from_slice(&all.x[row * k..][..k]);
        for (total, block) in block_totals.iter_mut().zip(padded.chunks_exact(all.it.block_size)) {
            *total = fold(block, 0.0, |x| x, |a, b| a + b);
        }
        let (sweep, out) = (Sweep { all, panels: cell.panels.clone(), block_totals }, cell.out.row(index));
        #[cfg(target_arch = "x86_64")]
        if all.it.bits == 8 && super::fixed_point::try_sweep(&sweep, padded, out) {
            continue;
        }
        match all.it.bits {
            4 => InPlace::<8>::new(padded).sweep(&sweep, out),
            _ => InPlace::<4>::new(padded).sweep(&sweep, out),
        }
    }
    all.apply_epilogue(&mut cell);
    Ok(())
}

impl Sweep<'_> {
    #[inline(always)]
    pub fn run<W: Words, const VECTORS: usize>(&self, words: W, factors: &impl Factors<W>, out: &mut [f32]) {
        for pair in pairs(self.panels.len()) {
            let panels = [self.all.panel(self.panels.start + pair[0]), self.all.panel(self.panels.start + pair[1])];
            for (panel, results) in pair.into_iter().zip(self.results::<W, VECTORS>(words, factors, &panels)) {
                store(results, &mut out[panel * COLUMNS..]);
            }
        }
    }

    #[inline(always)]
    fn results<W: Words, const VECTORS: usize>(
        &self,
        words: W,
        factors: &impl Factors<W>,
        [first, second]: &[Panel; PAIR],
    ) -> [[f32; COLUMNS]; PAIR] {
        let (lanes, block_len) = (Lanes::<W::Simd, f32>::new(words.simd()), self.all.it.words_per_block());
        let blocks = first.weights.chunks_exact(block_len).zip(second.weights.chunks_exact(block_len));
        let mut totals = [[lanes.zero(); VECTORS]; PAIR];
        for (block, lines) in blocks.enumerate() {
            let decoders = [Decoder::new(words, self.all, first, block), Decoder::new(words, self.all, second, block)];
            let sums = factors.sums::<VECTORS>(&decoders[0], block * block_len, lines.into());
            let less = lanes.splat(-self.block_totals[block]);
            for panel in 0..PAIR {
                let Decoder { scales, zeros, .. } = decoders[panel];
                for vector in 0..VECTORS {
                    let centred = lanes.mul_add(zeros[vector], less, sums[panel][vector]);
                    totals[panel][vector] = lanes.mul_add(centred, scales[vector], totals[panel][vector]);
                }
            }
        }
        cast(totals)
    }
}

/// Floats for words of `COUNT` weights. Those are masked where they lie, which saves a shift, so each factor is divided
/// by its weight's place value. That is exact.
struct InPlace<'a, const COUNT: usize>(&'a [[f32; COUNT]]);

impl<'a, const COUNT: usize> InPlace<'a, COUNT> {
    const BITS: u32 = 32 / COUNT as u32;

    fn new(row: &'a mut [f32]) -> Self {
        let scales: [f32; COUNT] = std::array::from_fn(|place| ((1u32 << Self::kept_bits(place)) as f32).recip());
        let factors = row.as_chunks_mut::<COUNT>().0;
        for factors in factors.iter_mut() {
            factors.iter_mut().zip(scales).for_each(|(factor, scale)| *factor *= scale);
        }
        Self(factors)
    }

    /// How far above its value a weight stays. The last one would reach the sign, so it is shifted, and needs no mask.
    #[inline(always)]
    fn kept_bits(place: usize) -> u32 {
        if place == COUNT - 1 { 0 } else { Self::BITS * place as u32 }
    }

    fn sweep(&self, sweep: &Sweep, out: &mut [f32]) {
        with_words!(|words, VECTORS, HEIGHT| sweep.run::<_, VECTORS>(words, self, out));
    }
}

impl<W: Words, const COUNT: usize> Factors<W> for InPlace<'_, COUNT> {
    #[inline(always)]
    fn sums<const VECTORS: usize>(
        &self,
        decoder: &Decoder<W, VECTORS>,
        first: usize,
        lines: [&[Line]; PAIR],
    ) -> Sums<W, VECTORS> {
        let lanes = Lanes::<W::Simd, f32>::new(decoder.words.simd());
        // With one vector for a panel, each multiply-add would wait for the last. So every other has sums of its own.
        let (mut sums, mut spare_sums) = ([[lanes.zero(); VECTORS]; PAIR], [[lanes.zero(); VECTORS]; PAIR]);
        for (lines, factors) in lines[0].iter().zip(lines[1]).zip(&self.0[first..]) {
            let lines: [&Line; PAIR] = lines.into();
            lines.into_iter().for_each(fetch_ahead::<PAIR>);
            for place in 0..COUNT {
                let factor = lanes.splat(factors[place]);
                let sums = if VECTORS == 1 && place % 2 == 1 { &mut spare_sums } else { &mut sums };
                for panel in 0..PAIR {
                    for vector in 0..VECTORS {
                        let weights = decoder.floats::<COUNT>(lines[panel], vector, place, Self::kept_bits(place));
                        sums[panel][vector] = lanes.mul_add(weights, factor, sums[panel][vector]);
                    }
                }
            }
        }
        if VECTORS == 1 {
            for panel in 0..PAIR {
                sums[panel][0] = lanes.add(sums[panel][0], spare_sums[panel][0]);
            }
        }
        sums
    }
}
