//! Instructions.

use std::sync::Arc;

use smallvec::SmallVec;

use super::geometry::Product;
use super::{Effect, Level, Primitive, Value, ValueId};
use crate::context::{Purpose, RuntimeValue};
use crate::error::{Error, Result};
use crate::tensor::{DType, TensorType};
use crate::{bail, ensure};

pub enum Action {
    Compute(Primitive),
    Effect(Effect),
    /// The node is lowered at run time. This is the error that planning gave: its shapes depend on data, or it is
    /// invalid.
    Deferred(Error),
    Callback(Purpose),
    /// Forces its inputs to be computed, and does nothing else.
    Join,
    Case(Box<Case>),
    Loop(Box<Loop>),
    /// Reads a value of the forward loop from the tape. The input is one iteration's row, in which the loop at `level`
    /// recorded `source` in `column`.
    Recall {
        level: Level,
        column: usize,
        source: ValueId,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purity {
    Pure,
    /// It reads a variable, so it may not be moved, but may be dropped if nothing uses it.
    Reads,
    /// It has a side effect, so it may be neither moved nor dropped.
    Acts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Phase {
    Condition,
    #[default]
    Body,
    /// Runs on demand, and at most once in each iteration of its level.
    Lazy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Place {
    pub level: Level,
    pub phase: Phase,
}

/// The graph node that an instruction came from, for errors and profiles.
#[derive(Default)]
pub struct Origin {
    pub node: u32,
    pub inputs: SmallVec<[Value; 2]>,
}

pub struct Instruction {
    /// For display only.
    pub name: &'static str,
    pub action: Action,
    pub inputs: SmallVec<[Value; 2]>,
    pub outputs: SmallVec<[Value; 1]>,
    pub purity: Purity,
    pub place: Place,
    pub origin: Arc<Origin>,
    /// The names of the steps that were fused into this one, itself included; empty if none were.
    pub fused: Vec<&'static str>,
}

/// A conditional. The instruction's input holds the predicates.
pub struct Case {
    /// The default first.
    pub branches: Vec<Branch>,
    /// At most one predicate may be true.
    pub exclusive: bool,
}

/// The branch that `predicates` choose, where 0 is the default and `count` follow it.
pub fn choose_branch(predicates: &RuntimeValue, count: usize, exclusive: bool) -> Result<usize> {
    let RuntimeValue::Tensor(predicates) = predicates else {
        bail!(Value, "a predicate must be a tensor, not {predicates}")
    };
    let found = predicates.tensor_type();
    ensure!(predicates.len() == count, Value, "expected {count} scalar predicates, not {found}");
    let flags = if count == 0 { predicates.clone() } else { predicates.cast(DType::Bool)? };
    let true_ones = || flags.buffer().bytes().iter().enumerate().filter(|&(_, &flag)| flag != 0).map(|(at, _)| at);
    let ambiguous = exclusive && true_ones().count() > 1;
    ensure!(!ambiguous, Value, "more than one predicate is true: {:?}", true_ones().collect::<Vec<_>>());
    Ok(true_ones().next().map_or(0, |at| at + 1))
}

pub struct Branch {
    pub value: Value,
    /// A token that depends on the branch's side effects.
    pub effects: Value,
}

/// Its inputs are the start values, the sequences, the limit and the tape to follow. Its outputs are the final
/// values, the stacked ones, for a backward loop whether it made any iteration, and its own tape.
#[derive(Default)]
pub struct Loop {
    pub level: Level,
    pub variables: Vec<Value>,
    /// This iteration's row of each sequence.
    pub rows: Vec<Value>,
    /// In a backward loop, the tape's row for this iteration.
    pub recalled: Value,
    pub condition: Value,
    pub results: Vec<Value>,
    pub stacked: Vec<Value>,
    /// The declared type of each stacked value, which is needed if the loop runs no iteration.
    pub stacked_types: Vec<DType>,
    /// What each iteration adds to the tape, if a backward loop follows it.
    pub recorded: Option<Vec<Value>>,
    pub product_sums: Vec<ProductSum>,
}

/// A loop variable that nothing reads, and to which each iteration adds the transpose of `a` times `b`. The rows of many
/// iterations make one deep product.
pub struct ProductSum {
    pub variable: usize,
    pub product: Product,
    pub a: Value,
    pub b: Value,
}

impl Instruction {
    pub fn primitive(&self) -> Option<&Primitive> {
        if let Action::Compute(primitive) = &self.action { Some(primitive) } else { None }
    }

    /// Adds to the names that it is shown with.
    pub fn note_fused(&mut self, name: &'static str) {
        if self.fused.is_empty() {
            self.fused.push(self.name);
        }
        self.fused.push(name);
    }

    /// The types of its static inputs, and of its static outputs.
    pub fn types(&self) -> [Vec<TensorType>; 2] {
        let types = |values: &[Value]| values.iter().filter_map(|it| Some(it.as_static()?.tensor_type())).collect();
        [types(&self.inputs), types(&self.outputs)]
    }

    /// Visits the values that it reads when it runs, and those that its branches and iterations end in.
    pub fn for_each_use(&self, visit: &mut impl FnMut(ValueId)) {
        self.inputs.iter().for_each(|input| input.for_each_id(visit));
        match &self.action {
            Action::Case(case) => {
                let ends = case.branches.iter().flat_map(|branch| [&branch.value, &branch.effects]);
                ends.for_each(|end| end.for_each_id(visit));
            }
            Action::Loop(it) => {
                let ends = it.results.iter().chain(&it.stacked).chain(it.recorded.iter().flatten());
                let factors = it.product_sums.iter().flat_map(|sum| [&sum.a, &sum.b]);
                ends.chain(factors).chain([&it.condition]).for_each(|end| end.for_each_id(visit));
            }
            _ => {}
        }
    }

    pub fn for_each_output(&self, visit: &mut impl FnMut(ValueId)) {
        self.outputs.iter().for_each(|output| output.for_each_id(visit));
    }
}
