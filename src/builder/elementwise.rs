//! Elementwise instructions, casts and broadcasts, with the simplifications that apply to them.

use smallvec::SmallVec;

use super::{Builder, arithmetic_dtype, common_dtype};
use crate::context::Numerics;
use crate::ensure;
use crate::error::Result;
use crate::ir::geometry::Region;
use crate::ir::{Function, Primitive, ScalarOp, StaticTensor};
use crate::tensor::{DType, Shape, Tensor, TensorType, shape};

/// A broadcast constant larger than this stays a broadcast, which costs its readers nothing.
const SMALL_BROADCAST: usize = 64;

/// Under `:ruby` numerics a tensor up to this size goes through the C library, and so gets Ruby's own last digit.
const EXACT_COUNT: usize = 256;

impl Builder<'_> {
    /// Applies an op of the scalar table to operands of any types that meet, broadcasting them.
    pub fn apply(&mut self, op: ScalarOp, operands: &[&StaticTensor]) -> Result<StaticTensor> {
        let met = common_dtype(operands)?;
        if met.is_integer() && op.signature().integer && self.needs_128_bits(op, operands) {
            return self.apply_in_128_bits(op, operands);
        }
        let (mut function, result) = self.function_for(op, met)?;
        function.exact = op.signature().exact
            && self.numerics() == Numerics::Ruby
            && operands[0].count() <= EXACT_COUNT
            && function.operand == DType::F64;
        let operands =
            operands.iter().map(|operand| self.cast(operand, function.operand)).collect::<Result<Vec<_>>>()?;
        let computed = self.map(function, &operands.iter().collect::<Vec<_>>())?;
        self.cast(&computed, result)
    }

    /// For operands whose promoted type is `met`: the function that computes the op, and the type of the op's result.
    pub fn function_for(&self, op: ScalarOp, met: DType) -> Result<(Function, DType)> {
        let signature = op.signature();
        let dtype = match met {
            _ if !signature.float && !signature.integer => DType::Bool,
            _ if met.is_integer() && !signature.integer => self.numerics().storage(DType::F32),
            _ => met,
        };
        let takes = dtype != DType::Text && (dtype != DType::Bool || signature.boolean);
        ensure!(takes, Execution, "{} does not take {dtype} values", op.name());
        if signature.checked && dtype.is_integer() && self.widens_integers() {
            let wide = arithmetic_dtype(dtype);
            return Ok((Function::new(op, wide).checked(), wide));
        }
        let wide = if matches!(dtype, DType::I32 | DType::Bool) { dtype } else { arithmetic_dtype(dtype) };
        Ok((Function::new(op, wide), if signature.is_predicate { DType::Bool } else { dtype }))
    }

    /// Applies a function to operands of the types that it takes, broadcasting them.
    pub fn map(&mut self, function: Function, operands: &[&StaticTensor]) -> Result<StaticTensor> {
        let full = common_shape(operands)?;
        if !self.passes.simplify {
            return self.map_to(function, operands, &full);
        }
        // Apply the function to the operands before they are broadcast, where it has fewer elements to compute.
        let sources: SmallVec<[StaticTensor; 3]> = operands.iter().map(|operand| self.unbroadcast(operand)).collect();
        let result = match (function.op, &sources[..]) {
            (ScalarOp::Mul | ScalarOp::Div | ScalarOp::Pow, [x, one]) if self.is_all(one, 1.0) => x.clone(),
            (ScalarOp::Mul, [one, x]) if self.is_all(one, 1.0) => x.clone(),
            _ => {
                let sources: SmallVec<[&StaticTensor; 3]> = sources.iter().collect();
                self.map_to(function, &sources, &common_shape(&sources)?)?
            }
        };
        self.broadcast(&result, &full)
    }

    pub fn cast(&mut self, x: &StaticTensor, dtype: DType) -> Result<StaticTensor> {
        if x.dtype == dtype {
            return Ok(x.clone());
        }
        if x.count() == 0 {
            return Ok(self.constant(Tensor::zeros(dtype, &x.shape)?));
        }
        ensure!(x.dtype != DType::Text && dtype != DType::Text, Execution, "cannot convert {} to {dtype}", x.dtype);
        self.map(Function::cast(x.dtype, dtype), &[x])
    }

    pub fn broadcast(&mut self, x: &StaticTensor, target: &[usize]) -> Result<StaticTensor> {
        let strides = shape::broadcast_strides(&x.shape, target)?;
        if shape::checked_len(target)? == x.count() {
            return x.reshaped(target);
        }
        if x.dtype != DType::Text {
            let source = if self.passes.simplify { self.unbroadcast(x) } else { x.clone() };
            return self.map_to(Function::new(ScalarOp::Broadcast, x.dtype), &[&source], target);
        }
        let strides = strides.iter().map(|&stride| stride as isize).collect();
        self.copy("broadcast", x, Region { shape: target.into(), strides, offset: 0 })
    }

    pub fn filled(&mut self, number: f64, dtype: DType, shape: &[usize]) -> Result<StaticTensor> {
        // Zero also works for strings, as the empty string. No other number does.
        let element =
            if number == 0.0 { self.constant(Tensor::zeros(dtype, &[])?) } else { self.scalar(number, dtype)? };
        self.broadcast(&element, shape)
    }

    /// Whether `x` is a small constant whose elements all equal `number`.
    pub fn is_all(&self, x: &StaticTensor, number: f64) -> bool {
        let values = (1..=SMALL_BROADCAST).contains(&x.count()).then(|| self.known(x)?.to_vec::<f64>().ok());
        values.flatten().is_some_and(|values| values.iter().all(|value| value.to_bits() == number.to_bits()))
    }

    /// If `x` is a broadcast, its source. Otherwise `x`.
    fn unbroadcast(&self, x: &StaticTensor) -> StaticTensor {
        match self.computed_by(x) {
            Some((Primitive::Map(Function { op: ScalarOp::Broadcast, .. }), source, result)) => match source[0] {
                source if result.shape == x.shape => source.clone(),
                source => source.reshaped(&[]).unwrap_or_else(|_| x.clone()),
            },
            _ => x.clone(),
        }
    }

    fn map_to(&mut self, function: Function, operands: &[&StaticTensor], shape: &[usize]) -> Result<StaticTensor> {
        let (name, output) = (function.op.name(), TensorType::new(function.result, shape));
        let largest = operands.iter().map(|operand| operand.count()).fold(SMALL_BROADCAST, usize::max);
        if shape::checked_len(shape)? > largest && !self.eager {
            return Ok(self.push_primitive(name, Primitive::Map(function), operands, &[output]).remove(0));
        }
        self.compute(name, Primitive::Map(function), operands, output)
    }
}

pub(super) fn common_shape(operands: &[&StaticTensor]) -> Result<Shape> {
    operands.iter().try_fold(Shape::new(), |shape, operand| shape::broadcast(&shape, &operand.shape))
}
