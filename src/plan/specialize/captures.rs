//! The parts of a loop node.

use std::sync::Arc;

use crate::context::Variable;
use crate::error::Result;
use crate::graph::{Node, NodeId};
use crate::{ensure, error};

/// A loop node's inputs, sorted by role, and the outer nodes and variables that its body uses and assigns.
pub(super) struct Captures {
    pub variables: usize,
    pub sequences: usize,
    pub limit: Option<usize>,
    pub condition: Option<NodeId>,
    pub forward: Option<NodeId>,
    /// The results, then the stacked values.
    pub ends: Vec<NodeId>,
    pub parameters: Vec<NodeId>,
    pub assigned: Vec<Arc<Variable>>,
}

impl Captures {
    pub fn parse(node: &Node) -> Result<Self> {
        let malformed = || error!(Value, "its inputs and options do not fit together");
        let [variables, sequences, stacked] =
            ["carried", "sequences", "stacked"].map(|name| node.options().count(name));
        let (variables, sequences, stacked, control) =
            (variables?, sequences?, stacked?, node.options().text("control"));
        let inputs: Vec<NodeId> = node.inputs.iter().copied().collect::<Option<_>>().ok_or_else(malformed)?;
        let (limited, controlled) = (node.options().flag("limit"), matches!(control, Some("condition" | "forward")));
        ensure!(variables.max(sequences).max(stacked) <= inputs.len(), Value, "{}", malformed());
        let ends = variables + sequences + usize::from(limited) + usize::from(controlled);
        ensure!(inputs.len() == ends + 2 * variables + stacked + sequences, Value, "{}", malformed());
        Ok(Self {
            variables,
            sequences,
            limit: limited.then_some(variables + sequences),
            condition: (control == Some("condition")).then(|| inputs[ends - 1]),
            forward: (control == Some("forward")).then(|| inputs[ends - 1]),
            ends: inputs[ends..ends + variables + stacked].to_vec(),
            parameters: inputs[ends + variables + stacked..].to_vec(),
            assigned: Vec::new(),
        })
    }
}
