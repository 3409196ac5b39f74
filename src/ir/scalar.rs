//! Functions of single elements.

use crate::tensor::DType;

/// What an op needs to know of a [`ScalarOp`] to choose its types.
#[derive(Clone, Copy)]
pub struct Signature {
    /// The names of its ops, separated by spaces.
    names: &'static str,
    pub arity: usize,
    pub cost: usize,
    pub is_predicate: bool,
    pub float: bool,
    pub integer: bool,
    pub boolean: bool,
    pub exact: bool,
    /// Its result can leave the type of its integer operands.
    pub checked: bool,
}

impl Signature {
    const fn new(names: &'static str, arity: usize, cost: usize) -> Self {
        Self {
            names,
            arity,
            cost,
            is_predicate: false,
            float: false,
            integer: false,
            boolean: false,
            exact: false,
            checked: false,
        }
    }
}

macro_rules! scalar_ops {
    (@has $signature:ident partial) => { $signature.float = true };
    (@has $signature:ident $types:ident) => { $signature.$types = true };
    (@is_predicate Bool) => { true };
    (@is_predicate T) => { false };
    ($($op:ident = $kind:ident $names:literal ($($operand:ident),+) -> $result:ident, cost $cost:literal
        { $($types:ident: $formula:expr),+ $(,)? })+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum ScalarOp {
            /// The operand itself, which its [`Access`](super::Access) may repeat.
            Broadcast,
            Cast,
            /// `condition ? a : b`
            Select,
            /// `round(x / scale) + zero` of three float32, saturated to int8 or uint8. NaN gives the lowest.
            Quantize,
            /// `(x - zero) * scale` of int8 or uint8, and a float32 scale and zero point in that order.
            Dequantize,
            $($op),+
        }

        impl ScalarOp {
            pub const fn signature(self) -> Signature {
                match self {
                    Self::Broadcast => Signature::new("broadcast", 1, 1),
                    Self::Cast => Signature::new("cast", 1, 4),
                    Self::Select => Signature::new("where", 3, 2),
                    Self::Quantize => Signature::new("quantize", 3, 5),
                    Self::Dequantize => Signature::new("dequantize", 3, 2),
                    $(Self::$op => {
                        let mut signature = Signature::new($names, [$(stringify!($operand)),+].len(), $cost);
                        signature.is_predicate = scalar_ops!(@is_predicate $result);
                        $(scalar_ops!(@has signature $types);)+
                        signature
                    })+
                }
            }
        }
    };
}

crate::scalar_table!(scalar_ops);

impl ScalarOp {
    pub fn name(self) -> &'static str {
        self.signature().names.split(' ').next().unwrap_or_default()
    }
}

/// A [`ScalarOp`] at one element type, which is never a string.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function {
    pub op: ScalarOp,
    /// The type of every operand but a condition, a scale and a zero point.
    pub operand: DType,
    pub result: DType,
    /// It uses the op's `exact` formula.
    pub exact: bool,
    /// It fails where its integer result would wrap.
    pub checked: bool,
}

impl Function {
    pub fn new(op: ScalarOp, operand: DType) -> Self {
        let result = if op.signature().is_predicate { DType::Bool } else { operand };
        Self { op, operand, result, exact: false, checked: false }
    }

    pub fn cast(from: DType, to: DType) -> Self {
        Self { result: to, ..Self::new(ScalarOp::Cast, from) }
    }

    pub fn checked(self) -> Self {
        Self { checked: true, ..self }
    }

    pub fn cost(&self) -> usize {
        self.op.signature().cost
    }
}
