//! Turns part of a graph into a plan for given feed types: one file per pass.

mod buffers;
mod epilogue;
mod explain;
mod fuse;
mod loops;
mod lower;
mod prune;
mod recall;
mod scalar_loop;
mod specialize;
mod steps;

use std::sync::Arc;

use smallvec::SmallVec;

pub use explain::Description;
pub use loops::check_carried;
pub use scalar_loop::ScalarLoop;
pub use steps::{Lists, Output, Slot, Step};

use crate::context::{Context, Numerics, Variable};
use crate::error::Result;
use crate::graph::{Graph, NodeId};
use crate::ir::{Action, Instruction, Level, Passes, Phase, Purity, Value, ValueInfo};
use crate::system::FloatMode;
use crate::tensor::{Buffer, TensorType};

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
    /// Show the host every node's result.
    pub observe: bool,
}

/// Immutable, and shared by all of its runs.
pub struct Plan {
    pub steps: Vec<Step>,
    /// The steps that always run, for each level.
    pub lists: Vec<Lists>,
    /// Each value's slot: among the buffers if it is static, among the data if it is dynamic.
    pub slots: Vec<u32>,
    /// For each value, its level, and the step that computes it if that is lazy.
    pub levels: Vec<Level>,
    pub lazy_producers: Vec<Option<u32>>,
    pub buffer_slots: usize,
    pub data_slots: usize,
    pub constants: Vec<(u32, Buffer)>,
    /// Slots that may still be full when the run ends, and must not stay so.
    pub leftovers: Vec<Slot>,
    /// For each of the request's feeds, the value that it fills, or nil.
    pub feeds: Vec<Value>,
    pub fetches: Vec<Value>,
    /// An estimate of its work, or `usize::MAX` if it loops, calls the host or depends on data.
    pub cycles: usize,
    /// The variables that it writes, in an order that all plans share. None if it calls the host, which may start
    /// another run.
    pub claims: Vec<Arc<Variable>>,
    /// It computes a variable from that variable's old value, so another run's write meanwhile would be lost.
    pub exclusive: bool,
    pub peak_bytes: usize,
    pub variable_bytes: usize,
    layouts: Vec<(Arc<Variable>, u64)>,
}

impl Plan {
    pub fn new(graph: &Graph, request: &Request) -> Result<Self> {
        let _mode = FloatMode::flushing(request.numerics == Numerics::TensorFlow);
        let context = Context::detached(request.numerics);
        let specialize::Specialized { values, mut instructions, variables, levels, feeds, fetches } =
            specialize::specialize(graph, request, &context)?;
        if request.passes.prune {
            prune::prune(&mut instructions, values.len(), levels);
        }
        if request.passes.fuse {
            epilogue::fuse(&mut instructions, &values);
        }
        let instructions = fuse::fuse(instructions, values.len(), request.passes.fuse)?;
        let assignment = buffers::assign(&instructions, &values, levels, (&feeds, &fetches), request.passes.reuse);
        let cycles = instructions.iter().fold(0usize, |sum, instruction| match instruction.action {
            Action::Dynamic(_) | Action::Loop(_) => usize::MAX,
            _ => {
                // However simple the work, its results must be written.
                let mut cycles = instruction.cycles;
                if instruction.purity == Purity::Pure {
                    instruction.for_each_output(&mut |id| cycles = cycles.max(values[id as usize].bytes() / 8));
                }
                sum.saturating_add(cycles).saturating_add(100)
            }
        });
        let is_lazy = |&at: &u32| instructions[at as usize].place.phase == Phase::Lazy;
        let lazy_producers = producers(&instructions, &values).into_iter().map(|at| at.filter(is_lazy)).collect();
        let (steps, lists) = steps::schedule(instructions, &values, &assignment, levels, request.passes.fuse);
        let exclusive = variables.iter().any(|it| it.assigned && it.read);
        let claimed = !steps.iter().any(Step::calls_host);
        let mut claims: Vec<_> =
            variables.iter().filter(|it| claimed && it.writes > 0).map(|it| it.variable.clone()).collect();
        claims.sort_unstable_by_key(Arc::as_ptr);
        Ok(Self {
            steps,
            lists,
            slots: assignment.slots,
            levels: values.iter().map(|value| value.level).collect(),
            lazy_producers,
            buffer_slots: assignment.buffer_slots,
            data_slots: assignment.data_slots,
            constants: assignment.constants,
            leftovers: assignment.leftovers,
            feeds,
            fetches,
            cycles,
            claims,
            exclusive,
            peak_bytes: assignment.peak_bytes,
            variable_bytes: variables.iter().filter_map(|it| it.initial.as_ref()).map(TensorType::bytes).sum(),
            layouts: variables.into_iter().map(|it| (it.variable, it.layout)).collect(),
        })
    }

    /// Whether every variable still has the type that it was planned for.
    pub fn is_current(&self) -> bool {
        self.layouts.iter().all(|(variable, layout)| variable.layout() == *layout)
    }
}

/// For each value, the positions of the instructions that use it, in order.
fn users(instructions: &[Instruction], values: usize) -> Vec<SmallVec<[u32; 2]>> {
    let mut users = vec![SmallVec::new(); values];
    for (position, instruction) in instructions.iter().enumerate() {
        instruction.for_each_use(&mut |id| users[id as usize].push(position as u32));
    }
    users
}

/// For each value, the position of the instruction that computes it.
fn producers(instructions: &[Instruction], values: &[ValueInfo]) -> Vec<Option<u32>> {
    let mut producers = vec![None; values.len()];
    for (position, instruction) in instructions.iter().enumerate() {
        instruction.for_each_output(&mut |id| producers[id as usize] = Some(position as u32));
    }
    producers
}
