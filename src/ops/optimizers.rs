//! Optimizer updates. Each changes a variable and its slots in place, as one step.

use super::lowering::{Call, held_dtype};
use super::{Family, Role};
use crate::builder::arithmetic_dtype;
use crate::ensure;
use crate::error::Result;
use crate::ir::Optimizer::{self, *};
use crate::ir::{Effect, Gradient, Planned, Primitive, ScalarOp, StaticTensor, Update, Value};
use crate::tensor::{DType, TensorType, shape};

pub const OPS: Family = (
    Role::Optimizes,
    &[
        ("apply_gradient_descent", |call| update(call, GradientDescent, 2)),
        ("apply_momentum", |call| update(call, if call.options.flag("use_nesterov") { Nesterov } else { Momentum }, 3)),
        ("apply_adagrad", |call| update(call, Adagrad, 3)),
        ("apply_adadelta", |call| update(call, Adadelta, 6)),
        ("apply_adam", |call| update(call, Adam, 9)),
        ("apply_adam_w", |call| update(call, AdamW, 10)),
        ("apply_rms_prop", |call| update(call, RmsProp, 7)),
        ("apply_centered_rms_prop", |call| update(call, CenteredRmsProp, 8)),
    ],
);

/// The inputs are the variables, then the settings, with the gradient among those.
fn update(call: &mut Call, optimizer: Optimizer, gradient_at: usize) -> Result<Value> {
    let (names, states, settings) = optimizer.signature();
    let (targets, given) = (targets(call, states)?, call.input(gradient_at)?);
    let result = TensorType::new(targets[0].1, &targets[0].0.tensor_type.shape);
    let (wide, mut inputs) = (arithmetic_dtype(result.dtype), Vec::new());
    for position in (states..).filter(|&position| position != gradient_at).take(settings) {
        let setting = call.input(position)?;
        ensure!(setting.count() == 1, Value, "input {position} must be a scalar");
        inputs.push(call.cast(&setting, wide)?);
    }
    let row = shape::len(result.shape.get(1..).unwrap_or_default());
    let lazy_rows = (optimizer == Adam && call.options.flag("lazy") && row > 0).then_some(row);
    let may_be_sparse = call.passes.simplify && given.dtype == wide && given.shape == result.shape;
    // Only plain descent is linear in the gradient, and so can apply terms of different widths one after another.
    let joins = |(_, widths): &(_, Vec<usize>)| {
        optimizer == GradientDescent
            || widths.first().is_some_and(|&first| widths.iter().chain(&lazy_rows).all(|&it| it == first))
    };
    let listed = call.options.flag("listed_rows").then(|| listed_rows(call, &given, &result, wide)).transpose()?;
    let gradient = match listed.or_else(|| may_be_sparse.then(|| scattered_rows(call, &given)).flatten().filter(joins))
    {
        Some((terms, widths)) => {
            inputs.extend(terms);
            Gradient::Rows(widths)
        }
        None => {
            let dense = call.cast(&given, wide)?;
            inputs.push(call.broadcast(&dense, &result.shape)?);
            Gradient::Dense
        }
    };
    for (planned, dtype) in &targets {
        call.wrote(&planned.variable, Some(TensorType::new(*dtype, &result.shape)));
    }
    let name = names[usize::from(gradient != Gradient::Dense)];
    let effect = Effect::Update(Update { optimizer, targets, gradient, lazy_rows });
    call.effect(name, effect, &inputs.iter().collect::<Vec<_>>(), Some(result))
}

/// The variables, each with the element type that it will have.
pub fn targets(call: &mut Call, count: usize) -> Result<Vec<(Planned, DType)>> {
    let (variables, declared): (Vec<_>, Vec<_>) = call.options.variables().unzip();
    ensure!(variables.len() == count, Value, "its first {count} inputs must be variables");
    let planned = variables.into_iter().map(|variable| call.planned(variable)).collect::<Result<Vec<_>>>()?;
    let first = &planned[0].tensor_type;
    let suits = |it: &TensorType| it.shape == first.shape && !matches!(it.dtype, DType::Text | DType::Bool);
    ensure!(
        planned.iter().all(|it| suits(&it.tensor_type)),
        Value,
        "a variable and its slots must be numbers of one shape"
    );
    let float = if first.dtype.is_float() { first.dtype } else { DType::F32 };
    let dtype = held_dtype(call.numerics(), declared[0].filter(|it| it.is_float()), None, float);
    let wide = arithmetic_dtype(dtype);
    Ok(planned.into_iter().zip(declared.iter().map(|&it| if it == Some(wide) { wide } else { dtype })).collect())
}

/// A gradient that is given as some rows, whose indices are the last input.
fn listed_rows(
    call: &mut Call,
    rows: &StaticTensor,
    table: &TensorType,
    wide: DType,
) -> Result<(Vec<StaticTensor>, Vec<usize>)> {
    let indices = call.indices(call.inputs.len() - 1)?;
    let fits = table.count() > 0
        && !table.shape.is_empty()
        && rows.shape == shape::spliced(&table.shape, 0..1, &indices.shape);
    ensure!(fits, Execution, "rows of shape {:?} do not suit a variable of shape {:?}", rows.shape, table.shape);
    Ok((vec![call.cast(rows, wide)?, indices], vec![shape::len(&table.shape[1..])]))
}

/// A gradient that is a sum of scattered rows, as the values and indices of each term, and its row length.
fn scattered_rows(call: &Call, gradient: &StaticTensor) -> Option<(Vec<StaticTensor>, Vec<usize>)> {
    let (mut pending, mut inputs, mut widths) = (vec![gradient], Vec::new(), Vec::new());
    while let Some(term) = pending.pop() {
        let is_whole = term.count() == gradient.count() && widths.len() < 1 << 16;
        let (primitive, operands, _) = call.computed_by(term).filter(|_| is_whole)?;
        match primitive {
            Primitive::Map(function) if function.op == ScalarOp::Add => pending.extend(operands),
            // The loss does not depend on this variable, or on this use of it.
            Primitive::Map(function) if function.op == ScalarOp::Broadcast && call.is_all(operands[0], 0.0) => {}
            Primitive::Scatter { axis, shape, .. } => {
                let (1, _, width @ 1..) = shape::around(shape, *axis) else { return None };
                inputs.extend(operands.into_iter().cloned());
                widths.push(width);
            }
            _ => return None,
        }
    }
    Some((inputs, widths))
}
