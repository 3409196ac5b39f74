//! Ops that join tensors along an axis, or cut one up.

use super::call::{Call, axis, spliced};
use super::slicing::Walk;
use super::{Family, Role};
use crate::error::Result;
use crate::ir::{Val, Value};
use crate::tensor::{TensorType, memory, shape};
use crate::{ensure, error, with_element};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("concat", |call| concat(call, false)),
        ("concat_v2", concat_v2),
        ("stack", stack_op),
        ("split", split),
        ("unstack", unstack),
    ],
);

fn join(call: &mut Call, parts: &[Val], axis: usize) -> Result<Val> {
    let mut parts = call.promoted(parts)?;
    let first = parts[0].clone();
    let beside = |part: &Val| (part.rank() == first.rank()).then(|| spliced(&part.shape, axis..axis + 1, &[]));
    ensure!(
        parts.iter().all(|part| beside(part) == beside(&first)),
        Execution,
        "the shapes may differ along axis {axis} only"
    );
    let total = parts.iter().fold(0usize, |sum, part| sum.saturating_add(part.shape[axis]));
    let shape = spliced(&first.shape, axis..axis + 1, &[total]);
    let count = shape::checked_len(&shape)?;
    parts.retain(|part| part.count() > 0);
    if let [only] = &parts[..] {
        return Ok(only.clone());
    }
    let runs: Vec<usize> = parts.iter().map(|part| shape::len(&part.shape[axis..])).collect();
    let row = shape::len(&shape[axis..]);
    call.kernel("concat", &parts.iter().collect::<Vec<_>>(), TensorType::new(first.dtype, &shape), count / 2, move |parts, out, context| {
        with_element!(out.dtype(), T => context.workers.for_rows(out.slice_mut::<T>(), row, count / 2, |first, rows| {
            let mut column = 0;
            for (part, &run) in parts.iter().zip(&runs) {
                for (row, values) in rows.chunks_exact_mut(row).zip(part.slice::<T>()[first * run..].chunks_exact(run)) {
                    match values {
                        [value] => row[column].clone_from(value),
                        _ => row[column..column + run].clone_from_slice(values),
                    }
                }
                column += run;
            }
            Ok(())
        }))
    })
}

fn concat(call: &mut Call, axis_last: bool) -> Result<Value> {
    let mut parts = call.all(0)?;
    ensure!(parts.len() > 1, Value, "there is nothing to concatenate");
    let position = if axis_last { parts.len() - 1 } else { 0 };
    parts.remove(position);
    // `[]` has no rank worth keeping: a loop that collects rows starts from it.
    if parts.iter().any(|part| part.rank() > 1) {
        parts.retain(|part| part.shape[..] != [0]);
    }
    let at = axis(call.int(position)?, parts[0].rank())?;
    Ok(join(call, &parts, at)?.into())
}

/// TensorFlow puts the axis last, and the host first.
fn concat_v2(call: &mut Call) -> Result<Value> {
    let axis_last = call.input(0)?.rank() > 0;
    concat(call, axis_last)
}

pub fn stack(call: &mut Call, parts: &[Val], listed: i64) -> Result<Val> {
    let first = parts.first().ok_or_else(|| error!(Value, "there is nothing to stack"))?;
    ensure!(parts.iter().all(|part| part.shape == first.shape), Execution, "the shapes must all be the same");
    let at = axis(listed, first.rank() + 1)?;
    let shape = spliced(&first.shape, at..at, &[1]);
    join(call, &parts.iter().map(|part| part.reshaped(&shape)).collect::<Result<Vec<_>>>()?, at)
}

fn stack_op(call: &mut Call) -> Result<Value> {
    let (parts, listed) = (call.all(0)?, call.attributes.int("axis")?.unwrap_or(0));
    Ok(stack(call, &parts, listed)?.into())
}

/// Each piece is its own kernel, so those that nobody reads cost nothing.
fn cut(call: &mut Call, x: &Val, axis: usize, sizes: impl ExactSizeIterator<Item = usize>) -> Result<Vec<Val>> {
    memory::check(sizes.len(), 1 << 10)?;
    let mut start = 0;
    let piece = |size| {
        start += size;
        call.context.workers.check()?;
        Walk::whole(&x.shape).narrow(axis, start - size, size, 1).read(call, "split", x)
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
    let (size, wanted) = (x.shape[at], call.attributes.int("num")?);
    ensure!(
        wanted.is_none_or(|num| num == size as i64),
        Value,
        "axis {at} has {size} parts, not {}",
        wanted.unwrap_or_default()
    );
    let (pieces, shape) = (cut(call, &x, at, std::iter::repeat_n(1, size))?, spliced(&x.shape, at..at + 1, &[]));
    Ok(Value::tuple(pieces.iter().map(|piece| piece.reshaped(&shape)).collect::<Result<Vec<_>>>()?))
}
