//! The tiles of scores for a block of one head's queries.

use std::ops::Range;

use smallvec::SmallVec;

use super::{KEYS, Operands, QUERIES};
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, Row};
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::cpu::simd::lanes::lane_count;
use crate::cpu::simd::number::Float;
use crate::cpu::simd::{Simd, math};
use crate::vectorized;

pub struct Block<'a, T> {
    pub operands: &'a Operands<'a, T>,
    pub head: usize,
    pub queries: Range<usize>,
    /// The columns of a tile: the queries, and zeros up to a whole vector.
    pub width: usize,
    /// Each query's hash word, for dropout.
    pub words: [u32; QUERIES],
}

impl<'a, T: Float> Block<'a, T> {
    pub fn new(operands: &'a Operands<'a, T>, head: usize, index: usize) -> Self {
        let (queries, mut words) = (index * QUERIES..operands.it.queries.min((index + 1) * QUERIES), [0; QUERIES]);
        let given = operands.dropout.into_iter().flat_map(|dropout| dropout.words(head, false, queries.clone()));
        words.iter_mut().zip(given).for_each(|(word, given)| *word = given);
        Self { operands, head, width: queries.len().next_multiple_of(lane_count::<T>()), queries, words }
    }

    /// The block's own part of a tensor with a row of `len` for each query.
    pub fn rows<'r>(&self, all: &'r [T], len: usize) -> &'r [T] {
        &all[(self.head * self.operands.it.queries + self.queries.start) * len..][..self.queries.len() * len]
    }

    /// Those rows as columns, times a factor.
    pub fn columns<'r>(&self, all: &[T], len: usize, factor: T, scratch: &'r mut [T]) -> &'r [T] {
        let scratch: &'r mut [T] = &mut scratch[..len * self.width];
        if self.queries.len() < self.width {
            scratch.fill(T::ZERO);
        }
        transpose(self.rows(all, len), len, Target::new(scratch, self.width).part(0..len, 0..self.queries.len()));
        if factor != T::ONE {
            let scratch = &mut *scratch;
            vectorized!(memory_bound T => scratch.iter_mut().for_each(|value| *value *= factor));
        }
        scratch
    }

    /// The keys of each tile. Those that no query of the block may see are left out.
    pub fn tiles(&self) -> impl Iterator<Item = Range<usize>> + use<T> {
        let it = self.operands.it;
        let end = if it.causal { it.keys.min(self.queries.end) } else { it.keys };
        (0..end).step_by(KEYS).map(move |first| first..end.min(first + KEYS))
    }

    /// The keys from `first` on, one in each row.
    pub fn keys(&self, first: usize) -> Matrix<'a, T> {
        let Operands { it, keys, .. } = *self.operands;
        let step = if it.keys_transposed { it.keys } else { it.depth };
        Matrix { values: &keys[self.head / it.group * it.keys * it.depth..], step, transposed: it.keys_transposed }
            .from(first, 0)
    }

    pub fn values(&self, first: usize) -> Matrix<'a, T> {
        let Operands { it, values, .. } = *self.operands;
        Matrix::row_major(values, it.features).from(self.head / it.group * it.keys + first, 0)
    }

    /// Sets `out`, or adds to it, `left` times a matrix as wide as a tile.
    pub fn multiply(&self, left: Matrix<T>, right: &[T], accumulate: bool, out: &mut [T]) {
        let depth = right.len() / self.width;
        let right =
            Panels::in_place(Matrix::row_major(right, self.width), depth, self.width).expect("it is whole vectors");
        multiply(left, depth, &right, accumulate, Target::new(out, self.width));
    }

    /// Fills a tile, given the scaled queries as columns. `spare` is as large.
    pub fn score(&self, keys: &Range<usize>, queries: &[T], tile: &mut [T], spare: &mut [T]) {
        let (Operands { it, mask: all, .. }, width) = (*self.operands, self.width);
        self.multiply(self.keys(keys.start), queries, false, tile);
        if let Some(mask) = &it.mask {
            let first = mask.heads.offset(self.head) as usize + self.queries.start * mask.query + keys.start * mask.key;
            let (from, sign) = (&all[first..], T::from_f64(mask.sign));
            if mask.query == 0 {
                let tile = &mut *tile;
                vectorized!(memory_bound T => for (key, row) in tile.chunks_exact_mut(width).enumerate() {
                    let term = from[key * mask.key] * sign;
                    row.iter_mut().for_each(|score| *score += term);
                });
            } else {
                let (height, count) = (if mask.key == 0 { 1 } else { keys.len() }, self.queries.len());
                transpose(from, mask.query, Target::new(spare, width).part(0..height, 0..count));
                let (tile, spare) = (&mut *tile, &*spare);
                vectorized!(memory_bound T => for (key, row) in tile.chunks_exact_mut(width).enumerate() {
                    let terms = &spare[key.min(height - 1) * width..][..count];
                    row.iter_mut().zip(terms).for_each(|(score, &term)| *score += term * sign);
                });
            }
        }
        if it.causal && keys.end > self.queries.start {
            for (key, row) in keys.clone().zip(tile.chunks_exact_mut(width)) {
                row[..key.saturating_sub(self.queries.start)].fill(T::LOWEST);
            }
        }
    }
}

/// Sets every row of `out`, or adds to it.
pub fn multiply<T: Float>(left: Matrix<T>, depth: usize, right: &Panels<T>, accumulate: bool, out: Target<T>) {
    let (row_step, step) = left.strides();
    let rows = SmallVec::<[Row; KEYS]>::from_iter((0..out.size().0).map(|row| Row { left: row * row_step, out: row }));
    let left = Left { values: left.values, rows: &rows, runs: &[0], run_len: depth, step };
    tile::multiply(&left, right, accumulate, Epilogue::NONE, out);
}

/// The exponential of a score less the largest. It is zero long before it would be subnormal, and so slow.
#[inline(always)]
pub fn weight<S: Simd, T: Float>(excess: T) -> T {
    let least = T::from_f64(if size_of::<T>() == 4 { -60.0 } else { -600.0 });
    let weight = math::exp_of_negative::<S, T>(if excess < least { least } else { excess });
    if excess < least { T::ZERO } else { weight }
}
