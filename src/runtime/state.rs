//! The state of one run.

use super::deferred::Lowerings;
use crate::context::RuntimeValue;
use crate::error::Result;
use crate::ir::Value;
use crate::plan::{Plan, Slot};
use crate::tensor::{Buffer, Tensor};
use crate::{bail, ensure};

pub(super) struct RunState {
    pub buffers: Vec<Option<Buffer>>,
    pub data: Vec<RuntimeValue>,
    /// For each level, the number of its current iteration. No two iterations of any level have the same.
    pub iterations: Vec<u64>,
    pub clock: u64,
    /// For each lazy step, the iteration in which it last ran.
    pub done: Vec<u64>,
    /// Lazy work that is waiting, last first.
    pub agenda: Vec<Work>,
    pub lowerings: Lowerings,
}

#[derive(Clone, Copy)]
pub(super) enum Work {
    /// Runs what a step needs and then the step, unless it has run.
    Visit(u32),
    Run(u32),
    /// Gives a `case` the value of the branch that it chose.
    Conclude {
        step: u32,
        branch: u32,
    },
}

impl RunState {
    pub fn new(plan: &Plan) -> Self {
        let mut buffers = vec![None; plan.buffer_slots];
        plan.constants.iter().for_each(|(slot, constant)| buffers[*slot as usize] = Some(constant.clone()));
        let (data, iterations) = (vec![RuntimeValue::Nil; plan.data_slots], vec![0; plan.lists.len()]);
        Self {
            buffers,
            data,
            iterations,
            clock: 0,
            done: vec![0; plan.steps.len()],
            agenda: Vec::new(),
            lowerings: Lowerings::default(),
        }
    }

    /// A value that was not computed, as its branch was not taken, is nil or stale.
    pub fn load(&self, plan: &Plan, value: &Value) -> RuntimeValue {
        match value {
            Value::Nil => RuntimeValue::Nil,
            Value::Static(val) => {
                let buffer = self.buffers[plan.slots[val.id as usize] as usize].clone();
                buffer
                    .and_then(|buffer| Tensor::new(&val.shape, buffer).ok())
                    .map_or(RuntimeValue::Nil, RuntimeValue::Tensor)
            }
            Value::Tuple(items) => RuntimeValue::Tuple(items.iter().map(|item| self.load(plan, item)).collect()),
            Value::Dynamic(id) => self.data[plan.slots[*id as usize] as usize].clone(),
        }
    }

    pub fn store(&mut self, plan: &Plan, value: &Value, runtime_value: RuntimeValue) -> Result<()> {
        match (value, runtime_value) {
            (Value::Nil, _) => {}
            (Value::Dynamic(id), runtime_value) => self.data[plan.slots[*id as usize] as usize] = runtime_value,
            (Value::Static(val), RuntimeValue::Tensor(tensor)) => {
                ensure!(
                    tensor.dtype() == val.dtype && tensor.len() == val.count(),
                    Execution,
                    "expected {value}, not {}",
                    tensor.tensor_type()
                );
                self.buffers[plan.slots[val.id as usize] as usize] = Some(tensor.into_buffer());
            }
            (_, runtime_value) => bail!(Execution, "expected {value}, not {runtime_value}"),
        }
        Ok(())
    }

    /// Undoes every store since `load` gave this runtime_value, which is nil if the slot was empty.
    pub fn put_back(&mut self, plan: &Plan, value: &Value, runtime_value: RuntimeValue) {
        let Some(slot) = value.id().map(|id| plan.slots[id as usize] as usize) else { return };
        match (value, runtime_value) {
            (Value::Dynamic(_), runtime_value) => self.data[slot] = runtime_value,
            (_, RuntimeValue::Tensor(tensor)) => self.buffers[slot] = Some(tensor.into_buffer()),
            _ => self.buffers[slot] = None,
        }
    }

    #[inline]
    pub fn release(&mut self, slots: &[Slot]) {
        for slot in slots {
            match *slot {
                Slot::Buffer(number) => self.buffers[number as usize] = None,
                Slot::Dynamic(number) => self.data[number as usize] = RuntimeValue::Nil,
            }
        }
    }
}
