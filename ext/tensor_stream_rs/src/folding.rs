//! Constant folding of single ops, for the shape arithmetic of a model that is being imported.

use magnus::{Error, RArray, RModule, Ruby, Symbol, Value, function, prelude::*};
use tensor_stream_core::context::{Context, Numerics, RuntimeValue};
use tensor_stream_core::ops::{self, Role};

use crate::errors::boundary;
use crate::{attributes, data};

/// Runs a pure op on tensors and nils, at their declared widths. Gives a tensor, or an Array of several.
/// Gives nil if the result is too large to fold, or if the op fails, as it may lie in a branch that never runs.
fn fold(ruby: &Ruby, op: Symbol, inputs: RArray, options: RArray) -> Result<Value, Error> {
    boundary(ruby, || {
        let op = attributes::find_op(op)?;
        let mut attributes = attributes::from_ruby(ruby, options)?;
        ops::respell(&mut attributes);
        let RuntimeValue::Tuple(inputs) = data::from_ruby(ruby, inputs, true)? else {
            unreachable!("several were asked for")
        };
        let folded = (op.role == Role::Pure)
            .then(|| op.fold(inputs.to_vec(), &attributes, &Context::detached(Numerics::Classic)).ok()?);
        data::to_ruby(ruby, &folded.flatten().unwrap_or_default(), true)
    })
}

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("fold", function!(fold, 3))
}
