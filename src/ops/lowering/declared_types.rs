//! Reconciles the types that TensorStream declares, which are often wrong, with the values that flow.

use crate::context::{Numerics, RuntimeValue};
use crate::ensure;
use crate::error::Result;
use crate::tensor::{DType, Tensor};

/// Gives a value from Ruby its declared type, unless that would lose a fraction or the digits of a number too
/// large for the default integer.
pub(super) fn conform(tensor: &Tensor, declared: Option<DType>, numerics: Numerics) -> Result<Tensor> {
    let actual = tensor.dtype();
    let never_wraps = numerics == Numerics::Ruby;
    // Integers that no 64-bit type holds arrive as floats.
    let stands_for_integers =
        never_wraps && declared.is_some_and(DType::is_integer) && actual.is_float() && tensor.is_finite();
    ensure!(!stands_for_integers || tensor.fits(DType::I64), Value, "its integers need more than 64 bits");
    let dtype = match declared {
        Some(declared) if tensor.is_empty() => return Tensor::zeros(numerics.storage(declared), tensor.shape()),
        _ if matches!(actual, DType::Text | DType::Bool) => actual,
        Some(declared) if declared.is_float() => declared,
        _ if actual.is_float() => DType::F32,
        Some(declared) if declared.is_integer() && never_wraps => return tensor.cast_or_widen(declared),
        Some(declared) if declared.is_integer() && declared != DType::I32 => declared,
        _ if tensor.fits(DType::I32) => DType::I32,
        _ => actual,
    };
    tensor.cast(numerics.storage(dtype))
}

/// As [`conform`], for the result of a node that Ruby ran.
pub fn conform_result(
    runtime_value: RuntimeValue,
    declared: Option<DType>,
    numerics: Numerics,
) -> Result<RuntimeValue> {
    Ok(match runtime_value {
        RuntimeValue::Nil => RuntimeValue::Nil,
        RuntimeValue::Tensor(tensor) => RuntimeValue::Tensor(conform(&tensor, declared, numerics)?),
        // One declared type cannot suit several outputs, so only floats follow it.
        RuntimeValue::Tuple(items) => {
            let is_float =
                |item: &RuntimeValue| matches!(item, RuntimeValue::Tensor(tensor) if tensor.dtype().is_float());
            let item =
                |item: &RuntimeValue| conform_result(item.clone(), declared.filter(|_| is_float(item)), numerics);
            RuntimeValue::Tuple(items.iter().map(item).collect::<Result<_>>()?)
        }
    })
}

/// The type that a variable holds once it is given a value. TensorStream declares float32 for any Array, so a variable
/// that is declared float holds Integers until it meets a Float. Under Ruby's numerics, one that is declared integer
/// holds whatever keeps the value: a wider integer, or a float.
pub fn held_dtype(numerics: Numerics, declared: Option<DType>, current: Option<DType>, given: DType) -> DType {
    let numeric = |dtype: DType| dtype.is_float() || dtype.is_integer();
    numerics.lasting_storage(match declared {
        Some(declared) if declared.is_float() && (given.is_float() || current.is_some_and(DType::is_float)) => declared,
        _ if numerics == Numerics::Ruby && numeric(given) => {
            current.or(declared).filter(|held| held.is_integer() && held.includes(given)).unwrap_or(given)
        }
        Some(declared) if numeric(given) && declared.is_integer() => declared,
        _ => current.filter(|&current| numeric(current) && given.is_integer()).unwrap_or(given),
    })
}
