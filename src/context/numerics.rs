//! The choice between the Ruby evaluator's precision and TensorFlow's.

use crate::tensor::DType;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Numerics {
    /// Floats are doubles.
    Ruby,
    /// Every type has its declared width.
    TensorFlow,
}

impl Numerics {
    /// The type in which values of a declared type are held.
    pub fn storage(self, dtype: DType) -> DType {
        if self == Self::Ruby && dtype.is_float() { DType::F64 } else { dtype }
    }
}
