//! The instructions of a plan in the making.

use smallvec::SmallVec;

use crate::builder::ValueInfo;
use crate::constants::Constant;
use crate::ir::{Instruction, StaticTensor, Value, ValueId};

pub struct Listing {
    pub values: Vec<ValueInfo>,
    pub instructions: Vec<Instruction>,
    /// The number of levels: one for the run, and one for each loop.
    pub levels: usize,
    pub feeds: Vec<Value>,
    pub fetches: Vec<Value>,
}

impl Listing {
    pub fn constant(&self, value: &Value) -> Option<&Constant> {
        self.values[value.id()? as usize].constant.as_ref()
    }

    /// Adds a static value.
    pub fn add_value(&mut self, info: ValueInfo, shape: &[usize]) -> Value {
        let (dtype, _) = info.storage.expect("a static value has a type");
        let id = self.values.len() as ValueId;
        self.values.push(info);
        StaticTensor { id, dtype, shape: shape.into() }.into()
    }

    /// Removes the instructions at the positions that are marked.
    pub fn remove(&mut self, marked: &[bool]) {
        let mut marked = marked.iter();
        self.instructions.retain(|_| marked.next() == Some(&false));
    }

    /// For each value, the positions of the instructions that use it, in order.
    pub fn users(&self) -> Vec<SmallVec<[u32; 2]>> {
        let mut users = vec![SmallVec::new(); self.values.len()];
        for (position, instruction) in self.instructions.iter().enumerate() {
            instruction.for_each_use(&mut |id| users[id as usize].push(position as u32));
        }
        users
    }

    /// For each value, the position of the instruction that computes it.
    pub fn producers(&self) -> Vec<Option<u32>> {
        let mut producers = vec![None; self.values.len()];
        for (position, instruction) in self.instructions.iter().enumerate() {
            instruction.for_each_output(&mut |id| producers[id as usize] = Some(position as u32));
        }
        producers
    }
}
