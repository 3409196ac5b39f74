//! One application of an op: its arguments, and the builder that it lowers into.

use std::ops::{Deref, DerefMut};

use super::Options;
use crate::builder::Builder;
use crate::error::Result;
use crate::ir::{Effect, Primitive, Requirement, StaticTensor, Value};
use crate::tensor::shape::axis;
use crate::tensor::{DType, Shape, Tensor, TensorType, memory, shape};
use crate::{bail, ensure, error};

pub struct Call<'c, 'b> {
    pub builder: &'c mut Builder<'b>,
    pub inputs: &'c [Value],
    pub options: &'c Options<'c>,
}

impl<'b> Deref for Call<'_, 'b> {
    type Target = Builder<'b>;

    fn deref(&self) -> &Builder<'b> {
        self.builder
    }
}

impl DerefMut for Call<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.builder
    }
}

impl Call<'_, '_> {
    /// `None` for an input that is nil or absent. The outputs of a multi-output op count as stacked.
    pub fn optional(&mut self, position: usize) -> Result<Option<StaticTensor>> {
        match self.inputs.get(position) {
            None | Some(Value::Nil) => Ok(None),
            Some(Value::Static(val)) => Ok(Some(val.clone())),
            Some(Value::Tuple(items)) => {
                let parts = Call { builder: self.builder, inputs: items, options: self.options }.all(0)?;
                self.stack(&parts, 0).map(Some)
            }
            Some(Value::Dynamic(_)) => bail!(DependsOnData, "the shape of input {position} depends on data"),
        }
    }

    pub fn input(&mut self, position: usize) -> Result<StaticTensor> {
        self.optional(position)?.ok_or_else(|| error!(Execution, "input {position} has no value"))
    }

    /// The inputs from `first` on.
    pub fn all(&mut self, first: usize) -> Result<Vec<StaticTensor>> {
        (first..self.inputs.len()).map(|position| self.input(position)).collect()
    }

    /// An input whose elements decide the result's shape. While they are unknown this fails, and the op runs later.
    pub fn tensor(&mut self, position: usize) -> Result<Tensor> {
        let val = self.input(position)?;
        self.known(&val).ok_or_else(|| error!(DependsOnData, "input {position} depends on data"))
    }

    /// An input's elements as integers. Floats are accepted, because TensorStream declares many integers as floats.
    pub fn ints(&mut self, position: usize) -> Result<Vec<i64>> {
        let tensor = self.tensor(position)?;
        let numeric = tensor.dtype().is_integer() || tensor.dtype().is_float() || tensor.is_empty();
        ensure!(numeric, Execution, "input {position} must hold integers, not {}", tensor.dtype());
        ensure!(tensor.is_finite(), Execution, "input {position} must hold integers, not NaN or infinity");
        ensure!(tensor.dtype() != DType::U64 || tensor.fits(DType::I64), Execution, "input {position} is too large");
        if tensor.is_empty() { Ok(Vec::new()) } else { tensor.to_vec() }
    }

    pub fn optional_ints(&mut self, position: usize) -> Result<Option<Vec<i64>>> {
        self.optional(position)?.map(|_| self.ints(position)).transpose()
    }

    pub fn int(&mut self, position: usize) -> Result<i64> {
        match self.ints(position)?[..] {
            [int] => Ok(int),
            ref ints => bail!(Execution, "input {position} must be one integer, not {}", ints.len()),
        }
    }

    pub fn count(&mut self, position: usize) -> Result<usize> {
        Ok(sizes(&[self.int(position)?])?[0])
    }

    pub fn shape(&mut self, position: usize) -> Result<Shape> {
        sizes(&self.ints(position)?)
    }

    /// The shape in input 0. An initializer has none, and takes its variable's.
    pub fn requested_shape(&mut self) -> Result<Shape> {
        ensure!(self.optional(0)?.is_none_or(|shape| shape.rank() <= 1), Execution, "a shape must be a vector");
        match self.optional_ints(0)? {
            Some(ints) => sizes(&ints),
            None => sizes(&self.options.ints("shape")?.ok_or_else(|| error!(Value, "the shape is not known"))?),
        }
    }

    /// The type that the options ask for, or else the declared one, as it is stored.
    pub fn requested_dtype(&self) -> DType {
        self.numerics().storage(self.options.declared().unwrap_or(DType::F32))
    }

    /// The type that an option names for a result of positions or sizes, which may be a float.
    pub fn index_dtype(&self, option: &str) -> Result<DType> {
        Ok(self.numerics().storage(self.options.dtype(option)?.unwrap_or(DType::I32)))
    }

    /// Indices, as int64.
    pub fn indices(&mut self, position: usize) -> Result<StaticTensor> {
        let mut indices = self.input(position)?;
        ensure!(indices.dtype != DType::Bool, Execution, "input {position} must hold integers, not booleans");
        if indices.dtype.is_float() {
            indices = self.checked(&indices, Requirement::FiniteIndex)?;
        }
        if indices.dtype == DType::U64 {
            self.cast_checked(&indices, DType::I64)
        } else {
            self.cast(&indices, DType::I64)
        }
    }

    /// Passes on `x`, failing unless every element meets the requirement.
    pub fn checked(&mut self, x: &StaticTensor, requirement: Requirement) -> Result<StaticTensor> {
        self.compute("check_operand", Primitive::Check(requirement), &[x], x.tensor_type())
    }

    /// As [`Builder::effect`]. The op must have read its options by now, so that one which is refused has no effect.
    pub fn effect(
        &mut self,
        name: &'static str,
        effect: Effect,
        inputs: &[&StaticTensor],
        output: Option<TensorType>,
    ) -> Result<Value> {
        self.options.refuse_unread()?;
        self.builder.effect(name, effect, inputs, output)
    }

    pub fn axis_option(&self, default: i64, rank: usize) -> Result<usize> {
        axis(self.options.int("axis")?.unwrap_or(default), rank)
    }

    pub fn sizes_constant(
        &mut self,
        shape: &[usize],
        sizes: impl IntoIterator<Item = usize>,
        dtype: DType,
    ) -> Result<StaticTensor> {
        let (given, mut sizes) = (sizes, memory::vec_with_capacity(shape::checked_len(shape)?)?);
        sizes.extend(given.into_iter().map(|size| size as i64));
        let sizes = Tensor::from_slice(shape, &sizes)?;
        let may_widen = dtype == DType::I32 || self.widens_integers();
        Ok(self.constant(if may_widen { sizes.cast_or_widen(dtype)? } else { sizes.cast(dtype)? }))
    }
}

pub fn sizes(ints: &[i64]) -> Result<Shape> {
    let size = |&int: &i64| usize::try_from(int).map_err(|_| error!(Execution, "a size cannot be negative: {ints:?}"));
    let sizes: Shape = ints.iter().map(size).collect::<Result<_>>()?;
    shape::checked_len(&sizes)?;
    Ok(sizes)
}

/// Marks the listed axes.
pub fn axis_mask(axes: &[i64], rank: usize, may_repeat: bool) -> Result<Vec<bool>> {
    let mut mask = vec![false; rank];
    for &listed in axes {
        let repeated = std::mem::replace(&mut mask[axis(listed, rank)?], true);
        ensure!(may_repeat || !repeated, InvalidArgument, "axis {listed} is repeated in {axes:?}");
    }
    Ok(mask)
}
