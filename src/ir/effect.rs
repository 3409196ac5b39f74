//! Operations that use a variable, a random stream or other ranks, or check something. They are never folded, merged or moved.

use std::sync::Arc;

use super::Expression;
use crate::context::Variable;
use crate::context::random::Seed;
use crate::context::world::Collective;
use crate::tensor::{DType, TensorType};

#[derive(Debug, Clone)]
pub enum Effect {
    Read(Planned),
    Assign(Arc<Variable>),
    /// Sets a variable to an expression of itself and the input, under its lock, so that no thread's update is lost.
    Adjust(Planned, Expression),
    /// Overwrites rows of a variable in place. The inputs are their indices and their values.
    SetRows(Planned),
    Update(Update),
    Random {
        distribution: Distribution,
        seed: Option<Seed>,
    },
    /// Draws classes from each row of logits.
    Multinomial {
        seed: Option<Seed>,
    },
    /// Draws classes below `range` with Zipf's law, and appends how many draws that took.
    Candidates {
        range: usize,
        unique: bool,
        seed: Option<Seed>,
    },
    /// Starts a collective on the input, and gives a ticket.
    Send(Collective),
    /// Waits for the result of the collective whose ticket is the input.
    Receive,
    /// Fails unless every element of the input is true.
    Assert {
        message: String,
    },
}

/// A variable, and the type that the plan takes it to have.
#[derive(Debug, Clone)]
pub struct Planned {
    pub variable: Arc<Variable>,
    pub tensor_type: TensorType,
}

/// An optimizer's step, in place. Its inputs are the settings and then the gradient, all in the arithmetic type.
#[derive(Debug, Clone)]
pub struct Update {
    pub optimizer: Optimizer,
    /// The variable and its slots, each with the element type that it will have. Those of float16 have float32 slots.
    pub targets: Vec<(Planned, DType)>,
    pub gradient: Gradient,
    /// Rows of this length are left alone, with their slots, where their gradient is all zeros.
    pub lazy_rows: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Gradient {
    Dense,
    /// A sum of scattered rows, with the row length of each term. A term is two inputs: its rows and their indices.
    Rows(Vec<usize>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Optimizer {
    GradientDescent,
    Momentum,
    Nesterov,
    Adagrad,
    Adadelta,
    Adam,
    AdamW,
    RmsProp,
    CenteredRmsProp,
}

impl Optimizer {
    /// Whether a step with a gradient of zero changes nothing.
    pub fn rests_at_zero(self) -> bool {
        matches!(self, Self::GradientDescent | Self::Adagrad)
    }

    /// Its names with a dense gradient and with a sparse one, and how many variables and settings it takes.
    pub const fn signature(self) -> ([&'static str; 2], usize, usize) {
        match self {
            Self::GradientDescent => (["gradient_descent", "sparse_gradient_descent"], 1, 1),
            Self::Momentum | Self::Nesterov => (["momentum", "sparse_momentum"], 2, 2),
            Self::Adagrad => (["adagrad", "sparse_adagrad"], 2, 1),
            Self::Adadelta => (["adadelta", "sparse_adadelta"], 3, 3),
            Self::Adam => (["adam", "sparse_adam"], 3, 6),
            Self::AdamW => (["adam_w", "sparse_adam_w"], 3, 7),
            Self::RmsProp => (["rms_prop", "sparse_rms_prop"], 3, 4),
            Self::CenteredRmsProp => (["rms_prop", "sparse_rms_prop"], 4, 4),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Distribution {
    Uniform {
        low: f64,
        high: f64,
    },
    /// Integers from 0 up to, but not including, this.
    Below(u128),
    Normal {
        mean: f64,
        deviation: f64,
        truncation: Truncation,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Truncation {
    None,
    TwoDeviations,
}
