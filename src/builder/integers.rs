//! Integers that never wrap. A result that may leave its operands' type is int64, or uint64 if they are, and is checked.
//! No type has every value of both, so where uint64 meets a sign the data chooses the type, and the op runs later.

use super::Builder;
use super::elementwise::common_shape;
use crate::context::Numerics;
use crate::cpu::elementwise::in_128_bits;
use crate::error::Result;
use crate::ir::{Function, ScalarOp, StaticTensor};
use crate::tensor::{DType, Tensor, integers, memory};

impl Builder<'_> {
    /// Whether integers grow to 64 bits and then fail, instead of wrapping at their declared width.
    pub fn widens_integers(&self) -> bool {
        self.numerics() == Numerics::Ruby && !self.wraps
    }

    /// As [`Self::cast`]. If integers are widened, those that `dtype` may not hold keep their values in a wider type.
    pub fn convert(&mut self, x: &StaticTensor, dtype: DType) -> Result<StaticTensor> {
        let may_wrap = dtype.is_integer() && !dtype.includes(x.dtype) && x.dtype != DType::Text && x.count() > 0;
        if !(may_wrap && self.widens_integers()) {
            self.cast(x, dtype)
        } else if x.dtype.is_integer() {
            Ok(x.clone())
        } else if dtype == DType::U64 {
            let converted = self.elements(x)?.cast_or_widen(dtype)?;
            Ok(self.constant(converted))
        } else {
            self.cast_checked(x, DType::I64)
        }
    }

    /// To int64 or uint64. It fails for a value that the type cannot hold.
    pub fn cast_checked(&mut self, x: &StaticTensor, dtype: DType) -> Result<StaticTensor> {
        if dtype.includes(x.dtype) || x.dtype == DType::Text || x.count() == 0 {
            return self.cast(x, dtype);
        }
        self.map(Function::cast(x.dtype, dtype).checked(), &[x])
    }

    /// The 64-bit type that has every element of these integers.
    pub(super) fn shared_integer_type(&self, values: &[&StaticTensor]) -> Result<DType> {
        integers::shared_type(&values.iter().map(|value| self.elements(value)).collect::<Result<Vec<_>>>()?)
    }

    /// Whether no 64-bit type is sure to have both the integer operands and the result.
    pub(super) fn needs_128_bits(&self, op: ScalarOp, operands: &[&StaticTensor]) -> bool {
        let has_uint64 = operands.iter().any(|operand| operand.dtype == DType::U64);
        let subtracts = matches!(op, ScalarOp::Sub | ScalarOp::Negate | ScalarOp::SquaredDifference);
        match self.widens_integers() {
            true => mixes_signs(operands) || (has_uint64 && subtracts),
            false => mixes_signs(operands) && op.signature().is_predicate,
        }
    }

    pub(super) fn apply_in_128_bits(&mut self, op: ScalarOp, operands: &[&StaticTensor]) -> Result<StaticTensor> {
        self.only_when_running()?;
        let shape = common_shape(operands)?;
        let mut columns = Vec::new();
        for operand in operands {
            let spread = self.broadcast(operand, &shape)?;
            columns.push(self.elements(&spread)?.to_integers()?);
        }
        let mut results = memory::vec_with_capacity(columns[0].len())?;
        for at in 0..columns[0].len() {
            let elements = [0, 1, 2].map(|operand| columns.get(operand).map_or(0, |column| column[at]));
            results.push(in_128_bits(op, elements).ok_or_else(|| integers::overflow(op.name()))?);
        }
        let dtype = if op.signature().is_predicate { DType::Bool } else { DType::U64 };
        let result = Tensor::from_integers(&shape, &results, dtype)?.ok_or_else(|| integers::overflow(op.name()))?;
        Ok(self.constant(result))
    }
}

/// Whether uint64 meets a signed type, among integers alone.
pub(super) fn mixes_signs(values: &[&StaticTensor]) -> bool {
    let types = || values.iter().map(|value| value.dtype);
    types().any(|dtype| dtype == DType::U64)
        && types().any(|dtype| dtype.is_integer() && !dtype.is_unsigned())
        && types().all(|dtype| dtype.integer_range().is_some())
}
