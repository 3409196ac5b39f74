//! A plan's steps, for people.

use super::Step;
use crate::graph::NodeId;
use crate::ir::{Action, Phase, Value};

pub struct Description {
    pub node: NodeId,
    pub name: String,
    pub inputs: String,
    pub outputs: String,
    /// What it writes to buffers of its own.
    pub bytes: usize,
    /// When it runs, unless that is once in every run.
    pub note: String,
}

impl Step {
    pub fn describe(&self) -> Description {
        let it = &self.instruction;
        let list = |values: &[Value]| values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
        let computes = matches!(it.action, Action::Program(_) | Action::Kernel(..));
        let notes = [
            (it.place.level > 0, "in a loop"),
            (it.place.phase == Phase::Lazy, "if needed"),
            (matches!(it.action, Action::Dynamic(_)) && !self.calls_host(), "shapes found at run time"),
            (self.scalar_loop.is_some(), "in registers"),
        ];
        Description {
            node: it.origin.node,
            name: if it.fused.is_empty() { it.name.into() } else { it.fused.join("+") },
            inputs: list(&it.inputs),
            outputs: if matches!(it.action, Action::Effect(_)) && self.outputs.is_empty() {
                String::new()
            } else {
                list(&it.outputs)
            },
            bytes: self.outputs.iter().filter(|_| computes).map(|output| output.count * output.dtype.width()).sum(),
            note: notes.iter().filter(|note| note.0).map(|note| note.1).collect::<Vec<_>>().join(", "),
        }
    }
}
