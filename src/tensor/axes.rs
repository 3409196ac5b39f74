//! Axes as sizes and strides, merged so that loops over them are as few and as long as they can be.

use smallvec::SmallVec;

use crate::tensor::shape;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub size: usize,
    pub stride: isize,
}

impl Axis {
    pub const SINGLE: Self = Self { size: 1, stride: 1 };
}

/// Outermost first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axes(pub SmallVec<[Axis; 4]>);

impl Axes {
    /// Drops axes of one element, and joins neighbours that step through memory as one.
    pub fn merged(axes: impl IntoIterator<Item = Axis>) -> Self {
        let mut merged = SmallVec::<[Axis; 4]>::new();
        for axis in axes.into_iter().filter(|axis| axis.size != 1) {
            match merged.last_mut() {
                Some(outer) if axis.stride.checked_mul(axis.size as isize) == Some(outer.stride) => {
                    *outer = Axis { size: outer.size * axis.size, stride: axis.stride };
                }
                _ => merged.push(axis),
            }
        }
        Self(merged)
    }

    /// The kept axes of a row-major array, and the reduced ones.
    pub fn kept_and_reduced(shape: &[usize], reduced: &[bool]) -> (Self, Self) {
        let strides = shape::strides(shape);
        let part = |wanted| {
            let axes = (0..shape.len()).filter(|&axis| reduced[axis] == wanted);
            Self::merged(axes.map(|axis| Axis { size: shape[axis], stride: strides[axis] as isize }))
        };
        (part(false), part(true))
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        self.0.iter().map(|axis| axis.size).product()
    }

    /// Removes the innermost axis.
    pub fn pop(&mut self) -> Axis {
        self.0.pop().unwrap_or(Axis::SINGLE)
    }

    /// Removes the innermost `size` elements, if they are evenly spaced, and gives their stride.
    pub fn split_off(&mut self, size: usize) -> Option<isize> {
        let Axis { size: whole, stride } = self.pop();
        if whole > size {
            self.0.push(Axis { size: whole / size, stride: stride * size as isize });
        }
        whole.is_multiple_of(size).then_some(stride)
    }

    /// Where the element at a row-major position lies.
    #[inline]
    pub fn offset(&self, mut position: usize) -> isize {
        let Some((outermost, others)) = self.0.split_first() else { return 0 };
        let mut offset = 0;
        for axis in others.iter().rev() {
            offset += (position % axis.size) as isize * axis.stride;
            position /= axis.size;
        }
        offset + position as isize * outermost.stride
    }
}

/// The layout of a reduction. Each element of `outer` has a matrix of `len` x `inner` for each element of `runs`, and
/// each result comes from one column of all those matrices.
#[derive(Clone, Debug)]
pub struct Matrices {
    pub outer: Axes,
    pub runs: Axes,
    pub len: usize,
    pub inner: usize,
}

impl Matrices {
    pub fn new(shape: &[usize], reduced: &[bool]) -> Self {
        let (mut outer, mut runs) = Axes::kept_and_reduced(shape, reduced);
        let inner = if outer.0.last().is_some_and(|axis| axis.stride == 1) { outer.pop() } else { Axis::SINGLE };
        Self { len: runs.pop().size, inner: inner.size, outer, runs }
    }
}
