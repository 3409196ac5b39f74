//! One elementwise function at one element type, as a loop over a block.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::tensor::{self, DType, Number};
use crate::{dispatch, with_number};

/// Up to three blocks of operands and a block of results, all as bytes, so that a program can mix types.
pub type Lanes = fn(&[&[u8]; 3], &mut [u8]);

trait Bits: Number + num_traits::PrimInt {}

impl<T: Number + num_traits::PrimInt> Bits for T {}

#[derive(Clone, Copy)]
pub struct Function {
    pub name: &'static str,
    pub result: DType,
    /// Cycles per vector of eight elements, roughly.
    pub cost: usize,
    pub lanes: Lanes,
}

/// The body of a [`Lanes`]: evaluates `$body` for each element of the named operands.
#[macro_export]
macro_rules! for_lanes {
    ($inputs:ident, $output:ident, |$($operand:ident: $type:ty),+| -> $result:ty { $body:expr }) => {{
        let output: &mut [$result] = bytemuck::cast_slice_mut($output);
        let mut inputs = $inputs.iter().copied();
        $(let $operand: &[$type] = &bytemuck::cast_slice(inputs.next().unwrap_or_default())[..output.len()];)+
        for (lane, result) in output.iter_mut().enumerate() {
            $(let $operand = $operand[lane];)+
            *result = $body;
        }
    }};
}

impl Function {
    pub const COPY: &str = "broadcast";

    /// The operand itself; a program's accesses make it a broadcast.
    pub fn copy(dtype: DType) -> Self {
        Self { name: Self::COPY, result: dtype, cost: 1, lanes: |inputs, output| output.copy_from_slice(inputs[0]) }
    }

    /// `None` if either type is a string.
    pub fn cast(from: DType, to: DType) -> Option<Self> {
        fn lanes<From: Number, To: Number>(inputs: &[&[u8]; 3], output: &mut [u8]) {
            tensor::cast_slice::<From, To>(cast_slice(inputs[0]), cast_slice_mut(output));
        }
        let lanes = with_number!(from, From => with_number!(to, To => lanes::<From, To> as Lanes, else return None), else return None);
        Some(Self { name: "cast", result: to, cost: 4, lanes })
    }

    /// `condition ? a : b`, for anything but strings.
    pub fn select(dtype: DType) -> Option<Self> {
        crate::vectorized! {
            fn lanes<S, T: Bits>(inputs: &[&[u8]; 3], output: &mut [u8]) {
                for_lanes!(inputs, output, |condition: u8, a: T, b: T| -> T {
                    // A mask, as the compiler would make a branch of an `if`.
                    b ^ ((a ^ b) & T::from_i64(-i64::from(condition != 0)))
                })
            }
        }
        let lanes = dispatch!(dtype, T => lanes::<T> as Lanes;
            Bool | U8 | I8 => u8, U16 | I16 | F16 => u16, U32 | I32 | F32 => u32, U64 | I64 | F64 => u64; return None);
        Some(Self { name: "where", result: dtype, cost: 2, lanes })
    }
}
