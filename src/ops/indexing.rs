//! Ops that pick elements by index, and their adjoints, which sum elements into zeros.

use std::sync::Arc;

use super::call::{Call, spliced};
use super::{Family, Role};
use crate::cpu::movement::scatter::Groups;
use crate::cpu::simd::number::Arithmetic;
use crate::error::Result;
use crate::ir::{Form, KernelFn, Val, Value};
use crate::tensor::{DType, Shape, TensorType, shape};
use crate::{ensure, error, with_arithmetic, with_element};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("index", index),
        ("gather", gather),
        ("gather_grad", gather_grad),
        ("gather_nd", gather_nd),
        ("scatter_nd", scatter_nd),
        ("gather_along", gather_along),
        ("scatter_along", scatter_along),
    ],
);

#[inline]
pub fn position(index: i64, size: usize) -> Result<usize> {
    usize::try_from(index)
        .ok()
        .filter(|&at| at < size)
        .ok_or_else(|| error!(Execution, "index {index} is outside [0, {size})"))
}

pub fn check_positions(indices: &[i64], size: usize) -> Result<()> {
    indices.iter().try_for_each(|&index| position(index, size).map(drop))
}

/// `x` at the int64 `indices` along an axis.
pub fn take(call: &mut Call, x: &Val, indices: &Val, axis: usize) -> Result<Val> {
    let (_, size, row) = shape::around(&x.shape, axis);
    let shape = spliced(&x.shape, axis..axis + 1, &indices.shape);
    let cycles = shape::checked_len(&shape)? / row.max(1) * (row / 2 + 8);
    call.kernel("gather", &[x, indices], TensorType::new(x.dtype, &shape), cycles, move |inputs, out, context| {
        let indices = inputs[1].slice::<i64>();
        check_positions(indices, size)?;
        with_element!(out.dtype(), T => context.workers.for_rows(out.slice_mut::<T>(), row, cycles, |first, rows| {
            let (source, mut outer, mut next) = (inputs[0].slice::<T>(), first / indices.len(), first % indices.len());
            for picked in rows.chunks_exact_mut(row) {
                picked.clone_from_slice(&source[(outer * size + indices[next] as usize) * row..][..row]);
                (outer, next) = if next + 1 == indices.len() { (outer + 1, 0) } else { (outer, next + 1) };
            }
            Ok(())
        }))
    })
}

/// The adjoint of [`take`]: zeros of `shape`, plus `values` at the `indices` along an axis.
fn spread(call: &mut Call, values: &Val, indices: &Val, shape: &[usize], axis: usize) -> Result<Val> {
    let expected = spliced(shape, axis..axis + 1, &indices.shape);
    ensure!(shape::checked_len(&expected)? == values.count(), Execution, "expected values of shape {expected:?}");
    let (dtype, [values]) = call.numbers([values])?;
    let (outer, size, row) = shape::around(shape, axis);
    let cycles = shape::len(shape) / 2 + values.count() + 10 * indices.count();
    let kernel = |onto_zeros: bool| -> KernelFn {
        Arc::new(move |inputs, outputs, _| {
            let (indices, out) = (inputs[1].slice::<i64>(), &mut outputs[0]);
            check_positions(indices, size)?;
            if onto_zeros {
                out.bytes_mut().fill(0);
            }
            if inputs[0].is_empty() {
                return Ok(());
            }
            let groups = Groups::new(indices, size)?;
            with_arithmetic!(out.dtype(), T => {
                let blocks = inputs[0].slice::<T>().chunks_exact(indices.len() * row);
                out.slice_mut::<T>().chunks_exact_mut(size * row).zip(blocks).try_for_each(|(table, values)| {
                    groups.add_rows(table, row, T::ONE, |place| &values[place * row..][..row])
                })
            })
        })
    };
    let output = TensorType::new(values.dtype, shape);
    let result = call.kernels("scatter", &[&values, indices], &[output], cycles, kernel(true))?.remove(0);
    call.describe(&result, Form::Scatter { row: (outer == 1).then_some(row), adding: kernel(false) });
    call.cast(&result, dtype)
}

/// One output of a multi-output op, or one row. As in a Ruby Array, a negative index counts from the end.
fn index(call: &mut Call) -> Result<Value> {
    let outside = |index: i64, size: usize| error!(Execution, "index {index} is outside [-{size}, {size})");
    if let Some(Value::Tuple(items)) = call.inputs.first() {
        let index = call.int(1)?;
        return Ok(items[shape::wrap(index, items.len()).ok_or_else(|| outside(index, items.len()))?].clone());
    }
    let (x, indices) = (call.input(0)?, call.indices(1)?);
    let &size = x.shape.first().ok_or_else(|| error!(Execution, "a scalar cannot be indexed"))?;
    let wrapped =
        call.kernel("wrap_index", &[&indices], indices.tensor_type(), indices.count(), move |inputs, out, _| {
            for (out, &index) in out.slice_mut::<i64>().iter_mut().zip(inputs[0].slice::<i64>()) {
                *out = shape::wrap(index, size).ok_or_else(|| outside(index, size))? as i64;
            }
            Ok(())
        })?;
    Ok(take(call, &x, &wrapped, 0)?.into())
}

fn gather(call: &mut Call) -> Result<Value> {
    let (x, indices) = (call.input(0)?, call.indices(1)?);
    let axis = call.axis_option(0, x.rank())?;
    Ok(take(call, &x, &indices, axis)?.into())
}

fn gather_grad(call: &mut Call) -> Result<Value> {
    let (grad, indices, shape) = (call.input(0)?, call.indices(1)?, call.shape(2)?);
    let axis = call.axis_option(0, shape.len())?;
    Ok(spread(call, &grad, &indices, &shape, axis)?.into())
}

/// Turns coordinates in the first axes of `shape` into positions along those axes merged. Returns that shape too.
fn merged_coordinates(call: &mut Call, coordinates: &Val, shape: &[usize]) -> Result<(Val, Shape)> {
    let split = coordinates.shape.split_last().filter(|(depth, _)| **depth <= shape.len());
    let (&depth, batch) =
        split.ok_or_else(|| error!(Execution, "the indices' last axis must be {} long at most", shape.len()))?;
    let sizes = shape[..depth].to_vec();
    let positions = call.kernel(
        "flatten_index",
        &[coordinates],
        TensorType::new(DType::I64, batch),
        coordinates.count() * 3,
        move |inputs, out, _| {
            for (at, out) in out.slice_mut::<i64>().iter_mut().enumerate() {
                let mut axes = inputs[0].slice::<i64>()[at * depth..].iter().zip(&sizes);
                *out =
                    axes.try_fold(0, |flat, (&index, &size)| position(index, size).map(|at| flat * size + at))? as i64;
            }
            Ok(())
        },
    )?;
    Ok((positions, spliced(shape, 0..depth, &[shape::len(&shape[..depth])])))
}

fn gather_nd(call: &mut Call) -> Result<Value> {
    let (x, coordinates) = (call.input(0)?, call.indices(1)?);
    let (positions, merged) = merged_coordinates(call, &coordinates, &x.shape)?;
    Ok(take(call, &x.reshaped(&merged)?, &positions, 0)?.into())
}

fn scatter_nd(call: &mut Call) -> Result<Value> {
    let (coordinates, values, shape) = (call.indices(0)?, call.input(1)?, call.shape(2)?);
    let (positions, merged) = merged_coordinates(call, &coordinates, &shape)?;
    let expected = spliced(&merged, 0..1, &positions.shape);
    ensure!(values.shape == expected, Execution, "expected updates of shape {expected:?}");
    Ok(spread(call, &values, &positions, &merged, 0)?.reshaped(&shape)?.into())
}

/// Turns indices along one axis of `shape` into positions among all of its elements.
pub fn flat_positions(call: &mut Call, indices: &Val, shape: &[usize], axis: usize) -> Result<Val> {
    let agrees =
        indices.rank() == shape.len() && (0..shape.len()).all(|at| at == axis || indices.shape[at] == shape[at]);
    ensure!(agrees, Execution, "the indices' shape may differ from {shape:?} along axis {axis} only");
    let ((_, size, inner), picked) = (shape::around(shape, axis), indices.shape[axis]);
    call.kernel("flatten_index", &[indices], indices.tensor_type(), indices.count() * 20, move |inputs, out, _| {
        for (at, (out, &index)) in out.slice_mut::<i64>().iter_mut().zip(inputs[0].slice::<i64>()).enumerate() {
            *out = ((at / (picked * inner) * size + position(index, size)?) * inner + at % inner) as i64;
        }
        Ok(())
    })
}

fn gather_along(call: &mut Call) -> Result<Value> {
    let (x, indices) = (call.input(0)?, call.indices(1)?);
    let axis = call.axis_option(-1, x.rank())?;
    let positions = flat_positions(call, &indices, &x.shape, axis)?;
    Ok(take(call, &x.reshaped(&[x.count()])?, &positions, 0)?.into())
}

fn scatter_along(call: &mut Call) -> Result<Value> {
    let (values, indices, shape) = (call.input(0)?, call.indices(1)?, call.shape(2)?);
    let axis = call.axis_option(-1, shape.len())?;
    let positions = flat_positions(call, &indices, &shape, axis)?;
    Ok(spread(call, &values, &positions, &[shape::len(&shape)], 0)?.reshaped(&shape)?.into())
}
