//! The ways in which Ruby makes a tensor.

use magnus::{Error, RModule, RString, Ruby, Symbol, Value, function, prelude::*};
use tensor_stream_core::formats::raw;
use tensor_stream_core::tensor::{DType, Tensor, memory};

use super::{RubyTensor, bfloat16_bits, try_unwrap, wrap, wrap_bfloat16};
use crate::c_api::{with_bytes, without_gvl};
use crate::convert::from_ruby;
use crate::errors::{Outcome, boundary};

pub fn element_type(name: Symbol) -> Outcome<DType> {
    Ok(DType::from_name(&name.name()?)?)
}

fn from_value(ruby: &Ruby, value: Value, dtype: Option<Symbol>) -> Result<Value, Error> {
    boundary(ruby, || {
        let dtype = dtype.map(element_type).transpose()?;
        if let Some(bits) = bfloat16_bits(value).filter(|_| dtype.is_none_or(|dtype| dtype == DType::F32)) {
            return Ok(wrap_bfloat16(ruby, bits));
        }
        let tensor = match dtype {
            Some(dtype) => from_ruby(ruby, value, Some(dtype))?.cast_checked(dtype)?,
            None => try_unwrap(ruby, value)?.map_or_else(|| with_default_type(ruby, value), Ok)?,
        };
        Ok(wrap(ruby, tensor))
    })
}

/// As in TensorStream, Floats give float32, and Integers give int32 if they fit.
fn with_default_type(ruby: &Ruby, value: Value) -> Outcome<Tensor> {
    let wide = from_ruby(ruby, value, None)?;
    Ok(wide.cast(match wide.dtype() {
        DType::F64 => DType::F32,
        DType::I64 if wide.slice::<i64>().iter().all(|&integer| i32::try_from(integer).is_ok()) => DType::I32,
        dtype => dtype,
    })?)
}

fn from_bfloat16(ruby: &Ruby, bits: Value) -> Result<Value, Error> {
    boundary(ruby, || Ok(wrap_bfloat16(ruby, from_ruby(ruby, bits, None)?.cast(DType::U16)?)))
}

/// Holds a float32 tensor in half the memory, if all of its elements are bfloat16. It reads the same afterwards.
fn narrow_if_exact(ruby: &Ruby, tensor: &RubyTensor) -> Result<(), Error> {
    boundary(ruby, || {
        if tensor.dtype() != DType::F32 {
            return Ok(());
        }
        let floats = tensor.tensor()?;
        if let Some(bits) = without_gvl(ruby, || raw::narrow_to_bfloat16(&floats))?? {
            tensor.hold_as_bfloat16(ruby, bits);
            // Kept for reuse, a model's floats would take more memory than this saves.
            drop(floats);
            memory::release_idle();
        }
        Ok(())
    })
}

fn zeros(ruby: &Ruby, shape: Vec<usize>, dtype: Symbol) -> Result<Value, Error> {
    boundary(ruby, || Ok(wrap(ruby, Tensor::zeros(element_type(dtype)?, &shape)?)))
}

fn from_binary(ruby: &Ruby, bytes: RString, shape: Vec<usize>, dtype: Symbol) -> Result<Value, Error> {
    boundary(ruby, || {
        let dtype = element_type(dtype)?;
        let tensor = with_bytes(bytes, |bytes, _| raw::from_bytes(bytes, dtype, &shape))?;
        Ok(wrap(ruby, tensor))
    })
}

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("tensor_from_value", function!(from_value, 2))?;
    native.define_singleton_method("from_bfloat16", function!(from_bfloat16, 1))?;
    native.define_singleton_method("narrow_if_exact", function!(narrow_if_exact, 1))?;
    native.define_singleton_method("tensor_of_zeros", function!(zeros, 2))?;
    native.define_singleton_method("tensor_from_binary", function!(from_binary, 3))
}
