//! Instructions.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Level, Value, ValueId};
use crate::context::{Context, Datum};
use crate::cpu::elementwise::{Function, Program};
use crate::error::Result;
use crate::tensor::{Buffer, Shape};

/// Fills buffers that it is handed. It knows its shapes already, and depends on its inputs alone.
pub type KernelFn = Arc<dyn Fn(&[&Buffer], &mut [Buffer], &Context) -> Result<()> + Send + Sync>;

/// Uses a variable or a random stream, or checks something. It may hand back a buffer that others share.
pub type EffectFn = Box<dyn Fn(&[&Buffer], &Context) -> Result<Option<Buffer>> + Send + Sync>;

/// Works out its types and shapes each time that it runs.
pub type DynamicFn = Box<dyn Fn(Vec<Datum>, &Context) -> Result<Datum> + Send + Sync>;

/// Tells from the predicates which branch runs.
pub type ChooseFn = Box<dyn Fn(&Datum) -> Result<usize> + Send + Sync>;

pub enum Action {
    /// An elementwise function of inputs that are broadcast to the output's shape. Plans turn these into programs.
    Map(Function),
    Program(Program),
    Kernel(KernelFn, Form),
    Effect(EffectFn),
    Dynamic(DynamicFn),
    /// Does nothing, once its inputs are computed.
    Join,
    Case(Box<Case>),
    Loop(Box<Loop>),
    /// Takes from its input, one pass's row of a tape, the value `source` that the loop at `level` recorded in `column`.
    Recall {
        level: Level,
        column: usize,
        source: ValueId,
    },
}

/// What passes and other ops may know of a kernel.
#[derive(Clone, Default)]
pub enum Form {
    #[default]
    Opaque,
    /// The input, seen in `shape`, with its last two axes swapped.
    Transpose { shape: Shape },
    /// Sums input 0 into zeros at the indices in input 1, in rows of `row` if they index the first axis. `adding` sums
    /// into whatever its output holds.
    Scatter { row: Option<usize>, adding: KernelFn },
    /// Its output starts as its last input, which nothing else reads.
    InPlace,
    /// Adds input 2, if there is one, to each row of `columns` results. `with_relu` also clamps them.
    Linear { columns: usize, with_relu: KernelFn },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purity {
    Pure,
    /// Must run where it stands, if anything needs it.
    Reads,
    /// Must run where it stands.
    Acts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Phase {
    Condition,
    #[default]
    Body,
    /// Runs when something that runs needs it, at most once in a pass of its level.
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
    pub inputs: Vec<Value>,
}

pub struct Instruction {
    pub name: &'static str,
    pub action: Action,
    pub inputs: SmallVec<[Value; 2]>,
    pub outputs: SmallVec<[Value; 1]>,
    pub purity: Purity,
    pub place: Place,
    pub cycles: usize,
    pub origin: Arc<Origin>,
    /// The names of the steps that were fused into this one, itself included; empty if none were.
    pub fused: Vec<&'static str>,
}

/// Its input holds the predicates.
pub struct Case {
    /// The default first.
    pub branches: Vec<Branch>,
    pub choose: ChooseFn,
}

pub struct Branch {
    pub value: Value,
    /// Stands for the branch's effects.
    pub effects: Value,
}

/// Its inputs are the start values, the sequences, the limit and the tape to follow. Its outputs are the final
/// values, the stacked ones, for a backward loop whether it made any iteration, and its own tape.
#[derive(Default)]
pub struct Loop {
    pub level: Level,
    pub variables: Vec<Value>,
    /// This pass's row of each sequence.
    pub rows: Vec<Value>,
    /// In a backward loop, the tape's row for this pass.
    pub recalled: Value,
    pub condition: Value,
    pub results: Vec<Value>,
    pub stacked: Vec<Value>,
    /// What each pass adds to the tape, if a backward loop follows it.
    pub recorded: Option<Vec<Value>>,
}

impl Instruction {
    /// Visits the values that it reads when it runs, and those that its branches and passes end in.
    pub fn for_each_use(&self, visit: &mut impl FnMut(ValueId)) {
        self.inputs.iter().for_each(|input| input.for_each_id(visit));
        match &self.action {
            Action::Case(case) => {
                let ends = case.branches.iter().flat_map(|branch| [&branch.value, &branch.effects]);
                ends.for_each(|end| end.for_each_id(visit));
            }
            Action::Loop(it) => {
                let ends = it.results.iter().chain(&it.stacked).chain(it.recorded.iter().flatten());
                ends.chain([&it.condition]).for_each(|end| end.for_each_id(visit));
            }
            _ => {}
        }
    }

    pub fn for_each_output(&self, visit: &mut impl FnMut(ValueId)) {
        self.outputs.iter().for_each(|output| output.for_each_id(visit));
    }
}
