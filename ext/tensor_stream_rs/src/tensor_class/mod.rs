//! `TensorStreamRs::Tensor`. Its keywords, defaults and checks of arguments are in Ruby.

mod footprint;

use std::cell::RefCell;

use magnus::{DataTypeFunctions, Error, RModule, Ruby, TypedData, Value, function, method, prelude::*};
use tensor_stream_core::tensor::{DType, Tensor};

use self::footprint::Footprint;
use crate::convert;
use crate::errors::{Outcome, boundary};

#[derive(TypedData)]
#[magnus(class = "TensorStreamRs::Tensor", free_immediately, size)]
pub struct RubyTensor {
    tensor: RefCell<Tensor>,
    footprint: Footprint,
}

impl DataTypeFunctions for RubyTensor {
    fn size(&self) -> usize {
        size_of::<Self>() + self.footprint.bytes()
    }
}

pub fn wrap(ruby: &Ruby, tensor: Tensor) -> Value {
    ruby.obj_wrap(RubyTensor { footprint: Footprint::of(ruby, &tensor), tensor: RefCell::new(tensor) }).as_value()
}

/// The elements of a `TensorStreamRs::Tensor`, shared.
pub fn try_unwrap(_: &Ruby, value: Value) -> Outcome<Option<Tensor>> {
    if magnus::RTypedData::from_value(value).is_none() {
        return Ok(None);
    }
    Ok(<&RubyTensor>::try_convert(value).ok().map(|own| own.tensor.borrow().clone()))
}

fn from_value(ruby: &Ruby, value: Value, dtype: Option<String>) -> Result<Value, Error> {
    boundary(ruby, || {
        Ok(wrap(ruby, convert::from_ruby(ruby, value, dtype.as_deref().map(DType::from_name).transpose()?)?))
    })
}

fn to_a(ruby: &Ruby, own: &RubyTensor) -> Result<Value, Error> {
    boundary(ruby, || convert::to_ruby(ruby, &own.tensor.borrow()))
}

pub fn define(ruby: &Ruby, gem: RModule) -> Result<(), Error> {
    let class = gem.define_class("Tensor", ruby.class_object())?;
    class.define_singleton_method("from_value", function!(from_value, 2))?;
    class.define_method("to_a", method!(to_a, 0))
}
