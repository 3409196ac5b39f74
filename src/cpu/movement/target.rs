//! A rectangle of an output, which may lie beside those of other tasks.

use std::ops::Range;

use ndarray::{ArrayViewMut1, ArrayViewMut2, Axis};
use smallvec::SmallVec;

/// Each row is contiguous.
pub struct Target<'a, T>(ArrayViewMut2<'a, T>);

impl<'a, T> Target<'a, T> {
    /// The whole rows that `values` holds.
    #[inline]
    pub fn new(values: &'a mut [T], width: usize) -> Self {
        Self(ArrayViewMut2::from_shape((values.len() / width, width), values).expect("the rows fit"))
    }

    #[inline]
    pub fn single_row(values: &'a mut [T]) -> Self {
        Self(ArrayViewMut1::from(values).insert_axis(Axis(0)))
    }

    /// The numbers of rows and of columns.
    #[inline]
    pub fn size(&self) -> (usize, usize) {
        self.0.dim()
    }

    #[inline]
    pub fn part(&mut self, rows: Range<usize>, columns: Range<usize>) -> Target<'_, T> {
        let strip = self.0.view_mut().split_at(Axis(0), rows.end).0.split_at(Axis(0), rows.start).1;
        Target(strip.split_at(Axis(1), columns.end).0.split_at(Axis(1), columns.start).1)
    }

    /// Cuts it into bands of so many rows. The last may have fewer.
    pub fn bands(self, rows: usize) -> impl Iterator<Item = Self> {
        self.0.into_axis_chunks_iter_mut(Axis(0), rows).map(Self)
    }

    /// Likewise, into strips of columns.
    pub fn strips(self, columns: usize) -> impl Iterator<Item = Self> {
        self.0.into_axis_chunks_iter_mut(Axis(1), columns).map(Self)
    }

    /// Cuts it into cells, row by row. Each iterator tells where the cells start along its axis, from zero on.
    pub fn grid(
        self,
        rows: impl DoubleEndedIterator<Item = usize>,
        columns: impl DoubleEndedIterator<Item = usize> + Clone,
    ) -> SmallVec<[Self; 8]> {
        let (mut cells, mut above) = (SmallVec::new(), self.0);
        for row in rows.rev() {
            let (mut left, mut cell);
            (above, left) = above.split_at(Axis(0), row);
            for column in columns.clone().rev() {
                (left, cell) = left.split_at(Axis(1), column);
                cells.push(Self(cell));
            }
        }
        cells.reverse();
        cells
    }

    #[inline]
    pub fn row(&mut self, row: usize) -> &mut [T] {
        self.0.row_mut(row).into_slice().expect("rows are contiguous")
    }

    #[inline]
    pub fn rows(&mut self) -> impl Iterator<Item = &mut [T]> {
        self.0.outer_iter_mut().map(|row| row.into_slice().expect("rows are contiguous"))
    }

    /// All of its elements, if nothing lies between its rows.
    #[inline]
    pub fn as_slice(&mut self) -> Option<&mut [T]> {
        self.0.as_slice_mut()
    }

    /// The address of the first element, and how far apart the rows are.
    #[inline]
    pub fn raw(&mut self) -> (*mut T, usize) {
        (self.0.as_mut_ptr(), self.0.strides()[0] as usize)
    }
}
