//! Binds an instruction to the CPU back end.

use std::sync::Arc;

use crate::context::Purpose;
use crate::cpu::{self, EffectFn, KernelFn};
use crate::error::Result;
use crate::graph::{Graph, Node};
use crate::ir::{Action, Instruction};
use crate::tensor::DType;

pub enum Code {
    Kernel(KernelFn),
    /// A kernel whose first output starts as its last input.
    InPlace(KernelFn),
    Effect(EffectFn),
    Deferred(Arc<Node>),
    /// A call to Ruby, with the declared type of its result.
    Callback(Purpose, Option<DType>),
    /// The executor follows the instruction itself.
    Control,
}

impl Code {
    /// The instruction's code, and an estimate of its cycles, which is `usize::MAX` if they depend on data.
    pub(super) fn bind(instruction: &Instruction, graph: &Graph) -> Result<(Self, usize)> {
        let ([inputs, outputs], node) = (instruction.types(), || graph.node(instruction.origin.node));
        Ok(match &instruction.action {
            Action::Compute(primitive) => {
                let (run, cycles) = cpu::bind(primitive, &inputs, &outputs)?;
                // However simple the work, its results must be written.
                let cycles = outputs.iter().fold(cycles, |cycles, output| cycles.max(output.bytes() / 8));
                (if primitive.is_in_place() { Self::InPlace(run) } else { Self::Kernel(run) }, cycles)
            }
            Action::Effect(effect) => {
                let (run, cycles) = cpu::bind_effect(effect, &inputs, outputs.first());
                (Self::Effect(run), cycles)
            }
            Action::Deferred(_) => (Self::Deferred(node().clone()), usize::MAX),
            Action::Callback(purpose) => (Self::Callback(*purpose, node().options().declared()), usize::MAX),
            Action::Loop(_) => (Self::Control, usize::MAX),
            Action::Case(_) | Action::Join | Action::Recall { .. } => (Self::Control, 0),
        })
    }
}
