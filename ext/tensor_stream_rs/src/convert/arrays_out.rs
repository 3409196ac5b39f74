//! A tensor as a scalar or as fresh nested Arrays.

use magnus::rb_sys::{AsRawValue, protect};
use magnus::{Error, IntoValue, RArray, Ruby, Value, prelude::*};
use tensor_stream_core::error::Result;
use tensor_stream_core::tensor::{DType, Element, Number, Tensor, Text, memory};
use tensor_stream_core::with_number;

use super::pace::Pace;
use crate::c_api;
use crate::errors::Outcome;

/// What Ruby needs for an Array or a String, besides its contents.
const OBJECT_BYTES: usize = 40;

/// New objects are kept in batches on the machine stack, where Ruby's conservative collector finds them.
const BATCH: usize = 128;

pub fn to_ruby(ruby: &Ruby, tensor: &Tensor) -> Outcome<Value> {
    check_size(tensor)?;
    let (writer, mut made) = (Writer { ruby, pace: Pace::default() }, Ok(ruby.qnil().as_value()));
    // Ruby raises `NoMemoryError` by a long jump. `protect` catches it, and the frames that it skips own nothing.
    protect(|| {
        made = with_number!(tensor.dtype(), T => writer.write(tensor, |element: &T| number(ruby, *element)),
            else writer.write(tensor, |text: &Text| c_api::string(ruby, &text.bytes, text.encoding)));
        ruby.qnil().as_raw()
    })?;
    Ok(made?)
}

fn check_size(tensor: &Tensor) -> Result<()> {
    let (mut bytes, mut count) = (0usize, 1usize);
    for &size in tensor.shape() {
        bytes = bytes.saturating_add(count.saturating_mul(OBJECT_BYTES + size * size_of::<Value>()));
        count *= size;
    }
    if tensor.dtype() == DType::Text {
        bytes =
            tensor.slice::<Text>().iter().fold(bytes, |sum, text| sum.saturating_add(OBJECT_BYTES + text.bytes.len()));
    }
    memory::check(bytes, 1).map(drop)
}

#[inline(always)]
fn number<T: Number>(ruby: &Ruby, element: T) -> Value {
    match T::DTYPE {
        DType::Bool => (element.convert::<u8>() != 0).into_value_with(ruby),
        DType::F16 | DType::F32 | DType::F64 => c_api::float(ruby, element.convert()),
        DType::U64 => ruby.integer_from_u64(element.convert()).as_value(),
        _ => ruby.integer_from_i64(element.convert()).as_value(),
    }
}

type Made<T = Value> = std::result::Result<T, Error>;

struct Writer<'a> {
    ruby: &'a Ruby,
    pace: Pace,
}

impl Writer<'_> {
    fn write<T: Element>(&self, tensor: &Tensor, object: impl Fn(&T) -> Value) -> Made {
        match tensor.shape() {
            [] => Ok(object(&tensor.slice()[0])),
            shape => self
                .nest(shape, tensor.slice(), &object, &mut [self.ruby.qnil().as_value(); BATCH])
                .map(RArray::as_value),
        }
    }

    fn nest<T>(
        &self,
        shape: &[usize],
        elements: &[T],
        object: &impl Fn(&T) -> Value,
        batch: &mut [Value; BATCH],
    ) -> Made<RArray> {
        let (len, inner) = (shape[0], &shape[1..]);
        if !inner.is_empty() {
            let (step, mut rows) = (elements.len().checked_div(len).unwrap_or(0), [self.ruby.qnil().as_value(); BATCH]);
            return self.array(len, &mut rows, |first, rows| {
                for (row, slot) in (first..).zip(rows) {
                    *slot = self.nest(inner, &elements[row * step..][..step], object, batch)?.as_value();
                }
                Ok(())
            });
        }
        self.array(len, batch, |first, batch| {
            batch.iter_mut().zip(&elements[first..]).for_each(|(slot, element)| *slot = object(element));
            Ok(())
        })
    }

    /// `fill` is given the position of a batch's first item.
    #[inline(always)]
    fn array(
        &self,
        len: usize,
        batch: &mut [Value; BATCH],
        mut fill: impl FnMut(usize, &mut [Value]) -> Made<()>,
    ) -> Made<RArray> {
        let (long, mut first) = ((len > BATCH).then(|| self.ruby.ary_new_capa(len)), 0);
        loop {
            let batch = &mut batch[..BATCH.min(len - first)];
            self.pace.count(self.ruby, batch.len())?;
            fill(first, batch)?;
            let Some(long) = long else { return Ok(self.ruby.ary_new_from_values(batch)) };
            long.cat(batch)?;
            first += batch.len();
            if first == len {
                return Ok(long);
            }
        }
    }
}
