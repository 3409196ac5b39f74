//! Ops that combine the elements along some axes.

use super::lowering::{Call, axis_mask};
use super::{Family, Role};
use crate::builder::arithmetic_dtype;
use crate::error::Result;
use crate::ir::ScalarOp::{Div, HighWord, LowWord, MeanOfWords, SquaredDifference};
use crate::ir::{CheckedTotals, Fold, Function, Primitive, Reducer, Search, StaticTensor, Value};
use crate::tensor::{DType, Shape, Tensor, TensorType, shape};
use crate::{bail, ensure};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("sum", |call| reduce_op(call, Reducer::Sum)),
        ("prod", |call| reduce_op(call, Reducer::Product)),
        ("reduce_max", |call| reduce_op(call, Reducer::Max)),
        ("reduce_min", |call| reduce_op(call, Reducer::Min)),
        ("reduce_any", |call| reduce_flags(call, true)),
        ("reduce_all", |call| reduce_flags(call, false)),
        ("mean", mean),
        ("variance", variance),
        ("index_reduce", index_reduce),
        ("cumsum", |call| cumulative(call, "cumsum", Reducer::Sum)),
        ("cumprod", |call| cumulative(call, "cumprod", Reducer::Product)),
    ],
);

/// The axes in input 1: nil means all of them, and an empty list none.
fn reduced_axes(call: &mut Call, x: &StaticTensor, may_repeat: bool) -> Result<Vec<bool>> {
    match call.optional_ints(1)? {
        Some(axes) => axis_mask(&axes, x.rank(), may_repeat),
        None => Ok(vec![true; x.rank()]),
    }
}

fn reduced_shape(x: &StaticTensor, reduced: &[bool], keepdims: bool) -> Shape {
    x.shape
        .iter()
        .zip(reduced)
        .filter_map(|(&size, &gone)| if gone { keepdims.then_some(1) } else { Some(size) })
        .collect()
}

fn reduced_count(x: &StaticTensor, reduced: &[bool]) -> usize {
    x.shape.iter().zip(reduced).filter(|&(_, &gone)| gone).map(|(size, _)| size).product()
}

fn finish(call: &Call, result: &StaticTensor, x: &StaticTensor, reduced: &[bool]) -> Result<Value> {
    let keepdims = call.options.flag("keepdims");
    Ok(result.reshaped(&reduced_shape(x, reduced, keepdims))?.into())
}

/// Whether `x` is reduced in its own type, which spares a copy of it in 64 bits.
fn is_narrow(x: &StaticTensor, reduced: &[bool]) -> bool {
    x.dtype.is_narrow_integer() && reduced_count(x, reduced) > 1
}

fn reduce_narrow(
    call: &mut Call,
    name: &'static str,
    fold: Fold,
    x: &StaticTensor,
    reduced: &[bool],
) -> Result<StaticTensor> {
    let dtype = if matches!(fold, Fold::Search(_)) { DType::I64 } else { x.dtype };
    let output = TensorType::new(dtype, &reduced_shape(x, reduced, false));
    call.compute(name, Primitive::NarrowReduce { fold, reduced: reduced.into() }, &[x], output)
}

/// Whether totals of `x` may take a wider type than its own.
fn may_outgrow(call: &Call, reducer: Reducer, x: &StaticTensor) -> bool {
    call.widens_integers() && x.dtype.is_integer() && matches!(reducer, Reducer::Sum | Reducer::Product)
}

/// The result is in the type that it was computed in.
fn reduce(call: &mut Call, reducer: Reducer, x: &StaticTensor, reduced: &[bool]) -> Result<StaticTensor> {
    let name = match reducer {
        Reducer::Sum => "sum",
        Reducer::Product => "prod",
        Reducer::Max => "reduce_max",
        Reducer::Min => "reduce_min",
    };
    if may_outgrow(call, reducer, x) && reduced_count(x, reduced) > 1 {
        let output = TensorType::new(arithmetic_dtype(x.dtype), &reduced_shape(x, reduced, false));
        let totals = CheckedTotals::Reduce { reducer, reduced: reduced.into() };
        return call.compute(name, Primitive::CheckedTotals(totals), &[x], output);
    }
    if is_narrow(x, reduced) {
        return reduce_narrow(call, name, Fold::Combine(reducer), x, reduced);
    }
    let (_, [x]) = call.numbers([x])?;
    if reduced_count(&x, reduced) == 1 {
        return Ok(x);
    }
    let output = TensorType::new(x.dtype, &reduced_shape(&x, reduced, false));
    call.compute(name, Primitive::Reduce { reducer, reduced: reduced.into() }, &[&x], output)
}

pub fn sum(call: &mut Call, x: &StaticTensor, reduced: &[bool]) -> Result<StaticTensor> {
    let total = reduce(call, Reducer::Sum, x, reduced)?;
    call.convert(&total, x.dtype)
}

fn reduce_op(call: &mut Call, reducer: Reducer) -> Result<Value> {
    let x = call.input(0)?;
    let reduced = reduced_axes(call, &x, true)?;
    let result = match reduced_count(&x, &reduced) {
        1 => x.clone(),
        0 if x.dtype.is_integer() && matches!(reducer, Reducer::Max | Reducer::Min) => {
            let signed = if x.dtype.is_unsigned() { 0 } else { 1u64 << (8 * x.dtype.width() - 1) };
            let extreme = Tensor::scalar(if reducer == Reducer::Max { signed } else { signed.wrapping_sub(1) })?;
            let extreme = call.constant(extreme.cast(x.dtype)?);
            call.broadcast(&extreme, &reduced_shape(&x, &reduced, false))?
        }
        _ => reduce(call, reducer, &x, &reduced)?,
    };
    let result = call.convert(&result, x.dtype)?;
    finish(call, &result, &x, &reduced)
}

fn reduce_flags(call: &mut Call, any: bool) -> Result<Value> {
    let x = call.input(0)?;
    let (reduced, flags) = (reduced_axes(call, &x, true)?, call.cast(&x, DType::Bool)?);
    let result = match reduced_count(&x, &reduced) {
        0 => {
            let verdict = call.scalar(f64::from(!any), DType::Bool)?;
            call.broadcast(&verdict, &reduced_shape(&x, &reduced, false))?
        }
        1 => flags,
        _ if any => reduce_narrow(call, "reduce_any", Fold::Combine(Reducer::Max), &flags, &reduced)?,
        _ => reduce_narrow(call, "reduce_all", Fold::Combine(Reducer::Min), &flags, &reduced)?,
    };
    finish(call, &result, &x, &reduced)
}

fn mean(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let reduced = reduced_axes(call, &x, true)?;
    let mean = if x.dtype.is_integer() { integer_mean(call, &x, &reduced)? } else { float_mean(call, &x, &reduced)? };
    let mean = call.cast(&mean, x.dtype)?;
    finish(call, &mean, &x, &reduced)
}

/// Inputs: the values, the axes, and the mean over those axes. The axes are kept.
fn variance(call: &mut Call) -> Result<Value> {
    let (x, mean) = (call.input(0)?, call.input(2)?);
    let (reduced, (dtype, [x, mean])) = (reduced_axes(call, &x, true)?, call.floats([&x, &mean])?);
    let shape = reduced_shape(&x, &reduced, true);
    ensure!(mean.shape == shape, Value, "expected a mean of shape {shape:?}, not {:?}", mean.shape);
    let squares = call.apply(SquaredDifference, &[&x, &mean])?;
    let variance = float_mean(call, &squares, &reduced)?.reshaped(&shape)?;
    call.narrowed(&variance, dtype)
}

fn float_mean(call: &mut Call, x: &StaticTensor, reduced: &[bool]) -> Result<StaticTensor> {
    let total = reduce(call, Reducer::Sum, x, reduced)?;
    let count = call.scalar(reduced_count(x, reduced) as f64, total.dtype)?;
    call.apply(Div, &[&total, &count])
}

/// Rounds towards zero, unlike division. The high and low words are summed apart, as one 64-bit total could overflow.
fn integer_mean(call: &mut Call, x: &StaticTensor, reduced: &[bool]) -> Result<StaticTensor> {
    if is_narrow(x, reduced) && (reduced_count(x, reduced) as u64) < 1 << (63 - 8 * x.dtype.width()) {
        return reduce_narrow(call, "mean", Fold::Mean, x, reduced);
    }
    let (_, [x]) = call.numbers([x])?;
    let mut total = |word| {
        let words = call.map(Function::new(word, x.dtype), &[&x])?;
        reduce(call, Reducer::Sum, &words, reduced)
    };
    let (high, low) = (total(HighWord)?, total(LowWord)?);
    let count = call.scalar(reduced_count(&x, reduced) as f64, x.dtype)?;
    call.map(Function::new(MeanOfWords, x.dtype), &[&high, &low, &count])
}

pub fn positions(call: &mut Call, search: Search, x: &StaticTensor, reduced: &[bool]) -> Result<StaticTensor> {
    let searches = matches!(search, Search::First | Search::Last);
    ensure!(searches || reduced_count(x, reduced) > 0, InvalidArgument, "there is no extreme of no elements");
    if is_narrow(x, reduced) || (x.dtype == DType::Bool && reduced_count(x, reduced) > 0) {
        return reduce_narrow(call, "index_reduce", Fold::Search(search), x, reduced);
    }
    let x = if x.dtype == DType::Bool { call.cast(x, DType::F32)? } else { x.clone() };
    let (_, [x]) = call.numbers([&x])?;
    let output = TensorType::new(DType::I64, &reduced_shape(&x, reduced, false));
    call.compute("index_reduce", Primitive::IndexReduce { search, reduced: reduced.into() }, &[&x], output)
}

fn index_reduce(call: &mut Call) -> Result<Value> {
    let search = match call.options.text("kind") {
        Some("max") => Search::Max,
        Some("min") => Search::Min,
        Some("abs_max") => Search::AbsMax,
        Some("abs_min") => Search::AbsMin,
        Some("first") => Search::First,
        Some("last") => Search::Last,
        other => bail!(Value, "unknown kind {}", other.unwrap_or("nil")),
    };
    let x = call.input(0)?;
    let reduced = reduced_axes(call, &x, false)?;
    let found = positions(call, search, &x, &reduced)?;
    finish(call, &found, &x, &reduced)
}

fn cumulative(call: &mut Call, name: &'static str, reducer: Reducer) -> Result<Value> {
    let x = call.input(0)?;
    let axis =
        if call.optional(1)?.is_some() { shape::axis(call.int(1)?, x.rank())? } else { call.axis_option(0, x.rank())? };
    let (exclusive, reverse) = (call.options.flag("exclusive"), call.options.flag("reverse"));
    if may_outgrow(call, reducer, &x) {
        let (_, [x]) = call.numbers([&x])?;
        let totals = CheckedTotals::Scan { reducer, axis, exclusive, reverse };
        return Ok(call.compute(name, Primitive::CheckedTotals(totals), &[&x], x.tensor_type())?.into());
    }
    let (dtype, [x]) = if x.dtype.is_narrow_integer() { (x.dtype, [x]) } else { call.numbers([&x])? };
    let result = call.compute(name, Primitive::Scan { reducer, axis, exclusive, reverse }, &[&x], x.tensor_type())?;
    call.narrowed(&result, dtype)
}
