//! Effects: kernels that use variables, random streams and other ranks.

mod optimizers;
mod random;
mod rows;
mod unseeded;
mod update;

use std::sync::Arc;

use smallvec::SmallVec;

use super::elementwise::Program;
use crate::context::world::{self, World};
use crate::context::{Context, Variable};
use crate::error::Result;
use crate::ir::{Effect, Gradient, Planned, Update};
use crate::tensor::{Buffer, Tensor, TensorType};
use crate::{ensure, error, with_float};

/// Runs an effect. The buffer that it returns may be shared, as with a variable.
pub type EffectFn = Box<dyn Fn(&[&Buffer], &Context) -> Result<Option<Buffer>> + Send + Sync>;

/// The code for an effect, and the cycles that it takes, roughly.
pub fn bind_effect(effect: &Effect, inputs: &[TensorType], output: Option<&TensorType>) -> (EffectFn, usize) {
    let result = || output.expect("this effect has a result").clone();
    match effect.clone() {
        Effect::Read(planned) => {
            let read = move |_: &[&Buffer], _: &Context| {
                let value = planned.variable.get().ok_or_else(|| planned.variable.uninitialized())?;
                check_unchanged(&planned, &value).map(|()| Some(value.into_buffer()))
            };
            (Box::new(read), 0)
        }
        Effect::Assign(variable) => {
            let shape = inputs[0].shape.clone();
            let assign = move |inputs: &[&Buffer], context: &Context| {
                variable.assign(Tensor::new(&shape, inputs[0].clone())?, &context.workers).map(|()| None)
            };
            (Box::new(assign), 0)
        }
        Effect::Adjust(planned, expression) => {
            let (program, result) = (Program::new(expression), result());
            let cycles = program.cycles;
            let adjust = move |inputs: &[&Buffer], context: &Context| {
                Variable::update(std::slice::from_ref(&planned.variable), &context.workers, |values| {
                    check_unchanged(&planned, values[0])?;
                    let mut outputs = [Buffer::for_overwrite(result.dtype, result.count())?];
                    program.run(&[values[0].buffer(), inputs[0]], &mut outputs, &context.workers)?;
                    *values[0] = Tensor::new(&result.shape, outputs[0].clone())?;
                    Ok(outputs.into_iter().next())
                })
            };
            (Box::new(adjust), cycles)
        }
        Effect::SetRows(planned) => {
            let set = move |inputs: &[&Buffer], context: &Context| {
                Variable::update(std::slice::from_ref(&planned.variable), &context.workers, |values| {
                    check_unchanged(&planned, values[0])?;
                    rows::set(values[0], inputs[0].slice(), inputs[1])?;
                    Ok(Some(values[0].buffer().clone()))
                })
            };
            (Box::new(set), inputs[1].count())
        }
        Effect::Update(it) => {
            let sweeps = if it.gradient == Gradient::Dense { it.targets.len() } else { 1 };
            let cycles = inputs.iter().map(TensorType::count).sum::<usize>() * sweeps;
            let variables: Vec<_> = it.targets.iter().map(|target| target.0.variable.clone()).collect();
            (Box::new(move |inputs, context| update(&it, &variables, inputs, context).map(Some)), cycles)
        }
        Effect::Random { distribution, seed } => {
            let result = result();
            let cycles = result.count().saturating_mul(distribution.cycles());
            (
                Box::new(move |_, context| random::sample(distribution, seed.as_ref(), &result, context).map(Some)),
                cycles,
            )
        }
        Effect::Multinomial { seed } => {
            let (result, classes) = (result(), inputs[0].shape[1]);
            let cycles = (20 * inputs[0].count()).saturating_add(result.count().saturating_mul(100));
            let draw = move |inputs: &[&Buffer], context: &Context| {
                random::multinomial(inputs[0], classes, seed.as_ref(), &result, context).map(Some)
            };
            (Box::new(draw), cycles)
        }
        Effect::Candidates { range, unique, seed } => {
            let count = result().count() - 1;
            let draw = move |_: &[&Buffer], context: &Context| {
                random::candidates(count, range, unique, seed.as_ref(), context).map(Some)
            };
            (Box::new(draw), count.saturating_mul(500))
        }
        // The cost is unbounded, so that the run releases the GVL and can be interrupted while it waits.
        Effect::Send(collective) => {
            let shape = inputs[0].shape.clone();
            let send = move |inputs: &[&Buffer], _: &Context| {
                let ticket = ranks()?.send(collective.clone(), Tensor::new(&shape, inputs[0].clone())?)?;
                Buffer::from_slice(&[ticket]).map(Some)
            };
            (Box::new(send), usize::MAX)
        }
        Effect::Receive => {
            let result = result();
            let receive = move |inputs: &[&Buffer], context: &Context| {
                let received = ranks()?.wait(inputs[0].slice()[0], &context.workers)?;
                ensure!(received.has_type(&result), Value, "its ticket is that of another tensor");
                Ok(Some(received.into_buffer()))
            };
            (Box::new(receive), usize::MAX)
        }
        Effect::Assert { message } => {
            let assert = move |inputs: &[&Buffer], _: &Context| {
                let failed = inputs[0].bytes().iter().position(|&flag| flag == 0);
                ensure!(failed.is_none(), InvalidArgument, "{message}, at element {}", failed.unwrap_or_default());
                Ok(None)
            };
            (Box::new(assert), inputs[0].count())
        }
    }
}

fn ranks() -> Result<&'static World> {
    world::current()?.ok_or_else(|| error!(Internal, "a process that is alone has planned a collective"))
}

/// Fails if another thread has replaced a variable since the run was planned.
fn check_unchanged(planned: &Planned, value: &Tensor) -> Result<()> {
    let name = planned.variable.name();
    ensure!(
        value.has_type(&planned.tensor_type),
        Execution,
        "variable {name} changed its type or shape during the run"
    );
    Ok(())
}

/// Returns the variable's new value.
fn update(it: &Update, variables: &[Arc<Variable>], inputs: &[&Buffer], context: &Context) -> Result<Buffer> {
    let wide = inputs[0].dtype();
    Variable::update(variables, &context.workers, |values| {
        it.targets.iter().zip(&*values).try_for_each(|(target, value)| check_unchanged(&target.0, value))?;
        let step = |values: &mut dyn Iterator<Item = &mut Tensor>| {
            let mut states = values.map(Tensor::buffer_mut).collect::<Result<SmallVec<[_; 4]>>>()?;
            with_float!(wide, T => optimizers::step::<T>(it, inputs, &mut states, &context.workers))
        };
        if it.targets.iter().all(|(planned, dtype)| planned.tensor_type.dtype == wide && *dtype == wide) {
            step(&mut values.iter_mut().map(|value| &mut **value))?;
        } else {
            let mut copies = values.iter().map(|value| value.cast(wide)).collect::<Result<Vec<_>>>()?;
            step(&mut copies.iter_mut())?;
            let results = copies.iter().zip(&it.targets).map(|(copy, target)| copy.cast(target.1));
            let results = results.collect::<Result<Vec<_>>>()?;
            values.iter_mut().zip(results).for_each(|(value, result)| **value = result);
        }
        Ok(values[0].buffer().clone())
    })
}
