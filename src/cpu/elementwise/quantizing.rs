//! From floats to bytes and back, each in one loop, as a statically quantized model does around every op.

use super::{BlockFn, Operands};
use crate::context::Workers;
use crate::cpu::simd::math::to_level;
use crate::error::Result;
use crate::ir::{Function, Quantization, QuantizedSum, ScalarOp};
use crate::system::CACHE_LINE;
use crate::tensor::DType;
use crate::{for_elements, vectorized};

pub(super) fn block(function: Function) -> BlockFn {
    match (function.op, function.operand, function.result) {
        (ScalarOp::Quantize, _, DType::I8) => |inputs, output| quantize(inputs, output, i8::MIN.into()),
        (ScalarOp::Quantize, _, DType::U8) => |inputs, output| quantize(inputs, output, 0.0),
        (ScalarOp::Dequantize, DType::I8, _) => |inputs, output| dequantize(inputs, output, i8::MIN.into()),
        (ScalarOp::Dequantize, DType::U8, _) => |inputs, output| dequantize(inputs, output, 0.0),
        _ => unreachable!("{function:?} has no bytes"),
    }
}

fn quantize(inputs: &Operands, output: &mut [u8], lowest: f32) {
    vectorized!(_simd => for_elements!(inputs, output, |x: f32, scale: f32, zero: f32| -> u8 {
        to_byte(x, Quantization { scale, zero, lowest })
    }))
}

fn dequantize(inputs: &Operands, output: &mut [u8], lowest: f32) {
    vectorized!(_simd => for_elements!(inputs, output, |x: u8, scale: f32, zero: f32| -> f32 {
        to_float(x, Quantization { scale, zero, lowest })
    }))
}

/// Fills `out` from the first of `bytes`.
pub fn to_floats(bytes: &[u8], quantization: Quantization, out: &mut [f32], workers: &Workers) -> Result<()> {
    workers.for_rows(out, CACHE_LINE, out.len() / 4, |first, out| {
        let bytes = &bytes[first * CACHE_LINE..];
        vectorized!(_simd => for (out, &byte) in out.iter_mut().zip(bytes) {
            *out = to_float(byte, quantization);
        });
        Ok(())
    })
}

pub fn to_bytes(floats: &[f32], quantization: Quantization, out: &mut [u8], workers: &Workers) -> Result<()> {
    workers.for_rows(out, CACHE_LINE, out.len() / 2, |first, out| {
        let floats = &floats[first * CACHE_LINE..];
        vectorized!(_simd => for (out, &float) in out.iter_mut().zip(floats) {
            *out = to_byte(float, quantization);
        });
        Ok(())
    })
}

pub fn add(it: QuantizedSum, [a, b]: [&[u8]; 2], out: &mut [u8], workers: &Workers) -> Result<()> {
    let floor = if it.relu { 0.0 } else { f32::NEG_INFINITY };
    workers.for_rows(out, CACHE_LINE, out.len(), |first, out| {
        let terms = a[first * CACHE_LINE..].iter().zip(&b[first * CACHE_LINE..]);
        vectorized!(_simd => for (out, (&a, &b)) in out.iter_mut().zip(terms) {
            let sum = to_float(a, it.terms[0]) + to_float(b, it.terms[1]);
            *out = to_byte(if sum < floor { floor } else { sum }, it.output);
        });
        Ok(())
    })
}

#[inline(always)]
pub fn to_byte(float: f32, Quantization { scale, zero, lowest }: Quantization) -> u8 {
    to_level(float / scale, zero, lowest)
}

#[inline(always)]
fn to_float(byte: u8, Quantization { scale, zero, lowest }: Quantization) -> f32 {
    // With its sign flipped, an int8 counts from the lowest.
    let above_lowest = byte ^ if lowest < 0.0 { 0x80 } else { 0 };
    (f32::from(above_lowest) + lowest - zero) * scale
}
