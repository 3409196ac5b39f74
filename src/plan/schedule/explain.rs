//! A plan's steps, for people.

use super::Step;
use crate::error::ErrorKind;
use crate::graph::NodeId;
use crate::ir::{Action, Phase, Value};

pub struct Description {
    pub node: NodeId,
    pub name: String,
    pub inputs: String,
    pub outputs: String,
    /// The bytes of its results.
    pub bytes: usize,
    /// When it runs, unless that is once in every run.
    pub note: String,
}

impl Step {
    pub fn describe(&self) -> Description {
        let it = &self.instruction;
        let list = |values: &[Value]| values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
        let computes = it.primitive().is_some();
        let deferral = match &it.action {
            Action::Deferred(reason) if reason.kind() == ErrorKind::DependsOnData => {
                format!("shapes found at run time: {reason}")
            }
            Action::Deferred(reason) => format!("may fail: {reason}"),
            _ => String::new(),
        };
        let notes = [
            (it.place.level > 0, "in a loop"),
            (it.place.phase == Phase::Lazy, "if needed"),
            (!deferral.is_empty(), &deferral),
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
