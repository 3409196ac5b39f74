//! Results that may be nil or have several parts, to Ruby and back.

use magnus::{RArray, Ruby, Value, prelude::*};
use tensor_stream_core::context::RuntimeValue;

use crate::errors::Outcome;
use crate::{convert, tensor_class};

/// `native` gives `TensorStreamRs::Tensor`s in place of nested Arrays.
pub fn to_ruby(ruby: &Ruby, runtime_value: &RuntimeValue, native: bool) -> Outcome<Value> {
    match runtime_value {
        RuntimeValue::Nil => Ok(ruby.qnil().as_value()),
        RuntimeValue::Tensor(tensor) if native => Ok(tensor_class::wrap(ruby, tensor.clone())),
        RuntimeValue::Tensor(tensor) => convert::to_ruby(ruby, tensor),
        RuntimeValue::Tuple(items) => Ok(list_to_ruby(ruby, items, native)?.as_value()),
    }
}

pub fn list_to_ruby(ruby: &Ruby, data: &[RuntimeValue], native: bool) -> Outcome<RArray> {
    let list = ruby.ary_new_capa(data.len());
    for runtime_value in data {
        list.push(to_ruby(ruby, runtime_value, native)?)?;
    }
    Ok(list)
}

/// `outputs` is an Array of an op's outputs, and `several` says whether it is a multi-output op.
pub fn from_ruby(ruby: &Ruby, outputs: RArray, several: bool) -> Outcome<RuntimeValue> {
    let output = |position: usize| -> Outcome<RuntimeValue> {
        let value: Option<Value> = outputs.entry(position as isize)?;
        Ok(value
            .map(|value| convert::from_ruby(ruby, value, None))
            .transpose()?
            .map_or(RuntimeValue::Nil, RuntimeValue::Tensor))
    };
    if several { (0..outputs.len()).map(output).collect::<Outcome<_>>().map(RuntimeValue::Tuple) } else { output(0) }
}
