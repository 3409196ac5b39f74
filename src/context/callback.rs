//! Calls back to the program that owns the graph.

use std::fmt;
use std::sync::Arc;

use crate::error::Result;
use crate::tensor::Tensor;

/// A node's result at run time.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum RuntimeValue {
    #[default]
    Nil,
    Tensor(Tensor),
    Tuple(Arc<[RuntimeValue]>),
}

impl fmt::Display for RuntimeValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("nil"),
            Self::Tensor(tensor) => tensor.tensor_type().fmt(f),
            Self::Tuple(items) => write!(f, "{} outputs", items.len()),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Ruby runs the node: it is placed there, or it prints or uses a file.
    Run,
    /// Ruby is shown a node's result, and then its inputs.
    Observe,
}

pub trait Callback: Sync {
    fn call(&self, purpose: Purpose, node: u32, arguments: Vec<RuntimeValue>) -> Result<RuntimeValue>;
}
