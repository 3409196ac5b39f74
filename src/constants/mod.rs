//! Constants. The large ones are weights: each is held once, in the form that plans read, and what is computed from
//! weights alone is computed once for all plans.

mod form;
mod holding;
mod recipe;
#[cfg(test)]
mod tests;
mod weight;

use std::sync::Arc;

pub use form::Form;
pub use holding::hold_all;
pub use recipe::Recipe;
pub use weight::Weight;

use crate::context::Numerics;
use crate::error::Result;
use crate::ir::geometry::Region;
use crate::ir::{PackedLayout, Primitive};
use crate::tensor::{Buffer, DType, TensorType};

/// Above this size, floats and bytes are weights.
const SMALL_BYTES: usize = 512;

/// Wider integers may be shapes or indices, which planning needs at hand, so they are weights only above this size.
const SMALL_INTEGER_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, PartialEq)]
pub enum Constant {
    Plain(Buffer),
    Weight(Box<WeightInForm>),
}

/// A weight, as some instruction reads it.
#[derive(Debug, Clone)]
pub struct WeightInForm {
    pub weight: Arc<Weight>,
    pub form: Form,
}

impl PartialEq for WeightInForm {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.weight, &other.weight) && self.form == other.form
    }
}

impl From<Arc<Weight>> for Constant {
    fn from(weight: Arc<Weight>) -> Self {
        Self::Weight(Box::new(WeightInForm { weight, form: Form::default() }))
    }
}

impl Constant {
    /// A weight, if it is large.
    pub fn new(buffer: Buffer) -> Self {
        let small_bytes = match buffer.dtype() {
            DType::F16 | DType::F32 | DType::F64 | DType::I8 | DType::U8 => SMALL_BYTES,
            _ => SMALL_INTEGER_BYTES,
        };
        if buffer.bytes().len() > small_bytes { Weight::given(buffer).into() } else { Self::Plain(buffer) }
    }

    /// float32, from the bits of bfloat16. A weight is widened only for what cannot read it as it is.
    pub fn from_bfloat16(bits: Buffer) -> Result<Self> {
        let flat = |dtype| TensorType::new(dtype, &[bits.len()]);
        let recipe = Recipe {
            primitive: Primitive::WidenBFloat16,
            input_types: vec![flat(DType::U16)],
            output: flat(DType::F32),
            inputs: vec![Weight::given(bits.clone()).into()],
            numerics: Numerics::TensorFlow,
        };
        if bits.bytes().len() <= SMALL_BYTES {
            return recipe.evaluate().map(Self::new);
        }
        Ok(recipe.into_constant().expect("it is one step from a weight"))
    }

    pub fn dtype(&self) -> DType {
        match self {
            Self::Plain(buffer) => buffer.dtype(),
            Self::Weight(it) => it.weight.dtype(),
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Plain(buffer) => buffer.len(),
            Self::Weight(it) => it.weight.count(),
        }
    }

    pub fn as_plain(&self) -> Option<&Buffer> {
        if let Self::Plain(buffer) = self { Some(buffer) } else { None }
    }

    pub fn weight(&self) -> Option<&Arc<Weight>> {
        if let Self::Weight(it) = self { Some(&it.weight) } else { None }
    }

    /// The elements, for a passing use. A weight that is held in another form is copied.
    pub fn read(&self) -> Result<Buffer> {
        match self {
            Self::Plain(buffer) => Ok(buffer.clone()),
            Self::Weight(it) => it.weight.read(&it.form),
        }
    }

    /// The elements, for a plan to keep. A weight is rearranged into this form, and then shared in it.
    pub fn hold(&self) -> Result<Buffer> {
        match self {
            Self::Plain(buffer) => Ok(buffer.clone()),
            Self::Weight(it) => it.weight.hold(&it.form),
        }
    }

    /// Whether [`Self::hold`] has nothing to do.
    fn is_in_form(&self) -> bool {
        match self {
            Self::Plain(_) => true,
            Self::Weight(it) => it.weight.has(&it.form),
        }
    }

    /// The same weight with its axes permuted, if `region` is such a permutation, and the first.
    pub fn permuted(&self, region: &Region) -> Option<Self> {
        let Self::Weight(it) = self else { return None };
        let applies = it.form == Form::default() && region.is_permutation_of(self.count());
        applies.then(|| it.in_form(Form { permutation: Some(region.clone()), layout: None }))
    }

    /// The float16 or bfloat16 weight that this one only widens, in the same form.
    pub fn before_widening(&self) -> Option<Self> {
        let Self::Weight(it) = self else { return None };
        let narrow = it.weight.recipe()?.widened_input()?;
        match &it.form.permutation {
            Some(region) => narrow.permuted(region),
            None => Some(narrow.clone()),
        }
    }

    /// The same elements, packed. Only a weight has forms, so a plain constant becomes one.
    pub fn packed(&self, layout: PackedLayout) -> Self {
        match self {
            Self::Plain(buffer) => Self::from(Weight::given(buffer.clone())).packed(layout),
            Self::Weight(it) => it.in_form(Form { layout: Some(layout), ..it.form.clone() }),
        }
    }
}

impl WeightInForm {
    fn in_form(&self, form: Form) -> Constant {
        Constant::Weight(Box::new(Self { weight: self.weight.clone(), form }))
    }
}
