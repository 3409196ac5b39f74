//! Unseeded random floats, drawn a block at a time with vector instructions.

use std::f64::consts::TAU;

use rand::Rng;

use crate::cpu::simd::number::Float;
use crate::cpu::simd::{Simd, math};
use crate::vectorized;

const BLOCK: usize = 512;

/// From `low` up to `high`, which is excluded.
pub fn uniform<T: Float>(low: f64, high: f64, generator: &mut impl Rng, output: &mut [T]) {
    // Half the span cannot overflow.
    let (bottom, top, half_span) = (T::from_f64(low), T::from_f64(high), T::from_f64(high / 2.0 - low / 2.0));
    for block in output.chunks_mut(BLOCK) {
        generator.fill_bytes(bytemuck::cast_slice_mut(block));
        vectorized!(_simd => for value in block.iter_mut() {
            let step = fraction(*value) * half_span;
            let drawn = bottom + step + step;
            *value = if (drawn < top) == (bottom < top) && drawn != top { drawn } else { bottom };
        });
    }
}

/// With no value further than `limit` deviations from the mean.
pub fn normal<T: Float>(mean: f64, deviation: f64, limit: f64, generator: &mut impl Rng, mut output: &mut [T]) {
    let (mean, deviation, mut scratch) = (T::from_f64(mean), T::from_f64(deviation), [T::ZERO; BLOCK]);
    while !output.is_empty() {
        let block = &mut scratch[..output.len().min(BLOCK).next_multiple_of(2)];
        generator.fill_bytes(bytemuck::cast_slice_mut(block));
        vectorized!(simd => box_muller(simd, block));
        let unchecked = if limit.is_finite() { 0 } else { block.len() };
        let mut kept = unchecked;
        for at in unchecked..block.len() {
            block[kept] = block[at];
            kept += usize::from(block[at].abs() <= T::from_f64(limit));
        }
        let filled = output.split_off_mut(..kept.min(output.len())).expect("it fits");
        filled.iter_mut().zip(block).for_each(|(out, standard)| *out = mean + deviation * *standard);
    }
}

/// Turns random bits into standard normal values.
#[inline(always)]
fn box_muller<S: Simd, T: Float>(_: S, block: &mut [T]) {
    let (firsts, seconds) = block.split_at_mut(block.len() / 2);
    for (first, second) in firsts.iter_mut().zip(seconds) {
        let radius = (math::log::<S, T>(T::ONE - fraction(*first)) * T::from_f64(-2.0)).sqrt();
        let angle = fraction(*second) * T::from_f64(TAU);
        (*first, *second) = (radius * math::partial::cos::<S, T>(angle), radius * math::partial::sin::<S, T>(angle));
    }
}

/// From 0 up to 1.
#[inline(always)]
fn fraction<T: Float>(bits: T) -> T {
    bits.bits_and(T::with_bits((1 << T::FRACTION_BITS) - 1)).bits_or(T::ONE) - T::ONE
}
