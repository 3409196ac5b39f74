//! The sums that an expression takes of its blocks. Short runs are added in the elements' type, and those in float64.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::program::BLOCK_BYTES;
use crate::cpu::simd::fold::fold;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::Totals;
use crate::tensor::{Buffer, DType, Number, Scratch};
use crate::{vectorized, with_float};

/// The most terms that are added to a column in the elements' own type, before they join its wider total.
const RUN: usize = 32;

/// A sum of one task's elements, while it is being taken.
pub struct Partial {
    dtype: DType,
    kind: Totals,
    /// The index of the first total.
    first: usize,
    totals: Scratch<f64>,
    /// For columns: a row and a block, so that a block can be added at any phase. It holds `pending` elements.
    recent: Scratch<u8>,
    pending: usize,
}

impl Partial {
    /// For the elements in `range`.
    pub fn new(kind: Totals, dtype: DType, range: &Range<usize>) -> Result<Self> {
        let (indices, bytes) = match kind {
            Totals::OfColumns { width } => (0..width, width * dtype.width() + BLOCK_BYTES),
            Totals::OfRows { width } => (range.start / width..range.end.div_ceil(width), 0),
        };
        let (mut totals, mut recent) = (Scratch::new(indices.len())?, Scratch::new(bytes)?);
        totals.fill(0.0);
        recent.fill(0);
        Ok(Self { dtype, kind, first: indices.start, totals, recent, pending: 0 })
    }

    /// Adds the elements from `start` on.
    pub fn add(&mut self, start: usize, elements: &[u8]) {
        for (start, block) in (start..).step_by(BLOCK_BYTES / self.dtype.width()).zip(elements.chunks(BLOCK_BYTES)) {
            with_float!(self.dtype, T => self.add_typed::<T>(start, cast_slice(block)))
        }
    }

    fn add_typed<T: Float>(&mut self, start: usize, mut block: &[T]) {
        match self.kind {
            Totals::OfColumns { width } => {
                let recent = &mut cast_slice_mut::<_, T>(&mut self.recent)[start % width..];
                vectorized!(_simd => recent.iter_mut().zip(block).for_each(|(total, &term)| *total += term));
                self.pending += block.len();
                if self.pending >= RUN * width.max(BLOCK_BYTES / size_of::<T>()) {
                    self.flush::<T>();
                }
            }
            Totals::OfRows { width } => {
                let (totals, mut rest) = (&mut self.totals[start / width - self.first..], width - start % width);
                vectorized!(memory_bound T => for total in totals {
                    let Some(row) = block.split_off(..rest.min(block.len())).filter(|row| !row.is_empty()) else { break };
                    *total += fold(row, T::ZERO, |term| term, T::plus).convert::<f64>();
                    rest = width;
                });
            }
        }
    }

    fn flush<T: Float>(&mut self) {
        let (totals, recent) = (&mut self.totals[..], cast_slice_mut::<_, T>(&mut self.recent));
        vectorized!(memory_bound T => for row in recent.chunks_mut(totals.len()) {
            totals.iter_mut().zip(row).for_each(|(total, term)| *total += std::mem::replace(term, T::ZERO).convert::<f64>());
        });
        self.pending = 0;
    }

    /// Called by the task itself, so that its scratch memory stays with its thread.
    pub fn close(mut self) -> Share {
        with_float!(self.dtype, T => self.flush::<T>());
        Share { first: self.first, totals: self.totals.to_vec() }
    }
}

/// What a task adds to the totals from `first` on.
pub struct Share {
    first: usize,
    totals: Vec<f64>,
}

impl Share {
    /// Adds them up in order.
    pub fn add_up<'a>(shares: impl Iterator<Item = &'a Self>, out: &mut Buffer) -> Result<()> {
        let mut totals = Scratch::<f64>::new(out.len())?;
        totals.fill(0.0);
        for share in shares {
            totals[share.first..].iter_mut().zip(&*share.totals).for_each(|(total, part)| *total += part);
        }
        with_float!(out.dtype(), T => {
            out.slice_mut::<T>().iter_mut().zip(&*totals).for_each(|(out, total)| *out = total.convert());
        });
        Ok(())
    }
}
