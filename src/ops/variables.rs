//! Ops that read and write variables.

use std::sync::Arc;

use super::lowering::{Call, held_dtype};
use super::{Family, Role};
use crate::context::Variable;
use crate::error::Result;
use crate::ir::{Effect, Expression, Operand, Requirement, ScalarOp, StaticTensor, Value};
use crate::tensor::{DType, TensorType, shape};
use crate::{bail, ensure, error};

pub const OPS: [Family; 3] = [
    (Role::ReadsVariable, &[("variable_v2 variable", read)]),
    (Role::Assigns, &[("assign", assign)]),
    (
        Role::Updates,
        &[
            ("assign_add", |call| call.input(0).and_then(|delta| adjust(call, "assign_add", ScalarOp::Add, delta))),
            ("assign_sub", |call| call.input(0).and_then(|delta| adjust(call, "assign_sub", ScalarOp::Sub, delta))),
            ("scatter_update", scatter_update),
        ],
    ),
];

fn target(call: &Call) -> Result<(Arc<Variable>, Option<DType>)> {
    let (variable, declared) = call.options.variables().next().ok_or_else(|| error!(Value, "it names no variable"))?;
    Ok((variable.clone(), declared))
}

pub fn read(call: &mut Call) -> Result<Value> {
    let (variable, declared) = target(call)?;
    let planned = call.planned(&variable)?;
    // The numerics may have changed since it was written, or the Ruby evaluator may have written it.
    let stored = planned.tensor_type.clone();
    let dtype =
        held_dtype(call.numerics(), declared.filter(|it| it.is_float() == stored.dtype.is_float()), None, stored.dtype);
    let value = call.effect("read", Effect::Read(planned), &[], Some(stored))?;
    call.narrowed(value.as_static().expect("a read has a result"), dtype)
}

fn assign(call: &mut Call) -> Result<Value> {
    let value = call.input(0)?;
    store(call, value)
}

fn store(call: &mut Call, value: StaticTensor) -> Result<Value> {
    let (variable, declared) = target(call)?;
    let current = call.variable_type(&variable)?;
    if let Some(current) = current.as_ref().filter(|current| current.shape != value.shape) {
        bail!(Value, "variable {} has shape {:?}, not {:?}", variable.name(), current.shape, value.shape);
    }
    if let (None, Some(declared)) = (&current, call.options.ints("variable_shape")?) {
        let agrees = value.shape.iter().map(|&size| size as i64).eq(declared.iter().copied());
        ensure!(agrees, Value, "variable {} has shape {declared:?}, not {:?}", variable.name(), value.shape);
    }
    let dtype = held_dtype(call.numerics(), declared, current.map(|current| current.dtype), value.dtype);
    let value = without_lost_fraction(call, value, dtype)?;
    let value = call.cast(&value, dtype)?;
    call.wrote(&variable, Some(value.tensor_type()));
    call.effect("assign", Effect::Assign(variable), &[&value], None)?;
    Ok(value.into())
}

/// Passes on a value for a variable that will hold `dtype`, failing for a fraction that would be truncated.
fn without_lost_fraction(call: &mut Call, value: StaticTensor, dtype: DType) -> Result<StaticTensor> {
    if value.dtype.is_float() && dtype.is_integer() {
        call.checked(&value, Requirement::WholeNumber)
    } else {
        Ok(value)
    }
}

fn adjust(call: &mut Call, name: &'static str, op: ScalarOp, delta: StaticTensor) -> Result<Value> {
    let (variable, declared) = target(call)?;
    let planned = call.planned(&variable)?;
    let old = &planned.tensor_type;
    shape::broadcast_strides(&delta.shape, &old.shape)?;
    if call.widens_integers() && [old.dtype, delta.dtype].contains(&DType::U64) {
        // The data chooses the result's type. A run that may change a variable's type has that variable to itself.
        call.only_when_running()?;
        let value = read(call)?;
        let value = call.apply(op, &[value.as_static().expect("a read has a result"), &delta])?;
        return store(call, value);
    }
    let (function, narrow) = call.function_for(op, old.dtype.promote(delta.dtype)?)?;
    let result = TensorType::new(held_dtype(call.numerics(), declared, Some(old.dtype), narrow), &old.shape);
    let delta = without_lost_fraction(call, delta, result.dtype)?;
    let mut expression = Expression::over(&[old.clone(), delta.tensor_type()], &old.shape)?;
    let operands = [0, 1].map(|input| expression.cast(Operand::Input(input), function.operand));
    let sum = expression.push(function, operands);
    let sum = expression.cast(sum, narrow);
    expression.cast(sum, result.dtype);
    expression.outputs.push(expression.terms.len() - 1);
    call.wrote(&variable, Some(result.clone()));
    call.effect(name, Effect::Adjust(planned, expression), &[&delta], Some(result))
}

fn scatter_update(call: &mut Call) -> Result<Value> {
    let ((variable, _), indices, rows) = (target(call)?, call.indices(0)?, call.input(1)?);
    let table = call.planned(&variable)?.tensor_type;
    ensure!(!table.shape.is_empty(), Value, "variable {} is a scalar, and has no rows", variable.name());
    let expected = shape::spliced(&table.shape, 0..1, &indices.shape);
    ensure!(rows.rank() == 0 || rows.shape == expected, Execution, "expected updates of shape {expected:?}");
    let rows = if table.dtype.is_integer() { fit_to_integers(call, rows, table.dtype)? } else { rows };
    let planned = call.planned(&variable)?;
    let table = planned.tensor_type.clone();
    let rows = call.cast(&rows, table.dtype)?;
    let rows = call.broadcast(&rows, &expected)?;
    call.wrote(&variable, Some(table.clone()));
    call.effect("scatter_update", Effect::SetRows(planned), &[&indices, &rows], Some(table))
}

/// Prepares to write `rows` into a variable that holds integers of type `held`, which it widens if it may and must.
fn fit_to_integers(call: &mut Call, rows: StaticTensor, held: DType) -> Result<StaticTensor> {
    let (variable, declared) = target(call)?;
    if held_dtype(call.numerics(), declared, Some(held), rows.dtype) == held {
        return without_lost_fraction(call, rows, held);
    }
    // Widening and writing are two effects. Defer the op, so that a failed lowering cannot leave only the first in a
    // plan.
    call.only_when_running()?;
    let old = read(call)?;
    let both = call.promoted(&[old.as_static().expect("a read has a result").clone(), rows])?;
    let dtype = held_dtype(call.numerics(), declared, None, both[0].dtype);
    let table = call.cast(&both[0], dtype)?;
    call.wrote(&variable, Some(table.tensor_type()));
    call.effect("assign", Effect::Assign(variable), &[&table], None)?;
    Ok(both[1].clone())
}
