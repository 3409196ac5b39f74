//! Optimizer updates. Each changes a variable and its slots in place, as one step.

use std::sync::Arc;

use smallvec::SmallVec;

use super::call::{Call, arithmetic_dtype};
use super::variables::{check_unchanged, held_dtype, initialized_type};
use super::{Family, Role, indexing};
use crate::context::{Context, Departure, Variable};
use crate::cpu::elementwise::Function;
use crate::cpu::movement::scatter::Groups;
use crate::cpu::simd::number::Float;
use crate::cpu::state::update::{Rule, update};
use crate::error::Result;
use crate::ir::{Action, Form, Purity, Val, Value};
use crate::tensor::{Buffer, DType, Tensor, TensorType, memory};
use crate::{ensure, with_float};

pub const OPS: Family = (
    Role::Optimizes,
    &[
        ("apply_gradient_descent", gradient_descent),
        ("apply_momentum", |call| {
            match (call.numerics().keeps(Departure::Momentum), call.attributes.flag("use_nesterov")) {
                (false, false) => dense::<Momentum>(call, 3),
                (false, true) => dense::<Nesterov>(call, 3),
                (true, false) => dense::<LaggingMomentum>(call, 3),
                (true, true) => dense::<LaggingNesterov>(call, 3),
            }
        }),
        ("apply_adagrad", |call| {
            if call.numerics().keeps(Departure::Adagrad) {
                dense::<StuckAdagrad>(call, 3)
            } else {
                dense::<Adagrad>(call, 3)
            }
        }),
        ("apply_adadelta", |call| dense::<Adadelta>(call, 6)),
        ("apply_adam", |call| dense::<Adam>(call, 9)),
        ("apply_rms_prop", |call| dense::<RmsProp>(call, 7)),
        ("apply_centered_rms_prop", |call| match call.numerics().keeps(Departure::CenteredRmsProp) {
            true => dense::<HostCenteredRmsProp>(call, 8),
            false => dense::<CenteredRmsProp>(call, 8),
        }),
    ],
);

trait Optimizer: 'static {
    const NAME: &str;
    const STATES: usize;
    const SETTINGS: usize;

    fn apply<T: Float>(settings: &[&Buffer], states: &mut [&mut [T]], gradient: &[T], context: &Context) -> Result<()>;
}

/// `Name(states; settings; gradient), cost { step }`, with states and settings in the order of the op's inputs.
macro_rules! optimizers {
    ($($type:ident $name:literal ($($state:ident),+; $($setting:ident),+; $gradient:ident), cost $cost:literal $step:block)+) => {$(
        struct $type;

        impl Optimizer for $type {
            const NAME: &str = $name;
            const STATES: usize = [$(stringify!($state)),+].len();
            const SETTINGS: usize = [$(stringify!($setting)),+].len();

            fn apply<T: Float>(settings: &[&Buffer], states: &mut [&mut [T]], gradient: &[T], context: &Context) -> Result<()> {
                #[derive(Clone, Copy)]
                struct Step<T>([T; $type::SETTINGS]);

                impl<T: Float> Rule<T> for Step<T> {
                    const STATES: usize = $type::STATES;
                    const COST: usize = $cost;

                    #[inline(always)]
                    fn step(self, state: &mut [T; 4], $gradient: T) {
                        let ([$($state,)+ ..], [$($setting),+]) = (state, self.0);
                        $step
                    }
                }
                update(Step(std::array::from_fn(|at| settings[at].slice::<T>()[0])), states, gradient, &context.workers)
            }
        }
    )+};
}

optimizers! {
    GradientDescent "gradient_descent" (w; rate; g), cost 4 { *w -= g * rate }
    Momentum "momentum" (w, v; rate, momentum; g), cost 6 {
        *v = *v * momentum + g;
        *w -= *v * rate;
    }
    Nesterov "momentum" (w, v; rate, momentum; g), cost 7 {
        *v = *v * momentum + g;
        *w -= g * rate + *v * momentum * rate;
    }
    LaggingMomentum "momentum" (w, v; rate, momentum; g), cost 6 {
        *w -= *v * rate;
        *v = *v * momentum + g;
    }
    LaggingNesterov "momentum" (w, v; rate, momentum; g), cost 7 {
        *w -= g * rate + *v * momentum * rate;
        *v = *v * momentum + g;
    }
    Adagrad "adagrad" (w, squares; rate; g), cost 12 {
        *squares += g * g;
        *w -= g * rate / squares.sqrt();
    }
    StuckAdagrad "adagrad" (w, squares; rate; g), cost 12 { *w -= g * rate * squares.sqrt().recip() }
    Adadelta "adadelta" (w, squares, steps; rate, rho, epsilon; g), cost 20 {
        *squares = *squares * rho + g * g * (T::ONE - rho);
        let step = (*steps + epsilon).sqrt() * (*squares + epsilon).sqrt().recip() * g;
        *w -= step * rate;
        *steps = *steps * rho + step * step * (T::ONE - rho);
    }
    Adam "adam" (w, m, v; power1, power2, rate, beta1, beta2, epsilon; g), cost 14 {
        let alpha = rate * (T::ONE - power2).sqrt() / (T::ONE - power1);
        *m += (g - *m) * (T::ONE - beta1);
        *v += (g * g - *v) * (T::ONE - beta2);
        *w -= *m * alpha / (v.sqrt() + epsilon);
    }
    RmsProp "rms_prop" (w, squares, v; rate, rho, momentum, epsilon; g), cost 14 {
        *squares += (g * g - *squares) * (T::ONE - rho);
        *v = *v * momentum + g * rate / (*squares + epsilon).sqrt();
        *w -= *v;
    }
    CenteredRmsProp "rms_prop" (w, mean, squares, v; rate, rho, momentum, epsilon; g), cost 16 {
        *squares += (g * g - *squares) * (T::ONE - rho);
        *mean += (g - *mean) * (T::ONE - rho);
        *v = *v * momentum + g * rate / (*squares - *mean * *mean + epsilon).sqrt();
        *w -= *v;
    }
    HostCenteredRmsProp "rms_prop" (w, mean, squares, v; rate, rho, momentum, epsilon; g), cost 16 {
        *squares += (g * g - *squares) * (T::ONE - rho);
        *v = *v * momentum + g * rate / (*squares - *mean * *mean + epsilon).sqrt();
        *mean = (g - *mean) * (T::ONE - rho);
        *w -= *v;
    }
}

/// Is given the inputs, and the values of the variables.
type Change = dyn Fn(&[&Buffer], &mut [&mut Buffer], &Context) -> Result<()> + Send + Sync;

/// The variables of an update, as they were when it was planned.
struct Targets {
    variables: Vec<Arc<Variable>>,
    planned: Vec<TensorType>,
    /// What the first of them will be.
    result: TensorType,
    /// The element type that each will have. A float16 variable may have float32 slots.
    dtypes: Vec<DType>,
}

impl Targets {
    fn new(call: &mut Call, count: usize) -> Result<Self> {
        let (variables, declared): (Vec<_>, Vec<_>) =
            call.attributes.variables().map(|(it, dtype)| (it.clone(), dtype)).unzip();
        ensure!(variables.len() == count, Value, "its first {count} inputs must be variables");
        let planned = variables.iter().map(|variable| initialized_type(call, variable)).collect::<Result<Vec<_>>>()?;
        let agree =
            planned.iter().all(|it| it.shape == planned[0].shape && !matches!(it.dtype, DType::Text | DType::Bool));
        ensure!(agree, Value, "a variable and its slots must be numbers of one shape");
        let float = if planned[0].dtype.is_float() { planned[0].dtype } else { DType::F32 };
        let result =
            TensorType::new(held_dtype(call, declared[0].filter(|it| it.is_float()), None, float), &planned[0].shape);
        let wide = arithmetic_dtype(result.dtype);
        let dtypes = declared.iter().map(|&it| if it == Some(wide) { wide } else { result.dtype }).collect();
        Ok(Self { variables, planned, result, dtypes })
    }

    fn wide(&self) -> DType {
        arithmetic_dtype(self.result.dtype)
    }

    fn setting(&self, call: &mut Call, position: usize) -> Result<Val> {
        let setting = call.input(position)?;
        ensure!(setting.count() == 1, Value, "input {position} must be a scalar");
        call.cast(&setting, self.wide())
    }

    /// Emits an instruction that hands `change` the values in their arithmetic type, to write in place.
    fn emit(
        self,
        call: &mut Call,
        (name, cycles): (&'static str, usize),
        inputs: &[Val],
        change: Box<Change>,
    ) -> Result<Value> {
        for (variable, &dtype) in self.variables.iter().zip(&self.dtypes) {
            call.wrote(variable, Some(TensorType::new(dtype, &self.result.shape)));
        }
        let (wide, dtype) = (self.wide(), self.result.dtype);
        let in_place = wide == dtype && self.planned.iter().all(|planned| planned.dtype == wide);
        call.effect(
            (name, Purity::Acts, cycles),
            &inputs.iter().collect::<Vec<_>>(),
            Some(self.result.clone()),
            move |inputs, context| {
                Variable::update(&self.variables, &context.workers, |values| {
                    for ((variable, value), planned) in self.variables.iter().zip(&*values).zip(&self.planned) {
                        check_unchanged(variable, value, planned)?;
                    }
                    let run = |values: &mut dyn Iterator<Item = &mut Tensor>| {
                        change(
                            inputs,
                            &mut values.map(Tensor::buffer_mut).collect::<Result<SmallVec<[_; 4]>>>()?,
                            context,
                        )
                    };
                    if in_place {
                        run(&mut values.iter_mut().map(|value| &mut **value))?;
                    } else {
                        let mut copies = values.iter().map(|value| value.cast(wide)).collect::<Result<Vec<_>>>()?;
                        run(&mut copies.iter_mut())?;
                        let results = copies.iter().zip(&self.dtypes).map(|(copy, &dtype)| copy.cast(dtype));
                        let results = results.collect::<Result<Vec<_>>>()?;
                        values.iter_mut().zip(results).for_each(|(value, result)| **value = result);
                    }
                    Ok(Some(values[0].buffer().clone()))
                })
            },
        )
    }
}

/// The inputs after the variables are the settings and, at `gradient_at`, the gradient.
fn dense<O: Optimizer>(call: &mut Call, gradient_at: usize) -> Result<Value> {
    let (targets, inputs) = dense_inputs(call, O::STATES, O::SETTINGS, gradient_at)?;
    let change = |inputs: &[&Buffer], values: &mut [&mut Buffer], context: &Context| with_float!(inputs[0].dtype(), T => O::apply::<T>(&inputs[1..], &mut slices(values), inputs[0].slice(), context));
    targets.emit(call, (O::NAME, inputs[0].count() * O::STATES), &inputs, Box::new(change))
}

/// The gradient comes first among them.
fn dense_inputs(call: &mut Call, states: usize, settings: usize, gradient_at: usize) -> Result<(Targets, Vec<Val>)> {
    let (targets, gradient) = (Targets::new(call, states)?, call.input(gradient_at)?);
    let gradient = call.cast(&gradient, targets.wide())?;
    let mut inputs = vec![call.broadcast(&gradient, &targets.result.shape)?];
    for position in (states..).filter(|&position| position != gradient_at).take(settings) {
        inputs.push(targets.setting(call, position)?);
    }
    Ok((targets, inputs))
}

fn slices<'a, T: Float>(values: &'a mut [&mut Buffer]) -> SmallVec<[&'a mut [T]; 4]> {
    values.iter_mut().map(|value| value.slice_mut()).collect()
}

/// A gradient that is a sum of scattered rows, as the values, indices and row length of each term.
fn scattered_rows(call: &Call, gradient: &Val) -> Option<(Vec<Val>, Vec<usize>)> {
    let (mut pending, mut inputs, mut rows) = (vec![gradient], Vec::new(), Vec::new());
    while let Some(term) = pending.pop() {
        let producer = call.producer(term).filter(|_| term.count() == gradient.count() && rows.len() < 1 << 16)?;
        let operands = producer.inputs.iter().filter_map(Value::as_static);
        match producer.action {
            Action::Map(function) if function.name == "add" => pending.extend(operands),
            // The loss does not depend on this variable, or on this use of it.
            Action::Map(Function { name: Function::COPY, .. }) if operands.clone().all(|x| call.is_all(x, 0.0)) => {}
            Action::Kernel(_, Form::Scatter { row: Some(row @ 1..), .. }) => {
                inputs.extend(operands.cloned());
                rows.push(row);
            }
            _ => return None,
        }
    }
    Some((inputs, rows))
}

/// An embedding's update touches only the rows that were looked up.
fn gradient_descent(call: &mut Call) -> Result<Value> {
    let (targets, gradient) = (Targets::new(call, 1)?, call.input(2)?);
    let fits = call.passes.simplify && gradient.dtype == targets.wide() && gradient.shape == targets.result.shape;
    let Some((mut inputs, rows)) = fits.then(|| scattered_rows(call, &gradient)).flatten() else {
        return dense::<GradientDescent>(call, 2);
    };
    let cycles = inputs.iter().map(Val::count).sum();
    inputs.insert(0, targets.setting(call, 1)?);
    let mut widths = rows.clone();
    widths.sort_unstable();
    widths.dedup();
    let change = move |inputs: &[&Buffer], values: &mut [&mut Buffer], _: &Context| {
        let terms = || inputs[1..].chunks_exact(2).zip(&rows);
        terms().try_for_each(|(term, row)| indexing::check_positions(term[1].slice(), values[0].len() / row))?;
        widths.iter().try_for_each(|&width| {
            let terms: SmallVec<_> = terms().filter(|&(_, &row)| row == width).map(|(term, _)| term).collect();
            with_float!(values[0].dtype(), T => descend::<T>(values[0].slice_mut(), width, inputs[0].slice()[0], terms))
        })
    };
    targets.emit(call, ("sparse_gradient_descent", cycles), &inputs, Box::new(change))
}

/// Each term is rows of `width` and their indices. An index takes one step, however many terms have it.
fn descend<T: Float>(table: &mut [T], width: usize, rate: T, terms: SmallVec<[&[&Buffer]; 4]>) -> Result<()> {
    let count = terms.iter().map(|term| term[1].len()).sum();
    let (mut indices, mut rows) = (memory::vec_with_capacity(count)?, memory::vec_with_capacity(count)?);
    for term in terms {
        rows.extend(term[0].slice::<T>().chunks_exact(width));
        indices.extend_from_slice(term[1].slice::<i64>());
    }
    Groups::new(&indices, table.len() / width)?.add_rows(table, width, -rate, |place| rows[place])
}
