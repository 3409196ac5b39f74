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

    /// All of `weights`, which fill at least a vector, as floats. Narrow ones are widened into `scratch`.
    fn as_floats<'a>(weights: &'a [Self], scratch: &'a mut Option<Scratch<Self::Float>>) -> Result<&'a [Self::Float]>;
}

impl<T: Float> StoredWeight for T {
    type Float = T;

    #[inline(always)]
    fn load<S: Simd>(lanes: Lanes<S, T>, weights: &[T]) -> S::f32s {
        lanes.load(weights)
    }

    fn as_floats<'a>(weights: &'a [T], _: &'a mut Option<Scratch<T>>) -> Result<&'a [T]> {
        Ok(weights)
    }
}

impl StoredWeight for f16 {
    type Float = f32;

    #[inline(always)]
    fn load<S: Simd>(lanes: Lanes<S, f32>, weights: &[f16]) -> S::f32s {
        halves::load(lanes, weights)
    }

    fn as_floats<'a>(weights: &'a [f16], scratch: &'a mut Option<Scratch<f32>>) -> Result<&'a [f32]> {
        widened(weights, scratch)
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

    fn as_floats<'a>(weights: &'a [u16], scratch: &'a mut Option<Scratch<f32>>) -> Result<&'a [f32]> {
        widened(weights, scratch)
    }
}

fn widened<'a, W: StoredWeight<Float = f32>>(
    weights: &[W],
    scratch: &'a mut Option<Scratch<f32>>,
) -> Result<&'a [f32]> {
    let floats = scratch.insert(Scratch::new(weights.len())?);
    vectorized!(simd => widen_all(Lanes::new(simd), weights, floats));
    Ok(floats)
}

#[inline(always)]
fn widen_all<S: Simd, W: StoredWeight<Float = f32>>(lanes: Lanes<S, f32>, weights: &[W], floats: &mut [f32]) {
    for start in lanes.starts(weights.len()) {
        lanes.store(&mut floats[start..], W::load(lanes, &weights[start..]));
    }
}
