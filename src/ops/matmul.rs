//! Matrix products.

use std::sync::Arc;

use super::call::{Call, spliced};
use super::{Family, Role};
use crate::context::Context;
use crate::cpu::linear::matmul::{Epilogue, Product, matmul, matmul_integers};
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::{Action, Form, KernelFn, Val, Value};
use crate::tensor::{Buffer, TensorType, shape};
use crate::{dispatch, ensure, with_float};

pub const OPS: Family = (Role::Pure, &[("mat_mul", mat_mul)]);

/// A kernel into which a later pass may fuse a bias, as a third input, and a relu.
pub fn linear(
    call: &mut Call,
    (name, multiplies): (&'static str, usize),
    inputs: [&Val; 2],
    shape: &[usize],
    run: impl Fn(&[&Buffer], bool, &mut Buffer, &Context) -> Result<()> + Copy + Send + Sync + 'static,
) -> Result<Val> {
    let kernel =
        |relu| -> KernelFn { Arc::new(move |inputs, outputs, context| run(inputs, relu, &mut outputs[0], context)) };
    let output = TensorType::new(inputs[0].dtype, shape);
    let cycles =
        (multiplies / 8).saturating_add(inputs[0].count() / 2 + inputs[1].count() / 2 + shape::checked_len(shape)? / 2);
    let result = call.kernels(name, &inputs, &[output], cycles, kernel(false))?.remove(0);
    call.describe(&result, Form::Linear { columns: shape[shape.len() - 1], with_relu: kernel(true) });
    Ok(result)
}

pub fn epilogue<'a, T: Float>(inputs: &[&'a Buffer], relu: bool) -> Epilogue<'a, T> {
    Epilogue { bias: inputs.get(2).map(|bias| bias.slice()), relu }
}

/// Looks through a transpose of the last two axes, which a product can do for nothing.
fn operand(call: &Call, x: Val, option: &str) -> (Val, bool) {
    let transposed = call.attributes.flag(option);
    if let Some(producer) = call.producer(&x).filter(|_| call.passes.simplify)
        && let Action::Kernel(_, Form::Transpose { shape }) = &producer.action
        && let ([Value::Static(source)], [Value::Static(result)]) = (&producer.inputs[..], &producer.outputs[..])
        && result.shape == x.shape
    {
        return (Val { shape: shape.clone(), ..*source }, !transposed);
    }
    (x, transposed)
}

/// The batch axes, then the rows and columns as the product sees them.
fn dimensions(x: &Val, transposed: bool) -> (&[usize], usize, usize) {
    let (batch, matrix) = x.shape.split_at(x.rank() - 2);
    (batch, matrix[usize::from(transposed)], matrix[usize::from(!transposed)])
}

fn mat_mul(call: &mut Call) -> Result<Value> {
    let (a, b) = (call.input(0)?, call.input(1)?);
    ensure!(a.rank() >= 2 && b.rank() >= 2, Execution, "both operands must have rank 2 or more");
    let (dtype, [a, b]) = call.numbers([&a, &b])?;
    let ((a, transpose_a), (b, transpose_b)) = (operand(call, a, "transpose_a"), operand(call, b, "transpose_b"));
    let ((batch_a, m, k), (batch_b, depth, n)) = (dimensions(&a, transpose_a), dimensions(&b, transpose_b));
    ensure!(k == depth, Value, "incompatible shape sizes for matrix multiplication ({k} != {depth})");
    let batch_shape = shape::broadcast(batch_a, batch_b)?;
    let shape = spliced(&[m, n], 0..0, &batch_shape);
    let multiplies = shape::checked_len(&shape)?.saturating_mul(k);
    let (mut product, mut batch) = (Product { m, k, n, transpose_a, transpose_b }, shape::len(&batch_shape));
    let (a, b) = if shape::len(batch_b) == 1 && !transpose_a {
        // One right operand for the whole batch: that is one tall product.
        (product.m, batch) = (m * batch, 1);
        (a, b)
    } else {
        let mut spread = |x: &Val| call.broadcast(x, &spliced(&x.shape, 0..x.rank() - 2, &batch_shape));
        (spread(&a)?, spread(&b)?)
    };
    let result = if dtype.is_float() {
        linear(call, ("mat_mul", multiplies), [&a, &b], &shape, move |x, relu, out, context| {
            with_float!(out.dtype(), T => {
                matmul::<T>(&product, batch, x[0].slice(), x[1].slice(), epilogue(x, relu), out.slice_mut(), &context.workers)
            })
        })?
    } else {
        call.kernel("mat_mul", &[&a, &b], TensorType::new(a.dtype, &shape), multiplies, move |x, out, context| {
            // Wrapping products are the same bits, signed or not.
            dispatch!(out.dtype(), T => matmul_integers::<T>(&product, batch, x[0].slice(), x[1].slice(), out.slice_mut(), &context.workers);
                I64 | U64 => i64; unreachable!("integers were widened"))
        })?
    };
    call.narrowed(&result, dtype)
}
