//! Rows of the left operand, of the kind that [`Words::dot`] takes.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::layout::QUAD;
use super::multiply::Multiplication;
use super::rows::read_rows;
use crate::cpu::simd::words::{COLUMNS, Line, Vector, Words, each_byte};
use crate::error::Result;
use crate::tensor::Scratch;

/// What takes the zero points out of a row's sums.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RowTerms {
    pub zero: i32,
    /// The sum of its elements less its zero point, if the weights have zero points.
    pub total: i32,
}

pub struct Band {
    /// Each row is padded to whole lines with its zero point, which cancels whatever pads the weights.
    pub quads: Scratch<u32>,
    pub row_len: usize,
    /// The quads of a row that are not all padding.
    pub used_len: usize,
    pub terms: Scratch<RowTerms>,
}

impl Band {
    #[inline(always)]
    pub fn new<W: Words>(words: W, it: &Multiplication, rows: Range<usize>) -> Result<Self> {
        let row_len = it.depth.div_ceil(size_of::<Line>()).max(1) * COLUMNS;
        let (mut quads, mut terms) = (Scratch::<u32>::new(rows.len() * row_len)?, Scratch::new(rows.len())?);
        read_rows(it, rows.clone(), row_len * QUAD, cast_slice_mut(&mut quads));
        let terms_of = |zero: u8| RowTerms { zero: it.a.number(zero, W::LEFT_IS_SIGNED), total: 0 };
        match it.a.zeros {
            &[zero] => terms.fill(terms_of(zero)),
            zeros => terms.iter_mut().zip(&zeros[rows]).for_each(|(terms, &zero)| *terms = terms_of(zero)),
        }
        let flip = each_byte(it.a.flip(W::LEFT_IS_SIGNED));
        if flip != 0 {
            quads.iter_mut().for_each(|quad| *quad ^= flip);
        }
        if it.has_weight_zeros {
            for (quads, terms) in quads.chunks_exact(row_len).zip(terms.iter_mut()) {
                let mut total = words.splat(0);
                for &bytes in cast_slice::<_, Vector<W>>(quads) {
                    total = words.dot(total, bytes, words.splat(each_byte(1)));
                }
                terms.total = words.sum(total).wrapping_sub(terms.zero.wrapping_mul(4 * row_len as i32));
            }
        }
        Ok(Self { quads, row_len, used_len: it.depth.div_ceil(QUAD), terms })
    }
}
