//! The element types in which operands meet, and in which arithmetic runs.

use super::Builder;
use super::integers::mixes_signs;
use crate::error::Result;
use crate::ir::{StaticTensor, Value};
use crate::tensor::DType;
use crate::{ensure, error};

impl Builder<'_> {
    /// Type promotion. An empty tensor is ignored in choosing the type, because TensorStream declares `[]` as float.
    pub fn promoted(&mut self, values: &[StaticTensor]) -> Result<Vec<StaticTensor>> {
        let dtype = self.meeting_dtype(&values.iter().collect::<Vec<_>>())?;
        values.iter().map(|value| self.cast(value, dtype)).collect()
    }

    /// For a float function of these values: the type of its result, and the values in the type that it computes in.
    pub fn floats<const N: usize>(&mut self, values: [&StaticTensor; N]) -> Result<(DType, [StaticTensor; N])> {
        let met = common_dtype(&values)?;
        self.widened(if met.is_float() { met } else { self.numerics().storage(DType::F32) }, values)
    }

    /// As [`Self::floats`], but integers stay integers.
    pub fn numbers<const N: usize>(&mut self, values: [&StaticTensor; N]) -> Result<(DType, [StaticTensor; N])> {
        self.widened(self.meeting_dtype(&values)?, values)
    }

    fn meeting_dtype(&self, values: &[&StaticTensor]) -> Result<DType> {
        if self.widens_integers() && mixes_signs(values) {
            self.shared_integer_type(values)
        } else {
            common_dtype(values)
        }
    }

    fn widened<const N: usize>(
        &mut self,
        dtype: DType,
        values: [&StaticTensor; N],
    ) -> Result<(DType, [StaticTensor; N])> {
        let mut widened = values.map(StaticTensor::clone);
        for value in &mut widened {
            let numeric = !matches!(value.dtype, DType::Bool | DType::Text);
            ensure!(numeric, Execution, "expected numbers, not {} values", value.dtype);
            *value = self.cast(value, arithmetic_dtype(dtype))?;
        }
        Ok((dtype, widened))
    }

    /// Converts a result that was computed in a wider type back to the op's own. See [`Self::convert`].
    pub fn narrowed(&mut self, result: &StaticTensor, dtype: DType) -> Result<Value> {
        Ok(self.convert(result, dtype)?.into())
    }
}

pub fn common_dtype(values: &[&StaticTensor]) -> Result<DType> {
    let all_empty = values.iter().all(|value| value.count() == 0);
    let says = |value: &&&StaticTensor| all_empty || value.shape[..] != [0];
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
