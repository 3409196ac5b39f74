//! What a plan is made for.

use smallvec::SmallVec;

use crate::context::{Numerics, RuntimeValue};
use crate::graph::NodeId;
use crate::ir::Passes;
use crate::tensor::{DType, Tensor, TensorType};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Feed {
    Tensor(TensorType),
    /// A tensor of this type, but for a length that is added along `axis`. All growing feeds of a run add the same.
    Growing {
        least: TensorType,
        axis: usize,
    },
    /// One boolean, as a scalar or a vector. It usually chooses a branch, so each value gets a plan of its own.
    Flag {
        value: bool,
        rank: usize,
    },
    /// Another node's result.
    Node(NodeId),
}

impl Feed {
    /// What a plan must know of a tensor. Only one that folds constants gains by knowing a flag.
    pub fn of(tensor: &Tensor, growing_axis: Option<usize>, passes: Passes) -> Self {
        let rank = tensor.shape().len();
        if let Some(axis) = growing_axis.filter(|&axis| axis < rank) {
            return Self::Growing { least: tensor.tensor_type(), axis };
        }
        if tensor.dtype() == DType::Bool && tensor.len() == 1 && rank <= 1 && passes.fold {
            return Self::Flag { value: tensor.buffer().bytes()[0] != 0, rank };
        }
        Self::Tensor(tensor.tensor_type())
    }
}

/// Everything that a plan depends on, but for the types of variables.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Request {
    pub fetches: SmallVec<[NodeId; 4]>,
    pub feeds: SmallVec<[(NodeId, Feed); 2]>,
    pub numerics: Numerics,
    pub passes: Passes,
    /// Show Ruby every node's result.
    pub observe: bool,
}

impl Request {
    /// Drops the length that the growing feeds have in common, so that runs at every length share a plan. A first run,
    /// with its empty cache, gets an exact plan.
    pub fn drop_common_length(&mut self) {
        let length = |(_, feed): &(NodeId, Feed)| match feed {
            Feed::Growing { least, axis } => Some(least.shape[*axis]),
            _ => None,
        };
        match self.feeds.iter().filter_map(length).min() {
            None => {}
            Some(0) => *self = self.at_length(0),
            Some(common) => {
                for (_, feed) in &mut self.feeds {
                    if let Feed::Growing { least, axis } = feed {
                        least.shape[*axis] -= common;
                    }
                }
            }
        }
    }

    pub fn grows(&self) -> bool {
        self.feeds.iter().any(|(_, feed)| matches!(feed, Feed::Growing { .. }))
    }

    /// The exact request in which the growing feeds have this much added.
    pub fn at_length(&self, added: usize) -> Self {
        let mut exact = self.clone();
        for (_, feed) in &mut exact.feeds {
            if let Feed::Growing { least, axis } = feed {
                least.shape[*axis] += added;
                *feed = Feed::Tensor(least.clone());
            }
        }
        exact
    }

    /// The length that these values add to the growing feeds.
    pub fn added_length(&self, values: &[RuntimeValue]) -> Option<usize> {
        self.feeds.iter().zip(values).find_map(|pair| match pair {
            ((_, Feed::Growing { least, axis }), RuntimeValue::Tensor(fed)) => {
                Some(fed.shape()[*axis] - least.shape[*axis])
            }
            _ => None,
        })
    }
}
