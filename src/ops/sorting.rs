//! Ops that order elements. Ties keep their order, and NaN comes last either way.

use super::lowering::Call;
use super::{Family, Role};
use crate::ensure;
use crate::error::Result;
use crate::ir::{Primitive, StaticTensor, Value};
use crate::tensor::shape::spliced;
use crate::tensor::{DType, TensorType};

pub const OPS: Family = (Role::Pure, &[("top_k", top_k), ("argsort", argsort)]);

/// The int64 positions of the first `k` elements of each row, in order.
fn first_in_order(call: &mut Call, x: &StaticTensor, k: usize, descending: bool) -> Result<StaticTensor> {
    let (_, [x]) = call.numbers([x])?;
    let output = TensorType::new(DType::I64, &spliced(&x.shape, x.rank() - 1..x.rank(), &[k]));
    call.compute("sort", Primitive::Sort { count: k, descending }, &[&x], output)
}

fn top_k(call: &mut Call) -> Result<Value> {
    let (x, k) = (call.input(0)?, call.count(1)?);
    ensure!(x.shape.last().is_some_and(|&size| k <= size), Execution, "the last axis must have {k} elements or more");
    let indices = first_in_order(call, &x, k, true)?;
    let positions = call.flat_positions(&indices, &x.shape, x.rank() - 1)?;
    Ok(Value::tuple([call.gather(&x.reshaped(&[x.count()])?, &positions, 0)?, call.cast(&indices, DType::I32)?]))
}

fn argsort(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let (axis, descending) = (call.axis_option(-1, x.rank())?, call.options.flag("descending"));
    let rows = call.swap_with_last(&x, axis)?;
    let order = first_in_order(call, &rows, x.shape[axis], descending)?;
    let order = call.cast(&order, DType::I32)?;
    Ok(call.swap_with_last(&order, axis)?.into())
}
