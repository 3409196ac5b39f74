//! The right operand of a product, cut into strips of columns that fit in registers.

use std::ops::Range;

use pulp::Simd;

use super::{Region, share};
use crate::context::Workers;
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::cpu::simd::lanes::{Lanes, has_many_registers, lane_count};
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::system::CACHE_LINE;
use crate::system::processor::prefetch;
use crate::vectorized;

/// A transposed matrix with so few rows is transposed whole, and not cut into panels.
const SHALLOW: usize = 8;

/// A matrix whose rows are `step` apart, or whose columns are, if it is `transposed`.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    pub values: &'a [T],
    pub step: usize,
    pub transposed: bool,
}

impl<'a, T> Matrix<'a, T> {
    #[inline]
    pub fn row_major(values: &'a [T], step: usize) -> Self {
        Self { values, step, transposed: false }
    }

    /// Its transpose.
    #[inline]
    pub fn transposed(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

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
    /// How much further along the left operand each panel's rows start. It is zero except in a batch.
    pub left_pitch: usize,
}

impl<'a, T> Strips<'a, T> {
    #[inline]
    fn full(values: &'a [T], count: usize, pitch: usize, step: usize) -> Self {
        Self { values, count, width: panel_width::<T>(), pitch, step, left_pitch: 0 }
    }

    /// A matrix's last panel, or none if no columns are left for it.
    #[inline]
    fn last(values: &'a [T], width: usize, step: usize) -> Self {
        Self { width, ..Self::full(values, width.min(1), 0, step) }
    }
}

/// A matrix as full panels and one last panel, which may be up to a vector wider. The last vector of that panel
/// overlaps its neighbour, so only a matrix narrower than a vector needs partial loads.
#[derive(Clone, Copy)]
pub struct Panels<'a, T> {
    pub(super) body: Strips<'a, T>,
    pub(super) tail: Strips<'a, T>,
}

/// The columns of a full panel: six rows of it take three quarters of the registers.
#[inline(always)]
pub fn panel_width<T>() -> usize {
    lane_count::<T>() * if has_many_registers() { 4 } else { 2 }
}

/// [`panel_width`] in vectors, for code that knows its instruction set.
pub const fn panel_vectors<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 { 4 } else { 2 }
}

/// The columns of each panel of a matrix.
pub fn panel_columns<T>(width: usize) -> impl Iterator<Item = Range<usize>> + use<T> {
    (0..panel_count::<T>(width)).map(move |panel| columns_of::<T>(panel..panel + 1, width))
}

/// The columns that some panels of a matrix hold.
pub fn columns_of<T>(panels: Range<usize>, width: usize) -> Range<usize> {
    let end = if panels.end == panel_count::<T>(width) { width } else { panels.end * panel_width::<T>() };
    panels.start * panel_width::<T>()..end
}

#[inline]
pub fn panel_count<T>(width: usize) -> usize {
    let (full_panels, rest) = cut::<T>(width);
    full_panels + rest.min(1)
}

/// The number of full panels in `width` columns, and the columns left for the last.
#[inline]
fn cut<T>(width: usize) -> (usize, usize) {
    let full = panel_width::<T>();
    let (count, rest) = (width >> full.trailing_zeros(), width & (full - 1));
    if count > 0 && (1..=lane_count::<T>()).contains(&rest) { (count - 1, rest + full) } else { (count, rest) }
}

impl<'a, T: Float> Panels<'a, T> {
    /// Reads a matrix where it lies, if its layout allows.
    #[inline]
    pub fn in_place(matrix: Matrix<'a, T>, depth: usize, width: usize) -> Option<Self> {
        let (Matrix { values, step, transposed }, lanes) = (matrix, lane_count::<T>());
        let ((count, rest), full) = (cut::<T>(width), panel_width::<T>());
        (!transposed && depth.saturating_sub(1) * step + width.max(lanes) <= values.len()).then(|| Self {
            body: Strips::full(values, count, full, step),
            tail: Strips::last(&values[width - rest..], rest, step),
        })
    }

    /// The room that [`Self::pack`] needs.
    #[inline]
    pub fn packed_len(depth: usize, width: usize) -> usize {
        depth * width.next_multiple_of(lane_count::<T>())
    }

    /// Copies a matrix so that each panel is contiguous.
    pub fn pack(matrix: Matrix<T>, depth: usize, width: usize, scratch: &'a mut [T]) -> Self {
        let lanes = lane_count::<T>();
        let (count, rest) = cut::<T>(width);
        if matrix.transposed && (1..=SHALLOW).contains(&depth) && width >= lanes {
            let (step, scratch) = (width.next_multiple_of(lanes), &mut scratch[..Self::packed_len(depth, width)]);
            transpose(matrix.values, matrix.step, Target::new(scratch, step).part(0..depth, 0..width));
            return Self::in_place(Matrix::row_major(scratch, step), depth, width).expect("it is row-major");
        }
        let (step, tail_step) = (panel_width::<T>(), rest.next_multiple_of(lanes));
        let (body, tail) = scratch[..Self::packed_len(depth, width)].split_at_mut(count * depth * step);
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
        Self::contiguous(depth, width, scratch, tail_step)
    }

    /// As [`Self::pack`] for a row-major matrix with some rows, and with the threads sharing the panels, or the rows of each.
    pub fn pack_together(
        matrix: Matrix<T>,
        depth: usize,
        width: usize,
        scratch: &'a mut [T],
        workers: &Workers,
    ) -> Result<Self> {
        let count = panel_count::<T>(width);
        let tasks = workers.tasks_for(depth * width / 2);
        let (across, down) = (tasks.min(count), (tasks / count).clamp(1, depth));
        let mut rest = &mut *scratch;
        let parts = (0..across * down).map(|task| {
            let rows = share(depth, 1, down, task % down);
            let columns = columns_of::<T>(share(count, 1, across, task / down), width);
            let scratch = rest.split_off_mut(..Self::packed_len(rows.len(), columns.len())).expect("there is room");
            (scratch, rows, columns)
        });
        workers.for_parts(parts, &|_, (scratch, rows, columns)| {
            Panels::pack(matrix.from(rows.start, columns.start), rows.len(), columns.len(), scratch);
            Ok(())
        })?;
        Ok(Self::contiguous(depth, width, scratch, cut::<T>(width).1.next_multiple_of(lane_count::<T>())))
    }

    /// Panels that follow each other with no padding. The matrix is at least a vector wide.
    #[inline]
    pub fn dense(depth: usize, width: usize, values: &'a [T]) -> Self {
        Self::contiguous(depth, width, values, cut::<T>(width).1)
    }

    /// Full panels that start `pitch` apart.
    #[inline]
    pub fn spaced(count: usize, pitch: usize, values: &'a [T]) -> Self {
        Self { body: Strips::full(values, count, pitch, panel_width::<T>()), tail: Strips::last(&[], 0, 0) }
    }

    /// The right operands of `count` products, each one panel of `width`. Their left operands and they themselves lie
    /// these pitches apart, and their results side by side.
    #[inline]
    pub fn batch(first: Matrix<'a, T>, width: usize, count: usize, (left_pitch, pitch): (usize, usize)) -> Self {
        assert!(!first.transposed && panel_count::<T>(width) == 1);
        let body = Strips { values: first.values, count, width, pitch, step: first.step, left_pitch };
        Self { body, tail: Strips::last(&[], 0, 0) }
    }

    #[inline]
    fn contiguous(depth: usize, width: usize, values: &'a [T], tail_step: usize) -> Self {
        let ((count, rest), step) = (cut::<T>(width), panel_width::<T>());
        let (body, tail) = values.split_at(count * depth * step);
        Self {
            body: Strips::full(body, count, depth * step, step),
            tail: Strips::last(&tail[..depth * tail_step], rest, tail_step),
        }
    }

    pub fn count(&self) -> usize {
        self.body.count + self.tail.count
    }

    pub fn width(&self) -> usize {
        self.body.count * self.body.width + self.tail.count * self.tail.width
    }

    /// Where it lies in memory.
    pub fn regions(&self, depth: usize) -> [Region; 2] {
        [self.body, self.tail].map(|it| Matrix::row_major(it.values, it.pitch).region(it.count, depth * it.step))
    }

    /// Some of the panels, and the columns that they hold.
    pub fn part(&self, panels: Range<usize>) -> (Self, Range<usize>) {
        let Self { mut body, mut tail } = *self;
        let first = panels.start.min(body.count);
        tail.count = usize::from(panels.contains(&body.count));
        (body.values, body.count) = (&body.values[first * body.pitch..], panels.end.min(body.count) - first);
        let start = first * body.width;
        let part = Self { body, tail };
        (part, start..start + part.width())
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
    let (full, tail_step) = (panel_vectors::<S>() * vector, rest.next_multiple_of(vector));
    for first in (0..depth).step_by(ROWS) {
        let rows = first..depth.min(first + ROWS);
        for panel in 0..count {
            let to = &mut body[(panel * depth + first) * full..][..rows.len() * full];
            for (row, to) in (first..).zip(to.chunks_exact_mut(full)) {
                let ahead = values.as_ptr().wrapping_add((row + ROWS) * step + panel * full);
                (0..full).step_by(CACHE_LINE / size_of::<T>()).for_each(|line| prefetch(ahead.wrapping_add(line)));
                to.copy_from_slice(&values[row * step + panel * full..][..full]);
            }
        }
        for row in rows.take_while(|_| rest > 0) {
            let (from, to) = (&values[row * step + count * full..][..rest], &mut tail[row * tail_step..]);
            if rest < vector {
                lanes.store(to, lanes.load_some(from));
            } else {
                for start in lanes.starts(rest) {
                    lanes.store(&mut to[start..], lanes.load(&from[start..]));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cpu::testing::vector::cases;

    proptest! {
        #![proptest_config(cases(48))]

        #[test]
        fn threads_pack_what_one_does(depth in 1..2500usize, width in 1..200usize, threads in 1..40usize) {
            let values = Vec::from_iter((0..depth * width).map(|at| at as f32));
            let matrix = Matrix::row_major(&values, width);
            let [mut alone, mut together] = [(); 2].map(|()| vec![0.0; Panels::<f32>::packed_len(depth, width)]);
            Panels::pack(matrix, depth, width, &mut alone);
            Panels::pack_together(matrix, depth, width, &mut together, &Workers::new(threads)).unwrap();
            prop_assert!(alone == together);
        }
    }
}
