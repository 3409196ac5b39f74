//! The fast Fourier transform, in float64: radix 2, and Bluestein's algorithm for other lengths.

use std::f64::consts::PI;

use crate::context::Workers;
use crate::error::Result;
use crate::tensor::memory;

/// A real part and an imaginary part.
pub type Complex = [f64; 2];

const ZERO: Complex = [0.0; 2];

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
    fn new(length: usize) -> Result<Self> {
        Ok(Self { twiddles: table(length / 2, &|k| root_of_unity(2 * k, length))? })
    }

    fn transform(&self, row: &mut [Complex], workers: &Workers) -> Result<()> {
        let stages = row.len().ilog2();
        for at in 1..row.len() {
            let reversed = at.reverse_bits() >> (usize::BITS - stages);
            if at < reversed {
                row.swap(at, reversed);
            }
        }
        for stage in 0..stages {
            workers.check()?;
            let half = 1 << stage;
            let twiddle_step = self.twiddles.len() >> stage;
            for block in row.chunks_exact_mut(2 * half) {
                let (evens, odds) = block.split_at_mut(half);
                for (k, (even, odd)) in evens.iter_mut().zip(odds).enumerate() {
                    let turned = times(*odd, self.twiddles[k * twiddle_step]);
                    *odd = [even[0] - turned[0], even[1] - turned[1]];
                    *even = [even[0] + turned[0], even[1] + turned[1]];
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
    fn new(length: usize, workers: &Workers) -> Result<Self> {
        let padded_length = (2 * length - 1).next_power_of_two();
        let padded = Radix2::new(padded_length)?;
        // Whole turns are dropped from the integer, so that a large angle loses no digits.
        let chirp = table(length, &|k| root_of_unity(((k as u128).pow(2) % (2 * length) as u128) as usize, length))?;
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
        // A forward transform between two conjugations is an inverse one.
        for (term, &response) in scratch.iter_mut().zip(&self.response) {
            *term = conjugate(times(*term, response));
        }
        self.padded.transform(scratch, workers)?;
        for ((bin, &term), &chirp) in row.iter_mut().zip(&*scratch).zip(&self.chirp) {
            *bin = times(conjugate(term), chirp);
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
pub fn transform_rows(rows: &mut [Complex], length: usize, workers: &Workers) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let cycles = cycles(rows.len(), length);
    if length.is_power_of_two() {
        let plan = Radix2::new(length)?;
        return workers.for_rows(rows, length, cycles, |_, part| {
            part.chunks_exact_mut(length).try_for_each(|row| plan.transform(row, workers))
        });
    }
    let plan = Bluestein::new(length, workers)?;
    workers.for_rows(rows, length, cycles, |_, part| {
        let mut scratch = table(plan.response.len(), &|_| ZERO)?;
        for row in part.chunks_exact_mut(length) {
            let is_real = row.iter().all(|&[_, imaginary]| imaginary == 0.0);
            plan.transform(row, &mut scratch, workers)?;
            if is_real {
                clear_real_bins(row);
            }
        }
        Ok(())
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
        terms.fold(ZERO, |sum, term| [sum[0] + term[0], sum[1] + term[1]])
    }

    #[test]
    fn each_row_of_any_length_matches_the_definition() {
        for length in (1..=33).chain([127, 256, 400]) {
            let signals = table(3 * length, &|n| [(n * n % 7) as f64 - 3.0, (n % 5) as f64]).unwrap();
            let mut spectra = signals.clone();
            transform_rows(&mut spectra, length, &Workers::new(2)).unwrap();
            for (at, bin) in spectra.iter().enumerate() {
                let expected = bin_by_definition(&signals[at / length * length..][..length], at % length);
                let error = (bin[0] - expected[0]).hypot(bin[1] - expected[1]);
                assert!(error < 1e-9, "element {at} for length {length} is {bin:?}, not {expected:?}");
            }
        }
    }
}
