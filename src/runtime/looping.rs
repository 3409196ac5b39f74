//! Runs a loop.

use smallvec::SmallVec;

use super::executor::Executor;
use crate::context::{Numerics, RuntimeValue, Workers};
use crate::cpu::{PendingProducts, end_to_end};
use crate::error::Result;
use crate::ir::{Loop, Value};
use crate::plan::{ScalarLoop, Step, check_carried};
use crate::tensor::{Bool, Buffer, DType, Tensor, integers, memory};
use crate::{bail, ensure, with_element};

/// Iterations of the register machine between two interrupt checks.
const SCALAR_BATCH: u64 = 1 << 12;

/// The overhead of keeping one iteration's value, besides its elements.
const VALUE_OVERHEAD_BYTES: usize = 256;

/// What a loop iterates over.
struct Iterations {
    sequences: Vec<Tensor>,
    tape: Option<std::sync::Arc<[RuntimeValue]>>,
    /// The most iterations that it makes, if something other than its condition ends it.
    bound: Option<u64>,
}

/// The iterations that the register machine made, and whether it stopped because an integer overflowed in a later one.
struct MachineRun {
    made: u64,
    overflowed: bool,
}

impl Executor<'_> {
    pub(super) fn run_loop(&mut self, step: &Step, it: &Loop) -> Result<()> {
        let (plan, instruction) = (self.plan, &step.instruction);
        let (starts, rest) = instruction.inputs.split_at(it.variables.len());
        for (variable, start) in it.variables.iter().zip(starts) {
            self.state.store(plan, variable, self.state.load(plan, start))?;
        }
        let iterations = self.iterations(rest)?;
        let (mut stacks, mut tape, mut kept) = (vec![Vec::new(); it.stacked.len()], Vec::new(), 0);
        let (mut iteration, most) = (0, iterations.bound.unwrap_or(self.context.loop_limit));
        let mut pending = Vec::from_iter(it.product_sums.iter().map(|sum| PendingProducts::new(sum.product)));
        let mut scalar_loop = step.scalar_loop.as_deref();
        while iterations.bound != Some(iteration) {
            let position = if iterations.tape.is_some() { most - 1 - iteration } else { iteration } as usize;
            let note =
                |error: crate::error::Error| error.with_note(format!("in iteration {} of a loop", iteration + 1));
            if !self.test(it, &iterations, position).map_err(note)? {
                break;
            }
            ensure!(
                iteration < most,
                Limit,
                "the loop has made {most} iterations; set maximum_iterations or TensorStreamRs.loop_limit"
            );
            self.run_list(&plan.lists[it.level as usize].body).map_err(note)?;
            let mut keep = |value: &Value| {
                let runtime_value = self.state.load(plan, value);
                kept += VALUE_OVERHEAD_BYTES
                    + if let RuntimeValue::Tensor(tensor) = &runtime_value { tensor.buffer().bytes().len() } else { 0 };
                runtime_value
            };
            for (stack, value) in stacks.iter_mut().zip(&it.stacked) {
                stack.push(keep(value));
            }
            if let Some(recorded) = &it.recorded {
                tape.push(self.tape_row(recorded, keep)?);
                kept += VALUE_OVERHEAD_BYTES;
            }
            memory::check(kept, 1).map_err(note)?;
            for (sum, pending) in it.product_sums.iter().zip(&mut pending) {
                let computed = |factor| self.state.buffers[self.slot(factor)].clone().expect("it was computed");
                pending.push(computed(&sum.a), computed(&sum.b));
                if pending.is_full() {
                    self.add_products(&it.variables[sum.variable], pending)?;
                }
            }
            self.carry(step, it).map_err(note)?;
            iteration += 1;
            if let Some(scalars) = scalar_loop.filter(|it| it.waits_for.iter().all(|&lazy| self.has_run(lazy))) {
                let MachineRun { made, overflowed } =
                    self.run_in_registers(scalars, it.variables.len(), most - iteration)?;
                iteration += made;
                scalar_loop = scalar_loop.filter(|_| !overflowed);
            }
        }
        for (sum, pending) in it.product_sums.iter().zip(&mut pending).filter(|(_, pending)| !pending.is_empty()) {
            self.add_products(&it.variables[sum.variable], pending)?;
        }
        let mut results: Vec<RuntimeValue> =
            it.variables.iter().map(|variable| self.state.load(plan, variable)).collect();
        for ((mut stack, value), &declared) in stacks.into_iter().zip(&it.stacked).zip(&it.stacked_types) {
            if iterations.tape.is_some() {
                // A gradient is nil in the iterations that do not contribute to it.
                stack.retain(|row| !matches!(row, RuntimeValue::Nil));
                stack.reverse();
            }
            if self.context.numerics == Numerics::Ruby {
                share_integer_type(&mut stack)?;
            }
            let fallback = self.context.numerics.storage(declared);
            results.push(RuntimeValue::Tensor(stacked(&stack, value, fallback, &self.context.workers)?));
        }
        if iterations.tape.is_some() {
            results.push(RuntimeValue::Tensor(Tensor::scalar(Bool::from(iteration > 0))?));
        }
        results.push(RuntimeValue::Tuple(tape.into()));
        instruction.outputs.iter().zip(results).try_for_each(|(output, result)| self.state.store(plan, output, result))
    }

    fn slot(&self, value: &Value) -> usize {
        value.as_static().map_or(0, |val| self.plan.slots[val.id as usize] as usize)
    }

    fn add_products(&mut self, total: &Value, pending: &mut PendingProducts) -> Result<()> {
        let slot = self.slot(total);
        let total = self.state.buffers[slot].as_mut().expect("a loop variable has a value");
        pending.add_to(total.make_unique()?, &self.context.workers)
    }

    /// `inputs` are the sequences, the limit and the tape.
    fn iterations(&self, inputs: &[Value]) -> Result<Iterations> {
        let is_backward = inputs.last().is_some_and(|tape| *tape != Value::Nil);
        let mut inputs: Vec<RuntimeValue> = inputs.iter().map(|input| self.state.load(self.plan, input)).collect();
        // A forward loop in a branch that was not taken left no tape, and made no iteration.
        let tape = if let Some(RuntimeValue::Tuple(rows)) = inputs.pop() {
            Some(rows)
        } else {
            is_backward.then(Default::default)
        };
        let limit = match inputs.pop() {
            Some(RuntimeValue::Tensor(limit)) if limit.len() == 1 => Some(limit.to_vec::<f64>()?[0] as u64),
            Some(RuntimeValue::Nil) | None => None,
            Some(other) => bail!(Value, "maximum_iterations must be a scalar, not {other}"),
        };
        let (mut length, mut sequences) = (tape.as_ref().map(|rows| rows.len()), Vec::new());
        for input in inputs {
            match input {
                RuntimeValue::Tensor(it)
                    if it.shape().first().is_some_and(|rows| rows == length.get_or_insert(*rows)) =>
                {
                    sequences.push(it)
                }
                other => bail!(Value, "sequences must have one length along their first axis, but one is {other}"),
            }
        }
        Ok(Iterations { sequences, tape, bound: length.map(|length| length as u64).into_iter().chain(limit).min() })
    }

    /// Starts an iteration, and tells whether the loop's condition holds.
    fn test(&mut self, it: &Loop, iterations: &Iterations, position: usize) -> Result<bool> {
        let plan = self.plan;
        self.context.workers.check()?;
        for (value, sequence) in it.rows.iter().zip(&iterations.sequences) {
            let row = row_of(sequence, position, &self.context.workers)?;
            self.state.store(plan, value, RuntimeValue::Tensor(row))?;
        }
        if let Some(tape) = &iterations.tape {
            self.state.store(plan, &it.recalled, tape[position].clone())?;
        }
        self.run_iteration(it.level, &plan.lists[it.level as usize].condition)?;
        match self.state.load(plan, &it.condition) {
            RuntimeValue::Nil if it.condition == Value::Nil => Ok(true),
            RuntimeValue::Tensor(flag) if flag.shape().is_empty() && flag.dtype() != DType::Text => {
                Ok(flag.cast(DType::Bool)?.buffer().bytes()[0] != 0)
            }
            other => bail!(Value, "the condition must be a boolean or numeric scalar, not {other}"),
        }
    }

    /// Moves the body's results into the loop variables, as a parallel copy.
    fn carry(&mut self, step: &Step, it: &Loop) -> Result<()> {
        let (plan, state) = (self.plan, &mut *self.state);
        let may_widen = |dtype: DType| self.context.numerics == Numerics::Ruby && dtype.is_integer();
        let slot = |value: &Value| value.as_static().map_or(0, |val| plan.slots[val.id as usize] as usize);
        let pairs = || it.variables.iter().zip(&it.results).zip(&step.swaps).enumerate();
        let mut copies = SmallVec::<[RuntimeValue; 4]>::new();
        for (position, ((variable, result), _)) in pairs().filter(|(_, (_, swaps))| !**swaps) {
            copies.push(match (state.load(plan, variable), state.load(plan, result)) {
                (RuntimeValue::Tensor(old), RuntimeValue::Tensor(new))
                    if old.dtype() != new.dtype() && old.shape() != [0] =>
                {
                    check_carried(position, old.dtype(), new.dtype())?;
                    RuntimeValue::Tensor(if may_widen(old.dtype()) { new } else { new.cast(old.dtype())? })
                }
                (_, RuntimeValue::Nil) => bail!(Value, "the body gives loop variable {position} no value"),
                (_, new) => new,
            });
        }
        let mut copies = copies.into_iter();
        for (_, ((variable, result), &swaps)) in pairs() {
            if swaps {
                state.buffers.swap(slot(variable), slot(result));
            } else {
                state.store(plan, variable, copies.next().unwrap_or_default())?;
            }
        }
        Ok(())
    }

    fn run_in_registers(&mut self, scalars: &ScalarLoop, variables: usize, most: u64) -> Result<MachineRun> {
        let (buffers, slots) = (&mut self.state.buffers, &self.plan.slots);
        let mut registers = [0u64; 256];
        for &(id, register) in &scalars.loads {
            let bytes = buffers[slots[id as usize] as usize].as_ref().map_or(&[][..], Buffer::bytes);
            bytemuck::bytes_of_mut(&mut registers[register as usize])[..bytes.len()].copy_from_slice(bytes);
        }
        let (mut made, mut overflowed) = (0, false);
        while made < most {
            self.context.workers.check()?;
            let asked = SCALAR_BATCH.min(most - made);
            let done = scalars.machine.run(&mut registers, asked);
            made += done.unwrap_or(0);
            overflowed = done.is_none();
            if done != Some(asked) {
                break;
            }
        }
        for &(id, register) in &scalars.loads[..variables] {
            if let Some(buffer) = &mut buffers[slots[id as usize] as usize] {
                let bytes = buffer.make_unique()?.bytes_mut();
                bytes.copy_from_slice(&bytemuck::bytes_of(&registers[register as usize])[..bytes.len()]);
            }
        }
        Ok(MachineRun { made, overflowed })
    }
}

fn row_of(sequence: &Tensor, position: usize, workers: &Workers) -> Result<Tensor> {
    let mut row = Tensor::for_overwrite(sequence.dtype(), &sequence.shape()[1..])?;
    let start = position * row.len();
    let cycles = row.buffer().bytes().len() / 2;
    with_element!(row.dtype(), T => workers.for_rows(row.buffer_mut()?.slice_mut::<T>(), 1, cycles, |first, part| {
        part.clone_from_slice(&sequence.slice()[start + first..][..part.len()]);
        Ok(())
    }))?;
    Ok(row)
}

/// Where types depend on data, the integers of some iterations may have been widened and those of others not.
fn share_integer_type(rows: &mut [RuntimeValue]) -> Result<()> {
    let integers = |row: &RuntimeValue| match row {
        RuntimeValue::Tensor(tensor) if tensor.dtype().is_integer() => Some(tensor.clone()),
        _ => None,
    };
    let Some(tensors) = rows.iter().map(integers).collect::<Option<Vec<_>>>() else { return Ok(()) };
    if tensors.windows(2).any(|pair| pair[0].dtype() != pair[1].dtype()) {
        let dtype = integers::shared_type(&tensors)?;
        for (row, tensor) in rows.iter_mut().zip(tensors) {
            *row = RuntimeValue::Tensor(tensor.cast(dtype)?);
        }
    }
    Ok(())
}

/// With no rows, their type is that of `value` if it is known.
fn stacked(rows: &[RuntimeValue], value: &Value, fallback: DType, workers: &Workers) -> Result<Tensor> {
    let row_type = match (rows.first(), value) {
        (Some(RuntimeValue::Tensor(first)), _) => first.tensor_type(),
        (_, Value::Static(val)) => val.tensor_type(),
        _ => crate::tensor::TensorType::new(fallback, &[]),
    };
    let full: Vec<usize> = [rows.len()].into_iter().chain(row_type.shape.iter().copied()).collect();
    let mut result = Tensor::for_overwrite(row_type.dtype, &full)?;
    let mut buffers = Vec::with_capacity(rows.len());
    for row in rows {
        match row {
            RuntimeValue::Tensor(row) if row.has_type(&row_type) => buffers.push(row.buffer()),
            other => bail!(Value, "every iteration must give {row_type} to stack, but one gave {other}"),
        }
    }
    with_element!(row_type.dtype, T => end_to_end::<T>(&buffers, result.buffer_mut()?.slice_mut(), workers))?;
    Ok(result)
}
