//! What the integer formulas of the scalar table are made of, and those formulas in 128 bits.

use bytemuck::{cast_slice, cast_slice_mut};
use num_traits::{PrimInt, WrappingMul};

use super::{BlockFn, Operands};
use crate::ir::ScalarOp;
use crate::tensor::{self, DType, Number, integers};
use crate::{dispatch, with_number};

/// Rounds down, and wraps for the smallest integer over -1. The op has refused a divisor of zero.
#[inline(always)]
pub fn floor_divide<T: PrimInt>(a: T, b: T) -> T {
    checked_floor_divide(a, b).unwrap_or(a)
}

#[inline(always)]
pub fn checked_floor_divide<T: PrimInt>(a: T, b: T) -> Option<T> {
    let quotient = a.checked_div(&b)?;
    let was_rounded_up = quotient * b != a && (a < T::zero()) != (b < T::zero());
    Some(if was_rounded_up { quotient - T::one() } else { quotient })
}

pub fn power<T: PrimInt + WrappingMul>(base: T, exponent: T) -> T {
    power_by_squaring(base, exponent, |a, b| Some(a.wrapping_mul(&b))).expect("a wrapping product cannot fail")
}

pub fn checked_power<T: PrimInt>(base: T, exponent: T) -> Option<T> {
    power_by_squaring(base, exponent, |a, b| a.checked_mul(&b))
}

fn power_by_squaring<T: PrimInt>(mut base: T, mut exponent: T, times: impl Fn(T, T) -> Option<T>) -> Option<T> {
    let mut result = T::one();
    while exponent > T::zero() {
        if exponent & T::one() == T::one() {
            result = times(result, base)?;
        }
        exponent = exponent >> 1;
        // The square after the last bit is never used, and may overflow.
        if exponent > T::zero() {
            base = times(base, base)?;
        }
    }
    Some(result)
}

/// The block function of a cast to int64 or uint64.
pub fn checked_cast(from: DType, to: DType) -> BlockFn {
    fn cast<From: Number, To: Number>(inputs: &Operands, output: &mut [u8]) {
        let from: &[From] = cast_slice(inputs.blocks[0]);
        tensor::cast_slice::<From, To>(from, cast_slice_mut(output));
        inputs.overflowed.set(from.iter().fold(false, |found, &x| found | !integers::fits(x, To::DTYPE)));
    }
    with_number!(from, From => dispatch!(to, To => cast::<From, To>; U64 => u64; cast::<From, i64>),
        else unreachable!("functions take no strings"))
}

macro_rules! evaluate_table {
    ($($op:ident = $kind:ident $names:literal $operands:tt -> $result:ident, cost $cost:literal
        { $($types:ident: $formula:expr),+ $(,)? })+) => {
        /// One result of an op that has an integer formula, for operands that no 64-bit type has all of.
        /// Booleans are 0 and 1. `None` if it overflows even here.
        #[allow(unused_variables, clippy::useless_conversion, clippy::unnecessary_cast)]
        pub fn in_128_bits(op: ScalarOp, operands: [i128; 3]) -> Option<i128> {
            type T = i128;
            match op {
                ScalarOp::Broadcast | ScalarOp::Cast | ScalarOp::Select | ScalarOp::Quantize | ScalarOp::Dequantize => {}
                $(ScalarOp::$op => { $(evaluate_table!(@$types op operands $operands $formula);)+ })+
            }
            unreachable!("{op:?} has no integer formula")
        }
    };
    (@integer $op:ident $operands:ident ($($operand:ident),+) $formula:expr) => {
        if !$op.signature().checked {
            let [$($operand,)+ ..] = $operands;
            return Some(T::from($formula));
        }
    };
    (@checked $op:ident $operands:ident ($($operand:ident),+) $formula:expr) => {{
        let [$($operand,)+ ..] = $operands;
        return $formula;
    }};
    (@$other:ident $($rest:tt)+) => {};
}

crate::scalar_table!(evaluate_table);

/// Casts float32 to int8 or uint8, which wrap to the same bits. Quantizing by channel ends with it, and Rust's own cast
/// saturates, which keeps the compiler from vectorising it.
pub fn floats_to_bytes(inputs: &Operands, output: &mut [u8]) {
    /// Added to a whole number below `LIMIT`, it leaves that number in the low bits of the sum.
    const SHIFTER: f32 = (3 << 22) as f32;
    const LIMIT: f32 = (1 << 22) as f32;

    let floats: &[f32] = bytemuck::cast_slice(inputs.blocks[0]);
    let bytes = &mut *output;
    let all_were_small = crate::vectorized!(memory_bound f32 => {
        let mut all_are_small = true;
        for (byte, float) in bytes.iter_mut().zip(floats) {
            all_are_small &= float.abs() < LIMIT;
            *byte = (float.trunc() + SHIFTER).to_bits() as u8;
        }
        all_are_small
    });
    if !all_were_small {
        crate::tensor::cast_slice(floats, output);
    }
}
