//! A tensor as a scalar or as fresh nested Arrays.

use std::ffi::c_long;

use magnus::rb_sys::{FromRawValue, protect};
use magnus::{Ruby, Value};
use rb_sys::{Qfalse, Qnil, Qtrue, VALUE};
use tensor_stream_core::error::Result;
use tensor_stream_core::tensor::{DType, Element, Number, Tensor, Text, memory};
use tensor_stream_core::with_number;

use super::{STRETCH, flonum};
use crate::errors::Outcome;

/// What Ruby needs for an Array or a String, besides its contents.
const OBJECT_BYTES: usize = 40;

/// Elements wait in batches on the machine stack, where the collector sees them.
const BATCH: usize = 128;

/// The functions below run only from here: with the GVL held, and under `protect`, in frames that own nothing.
pub fn to_ruby(_: &Ruby, tensor: &Tensor) -> Outcome<Value> {
    check_size(tensor)?;
    let raw = protect(|| with_number!(tensor.dtype(), T => build(tensor, number::<T>), else build(tensor, string)))?;
    // SAFETY: Ruby has just made this object.
    Ok(unsafe { Value::from_raw(raw) })
}

fn check_size(tensor: &Tensor) -> Result<()> {
    let (mut bytes, mut count) = (0usize, 1usize);
    for &size in tensor.shape() {
        bytes = bytes.saturating_add(count.saturating_mul(OBJECT_BYTES + size * size_of::<VALUE>()));
        count *= size;
    }
    if tensor.dtype() == DType::Text {
        bytes =
            tensor.slice::<Text>().iter().fold(bytes, |sum, text| sum.saturating_add(OBJECT_BYTES + text.bytes.len()));
    }
    memory::check(bytes, 1).map(drop)
}

#[inline(always)]
fn number<T: Number>(element: &T) -> VALUE {
    // SAFETY: see `to_ruby`; `LONG2FIX` is given only what fits.
    unsafe {
        match T::DTYPE {
            DType::Bool => (if element.convert::<u8>() == 0 { Qfalse } else { Qtrue }) as VALUE,
            DType::F16 | DType::F32 | DType::F64 => {
                flonum::encode(element.convert()).unwrap_or_else(|| rb_sys::rb_float_new(element.convert()))
            }
            DType::U64 => rb_sys::rb_ull2inum(element.convert()),
            _ => match c_long::try_from(element.convert::<i64>()) {
                Ok(small) if rb_sys::FIXABLE(small) => rb_sys::LONG2FIX(small),
                _ => rb_sys::rb_ll2inum(element.convert()),
            },
        }
    }
}

fn string(text: &Text) -> VALUE {
    // SAFETY: see `to_ruby`; the pointer and the length are a slice's, and Ruby checks the encoding.
    unsafe {
        let string = rb_sys::rb_str_new(text.bytes.as_ptr().cast(), text.bytes.len() as c_long);
        rb_sys::rb_enc_associate_index(string, text.encoding)
    }
}

fn build<T: Element>(tensor: &Tensor, object: impl Fn(&T) -> VALUE + Copy) -> VALUE {
    match tensor.shape() {
        [] => object(&tensor.slice()[0]),
        shape => nest(shape, tensor.slice(), object, &mut [Qnil as VALUE; BATCH], &mut 0),
    }
}

#[inline]
fn take_interrupts(unchecked: &mut usize, work: usize) {
    *unchecked += work;
    if *unchecked >= STRETCH {
        *unchecked = 0;
        // SAFETY: see `to_ruby`.
        unsafe { rb_sys::rb_thread_check_ints() };
    }
}

fn nest<T>(
    shape: &[usize],
    elements: &[T],
    object: impl Fn(&T) -> VALUE + Copy,
    batch: &mut [VALUE; BATCH],
    unchecked: &mut usize,
) -> VALUE {
    let (len, inner) = (shape[0], &shape[1..]);
    // SAFETY: see `to_ruby`; every object is on the machine stack until it is in an Array that is.
    unsafe {
        let array = rb_sys::rb_ary_new_capa(len as c_long);
        if inner.is_empty() {
            for elements in elements.chunks(BATCH) {
                batch.iter_mut().zip(elements).for_each(|(slot, element)| *slot = object(element));
                rb_sys::rb_ary_cat(array, batch.as_ptr(), elements.len() as c_long);
                take_interrupts(unchecked, elements.len());
            }
        } else {
            let step = elements.len().checked_div(len).unwrap_or(0);
            for row in 0..len {
                rb_sys::rb_ary_push(array, nest(inner, &elements[row * step..][..step], object, batch, unchecked));
                take_interrupts(unchecked, 16);
            }
        }
        array
    }
}
