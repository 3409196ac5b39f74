//! Ops that pick elements by index, and their adjoints, which sum elements into zeros.

use super::lowering::Call;
use super::{Family, Role};
use crate::error::Result;
use crate::ir::{Positions, Primitive, StaticTensor, Value};
use crate::tensor::shape::spliced;
use crate::tensor::{DType, Shape, TensorType, shape};
use crate::{ensure, error};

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

/// One output of a multi-output op, or one row. As in a Ruby Array, a negative index counts from the end.
fn index(call: &mut Call) -> Result<Value> {
    if let Some(Value::Tuple(items)) = call.inputs.first() {
        let (index, size) = (call.int(1)?, items.len());
        let outside = || error!(Execution, "index {index} is outside [-{size}, {size})");
        return Ok(items[shape::wrap(index, size).ok_or_else(outside)?].clone());
    }
    let (x, indices) = (call.input(0)?, call.indices(1)?);
    let &size = x.shape.first().ok_or_else(|| error!(Execution, "a scalar cannot be indexed"))?;
    let primitive = Primitive::Positions(Positions::Wrapped { size });
    let wrapped = call.compute("wrap_index", primitive, &[&indices], indices.tensor_type())?;
    Ok(call.gather(&x, &wrapped, 0)?.into())
}

fn gather(call: &mut Call) -> Result<Value> {
    let (x, indices) = (call.input(0)?, call.indices(1)?);
    let axis = call.axis_option(0, x.rank())?;
    Ok(call.gather(&x, &indices, axis)?.into())
}

fn gather_grad(call: &mut Call) -> Result<Value> {
    let (grad, indices, shape) = (call.input(0)?, call.indices(1)?, call.shape(2)?);
    let axis = call.axis_option(0, shape.len())?;
    Ok(call.scatter(&grad, &indices, &shape, axis)?.into())
}

/// Turns coordinates in the first axes of `shape` into positions along those axes merged. Returns that shape too.
fn merged_coordinates(call: &mut Call, coordinates: &StaticTensor, shape: &[usize]) -> Result<(StaticTensor, Shape)> {
    let split = coordinates.shape.split_last().filter(|(depth, _)| **depth <= shape.len());
    let (&depth, batch) =
        split.ok_or_else(|| error!(Execution, "the indices' last axis must be {} long at most", shape.len()))?;
    let primitive = Primitive::Positions(Positions::Coordinates { sizes: shape[..depth].into() });
    let positions = call.compute("flatten_index", primitive, &[coordinates], TensorType::new(DType::I64, batch))?;
    Ok((positions, spliced(shape, 0..depth, &[shape::len(&shape[..depth])])))
}

fn gather_nd(call: &mut Call) -> Result<Value> {
    let (x, coordinates) = (call.input(0)?, call.indices(1)?);
    let (positions, merged) = merged_coordinates(call, &coordinates, &x.shape)?;
    Ok(call.gather(&x.reshaped(&merged)?, &positions, 0)?.into())
}

fn scatter_nd(call: &mut Call) -> Result<Value> {
    let (coordinates, values, shape) = (call.indices(0)?, call.input(1)?, call.shape(2)?);
    let (positions, merged) = merged_coordinates(call, &coordinates, &shape)?;
    let expected = spliced(&merged, 0..1, &positions.shape);
    ensure!(values.shape == expected, Execution, "expected updates of shape {expected:?}");
    Ok(call.scatter(&values, &positions, &merged, 0)?.reshaped(&shape)?.into())
}

fn gather_along(call: &mut Call) -> Result<Value> {
    let (x, indices) = (call.input(0)?, call.indices(1)?);
    let axis = call.axis_option(-1, x.rank())?;
    let positions = call.flat_positions(&indices, &x.shape, axis)?;
    Ok(call.gather(&x.reshaped(&[x.count()])?, &positions, 0)?.into())
}

fn scatter_along(call: &mut Call) -> Result<Value> {
    let (values, indices, shape) = (call.input(0)?, call.indices(1)?, call.shape(2)?);
    let axis = call.axis_option(-1, shape.len())?;
    let positions = call.flat_positions(&indices, &shape, axis)?;
    Ok(call.scatter(&values, &positions, &[shape::len(&shape)], 0)?.reshaped(&shape)?.into())
}
