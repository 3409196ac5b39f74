//! Ops that report or change a shape, and touch no element.

use super::lowering::{Call, axis_mask};
use super::{Family, Role};
use crate::ensure;
use crate::error::Result;
use crate::ir::{StaticTensor, Value};
use crate::tensor::{DType, Shape, shape};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("shape", |call| shape_of(call, 0).map(Value::from)),
        ("shape_n", |call| {
            Ok(Value::tuple((0..call.inputs.len()).map(|at| shape_of(call, at)).collect::<Result<Vec<_>>>()?))
        }),
        ("rank", |call| measure(call, StaticTensor::rank)),
        ("size", |call| measure(call, StaticTensor::count)),
        ("reshape", reshape),
        ("squeeze", squeeze),
        ("expand_dims", expand_dims),
        ("broadcast_to", broadcast_to),
        ("ensure_shape", ensure_shape),
        ("broadcast_transform", broadcast_transform),
        ("broadcast_gradient_args", broadcast_gradient_args),
    ],
);

fn shape_of(call: &mut Call, position: usize) -> Result<StaticTensor> {
    let (x, dtype) = (call.input(position)?, call.index_dtype("out_type")?);
    call.sizes_constant(&[x.rank()], x.shape, dtype)
}

fn measure(call: &mut Call, of: fn(&StaticTensor) -> usize) -> Result<Value> {
    let (x, dtype) = (call.input(0)?, call.index_dtype("out_type")?);
    Ok(call.sizes_constant(&[], [of(&x)], dtype)?.into())
}

/// With `copy_zeros`, a size of 0 stands for the input's own along that axis.
fn reshape(call: &mut Call) -> Result<Value> {
    let (x, mut sizes) = (call.input(0)?, call.ints(1)?);
    if call.options.flag("copy_zeros") {
        sizes.iter_mut().zip(&x.shape).filter(|(size, _)| **size == 0).for_each(|(size, &own)| *size = own as i64);
    }
    Ok(x.reshaped(&shape::resolve(&sizes, x.count())?)?.into())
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

/// The new axes are numbered as they are in the result.
fn expand_dims(call: &mut Call) -> Result<Value> {
    let (x, axes) = (call.input(0)?, call.optional_ints(1)?.unwrap_or_else(|| vec![0]));
    let (added, mut sizes) = (axis_mask(&axes, x.rank() + axes.len(), false)?, x.shape.iter().copied());
    let shape: Shape = added.iter().filter_map(|&is_new| if is_new { Some(1) } else { sizes.next() }).collect();
    Ok(x.reshaped(&shape)?.into())
}

/// With `mutual`, the shape is broadcast against the input's too.
fn broadcast_to(call: &mut Call) -> Result<Value> {
    let (x, shape) = (call.input(0)?, call.shape(1)?);
    let shape = if call.options.flag("mutual") { shape::broadcast(&x.shape, &shape)? } else { shape };
    Ok(call.broadcast(&x, &shape)?.into())
}

/// Passes on an input that has the shape in input 1, where -1 stands for any size.
fn ensure_shape(call: &mut Call) -> Result<Value> {
    let (x, wanted) = (call.input(0)?, call.ints(1)?);
    let fits =
        x.rank() == wanted.len() && x.shape.iter().zip(&wanted).all(|(&own, &size)| size == -1 || size == own as i64);
    ensure!(fits, InvalidArgument, "expected shape {wanted:?}, not {:?}", x.shape);
    Ok(x.into())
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
