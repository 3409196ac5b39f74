//! Elementwise instructions, casts and broadcasts, with the simplifications that apply to them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::*;
use crate::cpu::elementwise::{Access, Expression, Function, Operand, Program, Term};
use crate::cpu::movement::strided::Strided;
use crate::error;
use crate::error::Result;
use crate::tensor::{DType, Shape, TensorType, Text, shape};

/// A broadcast constant larger than this stays a broadcast, which costs its readers nothing.
const SMALL_BROADCAST: usize = 64;

/// One function of inputs that are broadcast to `shape`.
pub fn expression_of(function: Function, inputs: &[&Val], shape: &[usize]) -> Result<Expression> {
    let access = |input: &&Val| Ok((input.dtype, Access::new(&input.shape, shape)?));
    Ok(Expression {
        count: shape::checked_len(shape)?,
        inputs: inputs.iter().map(access).collect::<Result<_>>()?,
        terms: vec![Term { function, operands: (0..inputs.len()).map(Operand::Input).collect() }],
        outputs: vec![0],
    })
}

impl Builder<'_> {
    /// Applies a function to operands of the types that it takes, broadcasting them.
    pub fn map(&mut self, function: Function, operands: &[&Val]) -> Result<Val> {
        let full = common_shape(operands)?;
        if !self.passes.simplify {
            return self.map_to(function, operands, &full);
        }
        // Compute before repeating, not after.
        let sources: SmallVec<[Val; 3]> = operands.iter().map(|operand| self.unbroadcast(operand)).collect();
        let result = match (function.name, &sources[..]) {
            ("mul" | "div" | "pow", [x, one]) if self.is_all(one, 1.0) => x.clone(),
            ("mul", [one, x]) if self.is_all(one, 1.0) => x.clone(),
            _ => {
                let sources: SmallVec<[&Val; 3]> = sources.iter().collect();
                self.map_to(function, &sources, &common_shape(&sources)?)?
            }
        };
        self.broadcast(&result, &full)
    }

    pub fn cast(&mut self, x: &Val, dtype: DType) -> Result<Val> {
        if x.dtype == dtype {
            return Ok(x.clone());
        }
        if x.count() == 0 {
            return Ok(self.constant(crate::tensor::Tensor::zeros(dtype, &x.shape)?));
        }
        let function =
            Function::cast(x.dtype, dtype).ok_or_else(|| error!(Execution, "cannot convert {} to {dtype}", x.dtype))?;
        self.map(function, &[x])
    }

    pub fn broadcast(&mut self, x: &Val, target: &[usize]) -> Result<Val> {
        let strides = shape::broadcast_strides(&x.shape, target)?;
        if shape::checked_len(target)? == x.count() {
            return x.reshaped(target);
        }
        if x.dtype != DType::Text {
            let source = if self.passes.simplify { self.unbroadcast(x) } else { x.clone() };
            return self.map_to(Function::copy(x.dtype), &[&source], target);
        }
        let strided = Strided::new(target, &strides.iter().map(|&stride| stride as isize).collect::<Vec<_>>(), 0);
        self.kernel(
            Function::COPY,
            &[x],
            TensorType::new(x.dtype, target),
            shape::len(target) * 20,
            move |x, out, context| strided.gather::<Text>(x[0].slice(), out.slice_mut(), &context.workers),
        )
    }

    /// Whether `x` is a small constant whose elements all equal `number`.
    pub fn is_all(&self, x: &Val, number: f64) -> bool {
        let values = (1..=SMALL_BROADCAST).contains(&x.count()).then(|| self.known(x)?.to_vec::<f64>().ok());
        values.flatten().is_some_and(|values| values.iter().all(|value| value.to_bits() == number.to_bits()))
    }

    /// What `x` is a broadcast of, or else `x`.
    fn unbroadcast(&self, x: &Val) -> Val {
        let source = self.producer(x).and_then(|it| match (&it.action, &it.inputs[..], &it.outputs[..]) {
            (Action::Map(Function { name: Function::COPY, .. }), [Value::Static(source)], [Value::Static(result)]) => {
                if result.shape == x.shape {
                    Some(source.clone())
                } else {
                    source.reshaped(&[]).ok()
                }
            }
            _ => None,
        });
        source.unwrap_or_else(|| x.clone())
    }

    fn map_to(&mut self, function: Function, operands: &[&Val], shape: &[usize]) -> Result<Val> {
        let expression = expression_of(function, operands, shape)?;
        let (output, cycles) = ([TensorType::new(function.result, shape)], expression.cycles());
        let grows = expression.count > operands.iter().map(|operand| operand.count()).fold(SMALL_BROADCAST, usize::max);
        if self.foldable(operands, &output, cycles).is_none() || (grows && !self.eager) {
            return Ok(self
                .push_static((function.name, Purity::Pure, cycles), Action::Map(function), operands, &output)
                .remove(0));
        }
        let program =
            Program::new(expression, &operands.iter().map(|operand| operand.count()).collect::<SmallVec<[_; 3]>>());
        let run: KernelFn =
            Arc::new(move |inputs, outputs, context| program.run(inputs, outputs, cycles, &context.workers));
        Ok(self.kernels(function.name, operands, &output, cycles, run)?.remove(0))
    }
}

fn common_shape(operands: &[&Val]) -> Result<Shape> {
    operands.iter().try_fold(Shape::new(), |shape, operand| shape::broadcast(&shape, &operand.shape))
}
