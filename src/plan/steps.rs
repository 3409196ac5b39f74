//! Instructions as the executor wants them: with their slots, and with the lazy steps that they need.

use super::buffers::Assignment;
use super::{ScalarLoop, scalar_loop};
use crate::ir::{Action, Instruction, Phase, Value, ValueInfo};
use crate::tensor::DType;

/// The names of the steps that call the host.
pub(super) const HOST: &str = "ruby";
pub(super) const OBSERVE: &str = "observe";

#[derive(Debug, Clone, Copy)]
pub enum Slot {
    Buffer(u32),
    Datum(u32),
}

impl Slot {
    pub fn number(self) -> u32 {
        let (Self::Buffer(number) | Self::Datum(number)) = self;
        number
    }
}

pub struct Output {
    pub slot: u32,
    pub dtype: DType,
    pub count: usize,
}

pub struct Step {
    pub instruction: Instruction,
    /// The slots of its static inputs and outputs.
    pub inputs: Box<[u32]>,
    pub outputs: Box<[Output]>,
    /// The lazy steps that compute its inputs.
    pub needs: Box<[u32]>,
    pub release: Box<[Slot]>,
    /// For a `case`, the lazy step that each branch ends in.
    pub branches: Box<[u32]>,
    /// For a loop, whether each variable may trade buffers with its result instead of sharing one.
    pub trades: Box<[bool]>,
    pub scalar_loop: Option<Box<ScalarLoop>>,
}

impl Step {
    pub fn calls_host(&self) -> bool {
        [HOST, OBSERVE].contains(&self.instruction.name)
    }

    /// Whether it does work of its own, that a plan's description or a profile should show.
    pub fn does_work(&self) -> bool {
        !matches!(self.instruction.action, Action::Join | Action::Recall { .. })
            && !["read", OBSERVE].contains(&self.instruction.name)
    }
}

#[derive(Clone, Default)]
pub struct Lists {
    pub condition: Vec<u32>,
    pub body: Vec<u32>,
}

pub(super) fn schedule(
    instructions: Vec<Instruction>,
    values: &[ValueInfo],
    assignment: &Assignment,
    levels: usize,
    scalar_loops: bool,
) -> (Vec<Step>, Vec<Lists>) {
    let producers = super::producers(&instructions, values);
    let (mut steps, mut lists) = (Vec::<Step>::with_capacity(instructions.len()), vec![Lists::default(); levels]);
    for (position, instruction) in instructions.into_iter().enumerate() {
        let lazy_producers = |of: &mut dyn Iterator<Item = &Value>| {
            let mut found = Vec::new();
            of.for_each(|value| value.for_each_id(&mut |id| found.extend(producers[id as usize])));
            found.retain(|&step| steps[step as usize].instruction.place.phase == Phase::Lazy);
            found.into_boxed_slice()
        };
        let output = |val: &crate::ir::Val| Output {
            slot: assignment.slots[val.id as usize],
            dtype: val.dtype,
            count: val.count(),
        };
        let mut step = Step {
            inputs: instruction
                .inputs
                .iter()
                .filter_map(Value::as_static)
                .map(|val| assignment.slots[val.id as usize])
                .collect(),
            outputs: instruction.outputs.iter().filter_map(Value::as_static).map(output).collect(),
            needs: lazy_producers(&mut instruction.inputs.iter()),
            release: assignment.releases[position].as_slice().into(),
            branches: Box::default(),
            trades: Box::default(),
            scalar_loop: None,
            instruction,
        };
        match &step.instruction.action {
            Action::Case(case) => {
                step.branches = lazy_producers(&mut case.branches.iter().map(|branch| &branch.effects))
            }
            Action::Loop(it) => {
                let id_of = |value: &Value| value.as_static().map(|val| val.id as usize);
                let trades = |(result, variable): (&Value, &Value)| {
                    let own = |&id: &usize| values[id].level == it.level && producers[id].is_some();
                    let once = it.results.iter().filter(|other| id_of(other) == id_of(result)).count() == 1;
                    id_of(result).filter(own).is_some() && id_of(variable).is_some() && once
                };
                step.trades = it.results.iter().zip(&it.variables).map(trades).collect();
                let compiled = || scalar_loop::compile(it, &lists[it.level as usize], &steps);
                step.scalar_loop = scalar_loops.then(compiled).flatten().map(Box::new);
            }
            _ => {}
        }
        let idle = matches!(step.instruction.action, Action::Join) && step.needs.is_empty() && step.release.is_empty();
        let list = &mut lists[step.instruction.place.level as usize];
        match step.instruction.place.phase {
            Phase::Condition if !idle => list.condition.push(position as u32),
            Phase::Body if !idle => list.body.push(position as u32),
            _ => {}
        }
        steps.push(step);
    }
    (steps, lists)
}
