//! Ops that make a tensor from a description of it.

use super::call::{Call, axis, spliced};
use super::{Attribute, Family, Role, arithmetic, elementwise};
use crate::error::Result;
use crate::ir::{Val, Value};
use crate::tensor::{DType, Tensor, TensorType, shape};
use crate::{bail, ensure};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("const", constant),
        ("zeros", |call| filled(call, 0.0)),
        ("ones", |call| filled(call, 1.0)),
        ("zeros_like", zeros_like),
        ("ones_like", |call| filled_like(call, 1.0)),
        ("fill", fill),
        ("eye", eye),
        ("range", range),
        ("one_hot", one_hot),
        ("case_grad", case_grad),
    ],
);

fn constant(call: &mut Call) -> Result<Value> {
    let Some(Attribute::Literal(literal)) = call.attributes.get("value") else { return Ok(Value::Nil) };
    let tensor = literal.conformed(call.attributes.declared(), call.numerics())?;
    Ok(call.constant(tensor).into())
}

pub fn uniform(call: &mut Call, number: f64, dtype: DType, shape: &[usize]) -> Result<Val> {
    let element = if number == 0.0 { call.constant(Tensor::zeros(dtype, &[])?) } else { call.scalar(number, dtype)? };
    call.broadcast(&element, shape)
}

fn filled(call: &mut Call, number: f64) -> Result<Value> {
    let (shape, dtype) = (call.requested_shape()?, call.requested_dtype());
    Ok(uniform(call, number, dtype, &shape)?.into())
}

/// With `unevaluated`, its input never runs: where only running it would tell the shape, the result is a scalar.
fn zeros_like(call: &mut Call) -> Result<Value> {
    if !(call.attributes.flag("unevaluated") && matches!(call.inputs, [Value::Dynamic(_)])) {
        return filled_like(call, 0.0);
    }
    let dtype = call.numerics().storage(call.attributes.dtype("data_type")?.unwrap_or(DType::I32));
    Ok(call.scalar(0.0, dtype)?.into())
}

fn filled_like(call: &mut Call, number: f64) -> Result<Value> {
    let x = call.input(0)?;
    let dtype = call.attributes.dtype("data_type")?.map_or(x.dtype, |dtype| call.numerics().storage(dtype));
    Ok(uniform(call, number, dtype, &x.shape)?.into())
}

fn fill(call: &mut Call) -> Result<Value> {
    let (shape, mut value) = (call.requested_shape()?, call.input(1)?);
    if call.optional(0)?.is_none() {
        // An initializer takes its variable's type, and may list the elements in any shape.
        if value.dtype.is_integer() || value.dtype.is_float() {
            let dtype = call.requested_dtype();
            value = call.cast(&value, dtype)?;
        }
        value = value.reshaped(&shape).unwrap_or(value);
    }
    Ok(call.broadcast(&value, &shape)?.into())
}

/// `count` integers, `step` apart.
fn counting(call: &mut Call, count: usize, start: i64, step: i64) -> Result<Val> {
    call.kernel("range", &[], TensorType::new(DType::I64, &[count]), count, move |_, output, context| {
        context.workers.for_rows(output.slice_mut::<i64>(), 1, count, |first, part| {
            part.iter_mut().zip(first as i64..).for_each(|(out, at)| *out = start.wrapping_add(at.wrapping_mul(step)));
            Ok(())
        })
    })
}

fn eye(call: &mut Call) -> Result<Value> {
    let (rows, columns, dtype) = (call.count(0)?, call.count(1)?, call.requested_dtype());
    let (down, across) = (counting(call, rows, 0, 1)?.reshaped(&[rows, 1])?, counting(call, columns, 0, 1)?);
    let diagonal = elementwise::EQUAL.apply(call, &[&down, &across])?;
    call.narrowed(&diagonal, dtype)
}

fn range(call: &mut Call) -> Result<Value> {
    let given = [call.tensor(0)?, call.tensor(1)?, call.tensor(2)?];
    ensure!(given.iter().all(|tensor| tensor.len() == 1), Execution, "start, limit and delta must be scalars");
    let met = given[0].dtype().promote(given[1].dtype())?.promote(given[2].dtype())?;
    let dtype = call.attributes.dtype("dtype")?.map_or(met, |dtype| call.numerics().storage(dtype));
    let mut bounds = [given[0].to_vec::<f64>()?[0], given[1].to_vec::<f64>()?[0], given[2].to_vec::<f64>()?[0]];
    let mut whole = [given[0].to_vec::<i64>()?[0], given[1].to_vec::<i64>()?[0], given[2].to_vec::<i64>()?[0]];
    // The host passes `range(n)` as a start of n and a limit of 0.
    if bounds[1] == 0.0 && bounds[0] * bounds[2] > 0.0 && !call.attributes.flag("bounded") {
        bounds.swap(0, 1);
        whole.swap(0, 1);
    }
    let [start, limit, delta] = bounds;
    ensure!(delta != 0.0 && (limit - start) / delta >= 0.0, Execution, "cannot go from {start} to {limit} by {delta}");
    let result = if met.is_float() {
        // In the type's own precision, so that 0.1 in float32 fits ten times into 1.
        let steps =
            if met == DType::F64 { (limit - start) / delta } else { f64::from((limit - start) as f32 / delta as f32) };
        let positions = counting(call, shape::checked_len(&[steps.ceil() as usize])?, 0, 1)?;
        let (start, delta) = (call.scalar(start, DType::F64)?, call.scalar(delta, DType::F64)?);
        let offsets = elementwise::MUL.apply(call, &[&positions, &delta])?;
        elementwise::ADD.apply(call, &[&offsets, &start])?
    } else {
        let count = whole[0].abs_diff(whole[1]).div_ceil(whole[2].unsigned_abs());
        counting(call, shape::checked_len(&[count as usize])?, whole[0], whole[2])?
    };
    call.narrowed(&result, dtype)
}

fn one_hot(call: &mut Call) -> Result<Value> {
    let (indices, depth, on, off) = (call.indices(0)?, call.count(1)?, call.input(2)?, call.input(3)?);
    ensure!(on.rank() == 0 && off.rank() == 0, Execution, "on_value and off_value must be scalars");
    let at = axis(call.attributes.int("axis")?.unwrap_or(-1), indices.rank() + 1)?;
    let classes = counting(call, depth, 0, 1)?.reshaped(&spliced(&vec![1; indices.rank()], at..at, &[depth]))?;
    let indices = indices.reshaped(&spliced(&indices.shape, at..at, &[1]))?;
    let hot = elementwise::EQUAL.apply(call, &[&indices, &classes])?;
    Ok(arithmetic::select(call, &hot, on, off)?.into())
}

/// The gradient, if the branch numbered in input 0 (-1 for the default) is the one taken, and otherwise zeros.
fn case_grad(call: &mut Call) -> Result<Value> {
    let (branch, predicates) = (call.int(0)?, call.tensor(1)?);
    let count = predicates.len();
    if branch < -1 || branch >= count as i64 {
        bail!(Execution, "there is no branch {branch}");
    }
    let grad = call.input(3)?;
    if super::choose_branch(&crate::context::Datum::Tensor(predicates), count, false)? as i64 == branch + 1 {
        return Ok(grad.into());
    }
    let like = call.input(2)?;
    Ok(uniform(call, 0.0, grad.dtype, &like.shape)?.into())
}
