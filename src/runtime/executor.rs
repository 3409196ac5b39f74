//! Runs a list of steps, and the lazy steps that they turn out to need.

use smallvec::SmallVec;

use super::state::{RunState, Work};
use super::{Profile, look_ahead};
use crate::context::{Context, RuntimeValue};
use crate::cpu::KernelFn;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Action, Level, Value, choose_branch};
use crate::ops::conform_result;
use crate::plan::{Code, Plan, Step};
use crate::tensor::Buffer;
use crate::{ensure, error};

pub(super) struct Executor<'a> {
    pub plan: &'a Plan,
    pub state: &'a mut RunState,
    pub context: &'a Context<'a>,
    pub profile: Option<&'a mut Profile>,
}

impl Executor<'_> {
    /// Starts an iteration of a level, in which its lazy steps may each run once more.
    pub fn run_iteration(&mut self, level: Level, list: &[u32]) -> Result<()> {
        self.state.clock += 1;
        self.state.iterations[level as usize] = self.state.clock;
        self.run_list(list)
    }

    pub fn run_list(&mut self, list: &[u32]) -> Result<()> {
        let looks_ahead = look_ahead::is_worthwhile(self.plan);
        for (index, &position) in list.iter().enumerate() {
            if looks_ahead {
                look_ahead::prefetch_steps(self.plan, &list[index..], &self.state.buffers);
            }
            let (step, waiting) = (&self.plan.steps[position as usize], self.state.agenda.len());
            if !step.needs.is_empty() {
                self.demand(&step.needs);
                self.work_down_to(waiting)?;
            }
            if let Some(stream) = self.plan.stream.as_ref().filter(|_| step.streams_weights) {
                stream.reach(position);
            }
            self.run_step(position)?;
            if self.state.agenda.len() > waiting {
                self.work_down_to(waiting)?;
            }
            self.state.release(&step.release);
        }
        Ok(())
    }

    /// Schedules those of these lazy steps that have not run. They are taken depth first, in TensorStream's order.
    fn demand(&mut self, needs: &[u32]) {
        for &step in needs.iter().rev() {
            if !self.has_run(step) {
                self.state.agenda.push(Work::Visit(step));
            }
        }
    }

    /// Whether a lazy step has run in the current iteration of its level.
    pub fn has_run(&self, step: u32) -> bool {
        self.state.done[step as usize] == self.iteration_of(step)
    }

    fn iteration_of(&self, step: u32) -> u64 {
        self.state.iterations[self.plan.steps[step as usize].instruction.place.level as usize]
    }

    fn work_down_to(&mut self, waiting: usize) -> Result<()> {
        while self.state.agenda.len() > waiting {
            match self.state.agenda.pop() {
                Some(Work::Visit(step)) => {
                    let iteration = self.iteration_of(step);
                    if std::mem::replace(&mut self.state.done[step as usize], iteration) != iteration {
                        self.state.agenda.push(Work::Run(step));
                        self.demand(&self.plan.steps[step as usize].needs);
                    }
                }
                Some(Work::Run(step)) => self.run_step(step)?,
                Some(Work::Conclude { step, branch }) => {
                    let instruction = &self.plan.steps[step as usize].instruction;
                    if let Action::Case(case) = &instruction.action {
                        let result = self.state.load(self.plan, &case.branches[branch as usize].value);
                        self.state.store(self.plan, &instruction.outputs[0], result)?;
                    }
                }
                None => {}
            }
        }
        Ok(())
    }

    #[inline]
    pub fn run_step(&mut self, position: u32) -> Result<()> {
        let step = &self.plan.steps[position as usize];
        self.context.workers.check()?;
        let started = self.profile.as_ref().map(|profile| profile.begin(&self.context.workers));
        self.act(step, position).map_err(|error| self.blame(error, step))?;
        if let (Some(profile), Some(start)) = (&mut self.profile, started) {
            profile.record(position, start, &self.context.workers);
        }
        Ok(())
    }

    fn act(&mut self, step: &Step, position: u32) -> Result<()> {
        let (plan, context, instruction) = (self.plan, self.context, &step.instruction);
        let data = |state: &RunState| instruction.inputs.iter().map(|input| state.load(plan, input)).collect();
        match &step.code {
            Code::Kernel(run) => self.compute(step, &step.inputs, run),
            Code::InPlace(run) => {
                let (&last, rest) = step.inputs.split_last().expect("it has an input to start from");
                let mut start = self.state.buffers[last as usize].take().expect("inputs are computed first");
                start.make_unique()?;
                self.state.buffers[step.outputs[0].slot as usize] = Some(start);
                self.compute(step, rest, run)
            }
            Code::Effect(run) => {
                let result = self.with_inputs(&step.inputs, |inputs| run(inputs, context))?;
                if let Some(output) = step.outputs.first() {
                    self.state.buffers[output.slot as usize] = result;
                }
                Ok(())
            }
            Code::Deferred(node) => {
                let inputs = data(self.state);
                let result = self.state.lowerings.run(position, node, inputs, context)?;
                if let (Value::Static(expected), RuntimeValue::Tensor(found)) = (&instruction.outputs[0], &result) {
                    ensure!(found.shape() == &expected.shape[..], Execution, "its shape was guessed wrongly");
                }
                self.state.store(plan, &instruction.outputs[0], result)
            }
            Code::Callback(purpose, declared) => {
                let callback = context.callback.ok_or_else(|| error!(Execution, "only Ruby can run it"))?;
                let result = callback.call(*purpose, instruction.origin.node, data(self.state))?;
                self.state.store(plan, &instruction.outputs[0], conform_result(result, *declared, context.numerics)?)
            }
            Code::Control => self.control(step, position),
        }
    }

    fn control(&mut self, step: &Step, position: u32) -> Result<()> {
        let (plan, instruction) = (self.plan, &step.instruction);
        match &instruction.action {
            Action::Case(case) => {
                let predicates = self.state.load(plan, &instruction.inputs[0]);
                let branch = choose_branch(&predicates, case.branches.len() - 1, case.exclusive)?;
                self.state.agenda.push(Work::Conclude { step: position, branch: branch as u32 });
                self.demand(&step.branches[branch..=branch]);
                Ok(())
            }
            Action::Loop(it) => self.run_loop(step, it),
            Action::Recall { column, source, .. } => {
                let RuntimeValue::Tuple(row) = self.state.load(plan, &instruction.inputs[0]) else {
                    unreachable!("a tape holds rows")
                };
                let recalled = self.recall(&row, *column, *source)?;
                self.state.store(plan, &instruction.outputs[0], recalled)
            }
            _ => Ok(()),
        }
    }

    /// The list is lent where it is made, as moving it would cost as much as a tiny kernel.
    #[inline(always)]
    fn with_inputs<R>(&self, slots: &[u32], run: impl FnOnce(&[&Buffer]) -> R) -> R {
        let mut inputs = SmallVec::<[&Buffer; 8]>::new();
        for &slot in slots {
            inputs.push(self.state.buffers[slot as usize].as_ref().expect("inputs are computed before their users"));
        }
        run(&inputs)
    }

    /// An output's slot may hold a buffer to use again.
    #[inline(always)]
    fn compute(&mut self, step: &Step, inputs: &[u32], run: &KernelFn) -> Result<()> {
        let mut outputs = SmallVec::<[Buffer; 4]>::new();
        for output in &step.outputs {
            outputs.push(match self.state.buffers[output.slot as usize].take() {
                Some(buffer) if buffer.is_unique() => buffer,
                _ => Buffer::for_overwrite(output.dtype, output.count)?,
            });
        }
        self.with_inputs(inputs, |inputs| run(inputs, &mut outputs, self.context))?;
        for output in step.outputs.iter().rev() {
            self.state.buffers[output.slot as usize] = outputs.pop();
        }
        Ok(())
    }

    /// Names the step's node, and the types and shapes of that node's inputs.
    #[cold]
    fn blame(&self, error: Error, step: &Step) -> Error {
        let origin = &step.instruction.origin;
        if error.node().is_some() || error.kind() == ErrorKind::Interrupted {
            return error;
        }
        let describe = |input: &Value| match input {
            Value::Dynamic(_) if step.instruction.inputs.contains(input) => {
                self.state.load(self.plan, input).to_string()
            }
            _ => input.to_string(),
        };
        let inputs: Vec<String> = origin.inputs.iter().take(12).map(describe).collect();
        let listed = !inputs.is_empty() && !matches!(step.instruction.action, Action::Loop(_));
        if listed { error.with_note(format!("inputs: {}", inputs.join(", "))) } else { error }.at_node(origin.node)
    }
}
