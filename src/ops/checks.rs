//! Ops that fail on purpose.

use super::lowering::Call;
use super::{Family, Role, arithmetic};
use crate::ensure;
use crate::error::Result;
use crate::ir::{Effect, ScalarOp::IsFinite, StaticTensor, Value};

pub const OPS: Family = (Role::Acts, &[("assert_equal", assert_equal), ("check_numerics", check_numerics)]);

fn require_all(call: &mut Call, name: &'static str, flags: &StaticTensor, problem: &'static str) -> Result<Value> {
    let prefix = call.options.text("message").map(|message| format!("{message}: ")).unwrap_or_default();
    call.effect(name, Effect::Assert { message: prefix + problem }, &[flags], None)
}

fn assert_equal(call: &mut Call) -> Result<Value> {
    let equal = arithmetic::compare(call, true)?;
    require_all(call, "assert_equal", &equal, "the values differ")
}

fn check_numerics(call: &mut Call) -> Result<Value> {
    // TensorStream declares groups and multi-output ops as float, so those reach this op too, as tuples.
    let checked = call.inputs.first().cloned().unwrap_or_default();
    let parts = if let Value::Tuple(items) = &checked { items.to_vec() } else { vec![checked.clone()] };
    ensure!(!parts.iter().any(|part| matches!(part, Value::Dynamic(_))), DependsOnData, "its type depends on data");
    for x in parts.iter().filter_map(Value::as_static).filter(|x| x.dtype.is_float()) {
        let finite = call.apply(IsFinite, &[x])?;
        require_all(call, "check_numerics", &finite, "found NaN or infinity")?;
    }
    Ok(checked)
}
