//! Ops that order elements. Ties keep their order, and NaN comes last either way.

use super::call::{Call, spliced};
use super::{Family, Role, indexing, slicing};
use crate::cpu::simd::number::Arithmetic;
use crate::error::Result;
use crate::ir::{Val, Value};
use crate::tensor::{DType, TensorType, memory};
use crate::{ensure, with_arithmetic};

pub const OPS: Family = (Role::Pure, &[("top_k", top_k), ("argsort", argsort)]);

/// The int64 positions of the first `k` elements of each row, in order.
fn first_in_order(call: &mut Call, x: &Val, k: usize, descending: bool) -> Result<Val> {
    let (_, [x]) = call.numbers([x])?;
    let (last, size) = (x.rank() - 1, x.shape[x.rank() - 1]);
    let cycles = x.count().saturating_mul(10 + 8 * k.max(1).ilog2() as usize);
    let output = TensorType::new(DType::I64, &spliced(&x.shape, last..last + 1, &[k]));
    call.kernel("sort", &[&x], output, cycles, move |x, out, context| {
        context.workers.for_rows(out.slice_mut::<i64>(), k, cycles, |first, rows| {
            with_arithmetic!(x[0].dtype(), T => sort_rows::<T>(&x[0].slice()[first * size..], size, rows, k, descending))
        })
    })
}

fn sort_rows<T: Arithmetic>(x: &[T], size: usize, out: &mut [i64], k: usize, descending: bool) -> Result<()> {
    let mut entries = memory::vec_with_capacity(size)?;
    for (row, out) in x.chunks_exact(size).zip(out.chunks_exact_mut(k)) {
        entries.clear();
        entries.extend(row.iter().map(|&value| sort_key(value, descending)).zip(0..));
        if k < size {
            entries.select_nth_unstable(k);
        }
        entries[..k].sort_unstable();
        out.iter_mut().zip(&entries).for_each(|(out, entry)| *out = entry.1);
    }
    Ok(())
}

/// A number that sorts as `value` should, so that one sort serves every type.
fn sort_key<T: Arithmetic>(value: T, descending: bool) -> u64 {
    const SIGN: u64 = 1 << 63;
    let ascending = match T::DTYPE {
        DType::U64 => value.convert(),
        DType::I64 => value.convert::<u64>() ^ SIGN,
        _ if value.convert::<f64>().is_nan() => return u64::MAX,
        _ => match (value.convert::<f64>() + 0.0).to_bits() {
            negative @ SIGN.. => !negative,
            positive => positive | SIGN,
        },
    };
    if descending { !ascending } else { ascending }
}

fn top_k(call: &mut Call) -> Result<Value> {
    let (x, k) = (call.input(0)?, call.count(1)?);
    ensure!(x.shape.last().is_some_and(|&size| k <= size), Execution, "the last axis must have {k} elements or more");
    let indices = first_in_order(call, &x, k, true)?;
    let positions = indexing::flat_positions(call, &indices, &x.shape, x.rank() - 1)?;
    Ok(Value::tuple([
        indexing::take(call, &x.reshaped(&[x.count()])?, &positions, 0)?,
        call.cast(&indices, DType::I32)?,
    ]))
}

fn argsort(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let (axis, descending) = (call.axis_option(-1, x.rank())?, call.attributes.flag("descending"));
    let rows = slicing::swapped_with_last(call, &x, axis)?;
    let order = first_in_order(call, &rows, x.shape[axis], descending)?;
    let order = call.cast(&order, DType::I32)?;
    Ok(slicing::swapped_with_last(call, &order, axis)?.into())
}
