//! From floats to bytes and back, each in one loop, as a statically quantized model does around every op.

use super::{BlockFn, Operands};
use crate::cpu::simd::math::to_level;
use crate::ir::{Function, ScalarOp};
use crate::tensor::DType;
use crate::{for_elements, vectorized};

pub fn block(function: Function) -> BlockFn {
    match (function.op, function.operand, function.result) {
        (ScalarOp::Quantize, _, DType::I8) => |inputs, output| quantize(inputs, output, i8::MIN.into()),
        (ScalarOp::Quantize, _, DType::U8) => |inputs, output| quantize(inputs, output, 0.0),
        (ScalarOp::Dequantize, DType::I8, _) => dequantize::<i8>,
        (ScalarOp::Dequantize, DType::U8, _) => dequantize::<u8>,
        _ => unreachable!("{function:?} has no bytes"),
    }
}

fn quantize(inputs: &Operands, output: &mut [u8], lowest: f32) {
    vectorized!(_simd => for_elements!(inputs, output, |x: f32, scale: f32, zero: f32| -> u8 {
        to_level(x / scale, zero, lowest)
    }))
}

fn dequantize<T: bytemuck::Pod + Into<f32>>(inputs: &Operands, output: &mut [u8]) {
    vectorized!(_simd => for_elements!(inputs, output, |x: T, scale: f32, zero: f32| -> f32 {
        (x.into() - zero) * scale
    }))
}
