//! The types that packed weights are stored in, and how each becomes the float that a product is computed in.

use pulp::Simd;

use crate::cpu::simd::halves;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::tensor::{Number, Scratch, f16};
use crate::vectorized;

/// Evaluates `$body` with `$W` naming the type that an [`ElementFormat`](crate::ir::ElementFormat) of floats is
/// stored in.
#[macro_export]
macro_rules! with_format {
    ($format:expr, $W:ident => $body:expr) => {
        match $format {
            $crate::ir::ElementFormat::F16 => {
                type $W = $crate::tensor::f16;
                $body
            }
            $crate::ir::ElementFormat::BFloat16 => {
                type $W = u16;
                $body
            }
            $crate::ir::ElementFormat::F32 => {
                type $W = f32;
                $body
            }
            $crate::ir::ElementFormat::F64 => {
                type $W = f64;
                $body
            }
            _ => unreachable!("quantized weights have kernels of their own"),
        }
    };
}

pub trait StoredWeight: Number {
    type Float: Float;

    /// The first vector of `weights`, widened in registers.
    fn load<S: Simd>(lanes: Lanes<S, Self::Float>, weights: &[Self]) -> S::f32s;

    /// The weights themselves, unless they must be widened.
    fn as_floats(_weights: &[Self]) -> Option<&[Self::Float]> {
        None
    }
}

impl<T: Float> StoredWeight for T {
    type Float = T;

    #[inline(always)]
    fn load<S: Simd>(lanes: Lanes<S, T>, weights: &[T]) -> S::f32s {
        lanes.load(weights)
    }

    fn as_floats(weights: &[T]) -> Option<&[T]> {
        Some(weights)
    }
}

impl StoredWeight for f16 {
    type Float = f32;

    #[inline(always)]
    fn load<S: Simd>(lanes: Lanes<S, f32>, weights: &[f16]) -> S::f32s {
        halves::load(lanes, weights)
    }
}

/// The bits of bfloat16.
impl StoredWeight for u16 {
    type Float = f32;

    #[inline(always)]
    fn load<S: Simd>(lanes: Lanes<S, f32>, weights: &[u16]) -> S::f32s {
        let mut floats = [0.0; 16];
        for (float, &bits) in floats.iter_mut().zip(&weights[..Lanes::<S, f32>::COUNT]) {
            *float = f32::from_bits(u32::from(bits) << 16);
        }
        lanes.load(&floats)
    }
}

/// Some weights, which fill at least a vector, as floats. Narrow ones are widened into scratch memory.
pub fn as_floats<'a, W: StoredWeight>(
    weights: &'a [W],
    scratch: &'a mut Option<Scratch<W::Float>>,
) -> Result<&'a [W::Float]> {
    if let Some(floats) = W::as_floats(weights) {
        return Ok(floats);
    }
    let floats = &mut scratch.insert(Scratch::new(weights.len())?)[..];
    vectorized!(simd => widen_all(Lanes::new(simd), weights, floats));
    Ok(floats)
}

/// With [`Lanes::starts`] the bounds checks would stay, which shows in products of few rows.
#[inline(always)]
fn widen_all<S: Simd, W: StoredWeight>(lanes: Lanes<S, W::Float>, weights: &[W], floats: &mut [W::Float]) {
    let vector = Lanes::<S, W::Float>::COUNT;
    for (floats, weights) in floats.chunks_exact_mut(vector).zip(weights.chunks_exact(vector)) {
        lanes.store(floats, W::load(lanes, weights));
    }
    let last = weights.len() - vector;
    lanes.store(&mut floats[last..], W::load(lanes, &weights[last..]));
}
