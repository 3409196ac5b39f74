//! A buffer with a shape.

use std::fmt;

use super::{Buffer, DType, Element, Number, Shape, cast_slice, memory, shape};
use crate::error::Result;
use crate::{bail, dispatch, ensure, with_number};

/// All that a plan needs to know of a tensor.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TensorType {
    pub dtype: DType,
    pub shape: Shape,
}

impl TensorType {
    pub fn new(dtype: DType, shape: &[usize]) -> Self {
        Self { dtype, shape: Shape::from_slice(shape) }
    }

    pub fn count(&self) -> usize {
        shape::len(&self.shape)
    }

    pub fn bytes(&self) -> usize {
        self.count() * self.dtype.width()
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, self.shape)
    }
}

/// Typed, contiguous and row-major. Cloning shares the elements; writing copies them if they are shared.
#[derive(Debug, Clone, PartialEq)]
pub struct Tensor {
    shape: Shape,
    buffer: Buffer,
}

impl Tensor {
    pub fn new(shape: &[usize], buffer: Buffer) -> Result<Self> {
        let len = buffer.len();
        ensure!(shape::checked_len(shape)? == len, Value, "{len} elements do not fill shape {shape:?}");
        Ok(Self { shape: Shape::from_slice(shape), buffer })
    }

    /// A tensor whose elements are arbitrary until they are written.
    pub fn for_overwrite(dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::new(shape, Buffer::for_overwrite(dtype, shape::checked_len(shape)?)?)
    }

    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::new(shape, Buffer::zeroed(dtype, shape::checked_len(shape)?)?)
    }

    pub fn from_slice<T: Element>(shape: &[usize], values: &[T]) -> Result<Self> {
        Self::new(shape, Buffer::from_slice(values)?)
    }

    pub fn scalar<T: Element>(value: T) -> Result<Self> {
        Self::from_slice(&[], &[value])
    }

    pub fn dtype(&self) -> DType {
        self.buffer.dtype()
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn tensor_type(&self) -> TensorType {
        TensorType::new(self.dtype(), &self.shape)
    }

    pub fn has_type(&self, wanted: &TensorType) -> bool {
        self.dtype() == wanted.dtype && self.shape == wanted.shape
    }

    pub fn len(&self) -> usize {
        self.buffer.len()
    }

    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    /// Whether it holds no NaN and no infinity.
    pub fn is_finite(&self) -> bool {
        dispatch!(self.dtype(), T => self.slice::<T>().iter().all(|x| x.is_finite()); F16 => super::f16, F32 => f32, F64 => f64; true)
    }

    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// The buffer, copied first if it is shared.
    pub fn buffer_mut(&mut self) -> Result<&mut Buffer> {
        self.buffer.make_unique()
    }

    pub fn into_buffer(self) -> Buffer {
        self.buffer
    }

    pub fn slice<T: Element>(&self) -> &[T] {
        self.buffer.slice()
    }

    /// The same elements in another shape, with no copy.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        Self::new(shape, self.buffer.clone())
    }

    pub fn cast(&self, dtype: DType) -> Result<Self> {
        if dtype == self.dtype() {
            return Ok(self.clone());
        }
        let mut result = Self::for_overwrite(dtype, &self.shape)?;
        with_number!(dtype, To => self.cast_into::<To>(result.buffer.slice_mut())?,
            else bail!(Value, "cannot convert {} to strings", self.dtype()));
        Ok(result)
    }

    /// The elements, converted to `T`.
    pub fn to_vec<T: Number>(&self) -> Result<Vec<T>> {
        let mut values = memory::vec_with_capacity(self.len())?;
        values.resize(self.len(), T::default());
        self.cast_into(&mut values)?;
        Ok(values)
    }

    fn cast_into<To: Number>(&self, to: &mut [To]) -> Result<()> {
        with_number!(self.dtype(), From => cast_slice::<From, To>(self.slice(), to),
            else bail!(Value, "cannot convert strings to {}", To::DTYPE));
        Ok(())
    }
}
