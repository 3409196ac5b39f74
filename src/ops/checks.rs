//! Ops that fail on purpose.

use super::call::Call;
use super::{Family, Role, arithmetic, elementwise};
use crate::ensure;
use crate::error::Result;
use crate::ir::{Purity, Val, Value};

pub const OPS: Family = (Role::Acts, &[("assert_equal", assert_equal), ("check_numerics", check_numerics)]);

fn require_all(call: &mut Call, name: &'static str, flags: &Val, problem: &'static str) -> Result<Value> {
    let prefix = call.attributes.text("message").map(|message| format!("{message}: ")).unwrap_or_default();
    call.effect((name, Purity::Acts, flags.count()), &[flags], None, move |inputs, _| {
        let failed = inputs[0].bytes().iter().position(|&flag| flag == 0);
        ensure!(failed.is_none(), InvalidArgument, "{prefix}{problem}, at element {}", failed.unwrap_or_default());
        Ok(None)
    })
}

fn assert_equal(call: &mut Call) -> Result<Value> {
    let equal = arithmetic::compare(call, true)?;
    require_all(call, "assert_equal", &equal, "the values differ")
}

fn check_numerics(call: &mut Call) -> Result<Value> {
    // The host declares groups and multi-output ops float, and so has them checked too.
    let checked = call.inputs.first().cloned().unwrap_or_default();
    let parts = if let Value::Tuple(items) = &checked { items.to_vec() } else { vec![checked.clone()] };
    ensure!(!parts.iter().any(|part| matches!(part, Value::Dynamic(_))), Execution, "its type depends on data");
    for x in parts.iter().filter_map(Value::as_static).filter(|x| x.dtype.is_float()) {
        let finite = elementwise::IS_FINITE.apply(call, &[x])?;
        require_all(call, "check_numerics", &finite, "found NaN or infinity")?;
    }
    Ok(checked)
}
