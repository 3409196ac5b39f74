//! The right operand of a product, cut into strips of columns that fit in registers.

use pulp::Simd;

use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::cpu::simd::lanes::{Lanes, lane_count};
use crate::cpu::simd::number::Float;
use crate::system::processor::prefetch;
use crate::vectorized;

/// So few rows are read well enough wherever they lie, and are transposed all at once.
const SHALLOW: usize = 8;

/// A matrix whose rows are `step` apart, or whose columns are, if it is `transposed`.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    pub values: &'a [T],
    pub step: usize,
    pub transposed: bool,
}

impl<T> Matrix<'_, T> {
    /// How far apart the rows are, and the columns.
    #[inline]
    pub fn strides(&self) -> (usize, usize) {
        if self.transposed { (1, self.step) } else { (self.step, 1) }
    }

    /// The part below and to the right of an element.
    #[inline]
    pub fn from(self, row: usize, column: usize) -> Self {
        let (row_step, column_step) = self.strides();
        Self { values: &self.values[row * row_step + column * column_step..], ..self }
    }
}

/// `count` panels of `width` columns each. Row `r` of panel `p` starts at `p * pitch + r * step`.
#[derive(Clone, Copy)]
pub(super) struct Strips<'a, T> {
    pub values: &'a [T],
    pub count: usize,
    pub width: usize,
    pub pitch: usize,
    pub step: usize,
}

/// Panels two vectors wide, and then one of up to three. So only a matrix narrower than a vector has a partial one: in
/// any other, the last vector overlaps its neighbour.
#[derive(Clone, Copy)]
pub struct Panels<'a, T> {
    pub(super) body: Strips<'a, T>,
    pub(super) tail: Strips<'a, T>,
}

/// The number of full panels in `width` columns, and the columns left for the last.
#[inline]
fn cut(width: usize, lanes: usize) -> (usize, usize) {
    let (pairs, rest) = (width >> (2 * lanes).trailing_zeros(), width & (2 * lanes - 1));
    if pairs > 0 && (1..=lanes).contains(&rest) { (pairs - 1, rest + 2 * lanes) } else { (pairs, rest) }
}

impl<'a, T: Float> Panels<'a, T> {
    /// Reads a matrix where it lies, if its layout allows.
    #[inline]
    pub fn in_place(matrix: Matrix<'a, T>, depth: usize, width: usize) -> Option<Self> {
        let (Matrix { values, step, transposed }, lanes) = (matrix, lane_count::<T>());
        let (count, rest) = cut(width, lanes);
        (!transposed && depth.saturating_sub(1) * step + width.max(lanes) <= values.len()).then(|| Self {
            body: Strips { values, count, width: 2 * lanes, pitch: 2 * lanes, step },
            tail: Strips { values: &values[width - rest..], count: rest.min(1), width: rest, pitch: 0, step },
        })
    }

    /// The room that [`Self::pack`] needs.
    #[inline]
    pub fn packed_len(depth: usize, width: usize) -> usize {
        depth * width.next_multiple_of(lane_count::<T>())
    }

    /// Copies a matrix so that each panel is contiguous.
    pub fn pack(matrix: Matrix<T>, depth: usize, width: usize, room: &'a mut [T]) -> Self {
        let lanes = lane_count::<T>();
        let (count, rest) = cut(width, lanes);
        if matrix.transposed && (1..=SHALLOW).contains(&depth) && width >= lanes {
            let (step, room) = (width.next_multiple_of(lanes), &mut room[..Self::packed_len(depth, width)]);
            transpose(matrix.values, matrix.step, Target::new(room, step).part(0..depth, 0..width));
            return Self::in_place(Matrix { values: room, step, transposed: false }, depth, width)
                .expect("it is upright");
        }
        let (step, tail_step) = (2 * lanes, rest.next_multiple_of(lanes));
        let (body, tail) = room[..Self::packed_len(depth, width)].split_at_mut(count * depth * step);
        if depth > 0 && matrix.transposed {
            if rest < lanes {
                tail.fill(T::ZERO);
            }
            for (panel, to) in body.chunks_exact_mut(depth * step).enumerate() {
                transpose(matrix.from(0, panel * step).values, matrix.step, Target::new(to, step));
            }
            if rest > 0 {
                let mut to = Target::new(tail, tail_step);
                transpose(matrix.from(0, width - rest).values, matrix.step, to.part(0..depth, 0..rest));
            }
        } else if depth > 0 {
            vectorized!(simd => copy_panels(Lanes::new(simd), matrix, depth, (count, body), (rest, tail)));
        }
        Self {
            body: Strips { values: body, count, width: step, pitch: depth * step, step },
            tail: Strips { values: tail, count: rest.min(1), width: rest, pitch: 0, step: tail_step },
        }
    }
}

#[inline(always)]
fn copy_panels<S: Simd, T: Float>(
    lanes: Lanes<S, T>,
    Matrix { values, step, .. }: Matrix<T>,
    depth: usize,
    (count, body): (usize, &mut [T]),
    (rest, tail): (usize, &mut [T]),
) {
    /// Reading this many rows side by side keeps both the reads and the writes in long streams.
    const ROWS: usize = 8;
    let vector = Lanes::<S, T>::COUNT;
    let (pair, tail_step) = (2 * vector, rest.next_multiple_of(vector));
    for first in (0..depth).step_by(ROWS) {
        let rows = first..depth.min(first + ROWS);
        for panel in 0..count {
            let to = &mut body[(panel * depth + first) * pair..][..rows.len() * pair];
            for (row, to) in (first..).zip(to.chunks_exact_mut(pair)) {
                prefetch(values.as_ptr().wrapping_add((row + ROWS) * step + panel * pair));
                to.copy_from_slice(&values[row * step + panel * pair..][..pair]);
            }
        }
        for row in rows.take_while(|_| rest > 0) {
            let (from, to) = (&values[row * step + count * pair..][..rest], &mut tail[row * tail_step..]);
            if rest < vector {
                lanes.store(to, lanes.load_some(from));
            } else {
                for start in [0, vector.min(rest - vector), rest - vector] {
                    lanes.store(&mut to[start..], lanes.load(&from[start..]));
                }
            }
        }
    }
}
