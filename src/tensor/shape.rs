//! Shapes, and the arithmetic on them.

use smallvec::SmallVec;

use crate::error::Result;
use crate::{ensure, error};

pub type Shape = SmallVec<[usize; 4]>;

pub const MAX_RANK: usize = 32;

/// The number of elements, for a shape that came from outside. Once a shape has passed, no product of its
/// dimensions overflows, even if one of them is zero.
pub fn checked_len(shape: &[usize]) -> Result<usize> {
    ensure!(shape.len() <= MAX_RANK, Limit, "a rank of {} is above the limit of {MAX_RANK}", shape.len());
    let bound = shape.iter().try_fold(1usize, |product, &size| product.checked_mul(size.max(1)));
    ensure!(bound.is_some_and(|n| n <= isize::MAX as usize / 32), Limit, "the size of shape {shape:?} overflows");
    Ok(len(shape))
}

pub fn len(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// Row-major strides, in elements.
pub fn strides(shape: &[usize]) -> Shape {
    let mut strides = Shape::from_elem(1, shape.len());
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    strides
}

/// The shape that two operands broadcast to.
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Shape> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Shape::from_slice(long);
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        ensure!(*size == other || *size == 1 || other == 1, Execution, "shapes {a:?} and {b:?} do not broadcast");
        if *size == 1 {
            *size = other;
        }
    }
    Ok(shape)
}

/// The strides that read `shape` as if it were `target`: zero along every axis that repeats.
pub fn broadcast_strides(shape: &[usize], target: &[usize]) -> Result<Shape> {
    let mismatch = || error!(Execution, "shape {shape:?} does not broadcast to {target:?}");
    let added = target.len().checked_sub(shape.len()).ok_or_else(mismatch)?;
    let mut result = Shape::from_elem(0, target.len());
    for (axis, (&size, stride)) in shape.iter().zip(strides(shape)).enumerate() {
        match size {
            1 => {}
            _ if size == target[added + axis] => result[added + axis] = stride,
            _ => return Err(mismatch()),
        }
    }
    Ok(result)
}

/// A position in `0..count`, where negative ones count from the end.
pub fn wrap(position: i64, count: usize) -> Option<usize> {
    let wrapped = if position < 0 { position + count as i64 } else { position };
    usize::try_from(wrapped).ok().filter(|&wrapped| wrapped < count)
}

/// An axis that may count from the end.
pub fn axis(axis: i64, rank: usize) -> Result<usize> {
    wrap(axis, rank).ok_or_else(|| error!(InvalidArgument, "axis {axis} is outside [-{rank}, {rank})"))
}

/// `shape` with the axes in `range` replaced.
pub fn spliced(shape: &[usize], range: std::ops::Range<usize>, with: &[usize]) -> Shape {
    shape[..range.start].iter().chain(with).chain(&shape[range.end..]).copied().collect()
}

/// The sizes before, along and after an axis.
pub fn around(shape: &[usize], axis: usize) -> (usize, usize, usize) {
    (len(&shape[..axis]), shape[axis], len(&shape[axis + 1..]))
}

/// A shape for `count` elements, from sizes of which one may be -1.
pub fn resolve(sizes: &[i64], count: usize) -> Result<Shape> {
    let mismatch = || error!(Execution, "cannot reshape {count} elements to {sizes:?}");
    let open = sizes.iter().position(|&size| size == -1);
    let given = |(axis, &size)| if open == Some(axis) { Ok(1) } else { usize::try_from(size).map_err(|_| mismatch()) };
    let mut shape: Shape = sizes.iter().enumerate().map(given).collect::<Result<_>>()?;
    let known = checked_len(&shape)?;
    if let Some(axis) = open {
        shape[axis] = count.checked_div(known).ok_or_else(mismatch)?;
    }
    if len(&shape) == count { Ok(shape) } else { Err(mismatch()) }
}
