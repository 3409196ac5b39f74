//! Ops that read and write variables.

use std::sync::Arc;

use super::call::Call;
use super::{Attributes, Family, Role};
use crate::context::{Datum, Variable};
use crate::error::Result;
use crate::ir::{Purity, Value};
use crate::tensor::{DType, Tensor, TensorType, shape};
use crate::{bail, ensure, error};

pub const OPS: [Family; 3] = [
    (Role::ReadsVariable, &[("variable_v2 variable", read)]),
    (Role::Assigns, &[("assign", assign)]),
    (
        Role::Updates,
        &[
            ("assign_add", |call| adjust(call, "assign_add", "add")),
            ("assign_sub", |call| adjust(call, "assign_sub", "sub")),
        ],
    ),
];

fn target(call: &Call) -> Result<(Arc<Variable>, Option<DType>)> {
    let (variable, declared) =
        call.attributes.variables().next().ok_or_else(|| error!(Value, "it names no variable"))?;
    Ok((variable.clone(), declared))
}

pub fn initialized_type(call: &mut Call, variable: &Arc<Variable>) -> Result<TensorType> {
    call.variable_type(variable)?.ok_or_else(|| variable.uninitialized())
}

/// Fails if another thread has replaced a variable since the run was planned.
pub fn check_unchanged(variable: &Variable, value: &Tensor, planned: &TensorType) -> Result<()> {
    ensure!(
        value.has_type(planned),
        Execution,
        "variable {} changed its type or shape during the run",
        variable.name()
    );
    Ok(())
}

/// The type that a variable holds once it is given a value. The host declares float32 for any Array, so a variable
/// that is declared float holds Integers until it meets a Float.
pub fn held_dtype(call: &Call, declared: Option<DType>, current: Option<DType>, given: DType) -> DType {
    let numeric = |dtype: DType| dtype.is_float() || dtype.is_integer();
    call.numerics().storage(match declared {
        Some(declared) if numeric(given) && declared.is_integer() => declared,
        Some(declared) if declared.is_float() && (given.is_float() || current.is_some_and(DType::is_float)) => declared,
        _ => current.filter(|&current| numeric(current) && given.is_integer()).unwrap_or(given),
    })
}

fn read(call: &mut Call) -> Result<Value> {
    let (variable, declared) = target(call)?;
    let planned = initialized_type(call, &variable)?;
    // The numerics may have changed since it was written, or the Ruby evaluator may have written it.
    let dtype = held_dtype(call, declared.filter(|it| it.is_float() == planned.dtype.is_float()), None, planned.dtype);
    let value = call.effect(("read", Purity::Reads, 0), &[], Some(planned.clone()), move |_, _| {
        let value = variable.get().ok_or_else(|| variable.uninitialized())?;
        check_unchanged(&variable, &value, &planned)?;
        Ok(Some(value.into_buffer()))
    })?;
    call.narrowed(value.as_static().expect("a read has a result"), dtype)
}

fn assign(call: &mut Call) -> Result<Value> {
    let ((variable, declared), value) = (target(call)?, call.input(0)?);
    let current = call.variable_type(&variable)?;
    if let Some(current) = current.as_ref().filter(|current| current.shape != value.shape) {
        bail!(Value, "variable {} has shape {:?}, not {:?}", variable.name(), current.shape, value.shape);
    }
    if let (None, Some(declared)) = (&current, call.attributes.ints("variable_shape")?) {
        let agrees = value.shape.iter().map(|&size| size as i64).eq(declared.iter().copied());
        ensure!(agrees, Value, "variable {} has shape {declared:?}, not {:?}", variable.name(), value.shape);
    }
    let dtype = held_dtype(call, declared, current.map(|current| current.dtype), value.dtype);
    let value = call.cast(&value, dtype)?;
    call.wrote(&variable, Some(value.tensor_type()));
    let shape = value.shape.clone();
    call.effect(("assign", Purity::Acts, 0), &[&value], None, move |inputs, context| {
        variable.assign(Tensor::new(&shape, inputs[0].clone())?, &context.workers)?;
        Ok(None)
    })?;
    Ok(value.into())
}

/// Reads, computes and writes under the variable's lock, so that no other thread's update is lost.
fn adjust(call: &mut Call, name: &'static str, op: &str) -> Result<Value> {
    let ((variable, declared), delta) = (target(call)?, call.input(0)?);
    let planned = initialized_type(call, &variable)?;
    shape::broadcast_strides(&delta.shape, &planned.shape)?;
    let dtype = held_dtype(call, declared, Some(planned.dtype), planned.dtype.promote(delta.dtype)?);
    let (op, result) = (super::find(op).expect("it is registered"), TensorType::new(dtype, &planned.shape));
    call.wrote(&variable, Some(result.clone()));
    let (variables, shape) = ([variable], delta.shape.clone());
    call.effect((name, Purity::Acts, 2000 + result.count()), &[&delta], Some(result), move |inputs, context| {
        Variable::update(&variables, &context.workers, |values| {
            check_unchanged(&variables[0], values[0], &planned)?;
            let operands =
                vec![Datum::Tensor(values[0].clone()), Datum::Tensor(Tensor::new(&shape, inputs[0].clone())?)];
            if let Datum::Tensor(sum) = op.run(operands, &Attributes::default(), context)? {
                *values[0] = sum.cast(dtype)?;
            }
            Ok(Some(values[0].buffer().clone()))
        })
    })
}
