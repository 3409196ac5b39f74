//! A way to multiply four elements of a row by a quad of weights, and the one that multiplies bytes as they are.

use bytemuck::{Pod, cast_slice};

use crate::cpu::simd::words::{Line, Vector, Words, each_byte};

/// What a method keeps of a row besides its elements, to correct its sums.
#[derive(Clone, Copy, Default, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct RowTerms {
    pub zero: i32,
    pub total: i32,
}

/// The same for a column: its zero point, and its sum with [`Method::PROBE`].
#[derive(Clone, Copy)]
pub struct ColumnTerms {
    pub zero: i32,
    pub probed: i32,
}

pub trait Method<W: Words> {
    /// Four elements of a row.
    type Factors: Pod;
    /// A vector of quads.
    type Weights: Pod;

    const LEFT_IS_SIGNED: bool;
    const RIGHT_IS_SIGNED: bool;

    /// The elements of a row whose sums [`Self::corrected`] needs, if it needs any.
    const PROBE: Option<Self::Factors>;

    /// The row is padded with its zero point, and both are of the kind that the method takes.
    fn encode(words: W, row: &[Line], zero: u8, factors: &mut [Self::Factors]) -> RowTerms;

    /// `zeros` has each column's zero point in both halves of its word.
    fn expand(words: W, quads: Vector<W>, zeros: Vector<W>) -> Self::Weights;

    /// Taken by value, two words would be loaded as one, and then not be broadcast straight from memory.
    fn add(words: W, sums: Vector<W>, factors: &Self::Factors, weights: Self::Weights) -> Vector<W>;

    /// The sum of the products of the elements less their zero points.
    fn corrected(sum: i32, row: RowTerms, column: ColumnTerms) -> i32;
}

/// Multiplies the bytes themselves. Their zero points are taken out of the sums afterwards.
pub struct Bytes;

impl<W: Words> Method<W> for Bytes {
    type Factors = u32;
    type Weights = Vector<W>;

    const LEFT_IS_SIGNED: bool = W::LEFT_IS_SIGNED;
    const RIGHT_IS_SIGNED: bool = true;
    const PROBE: Option<u32> = Some(each_byte(1));

    #[inline(always)]
    fn encode(words: W, row: &[Line], zero: u8, factors: &mut [u32]) -> RowTerms {
        let mut total = words.splat(0);
        for &bytes in cast_slice::<_, Vector<W>>(row) {
            total = words.dot(total, bytes, words.splat(each_byte(1)));
        }
        // A quad of weights has its two middle rows swapped.
        for (factors, &quad) in factors.iter_mut().zip(cast_slice::<_, u32>(row)) {
            *factors = (quad & 0xff00_00ff) | ((quad >> 8) & 0xff00) | ((quad & 0xff00) << 8);
        }
        let zero = if W::LEFT_IS_SIGNED { i32::from(zero as i8) } else { i32::from(zero) };
        RowTerms { zero, total: words.sum(total).wrapping_sub(zero.wrapping_mul(size_of_val(row) as i32)) }
    }

    #[inline(always)]
    fn expand(_: W, quads: Vector<W>, _: Vector<W>) -> Vector<W> {
        quads
    }

    #[inline(always)]
    fn add(words: W, sums: Vector<W>, &factors: &u32, weights: Vector<W>) -> Vector<W> {
        words.dot(sums, words.splat(factors), weights)
    }

    #[inline(always)]
    fn corrected(sum: i32, row: RowTerms, column: ColumnTerms) -> i32 {
        sum.wrapping_sub(row.zero.wrapping_mul(column.probed)).wrapping_sub(column.zero.wrapping_mul(row.total))
    }
}
