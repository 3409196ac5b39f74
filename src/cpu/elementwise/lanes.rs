//! One elementwise function at one element type, as a loop over a block.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::system::CACHE_LINE;
use crate::system::processor::prefetch;
use crate::tensor::{self, DType, Number};
use crate::{dispatch, with_number};

/// Fills a block of results. Everything is bytes, so that a program can mix types.
pub type Lanes = fn(&Operands, &mut [u8]);

/// A function of this cost takes longer than its operands take to come from memory, and so fetches [`Operands::ahead`].
pub const COSTLY: usize = 8;

#[derive(Default)]
pub struct Operands<'a> {
    pub blocks: [&'a [u8]; 3],
    /// Blocks as long as the result that later steps will need.
    pub ahead: &'a [*const u8],
}

impl Operands<'_> {
    /// The next range of `len` results to compute. Only so many cache lines can be on their way, so a few are asked
    /// for with each.
    #[inline(always)]
    pub fn next_piece<T>(&self, start: usize, len: usize) -> Range<usize> {
        const LINES: usize = 4;
        for address in self.ahead {
            (0..LINES).for_each(|line| prefetch(address.wrapping_add(start * size_of::<T>() + line * CACHE_LINE)));
        }
        start..if self.ahead.is_empty() { len } else { len.min(start + LINES * CACHE_LINE / size_of::<T>()) }
    }
}

trait Word: Number + num_traits::PrimInt {}

impl<T: Number + num_traits::PrimInt> Word for T {}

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
    ($inputs:ident, $output:ident, $(cost $cost:expr,)? |$($operand:ident: $type:ty),+| -> $result:ty { $body:expr }) => {{
        let output: &mut [$result] = bytemuck::cast_slice_mut($output);
        let mut blocks = $inputs.blocks.iter().copied();
        $(let $operand: &[$type] = bytemuck::cast_slice(blocks.next().unwrap_or_default());)+
        let (costly, len, mut piece) = (false $(|| $cost >= $crate::cpu::elementwise::COSTLY)?, output.len(), 0..0);
        loop {
            piece = if costly { $inputs.next_piece::<$result>(piece.end, len) } else { 0..len };
            let output = &mut output[piece.clone()];
            $(let $operand = &$operand[piece.start..][..output.len()];)+
            // With an iterator the bounds checks stay, and the last vector is computed an element at a time.
            #[allow(clippy::needless_range_loop)]
            for lane in 0..output.len() {
                $(let $operand = $operand[lane];)+
                output[lane] = $body;
            }
            if piece.end == len {
                break;
            }
        }
    }};
}

impl Function {
    pub const COPY: &str = "broadcast";

    /// The operand itself; a program's accesses make it a broadcast.
    pub fn copy(dtype: DType) -> Self {
        Self {
            name: Self::COPY,
            result: dtype,
            cost: 1,
            lanes: |inputs, output| output.copy_from_slice(inputs.blocks[0]),
        }
    }

    /// `None` if either type is a string.
    pub fn cast(from: DType, to: DType) -> Option<Self> {
        fn lanes<From: Number, To: Number>(inputs: &Operands, output: &mut [u8]) {
            tensor::cast_slice::<From, To>(cast_slice(inputs.blocks[0]), cast_slice_mut(output));
        }
        let lanes = with_number!(from, From => with_number!(to, To => lanes::<From, To> as Lanes, else return None), else return None);
        Some(Self { name: "cast", result: to, cost: 4, lanes })
    }

    /// `condition ? a : b`, for anything but strings.
    pub fn select(dtype: DType) -> Option<Self> {
        fn lanes<T: Word>(inputs: &Operands, output: &mut [u8]) {
            crate::vectorized!(_simd => for_lanes!(inputs, output, |condition: u8, a: T, b: T| -> T {
                                // A mask, as the compiler would make a branch of an `if`.
                                b ^ ((a ^ b) & T::from_i64(-i64::from(condition != 0)))
            }))
        }
        let lanes = dispatch!(dtype, T => lanes::<T> as Lanes;
            Bool | U8 | I8 => u8, U16 | I16 | F16 => u16, U32 | I32 | F32 => u32, U64 | I64 | F64 => u64; return None);
        Some(Self { name: "where", result: dtype, cost: 2, lanes })
    }
}
