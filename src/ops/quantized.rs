//! Quantized numbers: making them, and multiplying them.

use super::lowering::Call;
use super::{Family, Role, convolution};
use crate::error::Result;
use crate::ir::geometry::{Product, Window};
use crate::ir::{BlockProduct, Epilogue, Function, Primitive, QuantizedProduct, ScalarOp, StaticTensor, Value};
use crate::tensor::shape::spliced;
use crate::tensor::{DType, TensorType, shape};
use crate::{bail, ensure};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("quantized_mat_mul", quantized_mat_mul),
        ("quantized_conv2d", quantized_conv2d),
        ("quantize", quantize),
        ("dequantize", dequantize),
        ("dynamic_quantize", dynamic_quantize),
        ("block_mat_mul", block_mat_mul),
    ],
);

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
    let primitive = unpacked(product, batch, None);
    Ok(call.compute("quantized_mat_mul", primitive, &[&left, &right, &a_zero, &b_zero], output)?.into())
}

/// `conv2d` of images and a filter, each less its zero point, in int32. The filter may have one for each output channel.
fn quantized_conv2d(call: &mut Call) -> Result<Value> {
    let (x, x_zero) = operand(call, 0)?;
    let (filter, filter_zero) = operand(call, 1)?;
    let (geometry, output) = convolution::geometry(call, &x.shape, &filter.shape, false)?;
    let (window, n) = (geometry.window, geometry.filters);
    ensure!(x_zero.count() == 1, Value, "the images must have one zero point, not {}", x_zero.count());
    let zeros = filter_zero.count();
    ensure!(zeros == 1 || zeros == n, Value, "{n} filters cannot have {zeros} zero points");
    let output = TensorType::new(DType::I32, &output);
    if output.count() == 0 || x.count() == 0 {
        return Ok(call.filled(0.0, output.dtype, &output.shape)?.into());
    }
    let product = Product { m: output.count() / n, k: filter.count() / n, n, transpose_a: false, transpose_b: false };
    let primitive = unpacked(product, 1, Some(window).filter(|window| window.pointwise_pixels().is_none()));
    Ok(call.compute("quantized_conv2d", primitive, &[&x, &filter, &x_zero, &filter_zero], output)?.into())
}

fn unpacked(product: Product, batch: usize, window: Option<Window>) -> Primitive {
    Primitive::QuantizedMatMul(QuantizedProduct {
        product,
        batch,
        window,
        epilogue: None,
        has_factor: false,
        accumulates: false,
        requantization: None,
        is_packed: false,
    })
}

/// `round(x / scale) + zero`, saturated to the zero point's type. The scale and the zero point are scalars.
fn quantize(call: &mut Call) -> Result<Value> {
    let (x, scale, zero) = (call.input(0)?, call.input(1)?, call.input(2)?);
    ensure!(scale.shape.is_empty() && zero.shape.is_empty(), Value, "the scale and the zero point must be scalars");
    ensure!(is_bytes(&zero), Execution, "the zero point must be int8 or uint8, not {}", zero.dtype);
    let (x, scale) = (as_float32(call, &x)?, as_float32(call, &scale)?);
    let offset = call.cast(&zero, DType::F32)?;
    let function = Function { result: zero.dtype, ..Function::new(ScalarOp::Quantize, DType::F32) };
    Ok(call.map(function, &[&x, &scale, &offset])?.into())
}

/// `(x - zero) * scale`, in the scale's type. All three broadcast, and the zero point may be left out.
fn dequantize(call: &mut Call) -> Result<Value> {
    let (x, scale, zero) = (call.input(0)?, call.input(1)?, call.optional(2)?);
    ensure!(scale.dtype.is_float(), Execution, "the scale must be of floats, not {}", scale.dtype);
    let offset = match zero {
        Some(zero) => call.cast(&zero, scale.dtype)?,
        None => call.scalar(0.0, scale.dtype)?,
    };
    if is_bytes(&x) && scale.dtype == DType::F32 {
        let function = Function { result: DType::F32, ..Function::new(ScalarOp::Dequantize, x.dtype) };
        return Ok(call.map(function, &[&x, &scale, &offset])?.into());
    }
    // A product of integers absorbs this cast and the scale.
    let mut steps = call.cast(&x, scale.dtype)?;
    if !(offset.shape.is_empty() && call.is_all(&offset, 0.0)) {
        steps = call.apply(ScalarOp::Sub, &[&steps, &offset])?;
    }
    Ok(call.apply(ScalarOp::Mul, &[&steps, &scale])?.into())
}

/// Gives uint8 over the range of the elements and 0, its float32 scale, and its zero point.
fn dynamic_quantize(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let x = as_float32(call, &x)?;
    let outputs = [(DType::U8, &x.shape[..]), (DType::F32, &[]), (DType::U8, &[])];
    let outputs = outputs.map(|(dtype, shape)| TensorType::new(dtype, shape));
    Ok(Value::tuple(call.compute_all("dynamic_quantize", Primitive::Quantize, &[&x], &outputs)?))
}

/// Rows of floats times the transpose of weights in blocks. Inputs: the floats, the weights with a row of whole blocks
/// along their first axis, their scales, and their zero points, which default to the middle of the range.
fn block_mat_mul(call: &mut Call) -> Result<Value> {
    let (given, weights) = (call.input(0)?, call.input(1)?);
    let (bits, block_size) = (call.options.count("bits")?, call.options.count("block_size")?);
    let quantizes_input = call.options.flag("quantize_input");
    let is_known = matches!((bits, weights.dtype), (4 | 8, DType::U8) | (8, DType::I8));
    ensure!(is_known, Value, "weights of {bits} bits cannot be {}", weights.dtype);
    ensure!(block_size > 0 && block_size.is_multiple_of(32 / bits), Value, "a block cannot have {block_size} weights");
    let (Some((&k, outer)), Some(&n)) = (given.shape.split_last(), weights.shape.first()) else {
        bail!(Value, "neither operand may be a scalar")
    };
    let blocks = k.div_ceil(block_size);
    let row_bytes = blocks.saturating_mul(block_size) / (8 / bits);
    let fits = n.checked_mul(row_bytes) == Some(weights.count());
    ensure!(fits, Value, "rows of {k} need {row_bytes} bytes of weights each, not shape {:?}", weights.shape);

    let middle = if weights.dtype == DType::I8 { 0 } else { 1 << (bits - 1) };
    let zeros = call.optional(3)?.map_or_else(|| call.scalar(f64::from(middle), DType::F32), Ok)?;
    let scales = call.input(2)?;
    let (scales, zeros) = (per_block(call, &scales, n * blocks)?, per_block(call, &zeros, n * blocks)?);
    let x = as_float32(call, &given)?;
    let output = TensorType::new(DType::F32, &spliced(&[n], 0..0, outer));
    if shape::checked_len(&output.shape)? == 0 || k == 0 {
        return Ok(call.filled(0.0, given.dtype, &output.shape)?.into());
    }
    let product = BlockProduct {
        m: shape::len(outer),
        k,
        n,
        bits,
        block_size,
        blocks,
        has_scales: scales.count() > 1,
        has_zeros: zeros.count() > 1,
        has_narrow_scales: false,
        quantizes_input,
        epilogue: Epilogue::default(),
        is_packed: false,
    };
    let result =
        call.compute("block_mat_mul", Primitive::BlockMatMul(product), &[&x, &weights, &scales, &zeros], output)?;
    Ok(call.cast(&result, given.dtype)?.into())
}

fn per_block(call: &mut Call, given: &StaticTensor, blocks: usize) -> Result<StaticTensor> {
    let count = given.count();
    ensure!(count == 1 || count == blocks, Value, "{blocks} blocks cannot have {count} scales or zero points");
    as_float32(call, given)
}

fn is_bytes(x: &StaticTensor) -> bool {
    matches!(x.dtype, DType::I8 | DType::U8)
}

fn as_float32(call: &mut Call, x: &StaticTensor) -> Result<StaticTensor> {
    ensure!(x.dtype.is_float(), Execution, "expected floats, not {}", x.dtype);
    call.cast(x, DType::F32)
}

/// An operand and its zero point, which is 0 unless it is given.
fn operand(call: &mut Call, position: usize) -> Result<(StaticTensor, StaticTensor)> {
    let x = call.input(position)?;
    ensure!(is_bytes(&x), Execution, "an operand must be int8 or uint8, not {}", x.dtype);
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
