//! Turns a scalar formula into an elementwise op for every element type.

use super::call::{Call, arithmetic_dtype, common_dtype};
use crate::context::Numerics;
use crate::cpu::elementwise::{Function, Lanes};
use crate::error::Result;
use crate::ir::{Val, Value};
use crate::tensor::DType;
use crate::{ensure, error};

/// Under `:ruby` numerics a tensor up to this size goes through the C library, and so gets Ruby's own last digit.
const EXACT_COUNT: usize = 256;

pub struct Formula {
    pub name: &'static str,
    pub arity: usize,
    pub cost: usize,
    /// Its result is a boolean.
    pub tests: bool,
    pub float: Option<[Lanes; 2]>,
    /// For int32, int64 and uint64. Without these, integers are converted to floats.
    pub integer: Option<[Lanes; 3]>,
    pub boolean: Option<Lanes>,
    pub exact: Option<Lanes>,
}

impl Formula {
    pub const NONE: Self =
        Self { name: "", arity: 0, cost: 0, tests: false, float: None, integer: None, boolean: None, exact: None };

    pub fn lower(&self, call: &mut Call) -> Result<Value> {
        let operands = (0..self.arity).map(|position| call.input(position)).collect::<Result<Vec<_>>>()?;
        Ok(self.apply(call, &operands.iter().collect::<Vec<_>>())?.into())
    }

    pub fn apply(&self, call: &mut Call, operands: &[&Val]) -> Result<Val> {
        let dtype = match common_dtype(operands)? {
            _ if self.float.is_none() => DType::Bool,
            met if met.is_integer() && self.integer.is_none() => call.numerics().storage(DType::F32),
            met => met,
        };
        let wide = if matches!(dtype, DType::I32 | DType::Bool) { dtype } else { arithmetic_dtype(dtype) };
        let small = || call.numerics() == Numerics::Ruby && operands[0].count() <= EXACT_COUNT;
        let lanes = match wide {
            DType::F32 => self.float.map(|all| all[0]),
            DType::F64 => self.exact.filter(|_| small()).or(self.float.map(|all| all[1])),
            DType::I32 => self.integer.map(|all| all[0]),
            DType::I64 => self.integer.map(|all| all[1]),
            DType::U64 => self.integer.map(|all| all[2]),
            DType::Bool => self.boolean,
            _ => None,
        };
        let lanes = lanes.ok_or_else(|| error!(Execution, "{} does not take {dtype} values", self.name))?;
        ensure!(operands.len() == self.arity, Execution, "{} takes {} inputs", self.name, self.arity);
        let operands = operands.iter().map(|operand| call.cast(operand, wide)).collect::<Result<Vec<_>>>()?;
        let (result, wide) = if self.tests { (DType::Bool, DType::Bool) } else { (dtype, wide) };
        let function = Function { name: self.name, result: wide, cost: self.cost, lanes };
        let computed = call.map(function, &operands.iter().collect::<Vec<_>>())?;
        call.cast(&computed, result)
    }
}

/// Defines each `Formula` and the family of ops that run them. In a formula `T` is the element type and `S` the
/// instruction set. `custom` in place of `op` leaves the registering to another family.
macro_rules! formulas {
    ($($constant:ident = $kind:ident $names:literal $operands:tt -> $result:ident, cost $cost:literal
        { $($field:ident: $body:expr),+ $(,)? })+) => {
        $(pub const $constant: Formula = Formula {
            name: first_word($names),
            arity: formulas!(@count $operands),
            cost: $cost,
            tests: formulas!(@tests $result),
            $($field: Some(formulas!(@$field $operands $result $cost $body)),)+
            ..Formula::NONE
        };)+
        pub const OPS: Family = (Role::Pure, &[$((formulas!(@names $kind $names), |call| $constant.lower(call))),+]);
    };
    (@names op $names:literal) => { $names };
    (@names custom $names:literal) => { "" };
    (@count ($($operand:ident),+)) => { [$(stringify!($operand)),+].len() };
    (@tests Bool) => { true };
    (@tests T) => { false };
    (@float ($($operand:ident),+) $result:ident $cost:literal $body:expr) => {{
        #[inline(always)]
        fn block<S: pulp::Simd, T: Float>(_: S, inputs: &$crate::cpu::elementwise::Operands, output: &mut [u8]) {
            $crate::for_lanes!(inputs, output, cost $cost, |$($operand: T),+| -> $result { $body.into() })
        }
        fn lanes<T: Float>(inputs: &$crate::cpu::elementwise::Operands, output: &mut [u8]) {
            $crate::vectorized!(simd => block::<_, T>(simd, inputs, output))
        }
        [lanes::<f32>, lanes::<f64>]
    }};
    (@integer $operands:tt $result:ident $cost:literal $body:expr) => {
        [formulas!(@plain i32 $operands $result $body), formulas!(@plain i64 $operands $result $body),
            formulas!(@plain u64 $operands $result $body)]
    };
    (@boolean $operands:tt $result:ident $cost:literal $body:expr) => { formulas!(@plain u8 $operands $result $body) };
    (@exact $operands:tt $result:ident $cost:literal $body:expr) => { formulas!(@plain f64 $operands $result $body) };
    (@plain $type:ident ($($operand:ident),+) $result:ident $body:expr) => {{
        type T = $type;
        // One formula serves signed and unsigned types, so parts of it are idle for some.
        #[allow(unused_comparisons, unused_variables, clippy::useless_conversion, clippy::absurd_extreme_comparisons)]
        fn lanes(inputs: &$crate::cpu::elementwise::Operands, output: &mut [u8]) {
            $crate::for_lanes!(inputs, output, |$($operand: T),+| -> $result { $body.into() })
        }
        lanes
    }};
}
pub(super) use formulas;

pub const fn first_word(names: &'static str) -> &'static str {
    let mut end = 0;
    while end < names.len() && names.as_bytes()[end] != b' ' {
        end += 1;
    }
    names.split_at(end).0
}
