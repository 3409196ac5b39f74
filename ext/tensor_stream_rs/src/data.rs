//! Results that may be nil or have several parts, to Ruby and back.

use magnus::{RArray, Ruby, Value, prelude::*};
use tensor_stream_core::context::Datum;

use crate::errors::Outcome;
use crate::{convert, tensor_class};

/// `native` gives `TensorStreamRs::Tensor`s in place of nested Arrays.
pub fn to_ruby(ruby: &Ruby, datum: &Datum, native: bool) -> Outcome<Value> {
    match datum {
        Datum::Nil => Ok(ruby.qnil().as_value()),
        Datum::Tensor(tensor) if native => Ok(tensor_class::wrap(ruby, tensor.clone())),
        Datum::Tensor(tensor) => convert::to_ruby(ruby, tensor),
        Datum::Tuple(items) => Ok(list_to_ruby(ruby, items, native)?.as_value()),
    }
}

pub fn list_to_ruby(ruby: &Ruby, data: &[Datum], native: bool) -> Outcome<RArray> {
    let list = ruby.ary_new_capa(data.len());
    for datum in data {
        list.push(to_ruby(ruby, datum, native)?)?;
    }
    Ok(list)
}

/// `outputs` is an Array of an op's outputs, and `several` says whether it is a multi-output op.
pub fn from_ruby(ruby: &Ruby, outputs: RArray, several: bool) -> Outcome<Datum> {
    let output = |position: usize| -> Outcome<Datum> {
        let value: Option<Value> = outputs.entry(position as isize)?;
        Ok(value.map(|value| convert::from_ruby(ruby, value, None)).transpose()?.map_or(Datum::Nil, Datum::Tensor))
    };
    if several { (0..outputs.len()).map(output).collect::<Outcome<_>>().map(Datum::Tuple) } else { output(0) }
}
