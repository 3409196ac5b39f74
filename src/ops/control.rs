//! Ops that order, group or choose other ops. The planner itself handles those that have no lowering.

use super::call::Call;
use super::{Family, Role};
use crate::context::Datum;
use crate::error::Result;
use crate::ir::Value;
use crate::tensor::DType;
use crate::{bail, ensure, error};

pub const OPS: [Family; 9] = [
    (Role::Identity, &[("identity", first)]),
    (Role::Pure, &[("stop_gradient composite", first)]),
    (Role::Acts, &[("no_op", no_op), ("flow_group", |call| no_op(call).map(|_| Value::Nil))]),
    (Role::Placeholder, &[("placeholder", |_| Err(error!(Value, "this placeholder needs a value in feed_dict")))]),
    (Role::Case, &[("case cond", malformed)]),
    (Role::Loop, &[("while_loop", malformed)]),
    (
        Role::LoopVariable,
        &[("loop_variable", |_| Err(error!(Value, "a tensor from inside a loop is used outside it")))],
    ),
    (Role::Prints, &[("print", first)]),
    (Role::UsesFile, &[("save_ts save_v2 restore_ts restore_v2", malformed)]),
];

fn first(call: &mut Call) -> Result<Value> {
    Ok(call.inputs.first().cloned().unwrap_or_default())
}

fn no_op(call: &mut Call) -> Result<Value> {
    // Each on its own, so that none is held until the last is computed.
    for input in call.inputs {
        let stateless =
            input.as_static().and_then(|val| call.producer(val)).map(|it| it.purity != crate::ir::Purity::Acts);
        if stateless.unwrap_or(matches!(input, Value::Dynamic(_) | Value::Tuple(_))) {
            call.join([input.clone()].into_iter().collect());
        }
    }
    Ok(Value::Tuple(call.inputs.into()))
}

fn malformed(_: &mut Call) -> Result<Value> {
    bail!(Value, "its inputs and options do not fit together")
}

/// The branch that `predicates` choose, where 0 is the default and `count` follow it.
pub fn choose_branch(predicates: &Datum, count: usize, exclusive: bool) -> Result<usize> {
    let Datum::Tensor(predicates) = predicates else { bail!(Value, "a predicate must be a tensor, not {predicates}") };
    let found = predicates.tensor_type();
    ensure!(predicates.len() == count, Value, "expected {count} scalar predicates, not {found}");
    let flags = if count == 0 { predicates.clone() } else { predicates.cast(DType::Bool)? };
    let true_ones = || flags.buffer().bytes().iter().enumerate().filter(|&(_, &flag)| flag != 0).map(|(at, _)| at);
    let ambiguous = exclusive && true_ones().count() > 1;
    ensure!(!ambiguous, Value, "more than one predicate is true: {:?}", true_ones().collect::<Vec<_>>());
    Ok(true_ones().next().map_or(0, |at| at + 1))
}
