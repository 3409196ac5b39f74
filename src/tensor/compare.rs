//! Comparing whole tensors by value, where NaN equals nothing and the two zeros are equal.

use super::{DType, Tensor, Text};
use crate::error::Result;

/// The same type, shape and values.
pub fn equal(a: &Tensor, b: &Tensor) -> Result<bool> {
    let by_value = a.dtype().is_float() || a.dtype() == DType::Text;
    Ok(if by_value { a.dtype() == b.dtype() && close(a, b, 0.0, 0.0)? } else { a == b })
}

/// The same shape, and values that differ by at most `absolute + relative * the larger magnitude`.
/// There is no tolerance unless `a` holds floats.
pub fn close(a: &Tensor, b: &Tensor, relative: f64, absolute: f64) -> Result<bool> {
    if a.shape() != b.shape() {
        return Ok(false);
    }
    if a.dtype() == DType::Text || b.dtype() == DType::Text {
        // The bytes decide, whatever their encodings are called.
        let same = || a.slice::<Text>().iter().zip(b.slice::<Text>()).all(|(x, y)| x.bytes == y.bytes);
        return Ok(a.is_empty() || (a.dtype() == b.dtype() && same()));
    }
    // Doubles cannot tell large integers apart, and 64 bits cannot tell the signed from the unsigned.
    if !a.dtype().is_float() && !b.dtype().is_float() && a.cast(DType::I64)? != b.cast(DType::I64)? {
        return Ok(false);
    }
    let near = |x: f64, y: f64| {
        a.dtype().is_float()
            && x.is_finite()
            && y.is_finite()
            && (x - y).abs() <= absolute + relative * x.abs().max(y.abs())
    };
    let (xs, ys) = (a.cast(DType::F64)?, b.cast(DType::F64)?);
    Ok(xs.slice::<f64>().iter().zip(ys.slice::<f64>()).all(|(&x, &y)| x == y || near(x, y)))
}
