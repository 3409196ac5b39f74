//! `TensorStreamRs::Tensor`. Its keywords, defaults and checks of arguments are in Ruby.

mod constructors;
mod footprint;
mod methods;

use std::cell::RefCell;

use magnus::{DataTypeFunctions, Error, RModule, RTypedData, Ruby, TypedData, Value, prelude::*};
use tensor_stream_core::tensor::{DType, Tensor, View};

pub use self::constructors::element_type;
use self::footprint::Footprint;
use crate::errors::Outcome;

/// No borrow of its cells lasts while Ruby runs, as that could reach the same object.
#[derive(TypedData)]
#[magnus(class = "TensorStreamRs::Tensor", free_immediately, size)]
pub struct RubyTensor {
    view: RefCell<View>,
    footprint: RefCell<Footprint>,
}

impl RubyTensor {
    fn view(&self) -> View {
        self.view.borrow().clone()
    }

    fn tensor(&self) -> Outcome<Tensor> {
        Ok(self.view.borrow().to_tensor()?)
    }

    /// The elements, which leave this object empty.
    pub fn take(&self) -> Outcome<Tensor> {
        let taken = Self::default();
        self.view.swap(&taken.view);
        self.footprint.swap(&taken.footprint);
        taken.tensor()
    }
}

/// What `allocate` gives, before `initialize` or `marshal_load` fills it.
impl Default for RubyTensor {
    fn default() -> Self {
        let empty = Tensor::zeros(DType::F32, &[0]).expect("an empty tensor is within any limit");
        Self { view: RefCell::new(empty.into()), footprint: RefCell::default() }
    }
}

impl DataTypeFunctions for RubyTensor {
    fn size(&self) -> usize {
        size_of::<Self>() + self.footprint.try_borrow().map_or(0, |footprint| footprint.bytes())
    }
}

pub fn wrap(ruby: &Ruby, tensor: Tensor) -> Value {
    let footprint = RefCell::new(Footprint::of(ruby, &tensor));
    ruby.obj_wrap(RubyTensor { view: RefCell::new(tensor.into()), footprint }).as_value()
}

/// Wraps what was made from `origin`. Elements that the two share are reported to the collector only once.
fn wrap_derived(ruby: &Ruby, view: View, origin: &View) -> Value {
    let is_shared = view.stored().buffer().shares_storage_with(origin.stored().buffer());
    let footprint = if is_shared { Footprint::default() } else { Footprint::of(ruby, view.stored()) };
    ruby.obj_wrap(RubyTensor { view: RefCell::new(view), footprint: RefCell::new(footprint) }).as_value()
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

pub fn define(ruby: &Ruby, gem: RModule, native: RModule) -> Result<(), Error> {
    let class = gem.define_class("Tensor", ruby.class_object())?;
    class.define_alloc_func::<RubyTensor>();
    constructors::define(native)?;
    methods::define(class)
}
