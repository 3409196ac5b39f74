//! Tiles. The Cauchy-Schwarz inequality bounds their sums by the norms of the rows and of the weights.

use std::f32::consts::SQRT_2;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast};
use pulp::Simd;

use super::norms::{ROW_SHIFT, largest_norms};
use super::{NOTHING_FITS, PAIRS_FIT, RUN, SUMS_FIT};
use crate::cpu::linear::panel_tasks::rows_from;
use crate::cpu::linear::quantized::band::Band;
use crate::cpu::linear::quantized::sweep::{Exact, Tiles, Vectors};
use crate::cpu::simd::words::x86::Halves;
use crate::cpu::simd::words::{COLUMNS, Line, Vector, each_byte};
use crate::error::Result;
use crate::tensor::Scratch;

/// The weights' squared norms are summed in 16 bits, in units of two to this power, and rounded up.
const WEIGHT_SHIFT: u32 = 3;

/// Covers the rounding of the limits, and that the square of -128 is taken as 128 * 127.
const MARGIN: f32 = 1.01;

/// Where operands are small enough, the sums of two runs stay in 16 bits together. A row always has whole ones.
const DOUBLE_RUN: usize = 2 * RUN;

pub struct Bounded {
    /// The rows' sums are taken about this, which is the zero point of the first.
    centre: u8,
    /// For each run of each `height` rows, the largest squared norm of a row's half.
    norms: Scratch<u16>,
    /// The largest of those in each tile, and their mean.
    tile_norms: Vec<Summary>,
    height: usize,
    runs: Scratch<Run>,
    double_runs: Scratch<DoubleRun>,
    /// The centre times the sum of each column of the panel.
    offsets: Line,
    /// The least `pairs_limit` of the panel, and the mean `limit` of its double runs.
    limits: Summary,
}

/// Of norms or of limits: the worst for any run, and a typical one.
#[derive(Clone, Copy, Default)]
struct Summary {
    extreme: u16,
    mean: u64,
}

/// What is known of one run of a panel.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Run {
    /// Minus the centre times the weights' sums: for each half of a lane in 16 bits, and for each lane in 32.
    partial_start: Line,
    start: Line,
    /// The largest squared norm of a row at which its sums fit in 16 bits, and at which each pair of products does.
    sums_limit: u16,
    pairs_limit: u16,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DoubleRun {
    partial_start: Line,
    /// The largest squared norm of a row, in either run, at which its sums over both fit in 16 bits.
    limit: u32,
}

impl DoubleRun {
    #[inline(always)]
    fn new([first, second]: &[Run; 2]) -> Self {
        let [mut start, other] = [first, second].map(|run| cast::<_, [u16; 2 * COLUMNS]>(run.partial_start));
        start.iter_mut().zip(other).for_each(|(start, other)| *start = start.wrapping_add(other));
        // At a quarter of its squared norm, a run takes half of the range.
        let limit = |run: &Run| (run.sums_limit / 4).min(run.pairs_limit);
        Self { partial_start: cast(start), limit: limit(first).min(limit(second)).into() }
    }
}

impl<W: Halves, const VECTORS: usize> Tiles<W, VECTORS> for Bounded {
    #[inline(always)]
    fn new(band: &Band, height: usize) -> Result<Self> {
        let (centre, runs) = (band.terms[0].zero as u8, band.row_len / RUN);
        let norms = largest_norms(band, height, centre)?;
        let summary = |norms: &[u16]| Summary {
            extreme: norms.iter().fold(0, |largest, &norm| norm.max(largest)),
            mean: norms.iter().map(|&norm| u64::from(norm)).sum::<u64>() / runs as u64,
        };
        let tile_norms = norms.chunks_exact(runs).map(summary).collect();
        let (runs, double_runs) = (Scratch::new(runs)?, Scratch::new(runs / 2)?);
        let (offsets, limits) = (Line::zeroed(), Summary::default());
        Ok(Self { centre, norms, tile_norms, height, runs, double_runs, offsets, limits })
    }

    #[inline(always)]
    fn prepare(&mut self, words: W, weights: &[Vectors<W, VECTORS>]) -> Vectors<W, VECTORS> {
        let (simd, zero) = (words.simd(), words.splat(0));
        let minus_centre = words.splat(cast([-i16::from(self.centre); 2]));
        let mut totals = [zero; VECTORS];
        for (run, quads) in self.runs.iter_mut().zip(weights.as_chunks::<RUN>().0) {
            let [mut partial_start, mut start] = [[zero; VECTORS]; 2];
            let (mut largest_pair, mut largest_norm) = (cast(zero), cast(zero));
            for vector in 0..VECTORS {
                let (mut sums, mut norms) = (zero, words.splat(cast([RUN as u16; 2])));
                for quad in quads {
                    let squares = squares(words, quad[vector]);
                    sums = words.dot_partial(sums, words.splat(each_byte(1)), quad[vector]);
                    norms =
                        words.add_halves(norms, words.bits(squares, WEIGHT_SHIFT, cast([u16::MAX >> WEIGHT_SHIFT; 2])));
                    largest_pair = simd.max_u16s(largest_pair, cast(squares));
                }
                largest_norm = simd.max_u16s(largest_norm, cast(norms));
                partial_start[vector] = cast(simd.mul_u16s(cast(sums), cast(minus_centre)));
                start[vector] = words.multiply_halves(sums, minus_centre);
                totals[vector] = words.add(totals[vector], words.total(sums));
            }
            let (sums_limit, pairs_limit) =
                limits(self.centre, largest(words, cast(largest_pair)), largest(words, cast(largest_norm)));
            *run = Run { partial_start: cast(partial_start), start: cast(start), sums_limit, pairs_limit };
        }
        for (double_run, runs) in self.double_runs.iter_mut().zip(self.runs.as_chunks().0) {
            *double_run = DoubleRun::new(runs);
        }
        self.limits = Summary {
            extreme: self.runs.iter().fold(u16::MAX, |least, run| run.pairs_limit.min(least)),
            mean: self.double_runs.iter().map(|run| u64::from(run.limit)).sum::<u64>() / self.double_runs.len() as u64,
        };
        self.offsets = cast(cast::<_, [i32; COLUMNS]>(totals).map(|total| total.wrapping_mul(self.centre.into())));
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
        let tile = if HEIGHT == 1 { first / self.height } else { first / HEIGHT };
        // Choosing a way for each run pays only if most double runs fit, and there are several.
        let (norms, limits) = (self.tile_norms[tile], self.limits);
        if norms.extreme <= limits.extreme && (norms.mean > limits.mean || band.used_len <= 2 * DOUBLE_RUN) {
            return Tiles::<W, VECTORS>::tile(&Exact, words, band, first, weights, out);
        }
        let (double_runs, count) = (&self.double_runs[..], self.double_runs.len());
        let runs = &self.runs.as_chunks::<2>().0[..count];
        let rows = rows_from::<_, HEIGHT>(band.quads.as_chunks::<DOUBLE_RUN>().0, count, first);
        let norms = &self.norms.as_chunks::<2>().0[tile * count..][..count];
        let weights = &weights.as_chunks::<DOUBLE_RUN>().0[..count];
        *out = [cast(self.offsets); HEIGHT];
        // They are kept in memory, as a run needs the registers.
        let totals = std::hint::black_box(out);
        for at in 0..count {
            let operands = (words, &rows, at, &weights[at]);
            if u32::from(norms[at][0].max(norms[at][1])) <= double_runs[at].limit {
                let start = double_runs[at].partial_start;
                add_quads::<W, VECTORS, HEIGHT, SUMS_FIT>(operands, 0..DOUBLE_RUN, start, totals);
                continue;
            }
            for half in 0..2 {
                let (run, norm, quads) = (&runs[at][half], norms[at][half], half * RUN..(half + 1) * RUN);
                if norm <= run.sums_limit.min(run.pairs_limit) {
                    add_quads::<W, VECTORS, HEIGHT, SUMS_FIT>(operands, quads, run.partial_start, totals);
                } else if norm <= run.pairs_limit {
                    add_quads::<W, VECTORS, HEIGHT, PAIRS_FIT>(operands, quads, run.start, totals);
                } else {
                    add_quads::<W, VECTORS, HEIGHT, NOTHING_FITS>(operands, quads, run.start, totals);
                }
            }
        }
    }
}

/// The instruction set, a tile's rows, the number of a double run, and its weights.
type Operands<'a, W, const VECTORS: usize, const HEIGHT: usize> =
    (W, &'a [&'a [[u32; DOUBLE_RUN]]; HEIGHT], usize, &'a [Vectors<W, VECTORS>; DOUBLE_RUN]);

#[inline(always)]
fn add_quads<W: Halves, const VECTORS: usize, const HEIGHT: usize, const WAY: u8>(
    (words, rows, run, weights): Operands<W, VECTORS, HEIGHT>,
    quads: Range<usize>,
    start: Line,
    totals: &mut [Vectors<W, VECTORS>; HEIGHT],
) {
    let mut sums = [cast::<_, Vectors<W, VECTORS>>(start); HEIGHT];
    // The quickest way is so short that counting its steps would be a sixth of it.
    let unrolled = if WAY == SUMS_FIT { 2 } else { 1 };
    for step in quads.start / unrolled..quads.end / unrolled {
        for ahead in 0..unrolled {
            let at = step * unrolled + ahead;
            for row in 0..HEIGHT {
                let factors = words.splat(rows[row][run][at]);
                for vector in 0..VECTORS {
                    let (sum, quads) = (sums[row][vector], weights[at][vector]);
                    sums[row][vector] = match WAY {
                        SUMS_FIT => words.dot_partial(sum, factors, quads),
                        PAIRS_FIT => words.dot(sum, factors, quads),
                        _ => widened_dot(words, sum, factors, quads),
                    };
                }
            }
        }
    }
    for row in 0..HEIGHT {
        for vector in 0..VECTORS {
            let sum = if WAY == SUMS_FIT { words.total(sums[row][vector]) } else { sums[row][vector] };
            totals[row][vector] = words.add(totals[row][vector], sum);
        }
    }
}

#[inline(always)]
fn widened_dot<W: Halves>(words: W, sums: Vector<W>, unsigned: Vector<W>, signed: Vector<W>) -> Vector<W> {
    let low_bytes = words.signed_high_bytes(words.simd().wrapping_dyn_shl_u32s(signed, words.splat(8)));
    let even = words.multiply_halves(words.low_bytes(unsigned), low_bytes);
    let odd = words.multiply_halves(words.high_bytes(unsigned), words.signed_high_bytes(signed));
    words.in_order(words.add(sums, words.add(even, odd)))
}

/// The sum of the squares of each half's two int8.
#[inline(always)]
fn squares<W: Halves>(words: W, quads: Vector<W>) -> Vector<W> {
    let simd = words.simd();
    let sizes = simd.min_u8s(cast(quads), simd.sub_u8s(simd.splat_u8s(0), cast(quads)));
    words.dot_partial(words.splat(0), cast(sizes), cast(simd.min_u8s(sizes, simd.splat_u8s(127))))
}

/// The largest uint16.
#[inline(always)]
fn largest<W: Halves>(words: W, halves: Vector<W>) -> f32 {
    let simd = words.simd();
    let larger = simd.max_u32s(words.bits(halves, 0, 0xffff), words.bits(halves, 16, 0xffff));
    simd.reduce_max_f32s(cast(words.to_floats(larger)))
}

/// A run's two limits, given the largest squared norms of a pair of its weights and of a half of its lanes.
#[inline(always)]
fn limits(centre: u8, pair: f32, half: f32) -> (u16, u16) {
    let room = |squared_norm: f32| f32::from(i16::MAX) / (squared_norm * MARGIN).sqrt();
    let limit = |norm: f32| (norm * norm / (1 << ROW_SHIFT) as f32) as u16;
    // The bytes are multiplied as they are, and not less the centre.
    let pairs_limit = match room(pair) {
        room if room >= 255.0 * SQRT_2 => u16::MAX,
        room => limit((room - f32::from(centre) * SQRT_2).max(0.0)),
    };
    (limit(room(half * (1 << WEIGHT_SHIFT) as f32)), pairs_limit)
}
