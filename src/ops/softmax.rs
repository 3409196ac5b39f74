//! Ops that normalise rows: softmax, the cross-entropies and layer normalisation.

use std::sync::Arc;

use super::call::Call;
use super::elementwise::{MUL, SUB};
use super::slicing::swapped_with_last;
use super::{Family, Role, reductions};
use crate::cpu::reduce::{normalize, softmax as kernel};
use crate::error::Result;
use crate::ir::{KernelFn, Val, Value};
use crate::tensor::{Number, TensorType};
use crate::{ensure, error, with_float};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("softmax", |call| softmax(call, false).map(Value::from)),
        ("log_softmax", |call| softmax(call, true).map(Value::from)),
        ("softmax_grad", softmax_grad),
        ("softmax_cross_entropy_with_logits softmax_cross_entropy_with_logits_v2", |call| cross_entropy(call, false)),
        ("sparse_softmax_cross_entropy_with_logits", |call| cross_entropy(call, true)),
        ("layer_norm", layer_norm),
    ],
);

fn softmax(call: &mut Call, log: bool) -> Result<Val> {
    let x = call.input(0)?;
    softmax_of(call, x, log)
}

fn softmax_of(call: &mut Call, x: Val, log: bool) -> Result<Val> {
    let axis = call.axis_option(-1, x.rank())?;
    let (classes, (dtype, [x])) = (x.shape[axis], call.floats([&x])?);
    let rows = swapped_with_last(call, &x, axis)?;
    let name = if log { "log_softmax" } else { "softmax" };
    let rows = call.kernel(name, &[&rows], rows.tensor_type(), rows.count() * 3, move |x, out, context| {
        with_float!(out.dtype(), T => {
            let run = if log { kernel::log_softmax::<T> } else { kernel::softmax::<T> };
            run(classes, x[0].slice(), out.slice_mut(), &context.workers)
        })
    })?;
    let result = swapped_with_last(call, &rows, axis)?;
    call.cast(&result, dtype)
}

fn softmax_grad(call: &mut Call) -> Result<Value> {
    let (x, grad) = (call.input(0)?, call.input(1)?);
    let (dtype, [x, grad]) = call.floats([&x, &grad])?;
    let y = softmax_of(call, x, false)?;
    let (axis, grad) = (call.axis_option(-1, y.rank())?, call.broadcast(&grad, &y.shape)?);
    let weighted = MUL.apply(call, &[&grad, &y])?;
    let total = reductions::sum(call, &weighted, &(0..y.rank()).map(|at| at == axis).collect::<Vec<_>>())?;
    let total = total.reshaped(&super::call::spliced(&y.shape, axis..axis + 1, &[1]))?;
    let centred = SUB.apply(call, &[&grad, &total])?;
    let result = MUL.apply(call, &[&centred, &y])?;
    call.narrowed(&result, dtype)
}

/// Gives the losses, and their gradients with respect to the logits.
fn cross_entropy(call: &mut Call, sparse: bool) -> Result<Value> {
    let logits = call.input(0)?;
    let (&classes, batch) = logits.shape.split_last().ok_or_else(|| error!(Value, "logits cannot be a scalar"))?;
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
    let run: KernelFn = Arc::new(move |x, outputs, context| {
        let [loss, backprop] = outputs else { unreachable!("it has two outputs") };
        with_float!(loss.dtype(), T => {
            let (logits, loss, backprop) = (x[0].slice::<T>(), loss.slice_mut(), backprop.slice_mut());
            if sparse {
                kernel::sparse_cross_entropy(classes, logits, x[1].slice(), loss, backprop, &context.workers)
            } else {
                kernel::cross_entropy(classes, logits, x[1].slice(), loss, backprop, &context.workers)
            }
        })
    });
    let outputs = [TensorType::new(wide.dtype, batch), wide.tensor_type()];
    let results = call.kernels("softmax_cross_entropy", &[&wide, &labels], &outputs, wide.count() * 4, run)?;
    Ok(Value::tuple([call.cast(&results[0], dtype)?, call.cast(&results[1], dtype)?]))
}

fn layer_norm(call: &mut Call) -> Result<Value> {
    let (x, scale, offset) = (call.input(0)?, call.input(1)?, call.input(2)?);
    let row = [*x.shape.last().ok_or_else(|| error!(Value, "a scalar cannot be normalised"))?];
    let (epsilon, (dtype, [x, scale, offset])) =
        (call.attributes.float("epsilon", 1e-5)?, call.floats([&x, &scale, &offset])?);
    let (scale, offset) = (call.broadcast(&scale, &row)?, call.broadcast(&offset, &row)?);
    let result = call.kernel("layer_norm", &[&x, &scale, &offset], x.tensor_type(), x.count() * 2, move |x, out, context| {
        with_float!(out.dtype(), T => {
            normalize::layer_norm::<T>(x[0].slice(), x[1].slice(), x[2].slice(), epsilon.convert(), out.slice_mut(), &context.workers)
        })
    })?;
    call.narrowed(&result, dtype)
}
