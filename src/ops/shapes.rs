//! Ops that report or change a shape, and touch no element.

use super::lowering::{Call, axis_mask};
use super::{Family, Role};
use crate::ensure;
use crate::error::Result;
use crate::ir::{Val, Value};
use crate::tensor::shape::{axis, spliced};
use crate::tensor::{DType, Shape, shape};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("shape", |call| shape_of(call, 0).map(Value::from)),
        ("shape_n", |call| {
            Ok(Value::tuple((0..call.inputs.len()).map(|at| shape_of(call, at)).collect::<Result<Vec<_>>>()?))
        }),
        ("rank", |call| measure(call, Val::rank)),
        ("size", |call| measure(call, Val::count)),
        ("reshape", reshape),
        ("squeeze", squeeze),
        ("expand_dims", expand_dims),
        ("broadcast_to", broadcast_to),
        ("broadcast_transform", broadcast_transform),
        ("broadcast_gradient_args", broadcast_gradient_args),
    ],
);

fn shape_of(call: &mut Call, position: usize) -> Result<Val> {
    let (x, dtype) = (call.input(position)?, call.index_dtype("out_type")?);
    call.sizes_constant(&[x.rank()], x.shape, dtype)
}

fn measure(call: &mut Call, of: fn(&Val) -> usize) -> Result<Value> {
    let (x, dtype) = (call.input(0)?, call.index_dtype("out_type")?);
    Ok(call.sizes_constant(&[], [of(&x)], dtype)?.into())
}

fn reshape(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    Ok(x.reshaped(&shape::resolve(&call.ints(1)?, x.count())?)?.into())
}

fn squeeze(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let listed = call.options.ints("axis")?.unwrap_or_default();
    let mask = axis_mask(&listed, x.rank(), true)?;
    let wide = (0..x.rank()).find(|&axis| mask[axis] && x.shape[axis] != 1);
    ensure!(wide.is_none(), Value, "cannot squeeze axis {}, whose size is not 1", wide.unwrap_or_default());
    let stays = |&axis: &usize| if listed.is_empty() { x.shape[axis] != 1 } else { !mask[axis] };
    Ok(x.reshaped(&(0..x.rank()).filter(stays).map(|axis| x.shape[axis]).collect::<Shape>())?.into())
}

fn expand_dims(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let at = axis(if call.optional(1)?.is_some() { call.int(1)? } else { 0 }, x.rank() + 1)?;
    Ok(x.reshaped(&spliced(&x.shape, at..at, &[1]))?.into())
}

fn broadcast_to(call: &mut Call) -> Result<Value> {
    let (x, shape) = (call.input(0)?, call.shape(1)?);
    Ok(call.broadcast(&x, &shape)?.into())
}

fn broadcast_transform(call: &mut Call) -> Result<Value> {
    let (a, b) = (call.input(0)?, call.input(1)?);
    let shape = shape::broadcast(&a.shape, &b.shape)?;
    Ok(Value::tuple([call.broadcast(&a, &shape)?, call.broadcast(&b, &shape)?]))
}

/// For each of two shapes, the axes of their broadcast along which it was repeated or which it lacks.
fn broadcast_gradient_args(call: &mut Call) -> Result<Value> {
    let shapes = [call.shape(0)?, call.shape(1)?];
    let full = shape::broadcast(&shapes[0], &shapes[1])?;
    let mut results = Vec::new();
    for shape in shapes {
        let added = full.len() - shape.len();
        let axes: Vec<usize> =
            (0..full.len()).filter(|&axis| axis < added || shape[axis - added] != full[axis]).collect();
        results.push(call.sizes_constant(&[axes.len()], axes, DType::I32)?);
    }
    Ok(Value::tuple(results))
}
