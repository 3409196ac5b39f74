//! Reconciles the types that TensorStream declares, which are often wrong, with the values that flow.

use crate::context::{Datum, Numerics};
use crate::error::Result;
use crate::tensor::{DType, Tensor};

/// Gives a value from Ruby its declared type, unless that would lose a fraction or the digits of a number too
/// large for the default integer.
pub(super) fn conform(tensor: &Tensor, declared: Option<DType>, numerics: Numerics) -> Result<Tensor> {
    let actual = tensor.dtype();
    let fits_int32 = || tensor.to_vec::<f64>().is_ok_and(|all| all.iter().all(|&x| x == f64::from(x as i32)));
    let dtype = match declared {
        Some(declared) if tensor.is_empty() => return Tensor::zeros(numerics.storage(declared), tensor.shape()),
        _ if matches!(actual, DType::Text | DType::Bool) => actual,
        Some(declared) if declared.is_float() => declared,
        _ if actual.is_float() => DType::F32,
        Some(declared) if declared.is_integer() && declared != DType::I32 => declared,
        _ if actual == DType::I32 || fits_int32() => DType::I32,
        _ => actual,
    };
    tensor.cast(numerics.storage(dtype))
}

/// As [`conform`], for the result of a node that Ruby ran.
pub fn conform_result(datum: Datum, declared: Option<DType>, numerics: Numerics) -> Result<Datum> {
    Ok(match datum {
        Datum::Nil => Datum::Nil,
        Datum::Tensor(tensor) => Datum::Tensor(conform(&tensor, declared, numerics)?),
        // One declared type cannot suit several outputs, so only floats follow it.
        Datum::Tuple(items) => {
            let is_float = |item: &Datum| matches!(item, Datum::Tensor(tensor) if tensor.dtype().is_float());
            let item = |item: &Datum| conform_result(item.clone(), declared.filter(|_| is_float(item)), numerics);
            Datum::Tuple(items.iter().map(item).collect::<Result<_>>()?)
        }
    })
}

/// The type that a variable holds once it is given a value. TensorStream declares float32 for any Array, so a variable
/// that is declared float holds Integers until it meets a Float.
pub fn held_dtype(numerics: Numerics, declared: Option<DType>, current: Option<DType>, given: DType) -> DType {
    let numeric = |dtype: DType| dtype.is_float() || dtype.is_integer();
    numerics.storage(match declared {
        Some(declared) if numeric(given) && declared.is_integer() => declared,
        Some(declared) if declared.is_float() && (given.is_float() || current.is_some_and(DType::is_float)) => declared,
        _ => current.filter(|&current| numeric(current) && given.is_integer()).unwrap_or(given),
    })
}
