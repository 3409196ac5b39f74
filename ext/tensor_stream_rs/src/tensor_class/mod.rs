//! `TensorStreamRs::Tensor`. Its keywords, defaults and checks of arguments are in Ruby.

mod constructors;
mod contents;
mod early_collection;
mod footprint;
mod methods;

use std::cell::RefCell;

use magnus::{DataTypeFunctions, Error, RModule, RTypedData, Ruby, TypedData, Value, prelude::*};
use tensor_stream_core::ops::Literal;
use tensor_stream_core::tensor::{DType, Tensor, View};

pub use self::constructors::element_type;
use self::contents::Contents;
pub use self::early_collection::collect_early;
pub use self::footprint::Accounting;
use self::footprint::Footprint;
use crate::errors::Outcome;

/// Never hold a borrow of these cells across a call to Ruby, which could re-enter the same object.
///
/// It refers to no Ruby object, so it needs no write barrier. Without `wb_protected`, Ruby would run a full collection
/// whenever the number of long-lived tensors doubles.
#[derive(TypedData)]
#[magnus(class = "TensorStreamRs::Tensor", free_immediately, size, wb_protected)]
pub struct RubyTensor {
    contents: RefCell<Contents>,
    footprint: RefCell<Footprint>,
}

impl RubyTensor {
    fn new(view: View, footprint: Footprint) -> Self {
        Self { contents: RefCell::new(Contents::Own(view)), footprint: RefCell::new(footprint) }
    }

    fn dtype(&self) -> DType {
        self.contents.borrow().dtype()
    }

    fn view(&self) -> Outcome<View> {
        Ok(self.contents.borrow_mut().view()?)
    }

    fn tensor(&self) -> Outcome<Tensor> {
        Ok(self.view()?.into_tensor()?)
    }

    pub fn accounting(&self) -> Accounting {
        self.footprint.borrow().accounting()
    }

    /// `bits` must stand for the elements that it has.
    fn hold_as_bfloat16(&self, ruby: &Ruby, bits: Tensor) {
        self.footprint.replace(Footprint::new(ruby, &bits, self.accounting()));
        self.contents.replace(Contents::BFloat16(bits));
    }

    /// Moves the elements out, and leaves this object empty.
    pub fn take(&self) -> Outcome<Tensor> {
        let taken = Self::default();
        self.contents.swap(&taken.contents);
        self.footprint.swap(&taken.footprint);
        taken.tensor()
    }
}

/// What `allocate` gives, before `initialize` or `marshal_load` fills it.
impl Default for RubyTensor {
    fn default() -> Self {
        let empty = Tensor::zeros(DType::F32, &[0]).expect("an empty tensor is within any limit");
        Self::new(empty.into(), Footprint::default())
    }
}

impl DataTypeFunctions for RubyTensor {
    fn size(&self) -> usize {
        size_of::<Self>() + self.footprint.try_borrow().map_or(0, |footprint| footprint.bytes())
    }
}

pub fn wrap(ruby: &Ruby, tensor: Tensor) -> Value {
    wrap_with(ruby, tensor, Accounting::Reported)
}

pub fn wrap_with(ruby: &Ruby, tensor: Tensor, accounting: Accounting) -> Value {
    let footprint = Footprint::new(ruby, &tensor, accounting);
    ruby.obj_wrap(RubyTensor::new(tensor.into(), footprint)).as_value()
}

/// A float32 tensor, given the bits of bfloat16 as uint16.
pub fn wrap_bfloat16(ruby: &Ruby, bits: Tensor) -> Value {
    let footprint = RefCell::new(Footprint::of(ruby, &bits));
    ruby.obj_wrap(RubyTensor { contents: RefCell::new(Contents::BFloat16(bits)), footprint }).as_value()
}

/// The bits of a tensor that is still held as bfloat16.
fn bfloat16_bits(value: Value) -> Option<Tensor> {
    RTypedData::from_value(value)?;
    let own = <&RubyTensor>::try_convert(value).ok()?;
    if let Contents::BFloat16(bits) = &*own.contents.borrow() { Some(bits.clone()) } else { None }
}

/// Wraps what was made from `origin`. Elements that the two share are reported to the collector only once.
fn wrap_derived(ruby: &Ruby, view: View, origin: &View) -> Value {
    let is_shared = view.stored().buffer().shares_storage_with(origin.stored().buffer());
    let footprint = if is_shared { Footprint::default() } else { Footprint::of(ruby, view.stored()) };
    ruby.obj_wrap(RubyTensor::new(view, footprint)).as_value()
}

/// The elements of a `TensorStreamRs::Tensor`, shared, or a copy of a Numo array's.
pub fn try_unwrap(ruby: &Ruby, mut value: Value) -> Outcome<Option<Tensor>> {
    if RTypedData::from_value(value).is_none() {
        return Ok(None);
    }
    if !value.is_kind_of(RubyTensor::class(ruby)) {
        let gem: RModule = ruby.class_object().const_get("TensorStreamRs")?;
        value = gem.const_get::<_, RModule>("NumoArrays")?.funcall("to_tensor", (value,))?;
    }
    Option::<&RubyTensor>::try_convert(value)?.map(RubyTensor::tensor).transpose()
}

/// The value of a constant node. A frozen tensor's elements move into the engine, so that they are held once.
pub fn literal(ruby: &Ruby, value: Value) -> Outcome<Literal> {
    if value.is_frozen() && value.is_kind_of(RubyTensor::class(ruby)) {
        return Ok(<&RubyTensor>::try_convert(value)?.contents.borrow_mut().share_as_literal()?);
    }
    Ok(Literal::new(crate::convert::from_ruby(ruby, value, None)?))
}

pub fn define(ruby: &Ruby, gem: RModule, native: RModule) -> Result<(), Error> {
    let class = gem.define_class("Tensor", ruby.class_object())?;
    class.define_alloc_func::<RubyTensor>();
    constructors::define(native)?;
    methods::define(class)
}
