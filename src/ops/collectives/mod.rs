//! Ops that exchange tensors with the other ranks. A collective is two nodes, so that others can run between them.

use super::lowering::Call;
use super::{Family, Role};
use crate::builder::arithmetic_dtype;
use crate::context::world::{self, Collective, Kind};
use crate::error::Result;
use crate::ir::geometry::Region;
use crate::ir::{Effect, Function, ScalarOp, StaticTensor, Value};
use crate::tensor::shape::spliced;
use crate::tensor::{DType, Tensor, TensorType};
use crate::{bail, ensure};

pub const OPS: Family =
    (Role::Acts, &[("collective_start", start), ("collective_wait", wait), ("collective_rank", rank)]);

/// The collective that the options describe, and the type in which `x` travels.
fn read(call: &Call, x: &StaticTensor) -> Result<(Collective, DType)> {
    let root = call.options.int("root")?.unwrap_or(0);
    let kind = match call.options.text("kind").unwrap_or_default() {
        "gather" => Kind::Gather,
        "broadcast" => Kind::Broadcast { root: root as usize },
        "sum" => Kind::Reduce("sum"),
        "min" => Kind::Reduce("min"),
        "max" => Kind::Reduce("max"),
        other => bail!(Value, "there is no collective of the kind {other:?}"),
    };
    let (size, reduces) = (world::current()?.map_or(1, |world| world.size), matches!(kind, Kind::Reduce(_)));
    ensure!((0..size as i64).contains(&root), Value, "there is no rank {root}");
    ensure!(x.dtype != DType::Text && !(reduces && x.dtype == DType::Bool), Value, "it cannot take {} values", x.dtype);
    ensure!(kind != Kind::Gather || x.rank() > 0, Value, "a scalar has no rows to gather");
    // Where integers widen, the ranks may hold them in different types.
    let is_wide = if x.dtype.is_integer() { call.widens_integers() } else { reduces };
    let dtype = if is_wide { arithmetic_dtype(x.dtype) } else { x.dtype };
    Ok((Collective { kind, label: call.options.text("label").unwrap_or_default().into() }, dtype))
}

fn rank(call: &mut Call) -> Result<Value> {
    let rank = world::current()?.map_or(0, |world| world.rank as i32);
    Ok(call.constant(Tensor::scalar(rank)?).into())
}

fn start(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let (collective, dtype) = read(call, &x)?;
    if world::current()?.is_none() {
        return Ok(call.constant(Tensor::scalar(0i64)?).into());
    }
    let sent = call.cast(&x, dtype)?;
    let sent = if sums_in_words(call, &collective, dtype) { split_words(call, &sent)? } else { sent };
    call.effect("send", Effect::Send(collective), &[&sent], Some(TensorType::new(DType::I64, &[])))
}

/// Input 0 is what was sent, and input 1 the ticket.
fn wait(call: &mut Call) -> Result<Value> {
    let (x, ticket) = (call.input(0)?, call.indices(1)?);
    let (collective, dtype) = read(call, &x)?;
    let Some(world) = world::current()? else { return Ok(x.into()) };
    ensure!(ticket.count() == 1, Value, "input 1 must be one ticket");
    if collective.kind == Kind::Gather {
        call.only_when_running()?;
        let rows = world.wait(call.int(1)?, &call.context.workers)?;
        return Ok(call.constant(rows).into());
    }
    let in_words = sums_in_words(call, &collective, dtype);
    let shape = spliced(&x.shape, 0..0, if in_words { &[2] } else { &[] });
    let received = call.effect("receive", Effect::Receive, &[&ticket], Some(TensorType::new(dtype, &shape)))?;
    let received = received.as_static().expect("a collective has a result");
    let result = if in_words { join_words(call, received)? } else { received.clone() };
    call.narrowed(&result, x.dtype)
}

/// MPI's sums wrap. Those of the high and the low 32 bits cannot, so integers that must not wrap travel as such words.
fn sums_in_words(call: &Call, collective: &Collective, dtype: DType) -> bool {
    collective.kind == Kind::Reduce("sum") && dtype.is_integer() && call.widens_integers()
}

fn split_words(call: &mut Call, x: &StaticTensor) -> Result<StaticTensor> {
    let high = call.map(Function::new(ScalarOp::HighWord, x.dtype), &[x])?;
    let low = call.map(Function::new(ScalarOp::LowWord, x.dtype), &[x])?;
    call.stack(&[high, low], 0)
}

fn join_words(call: &mut Call, words: &StaticTensor) -> Result<StaticTensor> {
    let mut word = |at| call.copy("split", words, Region::whole(&words.shape).narrow(0, at, 1, 1));
    let (high, low) = (word(0)?, word(1)?);
    let base = call.scalar(2f64.powi(32), words.dtype)?;
    let shifted = call.apply(ScalarOp::Mul, &[&high, &base])?;
    call.apply(ScalarOp::Add, &[&shifted, &low])?.reshaped(&words.shape[1..])
}
