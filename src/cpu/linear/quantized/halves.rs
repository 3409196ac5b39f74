//! Methods for processors whose products of bytes saturate. Both widen the operands to int16, less their zero points.

use bytemuck::{cast_slice, cast_slice_mut};

use super::method::{ColumnTerms, Method, RowTerms};
use crate::cpu::simd::words::x86::Halves;
use crate::cpu::simd::words::{Line, Vector};

const LOW_BYTES: u32 = 0x00ff_00ff;

/// Multiplies two rows of a quad at a time. It needs nothing prepared, which suits a single row.
pub struct Direct;

impl<W: Halves> Method<W> for Direct {
    type Factors = [u32; 2];
    type Weights = [Vector<W>; 2];

    const LEFT_IS_SIGNED: bool = false;
    const RIGHT_IS_SIGNED: bool = false;
    const PROBE: Option<[u32; 2]> = None;

    #[inline(always)]
    fn encode(_: W, row: &[Line], zero: u8, factors: &mut [[u32; 2]]) -> RowTerms {
        for (factor, &byte) in cast_slice_mut::<_, i16>(factors).iter_mut().zip(row.as_flattened()) {
            *factor = i16::from(byte) - i16::from(zero);
        }
        RowTerms::default()
    }

    #[inline(always)]
    fn expand(words: W, quads: Vector<W>, zeros: Vector<W>) -> [Vector<W>; 2] {
        let (even, odd) = (words.bits(quads, 0, LOW_BYTES), words.high_bytes(quads));
        [words.subtract_halves(even, zeros), words.subtract_halves(odd, zeros)]
    }

    #[inline(always)]
    fn add(words: W, sums: Vector<W>, factors: &[u32; 2], weights: [Vector<W>; 2]) -> Vector<W> {
        let first = words.multiply_halves(words.splat(factors[0]), weights[0]);
        let second = words.multiply_halves(words.splat(factors[1]), weights[1]);
        words.add(sums, words.add(first, second))
    }

    #[inline(always)]
    fn corrected(sum: i32, _: RowTerms, _: ColumnTerms) -> i32 {
        sum
    }
}

/// Winograd's inner product (1968), which turns half of the multiplications into additions:
/// `a x + b y = (a + y)(b + x) - a b - x y`. The last two terms belong to a row alone and to a column alone.
pub struct Paired;

impl<W: Halves> Method<W> for Paired {
    type Factors = [u32; 2];
    type Weights = [Vector<W>; 2];

    const LEFT_IS_SIGNED: bool = false;
    const RIGHT_IS_SIGNED: bool = false;
    const PROBE: Option<[u32; 2]> = Some([0; 2]);

    #[inline(always)]
    fn encode(words: W, row: &[Line], zero: u8, factors: &mut [[u32; 2]]) -> RowTerms {
        Direct::encode(words, row, zero, factors);
        let (zeros, mut total) = (words.splat(u32::from(zero) * 0x0001_0001), words.splat(0));
        for &quads in cast_slice::<_, Vector<W>>(row) {
            for pairs in Direct::expand(words, quads, zeros) {
                total = words.add(total, words.multiply_halves(pairs, words.bits(pairs, 16, u32::MAX)));
            }
        }
        RowTerms { zero: 0, total: words.sum(total) }
    }

    #[inline(always)]
    fn expand(words: W, quads: Vector<W>, zeros: Vector<W>) -> [Vector<W>; 2] {
        Direct::expand(words, quads, zeros)
    }

    #[inline(always)]
    fn add(words: W, sums: Vector<W>, factors: &[u32; 2], weights: [Vector<W>; 2]) -> Vector<W> {
        let first = words.add_halves(words.splat(factors[0]), weights[1]);
        let second = words.add_halves(words.splat(factors[1]), weights[0]);
        words.add(sums, words.multiply_halves(first, second))
    }

    #[inline(always)]
    fn corrected(sum: i32, row: RowTerms, column: ColumnTerms) -> i32 {
        sum.wrapping_sub(row.total).wrapping_sub(column.probed)
    }
}
