//! The native methods of `TensorStreamRs::Tensor`. Those that take arguments are private, and trust their classes.

use magnus::{Error, RArray, RClass, RString, Ruby, StaticSymbol, Symbol, Value, method, prelude::*};
use tensor_stream_core::error::Result as EngineResult;
use tensor_stream_core::formats::raw;
use tensor_stream_core::tensor::{DType, Shape, View, compare, shape};
use tensor_stream_core::{cpu, ensure};

use super::constructors::element_type;
use super::{Footprint, RubyTensor, wrap, wrap_derived};
use crate::convert::{from_ruby, to_ruby};
use crate::errors::boundary;

type Reply<T = Value> = Result<T, Error>;

fn dtype(ruby: &Ruby, own: &RubyTensor) -> StaticSymbol {
    ruby.sym_new(own.dtype().name())
}

fn sizes(ruby: &Ruby, own: &RubyTensor) -> RArray {
    let shape = Shape::from_slice(own.contents.borrow().shape());
    ruby.ary_from_iter(shape)
}

fn strides(ruby: &Ruby, own: &RubyTensor) -> RArray {
    let strides = own.contents.borrow().strides();
    ruby.ary_from_iter(strides)
}

fn element_bytes(own: &RubyTensor) -> usize {
    own.dtype().width()
}

fn to_a(ruby: &Ruby, own: &RubyTensor) -> Reply {
    boundary(ruby, || to_ruby(ruby, &own.tensor()?))
}

fn to_binary(ruby: &Ruby, own: &RubyTensor) -> Reply<RString> {
    boundary(ruby, || {
        raw::check_plain(own.dtype())?;
        Ok(ruby.str_from_slice(&raw::to_bytes(&own.tensor()?)))
    })
}

fn offset(ruby: &Ruby, own: &RubyTensor, index: Vec<i64>) -> Reply<usize> {
    boundary(ruby, || Ok(own.view()?.offset(&index)?))
}

/// An element, or a tensor if the index leaves axes out.
fn part(ruby: &Ruby, own: &RubyTensor, index: Vec<i64>) -> Reply {
    boundary(ruby, || {
        let part = own.view()?.part(&index)?;
        if part.shape().is_empty() { to_ruby(ruby, &part) } else { Ok(wrap(ruby, part)) }
    })
}

fn row_range(ruby: &Ruby, own: &RubyTensor, start: usize, end: usize) -> Reply {
    derive(ruby, own, |view| view.rows((start..end).map(|row| row as i64)))
}

fn row_list(ruby: &Ruby, own: &RubyTensor, rows: Value) -> Reply {
    let rows = boundary(ruby, || from_ruby(ruby, rows, None))?;
    derive(ruby, own, |view| {
        let is_list = rows.shape().len() == 1 && (rows.dtype().is_integer() || rows.is_empty());
        ensure!(is_list, Value, "rows are picked by a list of Integers, not by {}", rows.tensor_type());
        let lowest = if rows.dtype().is_unsigned() { 0 } else { i64::MIN };
        let rows = rows.cast(DType::I64)?;
        view.rows(rows.slice::<i64>().iter().map(|&row| if row < lowest { i64::MAX } else { row }))
    })
}

fn reshape(ruby: &Ruby, own: &RubyTensor, sizes: Vec<i64>) -> Reply {
    derive(ruby, own, |view| {
        let shape = shape::resolve(&sizes, shape::len(view.shape()))?;
        view.to_tensor()?.reshape(&shape)
    })
}

/// `axes` are known to be a permutation.
fn transpose(ruby: &Ruby, own: &RubyTensor, axes: Vec<usize>) -> Reply {
    derive(ruby, own, |view| cpu::transposed(&view.to_tensor()?, &axes))
}

fn permuted(ruby: &Ruby, own: &RubyTensor, axes: Vec<usize>) -> Reply {
    derive(ruby, own, |view| view.permuted(&axes))
}

fn cast(ruby: &Ruby, own: &RubyTensor, dtype: Symbol) -> Reply {
    let dtype = boundary(ruby, || element_type(dtype))?;
    derive(ruby, own, |view| view.to_tensor()?.cast(dtype))
}

fn fits(ruby: &Ruby, own: &RubyTensor, dtype: Symbol) -> Reply<bool> {
    boundary(ruby, || Ok(own.tensor()?.fits(element_type(dtype)?)))
}

fn broadcast(ruby: &Ruby, own: &RubyTensor, shape: Vec<usize>) -> Reply {
    derive(ruby, own, |view| view.broadcast_to(&shape))
}

fn derive<T: Into<View>>(ruby: &Ruby, own: &RubyTensor, make: impl FnOnce(&View) -> EngineResult<T>) -> Reply {
    boundary(ruby, || {
        let origin = own.view()?;
        Ok(wrap_derived(ruby, make(&origin)?.into(), &origin))
    })
}

fn equals(ruby: &Ruby, own: &RubyTensor, other: &RubyTensor) -> Reply<bool> {
    boundary(ruby, || {
        let same_shape = own.contents.borrow().shape() == other.contents.borrow().shape();
        Ok(same_shape && compare::equal(&own.tensor()?, &other.tensor()?)?)
    })
}

fn is_close(ruby: &Ruby, own: &RubyTensor, other: Value, relative: f64, absolute: f64) -> Reply<bool> {
    boundary(ruby, || Ok(compare::close(&own.tensor()?, &from_ruby(ruby, other, None)?, relative, absolute)?))
}

fn set_part(ruby: &Ruby, own: &RubyTensor, index: Vec<i64>, value: Value) -> Reply<()> {
    let dtype = own.dtype();
    let value = boundary(ruby, || Ok(from_ruby(ruby, value, Some(dtype))?.cast_checked(dtype)?))?;
    let copy = boundary(ruby, || {
        let mut contents = own.contents.borrow_mut();
        let view = contents.view_mut()?;
        let was_shared = !view.stored().buffer().is_unique();
        view.set_part(&index, &value)?;
        Ok(was_shared.then(|| view.stored().clone()))
    })?;
    if let Some(copy) = copy {
        own.footprint.replace(Footprint::of(ruby, &copy));
    }
    Ok(())
}

fn set_all(ruby: &Ruby, own: &RubyTensor, source: &RubyTensor) -> Reply<()> {
    let source = boundary(ruby, || source.tensor())?;
    boundary(ruby, || Ok(own.contents.borrow_mut().view_mut()?.set_all(&source)?))
}

/// Moves the contents of a temporary tensor into this one.
fn adopt(own: &RubyTensor, made: &RubyTensor) {
    own.contents.swap(&made.contents);
    own.footprint.swap(&made.footprint);
}

/// Frees the elements now, where the collector would be late, and leaves an empty tensor.
fn release(own: &RubyTensor) {
    adopt(own, &RubyTensor::default());
}

pub fn define(class: RClass) -> Reply<()> {
    class.define_method("dtype", method!(dtype, 0))?;
    class.define_method("shape", method!(sizes, 0))?;
    class.define_method("strides", method!(strides, 0))?;
    class.define_method("to_a", method!(to_a, 0))?;
    class.define_method("to_binary", method!(to_binary, 0))?;
    class.define_private_method("native_element_bytes", method!(element_bytes, 0))?;
    class.define_private_method("native_offset", method!(offset, 1))?;
    class.define_private_method("native_part", method!(part, 1))?;
    class.define_private_method("native_row_range", method!(row_range, 2))?;
    class.define_private_method("native_row_list", method!(row_list, 1))?;
    class.define_private_method("native_reshape", method!(reshape, 1))?;
    class.define_private_method("native_transpose", method!(transpose, 1))?;
    class.define_private_method("native_permuted", method!(permuted, 1))?;
    class.define_private_method("native_cast", method!(cast, 1))?;
    class.define_private_method("native_fits?", method!(fits, 1))?;
    class.define_private_method("native_broadcast", method!(broadcast, 1))?;
    class.define_private_method("native_equal?", method!(equals, 1))?;
    class.define_private_method("native_close?", method!(is_close, 3))?;
    class.define_private_method("native_set_part", method!(set_part, 2))?;
    class.define_private_method("native_set_all", method!(set_all, 1))?;
    class.define_private_method("native_release", method!(release, 0))?;
    class.define_private_method("native_adopt", method!(adopt, 1))
}
