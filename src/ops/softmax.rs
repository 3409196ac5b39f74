//! Ops that normalise rows: softmax, the cross-entropies and layer normalisation.

use super::lowering::Call;
use super::{Family, Role, reductions};
use crate::error::Result;
use crate::ir::ScalarOp::{Mul, Sub};
use crate::ir::{Primitive, StaticTensor, Value};
use crate::tensor::{DType, TensorType, shape};
use crate::{ensure, error};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("softmax", |call| softmax(call, false).map(Value::from)),
        ("log_softmax", |call| softmax(call, true).map(Value::from)),
        ("softmax_grad", softmax_grad),
        ("softmax_cross_entropy_with_logits softmax_cross_entropy_with_logits_v2", |call| cross_entropy(call, false)),
        ("sparse_softmax_cross_entropy_with_logits", |call| cross_entropy(call, true)),
        ("layer_norm", layer_norm),
        ("rms_norm", rms_norm),
        ("layer_norm_grad", layer_norm_grad),
    ],
);

fn softmax(call: &mut Call, log: bool) -> Result<StaticTensor> {
    let x = call.input(0)?;
    softmax_of(call, x, log)
}

fn softmax_of(call: &mut Call, x: StaticTensor, log: bool) -> Result<StaticTensor> {
    let axis = call.axis_option(-1, x.rank())?;
    let (dtype, [x]) = call.floats([&x])?;
    let rows = call.swap_with_last(&x, axis)?;
    let name = if log { "log_softmax" } else { "softmax" };
    let rows = call.compute(name, Primitive::Softmax { log }, &[&rows], rows.tensor_type())?;
    let result = call.swap_with_last(&rows, axis)?;
    call.cast(&result, dtype)
}

fn softmax_grad(call: &mut Call) -> Result<Value> {
    let (x, grad) = (call.input(0)?, call.input(1)?);
    let (dtype, [x, grad]) = call.floats([&x, &grad])?;
    let y = softmax_of(call, x, false)?;
    let (axis, grad) = (call.axis_option(-1, y.rank())?, call.broadcast(&grad, &y.shape)?);
    let weighted = call.apply(Mul, &[&grad, &y])?;
    let total = reductions::sum(call, &weighted, &(0..y.rank()).map(|at| at == axis).collect::<Vec<_>>())?;
    let total = total.reshaped(&shape::spliced(&y.shape, axis..axis + 1, &[1]))?;
    let centred = call.apply(Sub, &[&grad, &total])?;
    let result = call.apply(Mul, &[&centred, &y])?;
    call.narrowed(&result, dtype)
}

/// Gives the losses, and their gradients with respect to the logits.
fn cross_entropy(call: &mut Call, sparse: bool) -> Result<Value> {
    let logits = call.input(0)?;
    let (_, batch) = logits.shape.split_last().ok_or_else(|| error!(Value, "logits cannot be a scalar"))?;
    let (dtype, [wide]) = call.floats([&logits])?;
    let labels = if sparse {
        let labels = call.indices(1)?;
        ensure!(labels.shape[..] == *batch, Execution, "expected labels of shape {batch:?}");
        labels
    } else {
        let labels = call.input(1)?;
        ensure!(labels.shape == logits.shape, Execution, "expected labels of shape {:?}", logits.shape);
        call.cast(&labels, wide.dtype)?
    };
    let outputs = [TensorType::new(wide.dtype, batch), wide.tensor_type()];
    let results =
        call.compute_all("softmax_cross_entropy", Primitive::CrossEntropy { sparse }, &[&wide, &labels], &outputs)?;
    Ok(Value::tuple([call.cast(&results[0], dtype)?, call.cast(&results[1], dtype)?]))
}

fn layer_norm(call: &mut Call) -> Result<Value> {
    let (x, scale, offset) = (call.input(0)?, call.input(1)?, call.input(2)?);
    let row = [*x.shape.last().ok_or_else(|| error!(Value, "a scalar cannot be normalised"))?];
    let (epsilon, (dtype, [x, scale, offset])) =
        (call.options.float("epsilon", 1e-5)?, call.floats([&x, &scale, &offset])?);
    let (scale, offset) = (call.broadcast(&scale, &row)?, call.broadcast(&offset, &row)?);
    let result =
        call.compute("layer_norm", Primitive::LayerNorm { epsilon }, &[&x, &scale, &offset], x.tensor_type())?;
    call.narrowed(&result, dtype)
}

/// Divides by the root of the mean square along the last axis, and scales.
fn rms_norm(call: &mut Call) -> Result<Value> {
    let (x, scale) = (call.input(0)?, call.input(1)?);
    let &width = x.shape.last().ok_or_else(|| error!(Value, "a scalar cannot be normalised"))?;
    let (epsilon, (dtype, [x, scale])) = (call.options.float("epsilon", 1e-5)? as f32, call.floats([&x, &scale])?);
    ensure!(x.dtype == DType::F32, Value, "it computes in float32, not in {}", x.dtype);
    let scale = call.broadcast(&scale, &[width])?;
    let result = call.compute("rms_norm", Primitive::RmsNorm { width, epsilon }, &[&x, &scale], x.tensor_type())?;
    call.narrowed(&result, dtype)
}

/// Inputs: the values, the scale and the result's gradient. Outputs: the gradients of the values and of the scale, as a
/// whole row.
fn layer_norm_grad(call: &mut Call) -> Result<Value> {
    let (x, scale, grad) = (call.input(0)?, call.input(1)?, call.input(2)?);
    let row = [*x.shape.last().ok_or_else(|| error!(Value, "a scalar cannot be normalised"))?];
    let (epsilon, (dtype, [x, scale, grad])) =
        (call.options.float("epsilon", 1e-5)?, call.floats([&x, &scale, &grad])?);
    let (scale, grad) = (call.broadcast(&scale, &row)?, call.broadcast(&grad, &x.shape)?);
    let (primitive, outputs) = (Primitive::LayerNormGradient { epsilon }, [x.tensor_type(), scale.tensor_type()]);
    let results = call.compute_all("layer_norm_grad", primitive, &[&x, &scale, &grad], &outputs)?;
    Ok(Value::tuple([call.cast(&results[0], dtype)?, call.cast(&results[1], dtype)?]))
}
