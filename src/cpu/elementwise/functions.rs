//! Compiles the table of scalar ops, for every element type and instruction set.

use bytemuck::{cast_slice, cast_slice_mut};

use super::integers::{checked_cast, checked_floor_divide, checked_power, floats_to_bytes, floor_divide, power};
use super::machine::{OVERFLOWED, Operation, Register, Registers, ScalarFn, get, set};
use super::{BlockFn, COSTLY, Operands, quantizing};
use crate::cpu::simd::math;
use crate::cpu::simd::number::Float;
use crate::ir::{Function, ScalarOp};
use crate::tensor::{self, Bool, DType, Number};
use crate::{dispatch, for_elements, vectorized, with_number};

/// A compiled function: a loop over a block of elements and, if the function is cheap, a scalar form as well.
#[derive(Clone, Copy)]
pub struct Compiled {
    pub block: BlockFn,
    pub scalar: Option<ScalarFn>,
}

impl Operation {
    pub fn new(function: Function, operands: &[(Register, DType)], result: Register) -> Self {
        let Compiled { block, scalar } = compile(function);
        Self::with_code((scalar, block), operands, (result, function.result))
    }
}

macro_rules! compile_table {
    ($($op:ident = $kind:ident $names:literal $operands:tt -> $result:ident, cost $cost:literal
        { $($types:ident: $formula:expr),+ $(,)? })+) => {
        // One formula serves signed and unsigned types, so some of its comparisons are constant for some types.
        #[allow(unused_comparisons, unused_variables, clippy::useless_conversion, clippy::absurd_extreme_comparisons)]
        #[allow(clippy::unnecessary_cast, clippy::extra_unused_type_parameters)]
        pub fn compile(function: Function) -> Compiled {
            match function.op {
                ScalarOp::Broadcast | ScalarOp::Cast | ScalarOp::Select => return untyped(function),
                ScalarOp::Quantize | ScalarOp::Dequantize => return Compiled { block: quantizing::block(function), scalar: None },
                $(ScalarOp::$op => { $(compile_table!(@$types function $operands $result $cost $formula);)+ })+
            }
            unreachable!("{function:?} is not in the table")
        }
    };
    (@float $function:ident ($($operand:ident),+) $result:ident $cost:literal $formula:expr) => {{
        #[inline(always)]
        fn elements<S: pulp::Simd, T: Float>(_: S, inputs: &Operands, output: &mut [u8]) {
            for_elements!(inputs, output, cost $cost, |$($operand: T),+| -> $result { $formula.into() })
        }
        fn block<T: Float>(inputs: &Operands, output: &mut [u8]) {
            vectorized!(simd => elements::<_, T>(simd, inputs, output))
        }
        fn scalar<S: pulp::Simd, T: Float>(registers: &mut Registers, operation: &Operation) {
            compile_table!(@scalar registers operation ($($operand),+) $result $formula)
        }
        dispatch!($function.operand, T => if !$function.exact {
            let scalar = const { if $cost < COSTLY { Some(scalar::<pulp::Scalar, T> as ScalarFn) } else { None } };
            return Compiled { block: block::<T>, scalar };
        }; F32 => f32, F64 => f64; {})
    }};
    (@partial $function:ident ($($operand:ident),+) $result:ident $cost:literal $formula:expr) => {{
        #[inline(always)]
        fn elements<S: pulp::Simd, T: Float>(_: S, inputs: &Operands, output: &mut [u8]) {
            for_elements!(inputs, output, cost $cost, |$($operand: T),+| -> T { $formula.0 });
            let output: &mut [T] = cast_slice_mut(output);
            if output.iter().fold(false, |found, value| found | value.is_nan()) {
                let [$($operand,)+ ..] = inputs.blocks.map(|block| if block.is_empty() { &[] } else { cast_slice::<_, T>(block) });
                for (at, value) in output.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
                    $(let $operand = $operand[at];)+
                    *value = $formula.1;
                }
            }
        }
        fn block<T: Float>(inputs: &Operands, output: &mut [u8]) {
            vectorized!(simd => elements::<_, T>(simd, inputs, output))
        }
        dispatch!($function.operand, T => if !$function.exact {
            return Compiled { block: block::<T>, scalar: None };
        }; F32 => f32, F64 => f64; {})
    }};
    (@integer $function:ident $($rest:tt)+) => {
        if !$function.checked {
            dispatch!($function.operand, T => compile_table!(@plain $($rest)+); I32 => i32, I64 => i64, U64 => u64; {})
        }
    };
    (@checked $function:ident ($($operand:ident),+) $result:ident $cost:literal $formula:expr) => {
        dispatch!($function.operand, T => return Compiled {
            block: |inputs, output| {
                let mut overflowed = false;
                for_elements!(inputs, output, |$($operand: T),+| -> T {{
                    let result = $formula;
                    overflowed |= result.is_none();
                    result.unwrap_or(0)
                }});
                inputs.overflowed.set(overflowed);
            },
            scalar: Some(|registers, operation| {
                let [$($operand,)+ ..] = operation.operands;
                $(let $operand: T = get(registers, $operand);)+
                match $formula {
                    Some(result) => set::<T>(registers, operation.result, result),
                    None => set(registers, OVERFLOWED, 1u8),
                }
            }),
        }; I64 => i64, U64 => u64; {})
    };
    (@boolean $function:ident $($rest:tt)+) => {
        dispatch!($function.operand, T => compile_table!(@plain $($rest)+); Bool => u8; {})
    };
    (@exact $function:ident $($rest:tt)+) => {
        dispatch!($function.operand, T => compile_table!(@plain $($rest)+); F64 => f64; {})
    };
    (@plain ($($operand:ident),+) $result:ident $cost:literal $formula:expr) => {
        return Compiled {
            block: |inputs, output| for_elements!(inputs, output, |$($operand: T),+| -> $result { $formula.into() }),
            scalar: Some(|registers, operation| {
                compile_table!(@scalar registers operation ($($operand),+) $result $formula)
            }),
        }
    };
    (@scalar $registers:ident $operation:ident ($($operand:ident),+) $result:ident $formula:expr) => {{
        let [$($operand,)+ ..] = $operation.operands;
        $(let $operand: T = get($registers, $operand);)+
        set::<$result>($registers, $operation.result, $formula.into())
    }};
}

crate::scalar_table!(compile_table);

/// The ops that take every type.
fn untyped(function: Function) -> Compiled {
    fn cast<From: Number, To: Number>(inputs: &Operands, output: &mut [u8]) {
        tensor::cast_slice::<From, To>(cast_slice(inputs.blocks[0]), cast_slice_mut(output));
    }
    fn by_width<T: Number + num_traits::PrimInt>(op: ScalarOp) -> Compiled {
        if op == ScalarOp::Broadcast {
            return Compiled {
                block: |inputs, output| output.copy_from_slice(inputs.blocks[0]),
                scalar: Some(|registers, it| set::<T>(registers, it.result, get(registers, it.operands[0]))),
            };
        }
        Compiled {
            block: |inputs, output| {
                vectorized!(_simd => for_elements!(inputs, output, |condition: u8, a: T, b: T| -> T {
                    // Select with a bit mask, as the compiler would turn an `if` into a branch.
                    b ^ ((a ^ b) & T::from_i64(-i64::from(condition != 0)))
                }))
            },
            scalar: Some(|registers, &Operation { operands: [condition, a, b], result, .. }| {
                set::<T>(registers, result, get(registers, if get::<u8>(registers, condition) != 0 { a } else { b }))
            }),
        }
    }
    let text = || unreachable!("functions take no strings");
    if function.op == ScalarOp::Cast && function.checked {
        return Compiled { block: checked_cast(function.operand, function.result), scalar: None };
    }
    if matches!(function, Function { op: ScalarOp::Cast, operand: DType::F32, result: DType::I8 | DType::U8, .. }) {
        return Compiled { block: floats_to_bytes, scalar: None };
    }
    if function.op == ScalarOp::Cast {
        let block = with_number!(function.operand, From => with_number!(function.result, To => cast::<From, To> as BlockFn, else text()), else text());
        return Compiled { block, scalar: None };
    }
    dispatch!(function.operand, T => by_width::<T>(function.op);
        Bool | U8 | I8 => u8, U16 | I16 | F16 => u16, U32 | I32 | F32 => u32; by_width::<u64>(function.op))
}

/// `ln(1 + x)`. The last term corrects for the rounding of `1 + x`.
#[inline(always)]
fn log1p<S: pulp::Simd, T: Float>(x: T) -> T {
    let sum = T::ONE + x;
    let lost = (x - (sum - T::ONE)) / sum;
    math::log::<S, T>(sum) + if lost.is_finite() { lost } else { T::ZERO }
}

/// Beyond this, `sqrt(x * x ± 1)` rounds to `x`. The standard library's inverse hyperbolic functions overflow there.
const HYPERBOLA_IS_STRAIGHT: f64 = (1 << 28) as f64;

fn asinh<T: Float>(x: T) -> T {
    if x.abs() > T::from_f64(HYPERBOLA_IS_STRAIGHT) { log_of_twice(x.abs()).copysign(x) } else { x.asinh() }
}

fn acosh<T: Float>(x: T) -> T {
    if x > T::from_f64(HYPERBOLA_IS_STRAIGHT) { log_of_twice(x) } else { x.acosh() }
}

fn log_of_twice<T: Float>(x: T) -> T {
    x.ln() + T::from_f64(std::f64::consts::LN_2)
}
