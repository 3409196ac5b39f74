//! The fast Fourier transform, in float64: radix 2, and Bluestein's algorithm for other lengths.

use std::f32;
use std::f64::consts::PI;

use crate::context::Workers;
use crate::error::Result;
use crate::tensor::memory;

/// A real part and an imaginary part.
pub type Complex = [f64; 2];

const ZERO: Complex = [0.0; 2];

fn plus([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a + c, b + d]
}

fn times([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

fn conjugate([real, imaginary]: Complex) -> Complex {
    [real, -imaginary]
}

/// `exp(-πi * numerator / denominator)`.
fn root_of_unity(numerator: usize, denominator: usize) -> Complex {
    let (sine, cosine) = (PI * numerator as f64 / denominator as f64).sin_cos();
    [cosine, -sine]
}

/// The rounding errors that a transform has.
///
/// Models take the phases of bins that are real, or zero. There an error's sign decides between π and -π, and no error
/// at all may give 0 / 0. ONNX Runtime's errors are mostly systematic, as they come from its float32 roots of unity.
#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    /// Only that of float64. A real signal's first bin and its Nyquist bin are exactly real.
    Least,
    /// Each root is moved a small share of the way to ONNX Runtime's. The errors are then that share of its errors:
    /// of the same signs, far above float64's, and below float32's.
    LikeOnnxRuntime,
}

impl Rounding {
    const SHARE: f64 = 1.0 / (1 << 24) as f64;

    /// `angle` is that of `exact`, as ONNX Runtime computes it.
    fn root(self, exact: Complex, angle: f32) -> Complex {
        if self == Self::Least {
            return exact;
        }
        let rounded = [angle.cos(), angle.sin()].map(f64::from);
        [0, 1].map(|part| exact[part] + (rounded[part] - exact[part]) * Self::SHARE)
    }

    fn twiddle(self, k: usize, length: usize) -> Complex {
        self.root(root_of_unity(2 * k, length), k as f32 * (-f32::consts::TAU / length as f32))
    }

    fn chirp(self, k: usize, length: usize) -> Complex {
        // Whole turns are dropped from the integer, so that a large angle loses no digits.
        let half_turns = ((k as u128).pow(2) % (2 * length) as u128) as usize;
        self.root(root_of_unity(half_turns, length), -f32::consts::PI * k as f32 * k as f32 / length as f32)
    }
}

fn table(length: usize, entry: &dyn Fn(usize) -> Complex) -> Result<Vec<Complex>> {
    let mut entries = memory::vec_with_capacity(length)?;
    entries.extend((0..length).map(entry));
    Ok(entries)
}

/// The transform of one length that is a power of two.
struct Radix2 {
    twiddles: Vec<Complex>,
}

impl Radix2 {
    fn new(length: usize, rounding: Rounding) -> Result<Self> {
        Ok(Self { twiddles: table(length, &|k| rounding.twiddle(k, length))? })
    }

    fn transform(&self, row: &mut [Complex], workers: &Workers) -> Result<()> {
        let stages = row.len().ilog2();
        for at in 1..row.len() {
            let reversed = at.reverse_bits() >> (usize::BITS - stages);
            if at < reversed {
                row.swap(at, reversed);
            }
        }
        // These are opposites, but for their rounding.
        let (first_half, second_half) = self.twiddles.split_at(row.len() / 2);
        for stage in 0..stages {
            workers.check()?;
            let half = 1 << stage;
            let twiddle_step = first_half.len() >> stage;
            for block in row.chunks_exact_mut(2 * half) {
                let (evens, odds) = block.split_at_mut(half);
                for (k, (even, odd)) in evens.iter_mut().zip(odds).enumerate() {
                    let first = plus(*even, times(*odd, first_half[k * twiddle_step]));
                    *odd = plus(*even, times(*odd, second_half[k * twiddle_step]));
                    *even = first;
                }
            }
        }
        Ok(())
    }
}

/// The transform of any one length, as a circular convolution with a chirp, padded to a power of two.
struct Bluestein {
    padded: Radix2,
    chirp: Vec<Complex>,
    /// The transform of the chirp's conjugate, divided by the padded length.
    response: Vec<Complex>,
}

impl Bluestein {
    fn new(length: usize, rounding: Rounding, workers: &Workers) -> Result<Self> {
        let padded_length = (2 * length - 1).next_power_of_two();
        let padded = Radix2::new(padded_length, rounding)?;
        let chirp = table(length, &|k| rounding.chirp(k, length))?;
        let mut response = table(padded_length, &|k| {
            let tap = chirp.get(k.min(padded_length - k)).copied().unwrap_or(ZERO);
            conjugate(tap).map(|part| part / padded_length as f64)
        })?;
        padded.transform(&mut response, workers)?;
        Ok(Self { padded, chirp, response })
    }

    fn transform(&self, row: &mut [Complex], scratch: &mut [Complex], workers: &Workers) -> Result<()> {
        scratch[row.len()..].fill(ZERO);
        for ((term, &sample), &chirp) in scratch.iter_mut().zip(&*row).zip(&self.chirp) {
            *term = times(sample, chirp);
        }
        self.padded.transform(scratch, workers)?;
        for (term, &response) in scratch.iter_mut().zip(&self.response) {
            *term = times(*term, response);
        }
        // An inverse transform is a forward one, with all but the first term reversed.
        self.padded.transform(scratch, workers)?;
        scratch[1..].reverse();
        for ((bin, &term), &chirp) in row.iter_mut().zip(&*scratch).zip(&self.chirp) {
            *bin = times(term, chirp);
        }
        Ok(())
    }
}

/// Roughly, for `count` complex numbers in rows of `length`.
pub fn cycles(count: usize, length: usize) -> usize {
    let per_stage = if length.is_power_of_two() { 3 } else { 20 };
    count.saturating_mul(per_stage * (length.max(1).ilog2() as usize + 1))
}

/// Replaces each row of `length` by its discrete Fourier transform.
pub fn transform_rows(rows: &mut [Complex], length: usize, rounding: Rounding, workers: &Workers) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let cycles = cycles(rows.len(), length);
    let each_row = |part: &mut [Complex], transform: &mut dyn FnMut(&mut [Complex]) -> Result<()>| {
        for row in part.chunks_exact_mut(length) {
            let has_real_bins = rounding == Rounding::Least && row.iter().all(|&[_, imaginary]| imaginary == 0.0);
            transform(row)?;
            if has_real_bins {
                clear_real_bins(row);
            }
        }
        Ok(())
    };
    if length.is_power_of_two() {
        let plan = Radix2::new(length, rounding)?;
        return workers
            .for_rows(rows, length, cycles, |_, part| each_row(part, &mut |row| plan.transform(row, workers)));
    }
    let plan = Bluestein::new(length, rounding, workers)?;
    workers.for_rows(rows, length, cycles, |_, part| {
        let mut scratch = table(plan.response.len(), &|_| ZERO)?;
        each_row(part, &mut |row| plan.transform(row, &mut scratch, workers))
    })
}

/// A real signal's first bin and its Nyquist bin are real. Rounding errors there would flip a phase between π and -π.
fn clear_real_bins(spectrum: &mut [Complex]) {
    spectrum[0][1] = 0.0;
    if spectrum.len().is_multiple_of(2) {
        spectrum[spectrum.len() / 2][1] = 0.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bin_by_definition(signal: &[Complex], k: usize) -> Complex {
        let terms = signal.iter().enumerate().map(|(n, &x)| times(x, root_of_unity(2 * k * n, signal.len())));
        terms.fold(ZERO, plus)
    }

    #[test]
    fn each_row_of_any_length_matches_the_definition() {
        expect_the_definition(Rounding::Least, 1e-9);
    }

    #[test]
    fn errors_like_onnx_runtimes_are_below_float32s() {
        expect_the_definition(Rounding::LikeOnnxRuntime, 1e-7);
    }

    fn expect_the_definition(rounding: Rounding, tolerance: f64) {
        for length in (1..=33).chain([127, 256, 400]) {
            let signals = table(3 * length, &|n| [(n * n % 7) as f64 - 3.0, (n % 5) as f64]).unwrap();
            let mut spectra = signals.clone();
            transform_rows(&mut spectra, length, rounding, &Workers::new(2)).unwrap();
            for (at, bin) in spectra.iter().enumerate() {
                let expected = bin_by_definition(&signals[at / length * length..][..length], at % length);
                let error = (bin[0] - expected[0]).hypot(bin[1] - expected[1]);
                assert!(error < tolerance, "element {at} for length {length} is {bin:?}, not {expected:?}");
            }
        }
    }
}
