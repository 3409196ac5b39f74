//! One row times weights of 8 bits on AVX2, where turning each weight into a float can take longer than fetching it.
//!
//! The row becomes integers of 30 bits, which is finer than the rounding of float32 sums. Each is split into two int16
//! digits, whose products with the weights are summed exactly.

// Indexed loops over arrays of fixed size are what the compiler unrolls into registers most reliably.
#![allow(clippy::needless_range_loop)]

use bytemuck::cast;

use super::decoder::Decoder;
use super::rows::{Factors, PAIR, Sums, Sweep};
use crate::cpu::linear::panel_tasks::fetch_ahead;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::once;
use crate::cpu::simd::words::x86::Halves;
use crate::cpu::simd::words::{InstructionSet, Line, Words};

const DIGITS: usize = 2;
const DIGIT_BITS: u32 = 15;
const LARGEST: f32 = (1 << (2 * DIGIT_BITS - 1)) as f32;

/// The products of so many words fit in an int32, as a digit is at most 2^14.
const RUN: usize = 64;

struct FixedPoint {
    /// For each word of weights and each digit, those that meet its even bytes, and those that meet its odd ones.
    digits: Vec<[[u32; 2]; DIGITS]>,
    /// What the integer 1 stands for.
    unit: f32,
}

/// Tells whether it did. The row's length is whole words.
pub fn try_sweep(sweep: &Sweep, row: &[f32], out: &mut [f32]) -> bool {
    let InstructionSet::Avx2(words) = InstructionSet::best() else { return false };
    let Some(factors) = FixedPoint::new(row) else { return false };
    words.run(once(
        #[inline(always)]
        || sweep.run::<_, 2>(words, &factors, out),
    ));
    true
}

impl FixedPoint {
    /// `None` if the row is all tiny, or holds NaN or an infinity.
    fn new(row: &[f32]) -> Option<Self> {
        let largest = f32::from_bits(row.iter().fold(0, |most, x| x.abs().to_bits().max(most)));
        let unit = Some(largest / LARGEST).filter(|unit| unit.is_normal())?;
        let per_unit = f64::from(unit).recip();
        let split = |x: f32| {
            let integer = (f64::from(x) * per_unit) as i32;
            let high = (integer + (1 << (DIGIT_BITS - 1))) >> DIGIT_BITS;
            [(integer - (high << DIGIT_BITS)) as i16, high as i16]
        };
        let for_word = |elements: &[f32; 4]| {
            let [a, b, c, d] = elements.map(split);
            std::array::from_fn(|digit| cast([a[digit], c[digit], b[digit], d[digit]]))
        };
        Some(Self { digits: row.as_chunks().0.iter().map(for_word).collect(), unit })
    }
}

impl<W: Halves> Factors<W> for FixedPoint {
    #[inline(always)]
    fn sums<const VECTORS: usize>(
        &self,
        decoder: &Decoder<W, VECTORS>,
        first: usize,
        lines: [&[Line]; PAIR],
    ) -> Sums<W, VECTORS> {
        let (words, lanes) = (decoder.words, Lanes::<W::Simd, f32>::new(decoder.words.simd()));
        let mut totals = [[lanes.zero(); VECTORS]; PAIR];
        for start in (0..lines[0].len()).step_by(RUN) {
            let mut sums = [[[words.splat(0); DIGITS]; VECTORS]; PAIR];
            let run = lines[0][start..].iter().zip(&lines[1][start..]);
            for (lines, digits) in run.zip(&self.digits[first + start..]).take(RUN) {
                let lines: [&Line; PAIR] = lines.into();
                for panel in 0..PAIR {
                    fetch_ahead::<PAIR>(lines[panel]);
                    for vector in 0..VECTORS {
                        let bytes = decoder.unsigned::<4>(lines[panel], vector);
                        for (half, weights) in [words.low_bytes(bytes), words.high_bytes(bytes)].into_iter().enumerate()
                        {
                            for (sum, digit) in sums[panel][vector].iter_mut().zip(digits) {
                                let products = words.multiply_halves(weights, words.splat(digit[half]));
                                *sum = words.in_order(words.add(*sum, products));
                            }
                        }
                    }
                }
            }
            for (total, &[low, high]) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                let (low, high) = (cast(words.to_floats(low)), cast(words.to_floats(high)));
                let sum = lanes.mul_add(high, lanes.splat((1 << DIGIT_BITS) as f32), low);
                *total = lanes.mul_add(sum, lanes.splat(self.unit), *total);
            }
        }
        totals
    }
}
