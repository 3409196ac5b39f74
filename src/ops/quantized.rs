//! Products of quantized integers.

use super::lowering::Call;
use super::{Family, Role};
use crate::error::Result;
use crate::ir::geometry::Product;
use crate::ir::{Primitive, StaticTensor, Value};
use crate::tensor::shape::spliced;
use crate::tensor::{DType, TensorType, shape};
use crate::{bail, ensure};

pub const OPS: Family = (Role::Pure, &[("quantized_mat_mul", quantized_mat_mul)]);

/// `(a - a_zero) @ (b - b_zero)` in int32. The zero points broadcast against the rows of `a` and the columns of `b`.
fn quantized_mat_mul(call: &mut Call) -> Result<Value> {
    let (a, a_zero) = operand(call, 0)?;
    let (b, b_zero) = operand(call, 1)?;
    let (&[ref batch_a @ .., m, k], &[ref batch_b @ .., depth, n]) = (&a.shape[..], &b.shape[..]) else {
        bail!(Execution, "both operands must have rank 2 or more")
    };
    ensure!(k == depth, Value, "incompatible shape sizes for matrix multiplication ({k} != {depth})");
    let batch_shape = shape::broadcast(batch_a, batch_b)?;
    let batched = |rows, columns| spliced(&[rows, columns], 0..0, &batch_shape);
    let output = TensorType::new(DType::I32, &batched(m, n));
    shape::checked_len(&output.shape)?;

    let mut product = Product { m, k, n, transpose_a: false, transpose_b: false };
    let mut batch = shape::len(&batch_shape);
    let left = call.broadcast(&a, &batched(m, k))?;
    let a_zero = spread(call, a_zero, &batched(m, 1))?;
    let (right, b_zero) = if shape::len(batch_b) == 1 {
        // One right operand for the whole batch: that is one tall product.
        (product.m, batch) = (m * batch, 1);
        (b.clone(), spread(call, b_zero, &spliced(&[1, n], 0..0, batch_b))?)
    } else {
        (call.broadcast(&b, &batched(k, n))?, spread(call, b_zero, &batched(1, n))?)
    };
    let primitive = Primitive::QuantizedMatMul { product, batch, layout: None };
    Ok(call.compute("quantized_mat_mul", primitive, &[&left, &right, &a_zero, &b_zero], output)?.into())
}

/// An operand and its zero point, which is 0 unless it is given.
fn operand(call: &mut Call, position: usize) -> Result<(StaticTensor, StaticTensor)> {
    let x = call.input(position)?;
    ensure!(matches!(x.dtype, DType::I8 | DType::U8), Execution, "an operand must be int8 or uint8, not {}", x.dtype);
    let zero = match call.optional(position + 2)? {
        Some(zero) => zero,
        None => call.scalar(0.0, x.dtype)?,
    };
    ensure!(zero.dtype == x.dtype, Execution, "the zero point of {} cannot be {}", x.dtype, zero.dtype);
    Ok((x, zero))
}

/// A single zero point stays as it is.
fn spread(call: &mut Call, zero: StaticTensor, shape: &[usize]) -> Result<StaticTensor> {
    if zero.count() == 1 { Ok(zero) } else { call.broadcast(&zero, shape) }
}
