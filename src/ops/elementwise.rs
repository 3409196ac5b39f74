//! Registers the functions of the scalar table as ops.

use super::lowering::Call;
use super::{Family, Role};
use crate::error::Result;
use crate::ir::{ScalarOp, Value};

macro_rules! register {
    (@names op $names:literal) => { $names };
    (@names custom $names:literal) => { "" };
    ($($op:ident = $kind:ident $names:literal $operands:tt -> $result:ident, cost $cost:literal $formulas:tt)+) => {
        pub const OPS: Family = (Role::Pure, &[$((register!(@names $kind $names), |call| lower(call, ScalarOp::$op))),+]);
    };
}

crate::scalar_table!(register);

pub fn lower(call: &mut Call, op: ScalarOp) -> Result<Value> {
    let operands = (0..op.signature().arity).map(|position| call.input(position)).collect::<Result<Vec<_>>>()?;
    Ok(call.apply(op, &operands.iter().collect::<Vec<_>>())?.into())
}
