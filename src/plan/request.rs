//! What a plan is made for.

use smallvec::SmallVec;

use crate::context::Numerics;
use crate::graph::NodeId;
use crate::ir::Passes;
use crate::tensor::TensorType;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Feed {
    Tensor(TensorType),
    /// A boolean scalar. It usually chooses a branch, so each value gets a plan of its own.
    Flag(bool),
    /// Another node's result.
    Node(NodeId),
}

/// Everything that a plan depends on, but for the types of variables.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Request {
    pub fetches: SmallVec<[NodeId; 4]>,
    pub feeds: SmallVec<[(NodeId, Feed); 3]>,
    pub numerics: Numerics,
    pub passes: Passes,
    /// Show Ruby every node's result.
    pub observe: bool,
}
