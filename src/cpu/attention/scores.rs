//! The tiles of scores for a block of one head's queries.

use std::ops::Range;

use super::{Dropout, KEYS, Operands, QUERIES};
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, Region};
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::cpu::simd::lanes::lane_count;
use crate::cpu::simd::number::Float;
use crate::cpu::simd::{Simd, math};
use crate::ir::HeadRows;
use crate::vectorized;

pub struct Block<'a, T> {
    pub operands: &'a Operands<'a, T>,
    pub head: usize,
    pub queries: Range<usize>,
    /// The columns of a tile: the queries, and zeros up to a whole vector.
    pub width: usize,
}

impl<'a, T: Float> Block<'a, T> {
    pub fn new(operands: &'a Operands<'a, T>, head: usize, index: usize) -> Self {
        let queries = index * QUERIES..operands.it.queries.min((index + 1) * QUERIES);
        Self { operands, head, width: queries.len().next_multiple_of(lane_count::<T>()), queries }
    }

    /// Each query's hash word.
    pub fn words(&self, dropout: Dropout) -> [u32; QUERIES] {
        let mut words = [0; QUERIES];
        let given = dropout.words(self.head, false, self.queries.clone());
        words.iter_mut().zip(given).for_each(|(word, given)| *word = given);
        words
    }

    /// The block's own part of a tensor with a row of `len` for each query.
    pub fn rows<'r>(&self, all: &'r [T], len: usize) -> &'r [T] {
        &all[(self.head * self.operands.it.queries + self.queries.start) * len..][..self.queries.len() * len]
    }

    /// The same, as a matrix.
    pub fn matrix<'r>(&self, all: &'r [T], len: usize) -> Matrix<'r, T> {
        Matrix::row_major(self.rows(all, len), len)
    }

    pub fn own_queries(&self) -> Matrix<'a, T> {
        let Operands { it, queries, .. } = *self.operands;
        match &it.layout.queries {
            Some(rows) => in_place(queries, rows, self.head).from(self.queries.start, 0),
            None => self.matrix(queries, it.depth),
        }
    }

    /// The block's rows of `len` as columns, times a factor.
    pub fn columns<'r>(&self, rows: Matrix<T>, len: usize, factor: T, scratch: &'r mut [T]) -> &'r [T] {
        let scratch: &'r mut [T] = &mut scratch[..len * self.width];
        if self.queries.len() < self.width {
            scratch.fill(T::ZERO);
        }
        transpose(rows.values, rows.step, Target::new(scratch, self.width).part(0..len, 0..self.queries.len()));
        if factor != T::ONE {
            let scratch = &mut *scratch;
            vectorized!(memory_bound T => scratch.iter_mut().for_each(|value| *value *= factor));
        }
        scratch
    }

    /// The keys of each tile. Those that no query of the block may see are left out.
    pub fn tiles(&self) -> impl Iterator<Item = Range<usize>> + use<T> {
        let Range { start, end } = self.visible(self.queries.start).start..self.visible(self.queries.end - 1).end;
        (start..end).step_by(KEYS).map(move |first| first..end.min(first + KEYS))
    }

    /// The keys that a query may see, before any mask.
    fn visible(&self, query: usize) -> Range<usize> {
        let it = self.operands.it;
        match self.operands.positions {
            Some(positions) => positions.visible(self.head / positions.heads_per_row(), query),
            None if it.causal => 0..it.keys.min(query + 1),
            None => 0..it.keys,
        }
    }

    /// Whether a decoder's mask hides a whole tile. Exporters write a causal one out, and it hides half of them.
    pub fn is_masked(&self, keys: &Range<usize>) -> bool {
        let Operands { it, mask: all, positions, .. } = *self.operands;
        let Some(mask) = it.mask.as_ref().filter(|mask| positions.is_some() && mask.key == 1) else { return false };
        let terms = |query: usize| &all[mask.heads.offset(self.head) as usize + query * mask.query..][keys.clone()];
        self.queries.clone().rev().all(|query| terms(query).iter().fold(true, |all, &term| all & (term == T::LOWEST)))
    }

    /// The keys from `first` on, one in each row.
    pub fn keys(&self, first: usize) -> Matrix<'a, T> {
        let Operands { it, keys, .. } = *self.operands;
        if !it.keys_transposed {
            return self.own_rows(keys, it.layout.keys.as_deref(), it.depth).from(first, 0);
        }
        Matrix::row_major(&keys[self.head / it.group * it.keys * it.depth..], it.keys).transposed().from(first, 0)
    }

    pub fn values(&self, first: usize) -> Matrix<'a, T> {
        let Operands { it, values, .. } = *self.operands;
        self.own_rows(values, it.layout.values.as_deref(), it.features).from(first, 0)
    }

    /// The head's own keys or values, each of this length.
    fn own_rows(&self, all: &'a [T], rows: Option<&HeadRows>, len: usize) -> Matrix<'a, T> {
        let (it, key_head) = (self.operands.it, self.head / self.operands.it.group);
        match (rows, self.operands.positions) {
            (Some(rows), _) => in_place(all, rows, key_head),
            (_, Some(positions)) => Matrix::row_major(&all[key_head * len..], positions.key_heads() * len),
            _ => Matrix::row_major(&all[key_head * it.keys * len..], len),
        }
    }

    /// Sets `out`, or adds to it, `left` times a matrix as wide as a tile.
    pub fn multiply(&self, left: Matrix<T>, right: &[T], accumulate: bool, out: &mut [T]) {
        self.multiply_and_prefetch(left, right, accumulate, out, &[]);
    }

    pub fn multiply_and_prefetch(
        &self,
        left: Matrix<T>,
        right: &[T],
        accumulate: bool,
        out: &mut [T],
        upcoming: &[Region],
    ) {
        let depth = right.len() / self.width;
        let right =
            Panels::in_place(Matrix::row_major(right, self.width), depth, self.width).expect("it is whole vectors");
        multiply_panels(left, depth, &right, accumulate, Target::new(out, self.width), upcoming);
    }

    /// Its queries and its first tile's keys and values. Rows that lie apart defeat the processor's own prefetching.
    pub fn first_reads(&self) -> [Region; 3] {
        let (it, Some(keys)) = (self.operands.it, self.tiles().next()) else { return Default::default() };
        [
            self.own_queries().region(self.queries.len(), it.depth),
            self.keys(keys.start).region(keys.len(), it.depth),
            self.values(keys.start).region(keys.len(), it.features),
        ]
    }

    /// Fills a tile, given the scaled queries as columns. `spare` is as large.
    pub fn score(&self, keys: &Range<usize>, queries: &[T], tile: &mut [T], spare: &mut [T], upcoming: &[Region]) {
        let (Operands { it, mask: all, .. }, width) = (*self.operands, self.width);
        self.multiply_and_prefetch(self.keys(keys.start), queries, false, tile, upcoming);
        if let Some(mask) = &it.mask {
            let first = mask.heads.offset(self.head) as usize + self.queries.start * mask.query + keys.start * mask.key;
            let (from, sign) = (&all[first..], T::from_f64(mask.sign));
            if mask.query == 0 {
                let tile = &mut *tile;
                vectorized!(memory_bound T => for (key, row) in tile.chunks_exact_mut(width).enumerate() {
                    let term = from[key * mask.key] * sign;
                    if term != T::ZERO {
                        row.iter_mut().for_each(|score| *score += term);
                    }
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
        if self.operands.positions.is_some() {
            self.hide_by_position(keys, tile);
        } else if it.causal && keys.end > self.queries.start {
            for (key, row) in keys.clone().zip(tile.chunks_exact_mut(width)) {
                row[..key.saturating_sub(self.queries.start)].fill(T::LOWEST);
            }
        }
    }

    fn hide_by_position(&self, keys: &Range<usize>, tile: &mut [T]) {
        for (column, query) in self.queries.clone().enumerate() {
            let visible = self.visible(query);
            let hidden = (keys.start..visible.start.min(keys.end)).chain(visible.end.max(keys.start)..keys.end);
            hidden.for_each(|key| tile[(key - keys.start) * self.width + column] = T::LOWEST);
        }
    }
}

/// Sets every row of `out`, or adds to it.
pub fn multiply_panels<T: Float>(
    left: Matrix<T>,
    depth: usize,
    right: &Panels<T>,
    accumulate: bool,
    out: Target<T>,
    upcoming: &[Region],
) {
    let left = Left::of(left, out.size().0, depth);
    tile::multiply_and_prefetch(&left, right, accumulate, Epilogue::NONE, out, upcoming);
}

fn in_place<'a, T>(all: &'a [T], rows: &HeadRows, head: usize) -> Matrix<'a, T> {
    Matrix::row_major(&all[rows.start_of(head)..], rows.step)
}

/// The exponential of a score less the largest. It is zero long before it would be subnormal, and so slow.
#[inline(always)]
pub fn weight<S: Simd, T: Float>(excess: T) -> T {
    let least = T::from_f64(if size_of::<T>() == 4 { -60.0 } else { -600.0 });
    let weight = math::exp_in_range::<S, T>(excess);
    if excess < least { T::ZERO } else { weight }
}
