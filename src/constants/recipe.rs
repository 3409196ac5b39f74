//! How a weight is computed from other constants.

use std::sync::Arc;

use super::{Constant, Weight};
use crate::context::{Context, Numerics};
use crate::cpu;
use crate::error::Result;
use crate::ir::{Function, Primitive};
use crate::tensor::{Buffer, DType, TensorType};

/// Evaluation recurses, and keeps no intermediate result, so the tree of recipes behind a weight is bounded.
const MOST_STEPS: usize = 64;

#[derive(Debug, PartialEq)]
pub struct Recipe {
    pub primitive: Primitive,
    pub inputs: Vec<Constant>,
    pub input_types: Vec<TensorType>,
    pub output: TensorType,
    /// They decide whether subnormal results are flushed to zero.
    pub numerics: Numerics,
}

impl Recipe {
    /// The weight that it describes, which is computed only when it is read. Equal recipes give the same weight.
    /// `None` if no input is a weight, or if it takes too many steps.
    pub fn into_constant(self) -> Option<Constant> {
        let source = self.weights().next()?.clone();
        (self.steps() <= MOST_STEPS).then(|| source.derive(self).into())
    }

    /// Its input, if all that it does is to widen that from float16 or bfloat16 to float32.
    pub(super) fn widened_input(&self) -> Option<&Constant> {
        let widens = self.primitive == Primitive::Map(Function::cast(DType::F16, DType::F32));
        (widens || self.primitive == Primitive::WidenBFloat16).then(|| &self.inputs[0])
    }

    pub(super) fn steps(&self) -> usize {
        1 + self.weights().map(|weight| weight.steps()).sum::<usize>()
    }

    pub(super) fn evaluate(&self) -> Result<Buffer> {
        let inputs = self.inputs.iter().map(Constant::read).collect::<Result<Vec<_>>>()?;
        let inputs = Vec::from_iter(&inputs);
        cpu::evaluate(&self.primitive, &inputs, &self.input_types, &self.output, &Context::detached(self.numerics))
    }

    fn weights(&self) -> impl Iterator<Item = &Arc<Weight>> {
        self.inputs.iter().filter_map(Constant::weight)
    }
}
