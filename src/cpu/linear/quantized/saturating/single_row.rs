//! A single row. Looking at the weights would cost more than it saves, so its sums are bounded by the row alone.
//!
//! Here the row less its zero point is the signed operand. The weights are read as uint8, which are 128 greater.

use bytemuck::{Pod, Zeroable, cast};

use super::{NOTHING_FITS, PAIRS_FIT, RUN, SUMS_FIT};
use crate::cpu::linear::panel_tasks::fetch_ahead;
use crate::cpu::linear::quantized::band::Band;
use crate::cpu::linear::quantized::operand::Operand;
use crate::cpu::linear::quantized::panel::load;
use crate::cpu::linear::quantized::sweep::{RowSums, STREAMS, SingleRow, Vectors};
use crate::cpu::simd::words::Line;
use crate::cpu::simd::words::x86::Halves;
use crate::error::Result;
use crate::tensor::Scratch;

/// Elements whose sizes add up to no more than this fit in 16 bits when they are multiplied by any int8.
const MOST_FOR_SUMS: u16 = i16::MAX as u16 / 128;
/// These are int8 themselves, and fit when multiplied by any uint8.
const MOST_FOR_PAIRS: u16 = i8::MAX as u16;

pub struct Bounded {
    runs: Scratch<Run>,
    /// Takes the 128 out of the sums of the runs that are summed in 32 bits.
    start: i32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Run {
    /// The elements as int8, unless nothing fits.
    bytes: [u32; RUN],
    /// As int16: each quad's even bytes, and its odd ones.
    even: [u32; RUN],
    odd: [u32; RUN],
    /// Minus 128 times the sum of the elements in each half of a lane, as int16.
    partial_start: u32,
    way: u32,
}

impl<W: Halves, const VECTORS: usize> SingleRow<W, VECTORS> for Bounded {
    #[inline(always)]
    fn new(row: &Band) -> Result<Self> {
        let (mut runs, mut start) = (Scratch::<Run>::new(row.row_len / RUN)?, 0i32);
        for (run, quads) in runs.iter_mut().zip(row.quads.as_chunks().0) {
            let total;
            (*run, total) = Run::new(quads, row.terms[0].zero as i16);
            start = start.wrapping_sub(if run.way as u8 == SUMS_FIT { 0 } else { 128 * total });
        }
        Ok(Self { runs, start })
    }

    #[inline(always)]
    fn first_sums(&self, words: W) -> RowSums<W, VECTORS> {
        [[words.splat(self.start as u32); VECTORS], [words.splat(0); VECTORS]]
    }

    #[inline(always)]
    fn stream(
        &self,
        words: W,
        (_, first): (&Band, usize),
        pieces: [&[Line]; STREAMS],
        weights: &Operand,
    ) -> [RowSums<W, VECTORS>; STREAMS] {
        let (mut totals, flip) = ([[words.splat(0); VECTORS]; STREAMS], weights.flip(false));
        for (run, start) in self.runs[first / RUN..].iter().zip((0..pieces[0].len()).step_by(RUN)) {
            let mut lines = pieces;
            for lines in &mut lines {
                *lines = &lines[start..pieces[0].len().min(start + RUN)];
            }
            match run.way as u8 {
                SUMS_FIT => run.add::<W, VECTORS, SUMS_FIT>(words, lines, flip, &mut totals),
                PAIRS_FIT => run.add::<W, VECTORS, PAIRS_FIT>(words, lines, flip, &mut totals),
                _ => run.add::<W, VECTORS, NOTHING_FITS>(words, lines, flip, &mut totals),
            }
        }
        let mut all = [[[words.splat(0); VECTORS]; 2]; STREAMS];
        for stream in 0..STREAMS {
            all[stream][0] = totals[stream];
        }
        all
    }
}

impl Run {
    /// Also gives the sum of its elements.
    #[inline(always)]
    fn new(quads: &[u32; RUN], zero: i16) -> (Self, i32) {
        let pairs: [u16; 2 * RUN] = cast(*quads);
        let [mut even, mut odd, mut sums] = [[0i16; 2 * RUN]; 3];
        let [mut bytes, mut sizes] = [[0u16; 2 * RUN]; 2];
        for at in 0..2 * RUN {
            (even[at], odd[at]) = ((pairs[at] & 0xff) as i16 - zero, (pairs[at] >> 8) as i16 - zero);
            bytes[at] = (even[at] as u16 & 0xff) | ((odd[at] as u16) << 8);
            sums[at] = even[at] + odd[at];
            sizes[at] = even[at].unsigned_abs() + odd[at].unsigned_abs();
        }
        let (size_of_halves, sum_of_halves) = (by_half(cast(sizes)), by_half(sums));
        let way = match sizes.iter().fold(0, |most, &size| size.max(most)) {
            largest if largest > MOST_FOR_PAIRS => NOTHING_FITS,
            _ if size_of_halves[0].max(size_of_halves[1]) as u16 > MOST_FOR_SUMS => PAIRS_FIT,
            _ => SUMS_FIT,
        };
        let partial_start = cast(sum_of_halves.map(|sum| sum.wrapping_mul(-128)));
        let run = Self { bytes: cast(bytes), even: cast(even), odd: cast(odd), partial_start, way: way.into() };
        (run, i32::from(sum_of_halves[0] + sum_of_halves[1]))
    }

    #[inline(always)]
    fn add<W: Halves, const VECTORS: usize, const WAY: u8>(
        &self,
        words: W,
        lines: [&[Line]; STREAMS],
        flip: u8,
        totals: &mut [Vectors<W, VECTORS>; STREAMS],
    ) {
        let mut sums = if WAY == SUMS_FIT { [[words.splat(self.partial_start); VECTORS]; STREAMS] } else { *totals };
        for at in 0..lines[0].len().min(RUN) {
            for stream in 0..STREAMS {
                fetch_ahead::<STREAMS>(&lines[stream][at]);
                for (sum, quads) in sums[stream].iter_mut().zip(load::<W, VECTORS>(words, &lines[stream][at], flip)) {
                    *sum = match WAY {
                        SUMS_FIT => words.dot_partial(*sum, quads, words.splat(self.bytes[at])),
                        PAIRS_FIT => words.dot(*sum, quads, words.splat(self.bytes[at])),
                        _ => {
                            let even = words.multiply_halves(words.splat(self.even[at]), words.low_bytes(quads));
                            let odd = words.multiply_halves(words.splat(self.odd[at]), words.high_bytes(quads));
                            words.in_order(words.add(*sum, words.add(even, odd)))
                        }
                    };
                }
            }
        }
        for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *total = if WAY == SUMS_FIT { words.add(*total, words.total(sum)) } else { sum };
        }
    }
}

/// The sums of the first halves of a run's words, and of the second.
#[inline(always)]
fn by_half(halves: [i16; 2 * RUN]) -> [i16; 2] {
    halves.as_chunks::<2>().0.iter().fold([0; 2], |sums, word| [sums[0] + word[0], sums[1] + word[1]])
}
