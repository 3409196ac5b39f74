//! One Ruby object as one element.

use std::marker::PhantomData;

use magnus::rb_sys::AsRawValue;
use magnus::{Fixnum, Float, Integer, RString, Ruby, Symbol, Value, prelude::*};
use rb_sys::{Qfalse, Qtrue, VALUE};
use tensor_stream_core::error;
use tensor_stream_core::tensor::integers::fits;
use tensor_stream_core::tensor::{DType, Element, Number, Text, memory};

use crate::c_api::with_bytes;
use crate::errors::Outcome;
use crate::flonum;

/// The outcome of converting one Ruby object to an element.
pub enum Reading<T> {
    Element(T),
    /// The type cannot hold it, and this wider one is the next to try.
    Needs(DType),
    Unfit,
}

/// How Ruby objects convert to one element type. Nothing is wrapped, and when `guessed`, nothing is truncated.
pub trait FromRuby {
    type Element: Element;

    const EXPECTED: &str;

    /// The common cases. It runs no Ruby code and makes no object.
    fn quickly(value: Value, guessed: bool) -> Option<Self::Element>;

    /// The other cases, which may run any Ruby code.
    fn slowly(ruby: &Ruby, value: Value, guessed: bool) -> Outcome<Reading<Self::Element>>;
}

pub struct Numbers<T>(PhantomData<T>);

impl<T: Number> FromRuby for Numbers<T> {
    type Element = T;

    const EXPECTED: &str = if matches!(T::DTYPE, DType::Bool) { "true, false or a number" } else { "a number" };

    #[inline(always)]
    fn quickly(value: Value, guessed: bool) -> Option<T> {
        let raw = value.as_raw();
        let takes_all = matches!(T::DTYPE, DType::F16 | DType::F32 | DType::F64) || !guessed;
        if let Some(float) = flonum::decode(raw) {
            (takes_all && fits(float, T::DTYPE)).then(|| T::from_f64(float))
        } else if let Some(integer) = Fixnum::from_value(value).map(Fixnum::to_i64) {
            ((takes_all || T::DTYPE != DType::Bool) && fits(integer, T::DTYPE)).then(|| T::from_i64(integer))
        } else if is_boolean(value) {
            (takes_all || T::DTYPE == DType::Bool).then(|| T::from_i64((raw == Qtrue as VALUE).into()))
        } else {
            let float = Float::from_value(value).filter(|_| takes_all).map(Float::to_f64);
            float.filter(|&float| fits(float, T::DTYPE)).map(T::from_f64)
        }
    }

    fn slowly(ruby: &Ruby, value: Value, guessed: bool) -> Outcome<Reading<T>> {
        Ok(match wide_number(ruby, value, T::DTYPE, guessed)? {
            Reading::Element(Wide::Float(float)) => Reading::Element(T::from_f64(float)),
            Reading::Element(Wide::LowBits(bits)) => Reading::Element(T::from_u64(bits)),
            Reading::Needs(dtype) => Reading::Needs(dtype),
            Reading::Unfit => Reading::Unfit,
        })
    }
}

enum Wide {
    Float(f64),
    LowBits(u64),
}

/// Reads big Integers, Rationals, BigDecimals, and whatever a guessed type refused.
fn wide_number(ruby: &Ruby, value: Value, dtype: DType, guessed: bool) -> Outcome<Reading<Wide>> {
    let is_real = value.is_kind_of(ruby.class_numeric()) && value.funcall::<_, _, bool>("real?", ())?;
    if !is_real && !is_boolean(value) {
        return Ok(Reading::Unfit);
    }
    if guessed && !dtype.is_float() {
        let integer = Integer::from_value(value).filter(|_| dtype != DType::Bool);
        return Ok(match integer.map(|integer| (integer.to_i64(), integer.to_u64())) {
            Some((Ok(signed), _)) if dtype == DType::I64 => Reading::Element(Wide::LowBits(signed as u64)),
            Some((_, Ok(unsigned))) if dtype == DType::U64 => Reading::Element(Wide::LowBits(unsigned)),
            Some((_, Ok(_))) => Reading::Needs(DType::U64),
            _ => Reading::Needs(DType::F64),
        });
    }
    Ok(if !dtype.is_integer() {
        Reading::Element(Wide::Float(value.funcall("to_f", ())?))
    } else if value.funcall("finite?", ())? {
        whole_number(value.funcall("to_i", ())?, dtype)?
    } else {
        Reading::Unfit
    })
}

fn whole_number(integer: Integer, dtype: DType) -> Outcome<Reading<Wide>> {
    Ok(match (integer.to_i64(), integer.to_u64()) {
        (Ok(signed), _) if fits(signed, dtype) => Reading::Element(Wide::LowBits(signed as u64)),
        (Ok(_), _) => Reading::Needs(DType::I64),
        (_, Ok(unsigned)) if dtype == DType::U64 => Reading::Element(Wide::LowBits(unsigned)),
        (_, Ok(_)) => Reading::Needs(DType::U64),
        _ => return Err(error!(Value, "{integer} needs more than 64 bits").into()),
    })
}

pub struct Texts;

impl FromRuby for Texts {
    type Element = Text;

    const EXPECTED: &str = "a String";

    fn quickly(_: Value, _: bool) -> Option<Text> {
        None
    }

    fn slowly(_: &Ruby, value: Value, _: bool) -> Outcome<Reading<Text>> {
        let value = if Symbol::from_value(value).is_some() { value.funcall("name", ())? } else { value };
        let Some(string) = RString::from_value(value) else { return Ok(Reading::Unfit) };
        memory::check(string.len(), 1)?;
        Ok(Reading::Element(with_bytes(string, |bytes, encoding| Text { bytes: bytes.into(), encoding })))
    }
}

#[inline(always)]
fn is_boolean(value: Value) -> bool {
    value.as_raw() == Qtrue as VALUE || value.as_raw() == Qfalse as VALUE
}

/// The narrowest type that could hold an Array which starts with `first`.
pub fn guess_type(first: Value) -> DType {
    if Integer::from_value(first).is_some() {
        DType::I64
    } else if is_boolean(first) {
        DType::Bool
    } else if RString::from_value(first).is_some() || Symbol::from_value(first).is_some() {
        DType::Text
    } else {
        DType::F64
    }
}
