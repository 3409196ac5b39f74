//! An instruction as the executor wants it: with its code, its slots, and the lazy steps that it needs.

use super::Code;
use crate::context::Purpose;
use crate::cpu::elementwise::{Machine, Register};
use crate::ir::{Action, Effect, Instruction, ValueId};
use crate::tensor::DType;

#[derive(Debug, Clone, Copy)]
pub enum Slot {
    Buffer(u32),
    Dynamic(u32),
}

impl Slot {
    pub fn number(self) -> u32 {
        let (Self::Buffer(number) | Self::Dynamic(number)) = self;
        number
    }
}

pub struct Output {
    pub slot: u32,
    pub dtype: DType,
    pub count: usize,
}

pub struct Step {
    /// Boxed, as it is large and a kernel runs without it.
    pub instruction: Box<Instruction>,
    pub code: Code,
    /// An estimate of its work.
    pub cycles: usize,
    /// Whether it multiplies packed or quantized weights by a single row, outside any loop.
    pub streams_weights: bool,
    /// The slots of its static inputs and outputs.
    pub inputs: Box<[u32]>,
    pub outputs: Box<[Output]>,
    /// The lazy steps that compute its inputs.
    pub needs: Box<[u32]>,
    pub release: Box<[Slot]>,
    /// For a `case`, the lazy step that each branch ends in.
    pub branches: Box<[u32]>,
    /// For a loop, whether each variable may swap buffers with its result instead of sharing one.
    pub swaps: Box<[bool]>,
    pub scalar_loop: Option<Box<ScalarLoop>>,
}

impl Step {
    pub fn calls_ruby(&self) -> bool {
        matches!(self.code, Code::Callback(..))
    }

    /// Whether it does work of its own, that a plan's description or a profile should show.
    pub fn does_work(&self) -> bool {
        !matches!(
            self.instruction.action,
            Action::Join | Action::Recall { .. } | Action::Effect(Effect::Read(_)) | Action::Callback(Purpose::Observe)
        )
    }
}

#[derive(Clone, Default)]
pub struct Lists {
    pub condition: Vec<u32>,
    pub body: Vec<u32>,
}

pub struct ScalarLoop {
    pub machine: Machine,
    /// The values to put in registers first. The loop's variables lead, and are taken out again at the end.
    pub loads: Vec<(ValueId, Register)>,
    /// Lazy steps outside the loop that it reads. The executor interprets the loop until they have all run.
    pub waits_for: Vec<u32>,
}
