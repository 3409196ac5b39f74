//! Quantizes floats to uint8 over their own range, as ONNX's DynamicQuantizeLinear does.

use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::Relaxed};

use crate::context::Workers;
use crate::error::Result;
use crate::vectorized;

/// Adding this rounds a float to an integer, ties to even, which is then in the low bits of the sum.
pub const ROUNDER: f32 = (3 << 22) as f32;

/// Gives the scale and the zero point. If an element is NaN, so is the scale.
pub fn quantize(x: &[f32], out: &mut [u8], workers: &Workers) -> Result<(f32, u8)> {
    let (low, high) = range_with_zero(x, workers)?;
    let scale = if high == low { 1.0 } else { (high - low) / 255.0 };
    let zero = (-low / scale).round_ties_even() as u8;
    workers.for_rows(out, 64, x.len(), |first, out| {
        vectorized!(_simd => to_bytes(&x[64 * first..], scale, zero, out));
        Ok(())
    })?;
    Ok((scale, zero))
}

fn range_with_zero(x: &[f32], workers: &Workers) -> Result<(f32, f32)> {
    let (lowest, highest) = (AtomicU32::new((-0f32).to_bits()), AtomicI32::new(0));
    let part_len = x.len().div_ceil(workers.tasks_for(x.len() / 2)).max(1);
    workers.for_parts(x.chunks(part_len), &|_, part| {
        let (low, high) = vectorized!(_simd => extreme_bits(part));
        lowest.fetch_max(low, Relaxed);
        highest.fetch_max(high, Relaxed);
        Ok(())
    })?;
    Ok((f32::from_bits(lowest.into_inner()), f32::from_bits(highest.into_inner() as u32)))
}

/// The bits of the most negative float are the largest as a uint32, and those of the most positive as an int32. NaN lies
/// beyond one or the other.
#[inline(always)]
fn extreme_bits(x: &[f32]) -> (u32, i32) {
    x.iter().fold((0, 0), |(low, high), x| (low.max(x.to_bits()), high.max(x.to_bits() as i32)))
}

#[inline(always)]
fn to_bytes(x: &[f32], scale: f32, zero: u8, out: &mut [u8]) {
    let offset = i32::from(zero) - ROUNDER.to_bits() as i32;
    for (out, &x) in out.iter_mut().zip(x) {
        *out = ((x / scale + ROUNDER).to_bits() as i32).wrapping_add(offset).clamp(0, 255) as u8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantized(x: &[f32]) -> (Vec<u8>, f32, u8) {
        let mut out = vec![77; x.len()];
        let (scale, zero) = quantize(x, &mut out, &Workers::new(3)).unwrap();
        (out, scale, zero)
    }

    #[test]
    fn it_follows_the_formula_across_tasks() {
        let x = Vec::from_iter((0..100_000).map(|at| (at as f32 * 0.37).sin() * at as f32 + 900.0));
        let (low, high) = x.iter().fold((0f32, 0f32), |(low, high), &x| (low.min(x), high.max(x)));
        let scale = (high - low) / 255.0;
        let zero = (-low / scale).round_ties_even();
        let bytes = Vec::from_iter(x.iter().map(|x| ((x / scale).round_ties_even() + zero) as u8));
        assert_eq!(quantized(&x), (bytes, scale, zero as u8));
    }

    #[test]
    fn the_range_includes_zero() {
        assert_eq!(quantized(&[51.0, 510.0]), (vec![26, 255], 2.0, 0));
        assert_eq!(quantized(&[-51.0, -510.0]), (vec![229, 0], 2.0, 255));
        assert_eq!(quantized(&[0.0, -0.0]), (vec![0, 0], 1.0, 0));
    }

    #[test]
    fn nan_is_not_hidden() {
        assert!(quantized(&[1.0, f32::NAN]).1.is_nan());
        assert!(quantized(&[1.0, -f32::NAN]).1.is_nan());
    }
}
