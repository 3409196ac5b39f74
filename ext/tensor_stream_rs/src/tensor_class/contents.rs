//! What a Ruby tensor holds.

use tensor_stream_core::constants::Constant;
use tensor_stream_core::error::Result;
use tensor_stream_core::ops::Literal;
use tensor_stream_core::tensor::{DType, Shape, Tensor, View, shape};

pub enum Contents {
    Own(View),
    /// A frozen tensor that is a constant of some graph. The engine owns its elements, and may pack them in place.
    Constant(Constant, Shape),
}

impl Contents {
    pub fn dtype(&self) -> DType {
        match self {
            Self::Own(view) => view.dtype(),
            Self::Constant(constant, _) => constant.dtype(),
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Own(view) => view.shape(),
            Self::Constant(_, shape) => shape,
        }
    }

    pub fn strides(&self) -> Shape {
        match self {
            Self::Own(view) => view.strides(),
            Self::Constant(_, shape) => shape::strides(shape),
        }
    }

    /// A constant that is packed is unpacked into a copy.
    pub fn view(&self) -> Result<View> {
        match self {
            Self::Own(view) => Ok(view.clone()),
            Self::Constant(constant, shape) => Ok(Tensor::new(shape, constant.read()?)?.into()),
        }
    }

    /// Takes a constant's elements back, so that they can be written.
    pub fn view_mut(&mut self) -> Result<&mut View> {
        if matches!(self, Self::Constant(..)) {
            *self = Self::Own(self.view()?);
        }
        let Self::Own(view) = self else { unreachable!("it was just made its own") };
        Ok(view)
    }

    /// Hands the elements to the engine. A broadcast view keeps its few elements, and the engine gets them all.
    pub fn share_as_literal(&mut self) -> Result<Literal> {
        let own_shape = Shape::from_slice(self.shape());
        let constant = match self {
            Self::Constant(constant, _) => constant.clone(),
            Self::Own(view) => Constant::new(view.to_tensor()?.into_buffer()),
        };
        if self.strides() == shape::strides(&own_shape) {
            *self = Self::Constant(constant.clone(), own_shape.clone());
        }
        Ok(Literal::sharing(constant, own_shape))
    }
}
