//! What a Ruby tensor holds.

use tensor_stream_core::constants::Constant;
use tensor_stream_core::error::Result;
use tensor_stream_core::formats::raw;
use tensor_stream_core::ops::Literal;
use tensor_stream_core::tensor::{DType, Shape, Tensor, View, shape};

pub enum Contents {
    Own(View),
    /// float32 that is still held as the bits of bfloat16. It is widened when it is first read, but not to be a constant.
    BFloat16(Tensor),
    /// A frozen tensor that is a constant of some graph. The engine owns its elements, and may pack them in place.
    Constant(Constant, Shape),
}

impl Contents {
    pub fn dtype(&self) -> DType {
        match self {
            Self::Own(view) => view.dtype(),
            Self::BFloat16(_) => DType::F32,
            Self::Constant(constant, _) => constant.dtype(),
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Own(view) => view.shape(),
            Self::BFloat16(bits) => bits.shape(),
            Self::Constant(_, shape) => shape,
        }
    }

    pub fn strides(&self) -> Shape {
        match self {
            Self::Own(view) => view.strides(),
            _ => shape::strides(self.shape()),
        }
    }

    /// A constant that is packed is unpacked into a copy.
    pub fn view(&mut self) -> Result<View> {
        match self {
            Self::Own(view) => Ok(view.clone()),
            Self::BFloat16(bits) => {
                let mut floats = Tensor::for_overwrite(DType::F32, bits.shape())?;
                raw::widen_bfloat16(bits.slice(), floats.buffer_mut()?.slice_mut());
                *self = Self::Own(floats.into());
                self.view()
            }
            Self::Constant(constant, shape) => Ok(Tensor::new(shape, constant.read()?)?.into()),
        }
    }

    /// Takes a constant's elements back, so that they can be written.
    pub fn view_mut(&mut self) -> Result<&mut View> {
        if !matches!(self, Self::Own(_)) {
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
            Self::BFloat16(bits) => Constant::from_bfloat16(bits.buffer().clone())?,
            Self::Own(view) => Constant::new(view.to_tensor()?.into_buffer()),
        };
        if self.strides() == shape::strides(&own_shape) {
            *self = Self::Constant(constant.clone(), own_shape.clone());
        }
        Ok(Literal::sharing(constant, own_shape))
    }
}
