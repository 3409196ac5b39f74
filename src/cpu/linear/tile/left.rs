//! The left operand of a product, which is read where it lies.

use super::Matrix;

/// Where a row starts in the left operand, and which row of the output it gives.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub left: usize,
    pub out: usize,
}

#[derive(Clone, Copy)]
pub enum Rows<'a> {
    /// The first `count` rows of the output, which start `step` apart.
    Even {
        count: usize,
        step: usize,
    },
    Listed(&'a [Row]),
}

impl Rows<'_> {
    #[inline(always)]
    pub(super) fn count(self) -> usize {
        match self {
            Self::Even { count, .. } => count,
            Self::Listed(rows) => rows.len(),
        }
    }

    #[inline(always)]
    pub(super) fn get(self, index: usize) -> Row {
        match self {
            Self::Even { step, .. } => Row { left: index * step, out: index },
            Self::Listed(rows) => rows[index],
        }
    }

    /// The latest start of any row, and the last row of the output that any gives.
    #[inline(always)]
    pub(super) fn furthest(self) -> Row {
        let further = |a: Row, b: &Row| Row { left: a.left.max(b.left), out: a.out.max(b.out) };
        match self {
            Self::Even { count, .. } => self.get(count.saturating_sub(1)),
            Self::Listed(rows) => rows.iter().fold(Row::default(), further),
        }
    }
}

/// Each row is made of `runs`, counted from its start, of `run_len` elements that are `step` apart.
#[derive(Clone, Copy)]
pub struct Left<'a, T> {
    pub values: &'a [T],
    pub rows: Rows<'a>,
    pub runs: &'a [usize],
    pub run_len: usize,
    pub step: usize,
}

impl<'a, T> Left<'a, T> {
    /// The first rows and columns of a matrix.
    #[inline(always)]
    pub fn of(matrix: Matrix<'a, T>, rows: usize, depth: usize) -> Self {
        let (row_step, step) = matrix.strides();
        Self {
            values: matrix.values,
            rows: Rows::Even { count: rows, step: row_step },
            runs: &[0],
            run_len: depth,
            step,
        }
    }
}
