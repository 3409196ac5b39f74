//! Element types, and the dispatch over them.

use std::fmt;

use crate::error::Result;
use crate::{bail, error};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DType {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
    Text,
}

use DType::*;

impl DType {
    pub const ALL: [DType; 13] = [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64, Text];

    /// TensorStream's name for the type.
    pub fn name(self) -> &'static str {
        match self {
            Bool => "boolean",
            U8 => "uint8",
            I8 => "int8",
            U16 => "uint16",
            I16 => "int16",
            U32 => "uint32",
            I32 => "int32",
            U64 => "uint64",
            I64 => "int64",
            F16 => "float16",
            F32 => "float32",
            F64 => "float64",
            Text => "string",
        }
    }

    pub fn from_name(name: &str) -> Result<Self> {
        match name {
            "float" => Ok(F32),
            "int" => Ok(I32),
            "bool" => Ok(Bool),
            _ => Self::ALL.into_iter().find(|dtype| dtype.name() == name).ok_or_else(|| {
                error!(Value, "unknown element type {name}; known: {}", Self::ALL.map(Self::name).join(", "))
            }),
        }
    }

    /// Bytes per element.
    pub fn width(self) -> usize {
        crate::with_element!(self, T => size_of::<T>())
    }

    pub const fn is_float(self) -> bool {
        matches!(self, F16 | F32 | F64)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Bool | Text)
    }

    pub fn is_narrow_integer(self) -> bool {
        self.is_integer() && self.width() < 8
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, U8 | U16 | U32 | U64)
    }

    /// The type in which two operands meet: floats beat integers, and wide beats narrow.
    pub fn promote(self, other: Self) -> Result<Self> {
        let (low, high) = (self.min(other), self.max(other));
        if low != high && high == Text {
            bail!(Execution, "cannot mix {self} and {other}");
        }
        let loses_sign = high.is_unsigned() && low.is_integer() && !low.is_unsigned();
        let loses_range = low.is_unsigned() && high.is_integer() && low != high && low.width() == high.width();
        Ok(match high.width() {
            _ if !loses_sign && !loses_range => high,
            1 => I16,
            2 => I32,
            _ => I64,
        })
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Evaluates `$body` with `$T` naming the Rust type that is listed for `$dtype`.
#[macro_export]
macro_rules! dispatch {
    ($dtype:expr, $T:ident => $body:expr; $($($variant:ident)|+ => $type:ty),+ $(; $otherwise:expr)?) => {
        match $dtype {
            $($($crate::tensor::DType::$variant)|+ => {
                type $T = $type;
                $body
            })+
            $(_ => $otherwise,)?
        }
    };
}

/// Every type but strings, as its own [`Number`](crate::tensor::Number).
#[macro_export]
macro_rules! with_number {
    ($dtype:expr, $T:ident => $body:expr, else $text:expr) => {
        $crate::dispatch!($dtype, $T => $body; Bool => $crate::tensor::Bool, U8 => u8, I8 => i8, U16 => u16, I16 => i16,
            U32 => u32, I32 => i32, U64 => u64, I64 => i64, F16 => $crate::tensor::f16, F32 => f32, F64 => f64; $text)
    };
}

/// Every type, by width alone: enough to move elements about, at five instantiations.
#[macro_export]
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dispatch!($dtype, $T => $body; Bool | U8 | I8 => u8, U16 | I16 | F16 => u16, U32 | I32 | F32 => u32,
            U64 | I64 | F64 => u64, Text => $crate::tensor::Text)
    };
}

/// The types that arithmetic runs in. Ops widen the others first.
#[macro_export]
macro_rules! with_arithmetic {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dispatch!($dtype, $T => $body; F32 => f32, F64 => f64, I64 => i64, U64 => u64;
            unreachable!("ops widen their operands first"))
    };
}

/// The float types that arithmetic runs in.
#[macro_export]
macro_rules! with_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dispatch!($dtype, $T => $body; F32 => f32, F64 => f64; unreachable!("ops widen their operands first"))
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promotion_loses_neither_sign_nor_fraction() {
        for (a, b, met) in [(I64, F32, F32), (F32, F64, F64), (U8, I8, I16), (U32, I16, I64), (U8, I32, I32)] {
            assert_eq!(a.promote(b).unwrap(), met);
            assert_eq!(b.promote(a).unwrap(), met);
        }
        assert!(Text.promote(F32).is_err());
    }
}
