//! Ops that combine the elements along some axes.

use super::call::{Call, axis_mask};
use super::{Family, Role, elementwise};
use crate::cpu::elementwise::{Function, Lanes};
use crate::cpu::reduce::combine::{Reducer, Reduction};
use crate::cpu::reduce::index::{IndexReduction, Kind};
use crate::cpu::reduce::scan::scan;
use crate::error::Result;
use crate::ir::{Val, Value};
use crate::tensor::{DType, Shape, TensorType, shape};
use crate::{bail, ensure, for_lanes, with_arithmetic};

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
        ("argmax arg_max", |call| arg_extreme(call, Kind::Max)),
        ("argmin arg_min", |call| arg_extreme(call, Kind::Min)),
        ("index_reduce", index_reduce),
        ("cumsum", |call| cumulative(call, "cumsum", Reducer::Sum)),
        ("cumprod", |call| cumulative(call, "cumprod", Reducer::Product)),
    ],
);

/// The axes in input 1: nil means all of them, and an empty list none.
fn reduced_axes(call: &mut Call, x: &Val, may_repeat: bool) -> Result<Vec<bool>> {
    match call.optional_ints(1)? {
        Some(axes) => axis_mask(&axes, x.rank(), may_repeat),
        None => Ok(vec![true; x.rank()]),
    }
}

fn reduced_shape(x: &Val, reduced: &[bool], keepdims: bool) -> Shape {
    x.shape
        .iter()
        .zip(reduced)
        .filter_map(|(&size, &gone)| if gone { keepdims.then_some(1) } else { Some(size) })
        .collect()
}

fn reduced_count(x: &Val, reduced: &[bool]) -> usize {
    x.shape.iter().zip(reduced).filter(|&(_, &gone)| gone).map(|(size, _)| size).product()
}

fn finish(call: &Call, result: &Val, x: &Val, reduced: &[bool]) -> Result<Value> {
    let keepdims = call.attributes.flag("keepdims") || call.attributes.flag("keep_dims");
    Ok(result.reshaped(&reduced_shape(x, reduced, keepdims))?.into())
}

/// The result is in the wide type that it was computed in.
fn reduce(call: &mut Call, reducer: Reducer, x: &Val, reduced: &[bool]) -> Result<Val> {
    let (_, [x]) = call.numbers([x])?;
    if reduced_count(&x, reduced) == 1 {
        return Ok(x);
    }
    let name = match reducer {
        Reducer::Sum => "sum",
        Reducer::Product => "prod",
        Reducer::Max => "reduce_max",
        Reducer::Min => "reduce_min",
    };
    let (reduction, output) =
        (Reduction::new(&x.shape, reduced), TensorType::new(x.dtype, &reduced_shape(&x, reduced, false)));
    call.kernel(name, &[&x], output, x.count() / 2, move |x, out, context| {
        with_arithmetic!(out.dtype(), T => reduction.run::<T>(reducer, x[0].slice(), out.slice_mut(), &context.workers))
    })
}

pub fn sum(call: &mut Call, x: &Val, reduced: &[bool]) -> Result<Val> {
    let total = reduce(call, Reducer::Sum, x, reduced)?;
    call.cast(&total, x.dtype)
}

fn reduce_op(call: &mut Call, reducer: Reducer) -> Result<Value> {
    let x = call.input(0)?;
    let reduced = reduced_axes(call, &x, true)?;
    let result = match reduced_count(&x, &reduced) {
        1 => x.clone(),
        0 if x.dtype.is_integer() && matches!(reducer, Reducer::Max | Reducer::Min) => {
            let signed = if x.dtype.is_unsigned() { 0 } else { 1u64 << (8 * x.dtype.width() - 1) };
            let extreme =
                crate::tensor::Tensor::scalar(if reducer == Reducer::Max { signed } else { signed.wrapping_sub(1) })?;
            let extreme = call.constant(extreme);
            call.broadcast(&extreme, &reduced_shape(&x, &reduced, false))?
        }
        _ => reduce(call, reducer, &x, &reduced)?,
    };
    let result = call.cast(&result, x.dtype)?;
    finish(call, &result, &x, &reduced)
}

fn reduce_flags(call: &mut Call, any: bool) -> Result<Value> {
    let x = call.input(0)?;
    let (reduced, mut flags) = (reduced_axes(call, &x, true)?, call.cast(&x, DType::Bool)?);
    if !any {
        flags = elementwise::NOT.apply(call, &[&flags])?;
    }
    let numbers = call.cast(&flags, DType::F32)?;
    let found = reduce(call, Reducer::Sum, &numbers, &reduced)?;
    let found = call.cast(&found, DType::Bool)?;
    let result = if any { found } else { elementwise::NOT.apply(call, &[&found])? };
    finish(call, &result, &x, &reduced)
}

fn mean(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let reduced = reduced_axes(call, &x, true)?;
    let mean = if x.dtype.is_integer() {
        integer_mean(call, &x, &reduced)?
    } else {
        let total = reduce(call, Reducer::Sum, &x, &reduced)?;
        let count = call.scalar(reduced_count(&x, &reduced) as f64, total.dtype)?;
        elementwise::DIV.apply(call, &[&total, &count])?
    };
    let mean = call.cast(&mean, x.dtype)?;
    finish(call, &mean, &x, &reduced)
}

/// Rounds towards zero, unlike division. The high and low words are summed apart, as one 64-bit total could overflow.
fn integer_mean(call: &mut Call, x: &Val, reduced: &[bool]) -> Result<Val> {
    let function = |lanes, cost| Function { name: "mean", result: DType::I64, cost, lanes };
    let bits = call.cast(x, DType::I64)?;
    let high_word: Lanes = match x.dtype {
        DType::U64 => |inputs, output| for_lanes!(inputs, output, |x: u64| -> u64 { x >> 32 }),
        _ => |inputs, output| for_lanes!(inputs, output, |x: i64| -> i64 { x >> 32 }),
    };
    let low_word: Lanes = |inputs, output| for_lanes!(inputs, output, |x: i64| -> i64 { x & 0xffff_ffff });
    let quotient: Lanes = |inputs, output| {
        for_lanes!(inputs, output, |high: i64, low: u64, count: i64| -> i64 {
            ((i128::from(high) << 32) + i128::from(low)).checked_div(count.into()).unwrap_or(0) as i64
        })
    };
    let mut total = |word| {
        let words = call.map(function(word, 1), &[&bits])?;
        reduce(call, Reducer::Sum, &words, reduced)
    };
    let (high, low) = (total(high_word)?, total(low_word)?);
    let count = call.scalar(reduced_count(x, reduced) as f64, DType::I64)?;
    call.map(function(quotient, 200), &[&high, &low, &count])
}

fn positions(call: &mut Call, kind: Kind, x: &Val, reduced: &[bool]) -> Result<Val> {
    let searches = matches!(kind, Kind::First | Kind::Last);
    ensure!(searches || reduced_count(x, reduced) > 0, InvalidArgument, "there is no extreme of no elements");
    let x = if x.dtype == DType::Bool { call.cast(x, DType::F32)? } else { x.clone() };
    let (_, [x]) = call.numbers([&x])?;
    let (reduction, output) =
        (IndexReduction::new(&x.shape, reduced), TensorType::new(DType::I64, &reduced_shape(&x, reduced, false)));
    call.kernel("index_reduce", &[&x], output, x.count() / 2, move |x, out, context| {
        with_arithmetic!(x[0].dtype(), T => reduction.run::<T>(kind, x[0].slice(), out.slice_mut(), &context.workers))
    })
}

fn arg_extreme(call: &mut Call, kind: Kind) -> Result<Value> {
    let x = call.input(0)?;
    let axes = call.optional_ints(1)?.or(call.attributes.ints("dimension")?).unwrap_or_else(|| vec![0]);
    let (found, dtype) =
        (positions(call, kind, &x, &axis_mask(&axes, x.rank(), false)?)?, call.index_dtype("output_type")?);
    call.narrowed(&found, dtype)
}

fn index_reduce(call: &mut Call) -> Result<Value> {
    let kind = match call.attributes.text("kind") {
        Some("max") => Kind::Max,
        Some("min") => Kind::Min,
        Some("abs_max") => Kind::AbsMax,
        Some("abs_min") => Kind::AbsMin,
        Some("first") => Kind::First,
        Some("last") => Kind::Last,
        other => bail!(Value, "unknown kind {}", other.unwrap_or("nil")),
    };
    let x = call.input(0)?;
    let reduced = reduced_axes(call, &x, false)?;
    let found = positions(call, kind, &x, &reduced)?;
    finish(call, &found, &x, &reduced)
}

fn cumulative(call: &mut Call, name: &'static str, reducer: Reducer) -> Result<Value> {
    let x = call.input(0)?;
    let axis = if call.optional(1)?.is_some() {
        super::call::axis(call.int(1)?, x.rank())?
    } else {
        call.axis_option(0, x.rank())?
    };
    let (around, exclusive, reverse) =
        (shape::around(&x.shape, axis), call.attributes.flag("exclusive"), call.attributes.flag("reverse"));
    let (dtype, [x]) = call.numbers([&x])?;
    let result = call.kernel(name, &[&x], x.tensor_type(), x.count() * 4, move |x, out, context| {
        with_arithmetic!(out.dtype(), T => scan::<T>(reducer, around, exclusive, reverse, x[0].slice(), out.slice_mut(), &context.workers))
    })?;
    call.narrowed(&result, dtype)
}
