//! One application of an op: its arguments, and the builder that it lowers into.

use std::ops::{Deref, DerefMut};

use super::{Attributes, joining};
use crate::error::Result;
use crate::ir::{Builder, Val, Value};
use crate::tensor::{DType, Number, Shape, Tensor, memory, shape};
use crate::{bail, ensure, error, with_number};

pub struct Call<'c, 'b> {
    pub builder: &'c mut Builder<'b>,
    pub inputs: &'c [Value],
    pub attributes: &'c Attributes,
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
    pub fn optional(&mut self, position: usize) -> Result<Option<Val>> {
        match self.inputs.get(position) {
            None | Some(Value::Nil) => Ok(None),
            Some(Value::Static(val)) => Ok(Some(val.clone())),
            Some(Value::Tuple(items)) => {
                let parts = Call { builder: self.builder, inputs: items, attributes: self.attributes }.all(0)?;
                joining::stack(self, &parts, 0).map(Some)
            }
            Some(Value::Dynamic(_)) => bail!(Execution, "the shape of input {position} depends on data"),
        }
    }

    pub fn input(&mut self, position: usize) -> Result<Val> {
        self.optional(position)?.ok_or_else(|| error!(Execution, "input {position} has no value"))
    }

    /// The inputs from `first` on.
    pub fn all(&mut self, first: usize) -> Result<Vec<Val>> {
        (first..self.inputs.len()).map(|position| self.input(position)).collect()
    }

    /// An input whose elements decide the result's shape. While they are unknown this fails, and the op runs later.
    pub fn tensor(&mut self, position: usize) -> Result<Tensor> {
        let val = self.input(position)?;
        self.known(&val).ok_or_else(|| error!(Execution, "input {position} depends on data"))
    }

    /// Floats count, as the host declares many an integer float.
    pub fn ints(&mut self, position: usize) -> Result<Vec<i64>> {
        let tensor = self.tensor(position)?;
        let numeric = tensor.dtype().is_integer() || tensor.dtype().is_float() || tensor.is_empty();
        ensure!(numeric, Execution, "input {position} must hold integers, not {}", tensor.dtype());
        ensure!(tensor.is_finite(), Execution, "input {position} must hold integers, not NaN or infinity");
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
            None => sizes(&self.attributes.ints("shape")?.ok_or_else(|| error!(Value, "the shape is not known"))?),
        }
    }

    /// The type that the options ask for, or else the declared one, as it is stored.
    pub fn requested_dtype(&self) -> DType {
        self.numerics().storage(self.attributes.declared().unwrap_or(DType::F32))
    }

    /// The type that an option names for a result of positions or sizes, which may be a float.
    pub fn index_dtype(&self, option: &str) -> Result<DType> {
        Ok(self.numerics().storage(self.attributes.dtype(option)?.unwrap_or(DType::I32)))
    }

    /// Indices, as int64.
    pub fn indices(&mut self, position: usize) -> Result<Val> {
        let mut indices = self.input(position)?;
        ensure!(indices.dtype != DType::Bool, Execution, "input {position} must hold integers, not booleans");
        if indices.dtype.is_float() {
            indices = self.refusing(&indices, |index| !index.is_finite(), "an index is NaN or infinite")?;
        }
        self.cast(&indices, DType::I64)
    }

    /// Passes on `x`, failing if `refuse` is true of any element.
    pub fn refusing(&mut self, x: &Val, refuse: fn(f64) -> bool, problem: &'static str) -> Result<Val> {
        self.kernel("check_operand", &[x], x.tensor_type(), x.count(), move |inputs, output, _| {
            let refused = with_number!(output.dtype(), T => inputs[0].slice::<T>().iter().any(|x| refuse(x.convert())), else false);
            ensure!(!refused, Execution, "{problem}");
            output.bytes_mut().copy_from_slice(inputs[0].bytes());
            Ok(())
        })
    }

    pub fn axis_option(&self, default: i64, rank: usize) -> Result<usize> {
        axis(self.attributes.int("axis")?.unwrap_or(default), rank)
    }

    /// Converts values to the type in which they meet. An empty one has no say, as `[]` is declared float.
    pub fn promoted(&mut self, values: &[Val]) -> Result<Vec<Val>> {
        let dtype = common_dtype(&values.iter().collect::<Vec<_>>())?;
        values.iter().map(|value| self.cast(value, dtype)).collect()
    }

    /// The type of a float function of these values, and the values in the type that it is computed in.
    pub fn floats<const N: usize>(&mut self, values: [&Val; N]) -> Result<(DType, [Val; N])> {
        let met = common_dtype(&values)?;
        self.widened(if met.is_float() { met } else { self.numerics().storage(DType::F32) }, values)
    }

    /// As [`Self::floats`], but integers stay integers.
    pub fn numbers<const N: usize>(&mut self, values: [&Val; N]) -> Result<(DType, [Val; N])> {
        self.widened(common_dtype(&values)?, values)
    }

    fn widened<const N: usize>(&mut self, dtype: DType, values: [&Val; N]) -> Result<(DType, [Val; N])> {
        let mut widened = values.map(Val::clone);
        for value in &mut widened {
            let numeric = !matches!(value.dtype, DType::Bool | DType::Text);
            ensure!(numeric, Execution, "expected numbers, not {} values", value.dtype);
            *value = self.cast(value, arithmetic_dtype(dtype))?;
        }
        Ok((dtype, widened))
    }

    /// A result that was computed in a wider type, in its own.
    pub fn narrowed(&mut self, result: &Val, dtype: DType) -> Result<Value> {
        Ok(self.cast(result, dtype)?.into())
    }

    pub fn sizes_constant(
        &mut self,
        shape: &[usize],
        sizes: impl IntoIterator<Item = usize>,
        dtype: DType,
    ) -> Result<Val> {
        let (given, mut sizes) = (sizes, memory::vec_with_capacity(shape::checked_len(shape)?)?);
        sizes.extend(given.into_iter().map(|size| size as i64));
        let dtype =
            if dtype == DType::I32 && sizes.iter().any(|&size| size > i32::MAX.into()) { DType::I64 } else { dtype };
        Ok(self.constant(Tensor::from_slice(shape, &sizes)?.cast(dtype)?))
    }
}

pub fn common_dtype(values: &[&Val]) -> Result<DType> {
    let all_empty = values.iter().all(|value| value.count() == 0);
    let says = |value: &&&Val| all_empty || value.shape[..] != [0];
    let mut types = values.iter().filter(says).map(|value| value.dtype);
    let first = types.next().ok_or_else(|| error!(Execution, "there are no inputs"))?;
    types.try_fold(first, DType::promote)
}

/// The type in which arithmetic on `dtype` runs.
pub fn arithmetic_dtype(dtype: DType) -> DType {
    match dtype {
        DType::F16 => DType::F32,
        DType::F32 | DType::F64 | DType::U64 | DType::Text => dtype,
        _ => DType::I64,
    }
}

pub fn sizes(ints: &[i64]) -> Result<Shape> {
    let size = |&int: &i64| usize::try_from(int).map_err(|_| error!(Execution, "a size cannot be negative: {ints:?}"));
    let sizes: Shape = ints.iter().map(size).collect::<Result<_>>()?;
    shape::checked_len(&sizes)?;
    Ok(sizes)
}

pub fn axis(axis: i64, rank: usize) -> Result<usize> {
    shape::wrap(axis, rank).ok_or_else(|| error!(InvalidArgument, "axis {axis} is outside [-{rank}, {rank})"))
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

/// `shape` with the axes in `range` replaced.
pub fn spliced(shape: &[usize], range: std::ops::Range<usize>, with: &[usize]) -> Shape {
    shape[..range.start].iter().chain(with).chain(&shape[range.end..]).copied().collect()
}
