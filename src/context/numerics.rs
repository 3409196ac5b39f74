//! The choice between the Ruby evaluator's precision and TensorFlow's.

use crate::tensor::DType;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Numerics {
    /// Floats are doubles, and integers never wrap: they grow to 64 bits, and fail beyond.
    Ruby,
    /// Every type has its declared width, so integers wrap. Subnormal numbers are flushed to zero.
    TensorFlow,
    /// As `TensorFlow`, but subnormal numbers keep their values. Classic models compare them with thresholds and keys.
    Classic,
}

impl Numerics {
    pub fn flushes_subnormals(self) -> bool {
        self == Self::TensorFlow
    }

    /// The type in which values of a declared type are held.
    pub fn storage(self, dtype: DType) -> DType {
        if self == Self::Ruby && dtype.is_float() { DType::F64 } else { dtype }
    }

    /// The storage of a variable or a loop's state. Counters are 32-bit integers, and start wide, so that their first
    /// sum changes no type and outdates no plan. Narrower ones are data, such as pixels, and grow only if they must.
    pub fn lasting_storage(self, dtype: DType) -> DType {
        if self == Self::Ruby && matches!(dtype, DType::I32 | DType::U32) { DType::I64 } else { self.storage(dtype) }
    }
}
