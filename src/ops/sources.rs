//! Ops that make a tensor from a description of it.

use super::lowering::Call;
use super::{Attribute, Family, Role, arithmetic};
use crate::ensure;
use crate::error::Result;
use crate::ir::ScalarOp::{Add, Equal, Mul};
use crate::ir::{StaticTensor, Value};
use crate::tensor::shape::{axis, spliced};
use crate::tensor::{DType, Tensor, integers, shape};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("const", constant),
        ("zeros", |call| filled(call, 0.0)),
        ("ones", |call| filled(call, 1.0)),
        ("zeros_like", zeros_like),
        ("ones_like", |call| filled_like(call, 1.0)),
        ("eye", eye),
        ("one_hot", one_hot),
    ],
);

fn constant(call: &mut Call) -> Result<Value> {
    let Some(Attribute::Literal(literal)) = call.options.get("value") else { return Ok(Value::Nil) };
    let constant = literal.conformed(call.options.declared(), call.numerics())?;
    Ok(call.literal(constant, &literal.shape)?.into())
}

fn filled(call: &mut Call, number: f64) -> Result<Value> {
    let (shape, dtype) = (call.requested_shape()?, call.requested_dtype());
    Ok(call.filled(number, dtype, &shape)?.into())
}

/// With `unevaluated`, its input never runs: where only running it would tell the shape, the result is a scalar.
fn zeros_like(call: &mut Call) -> Result<Value> {
    if !(call.options.flag("unevaluated") && matches!(call.inputs, [Value::Dynamic(_)])) {
        return filled_like(call, 0.0);
    }
    let dtype = call.numerics().storage(call.options.dtype("data_type")?.unwrap_or(DType::I32));
    Ok(call.scalar(0.0, dtype)?.into())
}

fn filled_like(call: &mut Call, number: f64) -> Result<Value> {
    let x = call.input(0)?;
    let dtype = call.options.dtype("data_type")?.map_or(x.dtype, |dtype| call.numerics().storage(dtype));
    Ok(call.filled(number, dtype, &x.shape)?.into())
}

fn eye(call: &mut Call) -> Result<Value> {
    let (rows, columns, dtype) = (call.count(0)?, call.count(1)?, call.requested_dtype());
    let (down, across) = (call.iota(rows, 0, 1)?.reshaped(&[rows, 1])?, call.iota(columns, 0, 1)?);
    let diagonal = call.apply(Equal, &[&down, &across])?;
    call.narrowed(&diagonal, dtype)
}

/// `given` holds the start, the limit and the delta.
pub fn range(call: &mut Call, given: [Tensor; 3]) -> Result<Value> {
    ensure!(given.iter().all(|tensor| tensor.len() == 1), Execution, "start, limit and delta must be scalars");
    let met = given[0].dtype().promote(given[1].dtype())?.promote(given[2].dtype())?;
    let dtype = call.options.dtype("dtype")?.map_or(met, |dtype| call.numerics().storage(dtype));
    let [start, limit, delta] =
        [given[0].to_vec::<f64>()?[0], given[1].to_vec::<f64>()?[0], given[2].to_vec::<f64>()?[0]];
    ensure!(delta != 0.0 && (limit - start) / delta >= 0.0, Execution, "cannot go from {start} to {limit} by {delta}");
    let result = if met.is_float() {
        // In the type's own precision, so that 0.1 in float32 fits ten times into 1.
        let steps =
            if met == DType::F64 { (limit - start) / delta } else { f64::from((limit - start) as f32 / delta as f32) };
        let positions = call.iota(shape::checked_len(&[steps.ceil() as usize])?, 0, 1)?;
        let (start, delta) = (call.scalar(start, DType::F64)?, call.scalar(delta, DType::F64)?);
        let offsets = call.apply(Mul, &[&positions, &delta])?;
        call.apply(Add, &[&offsets, &start])?
    } else {
        integer_range(call, &given)?
    };
    call.narrowed(&result, dtype)
}

fn integer_range(call: &mut Call, given: &[Tensor; 3]) -> Result<StaticTensor> {
    let (start, limit, delta) = (given[0].to_integers()?[0], given[1].to_integers()?[0], given[2].to_integers()?[0]);
    // Doubles cannot order neighbouring integers of 64 bits.
    ensure!((limit - start).signum() != -delta.signum(), Execution, "cannot go from {start} to {limit} by {delta}");
    let count = start.abs_diff(limit).div_ceil(delta.unsigned_abs());
    let low_bits =
        call.iota(shape::checked_len(&[count.try_into().unwrap_or(usize::MAX)])?, start as i64, delta as i64)?;
    let last = start + delta * count.saturating_sub(1) as i128;
    let ends = Tensor::from_integers(&[2], &[start, last], DType::I64)?.ok_or_else(|| integers::overflow("range"))?;
    call.cast(&low_bits, ends.dtype())
}

fn one_hot(call: &mut Call) -> Result<Value> {
    let (indices, depth, on, off) = (call.indices(0)?, call.count(1)?, call.input(2)?, call.input(3)?);
    ensure!(on.rank() == 0 && off.rank() == 0, Execution, "on_value and off_value must be scalars");
    let at = axis(call.options.int("axis")?.unwrap_or(-1), indices.rank() + 1)?;
    let classes = call.iota(depth, 0, 1)?.reshaped(&spliced(&vec![1; indices.rank()], at..at, &[depth]))?;
    let indices = indices.reshaped(&spliced(&indices.shape, at..at, &[1]))?;
    let hot = call.apply(Equal, &[&indices, &classes])?;
    Ok(arithmetic::select(call, &hot, on, off)?.into())
}
