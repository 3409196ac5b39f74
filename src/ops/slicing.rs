//! Ops that read their input with strides: transposes, slices, tiles and pads.

use super::lowering::{Call, axis_mask, sizes};
use super::{Family, Role};
use crate::error::Result;
use crate::ir::geometry::Region;
use crate::ir::{Primitive, StaticTensor, Value};
use crate::tensor::shape::{axis, spliced};
use crate::tensor::{DType, Shape, TensorType, shape};
use crate::{bail, ensure};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("transpose", transpose),
        ("reverse", reverse),
        ("slice", slice),
        ("strided_slice", strided_slice),
        ("strided_slice_grad", strided_slice_grad),
        ("tile", |call| tile(call).map(Value::from)),
        ("pad", pad),
    ],
);

fn transpose(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let order = call.optional_ints(1)?.unwrap_or_else(|| (0..x.rank() as i64).rev().collect());
    ensure!(order.len() == x.rank(), Execution, "{order:?} is not an order for {} axes", x.rank());
    axis_mask(&order, x.rank(), false)?;
    let order = order.iter().map(|&listed| axis(listed, x.rank())).collect::<Result<Vec<_>>>()?;
    Ok(call.permute(&x, &order)?.into())
}

fn reverse(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let mask = axis_mask(&call.ints(1)?, x.rank(), false)?;
    let turn = |region: Region, axis: usize| region.narrow(axis, x.shape[axis].saturating_sub(1), x.shape[axis], -1);
    let region = (0..x.rank()).filter(|&axis| mask[axis]).fold(Region::whole(&x.shape), turn);
    Ok(call.copy("reverse", &x, region)?.into())
}

fn slice(call: &mut Call) -> Result<Value> {
    let (x, starts, counts) = (call.input(0)?, call.indices(1)?, call.ints(2)?);
    if call.known(&starts).is_some() || counts.contains(&-1) {
        let region = Region::block(&x.shape, &call.ints(1)?, &counts)?;
        return Ok(call.copy("slice", &x, region)?.into());
    }
    // The shape is known though the start is not, as with a window that moves in a loop.
    let output = TensorType::new(x.dtype, &Region::block(&x.shape, &vec![0; counts.len()], &counts)?.shape);
    Ok(call.compute("slice", Primitive::DynamicSlice { counts }, &[&x, &starts], output)?.into())
}

/// Reads the starts, ends and steps in inputs 1 to 3, which are for the first axes or for those in the option `axis`.
/// Positions outside an axis are clamped to it.
fn stepped(call: &mut Call, shape: &[usize]) -> Result<Region> {
    let (starts, ends) = (call.ints(1)?, call.ints(2)?);
    let steps = call.optional_ints(3)?.unwrap_or_else(|| vec![1; starts.len()]);
    let axes = call.options.ints("axis")?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let fits = starts.len() <= shape.len()
        && axes.len() == starts.len()
        && ends.len() == starts.len()
        && steps.len() == starts.len();
    ensure!(fits && !steps.contains(&0), Execution, "cannot slice {shape:?} from {starts:?} to {ends:?} by {steps:?}");
    let mut region = Region::whole(shape);
    axis_mask(&axes, shape.len(), false)?;
    for (at, &step) in steps.iter().enumerate() {
        let axis = axis(axes[at], shape.len())?;
        let (size, low) = (shape[axis] as i64, -i64::from(step < 0));
        let clamp = |position: i64| if position < 0 { position + size } else { position }.clamp(low, size + low);
        let (start, end) = (clamp(starts[at]), clamp(ends[at]));
        let count = (((end - start) * step.signum()).max(0) as u64).div_ceil(step.unsigned_abs());
        region = region.narrow(axis, start.max(0) as usize, count as usize, if count > 1 { step as isize } else { 1 });
    }
    Ok(region)
}

fn strided_slice(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let region = stepped(call, &x.shape)?;
    Ok(call.copy("strided_slice", &x, region)?.into())
}

fn strided_slice_grad(call: &mut Call) -> Result<Value> {
    let (shape, grad) = (call.shape(0)?, call.input(4)?);
    let region = stepped(call, &shape)?;
    Ok(call.pad("strided_slice_grad", &grad, &shape, region)?.into())
}

pub fn tile(call: &mut Call) -> Result<StaticTensor> {
    let (x, times) = (&call.input(0)?, &call.shape(1)?);
    ensure!(times.len() == x.rank(), Execution, "{} multiples were given for {} axes", times.len(), x.rank());
    let shape: Shape = x.shape.iter().zip(times).map(|(size, &times)| size.saturating_mul(times)).collect();
    shape::checked_len(&shape)?;
    if let Ok(repeated) = call.broadcast(x, &shape) {
        return Ok(repeated);
    }
    // Beside an empty axis, the sizes and multiples of the others may be too large to multiply.
    if shape.contains(&0) {
        return call.compute("tile", Primitive::Copy(Region::whole(&shape)), &[x], TensorType::new(x.dtype, &shape));
    }
    let axes = || Region::whole(&x.shape).strides.into_iter().zip(x.shape.iter().zip(times));
    let region = Region {
        shape: axes().flat_map(|(_, (&size, &times))| [times, size]).collect(),
        strides: axes().flat_map(|(stride, _)| [0, stride]).collect(),
        offset: 0,
    };
    call.compute("tile", Primitive::Copy(region), &[x], TensorType::new(x.dtype, &shape))
}

fn pad(call: &mut Call) -> Result<Value> {
    let (mut x, amounts) = (call.input(0)?, call.ints(1)?);
    let paired = x.rank() == 0 || call.input(1)?.shape[..] == [x.rank(), 2];
    ensure!(paired && amounts.len() == 2 * x.rank(), Execution, "paddings must have shape [{}, 2]", x.rank());
    let amounts = amounts.chunks(2).map(sizes).collect::<Result<Vec<_>>>()?;
    let shape: Shape = x.shape.iter().zip(&amounts).map(|(size, pair)| size + pair[0] + pair[1]).collect();
    shape::checked_len(&shape)?;
    let skips_edge = match call.options.text("mode").unwrap_or("CONSTANT").to_uppercase().as_str() {
        "REFLECT" => 1,
        "SYMMETRIC" => 0,
        "CONSTANT" => {
            let inner = |region: Region, axis: usize| region.narrow(axis, amounts[axis][0], x.shape[axis], 1);
            return Ok(call.pad("pad", &x, &shape, (0..x.rank()).fold(Region::whole(&shape), inner))?.into());
        }
        other => bail!(Value, "mode must be CONSTANT, REFLECT or SYMMETRIC, not {other}"),
    };
    for (axis, pair) in amounts.iter().enumerate().filter(|(_, pair)| pair[..] != [0, 0]) {
        let (size, before, after) = (x.shape[axis], pair[0], pair[1]);
        ensure!(before.max(after) + skips_edge <= size, Execution, "cannot mirror {pair:?} from an axis of {size}");
        let mirrored = (0..before)
            .rev()
            .map(|at| at + skips_edge)
            .chain(0..size)
            .chain((1..=after).map(|at| size - at - skips_edge));
        let positions = call.sizes_constant(&[shape[axis]], mirrored, DType::I64)?;
        x = call.gather(&x, &positions, axis)?.reshaped(&spliced(&x.shape, axis..axis + 1, &[shape[axis]]))?;
    }
    Ok(x.into())
}
