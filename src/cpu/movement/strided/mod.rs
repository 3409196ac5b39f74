//! Copies between a contiguous array and a strided view of another: transposes, slices, reversals and broadcasts.

#[cfg(test)]
mod tests;
mod transpose;

use crate::context::Workers;
use crate::error::Result;
use crate::tensor::axes::{Axes, Axis};
use crate::tensor::{Element, Shape, Tensor, shape};
use crate::with_element;
use transpose::Transpose;

/// Shorter runs than this are not worth a call or a vector loop.
const SHORT: usize = 8;

/// A view, as planes of rows of columns.
#[derive(Clone, Debug)]
pub struct Strided {
    offset: isize,
    planes: Axes,
    rows: Axis,
    columns: Axis,
    transpose: Option<Transpose>,
}

impl Strided {
    /// `offset` is where the first element lies. Strides are in elements, and may be zero or negative.
    pub fn new(shape: &[usize], strides: &[isize], offset: usize) -> Self {
        let mut planes = Axes::merged(shape.iter().zip(strides).map(|(&size, &stride)| Axis { size, stride }));
        let transpose = Transpose::of(&planes);
        let (columns, rows) = (planes.pop(), planes.pop());
        Self { offset: offset as isize, planes, rows, columns, transpose }
    }

    /// Copies the view of `source` into the contiguous `out`.
    pub fn gather<T: Element>(&self, source: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
        if let Some(transpose) = &self.transpose
            && const { !std::mem::needs_drop::<T>() }
        {
            return transpose.run(source, self.offset, out, workers);
        }
        let Axis { size, stride } = self.columns;
        let cycles = if size >= SHORT && matches!(stride, -1..=1) { size_of_val(out) / 8 } else { 2 * out.len() };
        workers.for_rows(out, 64, cycles, |first, mut out| {
            self.for_runs(first * 64, out.len(), |start, len| {
                read_run(source, start, stride, out.split_off_mut(..len).expect("the runs add up"));
            });
            Ok(())
        })
    }

    /// Copies the contiguous `values` into the view of `target`, in which no element may appear twice.
    pub fn scatter<T: Element>(&self, mut values: &[T], target: &mut [T]) {
        let stride = self.columns.stride;
        self.for_runs(0, values.len(), |start, len| {
            let run = values.split_off(..len).expect("the runs add up");
            if stride == 1 && len >= SHORT {
                return target[start..][..len].clone_from_slice(run);
            }
            for (step, value) in (0..).zip(run) {
                target[start.wrapping_add_signed(step * stride)] = value.clone();
            }
        });
    }

    /// Calls `visit(start, len)` for each row, or part of one, among `count` elements from number `first` on.
    #[inline(always)]
    fn for_runs(&self, first: usize, mut count: usize, mut visit: impl FnMut(usize, usize)) {
        let Self { rows, columns, .. } = *self;
        let (mut plane, mut row, mut column) = match first {
            0 => (0, 0, 0),
            _ => (first / columns.size / rows.size, first / columns.size % rows.size, first % columns.size),
        };
        while count > 0 {
            let corner = self.offset + self.planes.offset(plane);
            while count > 0 && row < rows.size {
                let len = count.min(columns.size - column);
                visit((corner + row as isize * rows.stride + column as isize * columns.stride) as usize, len);
                (row, column, count) = (row + 1, 0, count - len);
            }
            (plane, row) = (plane + 1, 0);
        }
    }
}

/// A copy with its axes in the order of the permutation `axes`, made outside any plan.
pub fn transposed(source: &Tensor, axes: &[usize]) -> Result<Tensor> {
    let strides = shape::strides(source.shape());
    let (shape, strides): (Shape, Vec<_>) =
        axes.iter().map(|&axis| (source.shape()[axis], strides[axis] as isize)).unzip();
    let mut result = Tensor::for_overwrite(source.dtype(), &shape)?;
    if !result.is_empty() {
        let (view, to) = (Strided::new(&shape, &strides, 0), result.buffer_mut()?);
        with_element!(source.dtype(), T => view.gather::<T>(source.slice(), to.slice_mut(), &Workers::new(1)))?;
    }
    Ok(result)
}

#[inline(always)]
fn read_run<T: Element>(source: &[T], start: usize, stride: isize, out: &mut [T]) {
    let len = out.len();
    match stride {
        1 if len >= SHORT => out.clone_from_slice(&source[start..][..len]),
        0 if len >= SHORT => out.fill(source[start].clone()),
        -1 if len >= SHORT => {
            out.iter_mut().zip(source[start + 1 - len..=start].iter().rev()).for_each(|(out, x)| *out = x.clone());
        }
        _ => (0..).zip(out).for_each(|(step, out)| *out = source[start.wrapping_add_signed(step * stride)].clone()),
    }
}
