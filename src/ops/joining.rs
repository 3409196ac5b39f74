//! Ops that join tensors along an axis, or cut one up.

use super::lowering::Call;
use super::{Family, Role};
use crate::ensure;
use crate::error::Result;
use crate::ir::geometry::Region;
use crate::ir::{StaticTensor, Value};
use crate::tensor::memory;
use crate::tensor::shape::{axis, spliced};

pub const OPS: Family = (Role::Pure, &[("stack", stack), ("split", split), ("unstack", unstack)]);

fn stack(call: &mut Call) -> Result<Value> {
    let (parts, listed) = (call.all(0)?, call.options.int("axis")?.unwrap_or(0));
    Ok(call.stack(&parts, listed)?.into())
}

/// Each piece is its own instruction, so those that nobody reads cost nothing.
fn cut(
    call: &mut Call,
    x: &StaticTensor,
    axis: usize,
    sizes: impl ExactSizeIterator<Item = usize>,
) -> Result<Vec<StaticTensor>> {
    memory::check(sizes.len(), 1 << 10)?;
    let mut start = 0;
    let piece = |size| {
        start += size;
        call.context.workers.check()?;
        call.copy("split", x, Region::whole(&x.shape).narrow(axis, start - size, size, 1))
    };
    sizes.map(piece).collect()
}

fn split(call: &mut Call) -> Result<Value> {
    let (x, mut sizes) = (call.input(0)?, call.ints(1)?);
    let at = axis(call.int(2)?, x.rank())?;
    let size = x.shape[at] as i64;
    if call.input(1)?.rank() == 0 {
        ensure!(sizes[0] > 0 && size % sizes[0] == 0, Value, "{} does not divide {size} evenly", sizes[0]);
        return Ok(Value::tuple(cut(
            call,
            &x,
            at,
            std::iter::repeat_n((size / sizes[0]) as usize, sizes[0] as usize),
        )?));
    }
    let sum = |sizes: &[i64]| sizes.iter().fold(0i64, |sum, &size| sum.saturating_add(size));
    if let Some(open) = sizes.iter().position(|&size| size == -1) {
        sizes[open] = (size - 1).saturating_sub(sum(&sizes));
    }
    ensure!(
        sizes.iter().all(|&size| size >= 0) && sum(&sizes) == size,
        Value,
        "sizes {sizes:?} do not add up to {size}"
    );
    Ok(Value::tuple(cut(call, &x, at, sizes.iter().map(|&size| size as usize))?))
}

fn unstack(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let at = call.axis_option(0, x.rank())?;
    let (size, wanted) = (x.shape[at], call.options.int("num")?);
    ensure!(
        wanted.is_none_or(|num| num == size as i64),
        Value,
        "axis {at} has {size} parts, not {}",
        wanted.unwrap_or_default()
    );
    let (pieces, shape) = (cut(call, &x, at, std::iter::repeat_n(1, size))?, spliced(&x.shape, at..at + 1, &[]));
    Ok(Value::tuple(pieces.iter().map(|piece| piece.reshaped(&shape)).collect::<Result<Vec<_>>>()?))
}
