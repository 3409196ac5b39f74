//! Writes a forward loop's tape, one row for each iteration, and reads it for a backward loop.
//!
//! A recorded value may be lazy, and its iteration may end without computing it: its branch was not taken, or its
//! readers were simplified to read its inputs. The row then keeps the computed values that it depends on, and it is
//! rematerialised from those if a backward loop asks for it. Such a row ends in those values and a tensor of their ids.

use rustc_hash::{FxHashMap, FxHashSet};

use super::executor::Executor;
use crate::context::RuntimeValue;
use crate::error::Result;
use crate::ir::{Action, Purity, Value, ValueId};
use crate::tensor::Tensor;
use crate::{bail, ensure};

type Known = FxHashMap<ValueId, RuntimeValue>;

impl Executor<'_> {
    /// The row for the iteration that has just run. `keep` loads a value and accounts for its memory.
    pub(super) fn tape_row(
        &self,
        recorded: &[Value],
        mut keep: impl FnMut(&Value) -> RuntimeValue,
    ) -> Result<RuntimeValue> {
        let is_lazy = |value: &Value| value.id().is_some_and(|id| self.plan.lazy_producers[id as usize].is_some());
        if !recorded.iter().any(is_lazy) {
            return Ok(RuntimeValue::Tuple(recorded.iter().map(keep).collect()));
        }
        let (mut row, mut pending) = (Vec::with_capacity(recorded.len()), Vec::new());
        for value in recorded {
            // A skipped step's slot is empty, or stale.
            let runtime_value = if self.skipped_step(value).is_some() { RuntimeValue::Nil } else { keep(value) };
            pending.extend((is_lazy(value) && matches!(runtime_value, RuntimeValue::Nil)).then_some(value));
            row.push(runtime_value);
        }
        if pending.is_empty() {
            return Ok(RuntimeValue::Tuple(row.into()));
        }
        let (mut seen, mut ids) = (FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop() {
            let Some(id) = value.id().filter(|&id| seen.insert(id)) else { continue };
            match self.skipped_step(value).map(|step| &self.plan.steps[step as usize].instruction) {
                Some(skipped) if skipped.purity == Purity::Pure => push_leaves(&skipped.inputs, &mut pending),
                Some(_) => {}
                None => {
                    // Weights and constants are shared by all rows, and may be counted only once.
                    let is_shared = self.plan.levels[id as usize] == 0;
                    row.push(if is_shared { self.state.load(self.plan, value) } else { keep(value) });
                    ids.push(i64::from(id));
                }
            }
        }
        row.push(RuntimeValue::Tensor(Tensor::from_slice(&[ids.len()], &ids)?));
        Ok(RuntimeValue::Tuple(row.into()))
    }

    /// The value of `source`, which was recorded in `column`, in the iteration that wrote `row`.
    pub(super) fn recall(&mut self, row: &[RuntimeValue], column: usize, source: ValueId) -> Result<RuntimeValue> {
        let (RuntimeValue::Nil, Some(_), [kept @ .., RuntimeValue::Tensor(ids)]) =
            (&row[column], self.plan.lazy_producers[source as usize], row)
        else {
            return Ok(row[column].clone());
        };
        let ids = ids.slice::<i64>().iter().map(|&id| id as ValueId);
        let mut known: Known = ids.rev().zip(kept.iter().rev().cloned()).collect();
        for step in self.steps_towards(source, &known)? {
            self.replay(step, &mut known)?;
        }
        Ok(known.remove(&source).unwrap_or_default())
    }

    /// The lazy step that computes `value`, if it has not run in the current iteration of its level.
    fn skipped_step(&self, value: &Value) -> Option<u32> {
        self.plan.lazy_producers[value.id()? as usize].filter(|&step| !self.has_run(step))
    }

    /// The steps that compute `source` from `known`, in order.
    fn steps_towards(&self, source: ValueId, known: &Known) -> Result<Vec<u32>> {
        let (mut steps, mut pending) = (FxHashSet::default(), vec![source]);
        while let Some(id) = pending.pop() {
            let Some(step) = self.plan.lazy_producers[id as usize].filter(|_| !known.contains_key(&id)) else {
                continue;
            };
            let instruction = &self.plan.steps[step as usize].instruction;
            let is_tape = matches!(instruction.action, Action::Loop(_))
                && instruction.outputs.last().and_then(Value::id) == Some(id);
            // A missing tape already means a loop of no iterations, so a loop that was skipped need not be replayed.
            if !is_tape && steps.insert(step) {
                ensure!(
                    instruction.purity == Purity::Pure,
                    Value,
                    "a backward loop reads the result of {} from a branch that was not taken",
                    instruction.name
                );
                instruction.inputs.iter().for_each(|input| input.for_each_id(&mut |id| pending.push(id)));
            }
        }
        let mut steps = Vec::from_iter(steps);
        steps.sort_unstable();
        Ok(steps)
    }

    /// Runs a pure step on `known`, and adds its results. Its slots may be in use again, so they are put back.
    fn replay(&mut self, step: u32, known: &mut Known) -> Result<()> {
        let (plan, mut inputs) = (self.plan, Vec::new());
        let instruction = &plan.steps[step as usize].instruction;
        push_leaves(&instruction.inputs, &mut inputs);
        let borrowed = || inputs.iter().copied().chain(&instruction.outputs);
        let saved: Vec<RuntimeValue> = borrowed().map(|value| self.state.load(plan, value)).collect();
        let mut run = || {
            for &input in &inputs {
                let Some(runtime_value) = input.id().and_then(|id| known.get(&id)) else {
                    bail!(Execution, "the tape lacks an input of {}", instruction.name)
                };
                self.state.store(plan, input, runtime_value.clone())?;
            }
            self.run_step(step)?;
            known.extend(instruction.outputs.iter().filter_map(|it| Some((it.id()?, self.state.load(plan, it)))));
            Ok(())
        };
        let outcome = run();
        borrowed().zip(saved).for_each(|(value, runtime_value)| self.state.put_back(plan, value, runtime_value));
        outcome
    }
}

/// Adds the values that have slots: those of tuples, and no nil.
fn push_leaves<'a>(values: &'a [Value], leaves: &mut Vec<&'a Value>) {
    for value in values {
        match value {
            Value::Nil => {}
            Value::Tuple(items) => push_leaves(items, leaves),
            _ => leaves.push(value),
        }
    }
}
