//! Elementwise functions of some inputs, and of each other.

use smallvec::SmallVec;

use super::{Access, Function};
use crate::tensor::DType;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operand {
    Input(usize),
    Term(usize),
}

#[derive(Clone)]
pub struct Term {
    pub function: Function,
    pub operands: SmallVec<[Operand; 3]>,
}

/// Functions of the inputs and of earlier terms, each over `count` elements.
#[derive(Clone, Default)]
pub struct Expression {
    pub count: usize,
    pub inputs: Vec<(DType, Access)>,
    pub terms: Vec<Term>,
    /// The terms that are kept, each at most once.
    pub outputs: Vec<usize>,
}

impl Expression {
    pub fn cycles(&self) -> usize {
        let streams = self.inputs.iter().filter(|(_, access)| *access != Access::Repeated).count() + self.outputs.len();
        let cost = 2 * streams + self.terms.iter().map(|term| term.function.cost).sum::<usize>();
        self.count.saturating_mul(cost * self.widest().max(4) / 4) / 8
    }

    pub(super) fn widest(&self) -> usize {
        let types = self.inputs.iter().map(|input| input.0).chain(self.terms.iter().map(|term| term.function.result));
        types.map(DType::width).max().unwrap_or(1)
    }
}
