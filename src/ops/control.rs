//! Ops that order, group or choose other ops. The planner itself handles those that have no lowering.

use super::lowering::Call;
use super::{Family, Role, variables};
use crate::error::Result;
use crate::ir::Value;
use crate::tensor::shape::MAX_RANK;
use crate::{bail, ensure, error};

pub const OPS: [Family; 9] = [
    (Role::Identity, &[("identity", identity)]),
    (Role::Pure, &[("stop_gradient composite placeholder_with_default", first)]),
    (Role::Acts, &[("no_op", no_op), ("flow_group", group)]),
    (Role::Placeholder, &[("placeholder", |_| Err(error!(Value, "this placeholder needs a value in feed_dict")))]),
    (Role::Case, &[("case cond", malformed)]),
    (Role::Loop, &[("while_loop", malformed)]),
    (
        Role::LoopVariable,
        &[("loop_variable", |_| Err(error!(Value, "a tensor from inside a loop is used outside it")))],
    ),
    (Role::Prints, &[("print", first)]),
    (
        Role::RunsInRuby,
        &[
            ("save_ts save_v2 restore_ts restore_v2", malformed),
            ("string_join string_match string_normalize string_split string_tokenize", malformed),
        ],
    ),
];

fn first(call: &mut Call) -> Result<Value> {
    Ok(call.inputs.first().cloned().unwrap_or_default())
}

/// An identity that names a variable is its `initialized_value`: the input is used only while the variable is
/// uninitialized.
fn identity(call: &mut Call) -> Result<Value> {
    match call.options.variables().next() {
        Some((variable, _)) if call.variable_type(variable)?.is_some() => variables::read(call),
        _ => first(call),
    }
}

/// A group gives the values of its inputs. Code that walks a result is recursive, so their nesting is limited.
fn no_op(call: &mut Call) -> Result<Value> {
    let mut pending: Vec<_> = call.inputs.iter().map(|input| (input, 1)).collect();
    let mut nested = 0;
    while let Some((value, depth)) = pending.pop() {
        if let Value::Tuple(items) = value {
            nested += items.len();
            ensure!(depth < MAX_RANK && nested <= 1 << 16, Limit, "its inputs are groups that nest too deeply");
            pending.extend(items.iter().map(|item| (item, depth + 1)));
        }
    }
    group(call).map(|_| Value::Tuple(call.inputs.into()))
}

fn group(call: &mut Call) -> Result<Value> {
    // Join each input separately, so that its buffer can be freed before the others are computed.
    for input in call.inputs {
        let stateless =
            input.as_static().and_then(|val| call.producer(val)).map(|it| it.purity != crate::ir::Purity::Acts);
        if stateless.unwrap_or(matches!(input, Value::Dynamic(_) | Value::Tuple(_))) {
            call.join([input.clone()].into_iter().collect());
        }
    }
    Ok(Value::Nil)
}

fn malformed(_: &mut Call) -> Result<Value> {
    bail!(Value, "its inputs and options do not fit together")
}
