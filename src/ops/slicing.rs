//! Ops that walk their input with strides: transposes, slices, tiles and pads.

use super::call::{Call, axis, axis_mask, sizes, spliced};
use super::{Family, Role, indexing};
use crate::context::Departure;
use crate::cpu::movement::strided::Strided;
use crate::error::Result;
use crate::ir::{Form, Val, Value};
use crate::tensor::{DType, Shape, Tensor, TensorType, shape};
use crate::{bail, ensure, with_element};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("transpose", transpose),
        ("reverse", reverse),
        ("slice", slice),
        ("truncate", truncate),
        ("strided_slice", strided_slice),
        ("strided_slice_grad", strided_slice_grad),
        ("tile", tile),
        ("pad", pad),
    ],
);

/// Part of a tensor, as offsets into its elements.
pub struct Walk {
    shape: Shape,
    strides: Vec<isize>,
    offset: usize,
}

impl Walk {
    pub fn whole(shape: &[usize]) -> Self {
        Self {
            shape: shape.into(),
            strides: shape::strides(shape).iter().map(|&stride| stride as isize).collect(),
            offset: 0,
        }
    }

    /// Keeps `count` positions along an axis, `step` apart.
    pub fn narrow(mut self, axis: usize, start: usize, count: usize, step: isize) -> Self {
        if count > 0 {
            self.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
        }
        self.shape[axis] = count;
        self.strides[axis] *= if count > 1 { step } else { 1 };
        self
    }

    fn strided(&self) -> Strided {
        Strided::new(&self.shape, &self.strides, if self.shape.contains(&0) { 0 } else { self.offset })
    }

    fn is_all_of(&self, count: usize) -> bool {
        let mut axes = self.shape.iter().zip(&self.strides).zip(shape::strides(&self.shape));
        shape::len(&self.shape) == count && axes.all(|((&size, &stride), dense)| size == 1 || stride == dense as isize)
    }

    pub fn read(&self, call: &mut Call, name: &'static str, x: &Val) -> Result<Val> {
        if self.is_all_of(x.count()) {
            return x.reshaped(&self.shape);
        }
        let (strided, output) = (self.strided(), TensorType::new(x.dtype, &self.shape));
        call.kernel(name, &[x], output, shape::len(&self.shape), move |x, out, context| {
            with_element!(out.dtype(), T => strided.gather::<T>(x[0].slice(), out.slice_mut(), &context.workers))
        })
    }

    /// Zeros of `shape`, with `values` in this part.
    fn write(&self, call: &mut Call, name: &'static str, values: &Val, shape: &[usize]) -> Result<Val> {
        ensure!(values.count() == shape::len(&self.shape), Execution, "expected a value of shape {:?}", self.shape);
        let strided = self.strided();
        call.kernel(name, &[values], TensorType::new(values.dtype, shape), shape::len(shape), move |values, out, _| {
            with_element!(out.dtype(), T => {
                out.slice_mut::<T>().fill(T::default());
                strided.scatter::<T>(values[0].slice(), out.slice_mut());
            });
            Ok(())
        })
    }
}

pub fn permuted(call: &mut Call, x: &Val, order: &[usize]) -> Result<Val> {
    let Walk { shape, strides, offset } = Walk::whole(&x.shape);
    let walk = Walk {
        shape: order.iter().map(|&at| shape[at]).collect(),
        strides: order.iter().map(|&at| strides[at]).collect(),
        offset,
    };
    let result = walk.read(call, "transpose", x)?;
    let batch = order.len().saturating_sub(2);
    if result.id != x.id && order[..batch].iter().copied().eq(0..batch) {
        call.describe(&result, Form::Transpose { shape });
    }
    Ok(result)
}

/// Swaps an axis with the last, or swaps them back.
pub fn swapped_with_last(call: &mut Call, x: &Val, axis: usize) -> Result<Val> {
    let mut order: Vec<usize> = (0..x.rank()).collect();
    order.swap(axis, x.rank() - 1);
    permuted(call, x, &order)
}

fn transpose(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let order = call.optional_ints(1)?.unwrap_or_else(|| (0..x.rank() as i64).rev().collect());
    ensure!(order.len() == x.rank(), Execution, "{order:?} is not an order for {} axes", x.rank());
    axis_mask(&order, x.rank(), false)?;
    let order = order.iter().map(|&listed| axis(listed, x.rank())).collect::<Result<Vec<_>>>()?;
    Ok(permuted(call, &x, &order)?.into())
}

fn reverse(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let mask = axis_mask(&call.ints(1)?, x.rank(), false)?;
    let turn = |walk: Walk, axis: usize| walk.narrow(axis, x.shape[axis].saturating_sub(1), x.shape[axis], -1);
    Ok((0..x.rank()).filter(|&axis| mask[axis]).fold(Walk::whole(&x.shape), turn).read(call, "reverse", &x)?.into())
}

/// A negative start counts from the end, a size of -1 takes the rest, and axes left out are taken whole.
fn block(shape: &[usize], starts: &[i64], counts: &[i64]) -> Result<Walk> {
    let fits = starts.len() == counts.len() && starts.len() <= shape.len();
    ensure!(fits, Execution, "start {starts:?} and size {counts:?} do not suit shape {shape:?}");
    let mut walk = Walk::whole(shape);
    for (axis, (&start, &count)) in starts.iter().zip(counts).enumerate() {
        let size = shape[axis] as i64;
        let start = if start < 0 { start + size } else { start };
        let count = if count == -1 { size.saturating_sub(start) } else { count };
        let inside = (0..=size).contains(&start) && (0..=size - start).contains(&count);
        ensure!(inside, Execution, "a slice of size {counts:?} from {starts:?} is outside shape {shape:?}");
        walk = walk.narrow(axis, start as usize, count as usize, 1);
    }
    Ok(walk)
}

fn slice(call: &mut Call) -> Result<Value> {
    let (x, starts, counts) = (call.input(0)?, call.indices(1)?, call.ints(2)?);
    if call.known(&starts).is_some() || counts.contains(&-1) {
        return Ok(block(&x.shape, &call.ints(1)?, &counts)?.read(call, "slice", &x)?.into());
    }
    // The shape is known though the start is not, as with a window that moves in a loop.
    let (shape, output) = (x.shape.clone(), block(&x.shape, &vec![0; counts.len()], &counts)?.shape);
    let result = call.kernel(
        "slice",
        &[&x, &starts],
        TensorType::new(x.dtype, &output),
        shape::len(&output),
        move |inputs, out, context| {
            let strided = block(&shape, inputs[1].slice(), &counts)?.strided();
            with_element!(out.dtype(), T => strided.gather::<T>(inputs[0].slice(), out.slice_mut(), &context.workers))
        },
    );
    Ok(result?.into())
}

fn truncate(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let counts: Vec<i64> = call.ints(1)?.iter().zip(&x.shape).map(|(&count, &size)| count.min(size as i64)).collect();
    Ok(block(&x.shape, &vec![0; counts.len()], &counts)?.read(call, "slice", &x)?.into())
}

/// Reads the starts, ends and steps in inputs 1 to 3. Positions outside an axis are clamped to it.
fn stepped(call: &mut Call, shape: &[usize]) -> Result<Walk> {
    let (starts, ends) = (call.ints(1)?, call.ints(2)?);
    let steps = call.optional_ints(3)?.unwrap_or_else(|| vec![1; starts.len()]);
    let fits = starts.len() <= shape.len() && ends.len() == starts.len() && steps.len() == starts.len();
    ensure!(fits && !steps.contains(&0), Execution, "cannot slice {shape:?} from {starts:?} to {ends:?} by {steps:?}");
    let mut walk = Walk::whole(shape);
    for (axis, &step) in steps.iter().enumerate() {
        let (size, low) = (shape[axis] as i64, -i64::from(step < 0));
        let clamp = |position: i64| if position < 0 { position + size } else { position }.clamp(low, size + low);
        let (start, end) = (clamp(starts[axis]), clamp(ends[axis]));
        let count = (((end - start) * step.signum()).max(0) as u64).div_ceil(step.unsigned_abs());
        walk = walk.narrow(axis, start.max(0) as usize, count as usize, step as isize);
    }
    Ok(walk)
}

fn strided_slice(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    Ok(stepped(call, &x.shape)?.read(call, "strided_slice", &x)?.into())
}

fn strided_slice_grad(call: &mut Call) -> Result<Value> {
    let (shape, grad) = (call.shape(0)?, call.input(4)?);
    Ok(stepped(call, &shape)?.write(call, "strided_slice_grad", &grad, &shape)?.into())
}

fn tile(call: &mut Call) -> Result<Value> {
    let (x, times) = (call.input(0)?, call.shape(1)?);
    ensure!(times.len() == x.rank(), Execution, "{} multiples were given for {} axes", times.len(), x.rank());
    let shape: Shape = x.shape.iter().zip(&times).map(|(size, &times)| size.saturating_mul(times)).collect();
    shape::checked_len(&shape)?;
    if times.contains(&0) && x.rank() > 1 && call.numerics().keeps(Departure::EmptyTile) {
        return Ok(call.constant(Tensor::zeros(x.dtype, &[0])?).into());
    }
    if let Ok(repeated) = call.broadcast(&x, &shape) {
        return Ok(repeated.into());
    }
    let axes = || Walk::whole(&x.shape).strides.into_iter().zip(x.shape.iter().zip(&times));
    let walk = Walk {
        shape: axes().flat_map(|(_, (&size, &times))| [times, size]).collect(),
        strides: axes().flat_map(|(stride, _)| [0, stride]).collect(),
        offset: 0,
    };
    let strided = walk.strided();
    let tiled = call.kernel("tile", &[&x], TensorType::new(x.dtype, &shape), shape::len(&shape), move |x, out, context| {
        with_element!(out.dtype(), T => strided.gather::<T>(x[0].slice(), out.slice_mut(), &context.workers))
    });
    Ok(tiled?.into())
}

fn pad(call: &mut Call) -> Result<Value> {
    let (mut x, amounts) = (call.input(0)?, call.ints(1)?);
    let paired = x.rank() == 0 || call.input(1)?.shape[..] == [x.rank(), 2];
    ensure!(paired && amounts.len() == 2 * x.rank(), Execution, "paddings must have shape [{}, 2]", x.rank());
    let amounts = amounts.chunks(2).map(sizes).collect::<Result<Vec<_>>>()?;
    let shape: Shape = x.shape.iter().zip(&amounts).map(|(size, pair)| size + pair[0] + pair[1]).collect();
    shape::checked_len(&shape)?;
    let skips_edge = match call.attributes.text("mode").unwrap_or("CONSTANT").to_uppercase().as_str() {
        "REFLECT" => 1,
        "SYMMETRIC" => 0,
        "CONSTANT" => {
            let inner = |walk: Walk, axis: usize| walk.narrow(axis, amounts[axis][0], x.shape[axis], 1);
            return Ok((0..x.rank()).fold(Walk::whole(&shape), inner).write(call, "pad", &x, &shape)?.into());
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
        x = indexing::take(call, &x, &positions, axis)?.reshaped(&spliced(&x.shape, axis..axis + 1, &[shape[axis]]))?;
    }
    Ok(x.into())
}
