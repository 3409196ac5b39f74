//! A tensor as its user holds it: indexed, written to, or read through strides.

use super::{Buffer, DType, Element, Shape, Tensor, shape};
use crate::error::Result;
use crate::{ensure, error, with_element};

/// Stored elements, and how positions map to them.
#[derive(Debug, Clone)]
pub struct View {
    stored: Tensor,
    /// A shape and its strides, if they are not the stored tensor's own.
    layout: Option<Box<(Shape, Shape)>>,
    is_broadcast: bool,
}

impl From<Tensor> for View {
    fn from(stored: Tensor) -> Self {
        Self { stored, layout: None, is_broadcast: false }
    }
}

impl View {
    /// Reads elements that are stored with the first axis varying fastest.
    pub fn column_major(stored: Tensor) -> Self {
        let mut strides = shape::strides(&stored.shape().iter().rev().copied().collect::<Shape>());
        strides.reverse();
        Self { layout: Some(Box::new((stored.shape().into(), strides))), stored, is_broadcast: false }
    }

    /// The elements of `stored` at these strides, shared if that is all of them in order. `None` if any lies outside.
    pub fn strided(stored: &Tensor, offset: usize, shape: &[usize], strides: &[usize]) -> Result<Option<Tensor>> {
        let (len, axes) = (shape::checked_len(shape)?, || shape.iter().zip(strides));
        if len == 0 {
            return Tensor::zeros(stored.dtype(), shape).map(Some);
        }
        let last = axes().try_fold(offset, |last, (&size, &stride)| last.checked_add((size - 1).checked_mul(stride)?));
        if shape.len() != strides.len() || last.is_none_or(|last| last >= stored.len()) {
            return Ok(None);
        }
        if is_in_order(shape, strides) && len == stored.len() {
            return stored.reshape(shape).map(Some);
        }
        let mut copy = Tensor::for_overwrite(stored.dtype(), shape)?;
        let to = copy.buffer_mut()?;
        with_element!(stored.dtype(), T => copy_strided::<T>(&stored.slice()[offset..], shape, strides, to.slice_mut()));
        Ok(Some(copy))
    }

    pub fn broadcast_to(&self, target: &[usize]) -> Result<Self> {
        shape::checked_len(target)?;
        let mut strides = shape::broadcast_strides(self.shape(), target)?;
        for (stride, own) in strides.iter_mut().rev().zip(self.stored_strides().into_iter().rev()) {
            *stride = if *stride == 0 { 0 } else { own };
        }
        Ok(Self { stored: self.stored.clone(), layout: Some(Box::new((target.into(), strides))), is_broadcast: true })
    }

    /// The same elements with the axes in another order, and no copy.
    pub fn permuted(&self, order: &[usize]) -> Result<Self> {
        let rank = self.shape().len();
        let is_order = order.len() == rank && (0..rank).all(|axis| order.contains(&axis));
        ensure!(is_order, Value, "{order:?} is no order for the axes of {:?}", self.shape());
        let reordered = |sizes: &[usize]| Shape::from_iter(order.iter().map(|&axis| sizes[axis]));
        let (shape, strides) = (reordered(self.shape()), reordered(&self.stored_strides()));
        if !self.is_broadcast && is_in_order(&shape, &strides) {
            return Ok(self.stored.reshape(&shape)?.into());
        }
        Ok(Self { stored: self.stored.clone(), layout: Some(Box::new((shape, strides))), ..*self })
    }

    pub fn stored(&self) -> &Tensor {
        &self.stored
    }

    pub fn dtype(&self) -> DType {
        self.stored.dtype()
    }

    pub fn shape(&self) -> &[usize] {
        self.layout.as_ref().map_or(self.stored.shape(), |layout| &layout.0)
    }

    /// The strides that users are told of. That a view is permuted is not their concern, so it counts as row-major.
    pub fn strides(&self) -> Shape {
        if self.is_broadcast { self.stored_strides() } else { shape::strides(self.shape()) }
    }

    fn stored_strides(&self) -> Shape {
        self.layout.as_ref().map_or_else(|| shape::strides(self.shape()), |layout| layout.1.clone())
    }

    /// Where the part that `index` names starts, by [`Self::strides`]. It may leave out trailing axes, and count from the
    /// end.
    pub fn offset(&self, index: &[i64]) -> Result<usize> {
        self.offset_by(self.strides(), index)
    }

    fn offset_by(&self, strides: Shape, index: &[i64]) -> Result<usize> {
        let outside = || error!(Value, "index {index:?} is outside shape {:?}", self.shape());
        if index.len() > self.shape().len() {
            return Err(outside());
        }
        let axes = index.iter().zip(self.shape()).zip(strides);
        axes.map(|((&position, &size), stride)| Ok(shape::wrap(position, size).ok_or_else(outside)? * stride)).sum()
    }

    /// All the elements, copied only if they are not stored in order.
    pub fn to_tensor(&self) -> Result<Tensor> {
        self.clone().into_tensor()
    }

    pub fn into_tensor(self) -> Result<Tensor> {
        if self.layout.is_none() { Ok(self.stored) } else { self.part(&[]) }
    }

    pub fn part(&self, index: &[i64]) -> Result<Tensor> {
        let start = self.offset_by(self.stored_strides(), index)?;
        let mut part = Tensor::for_overwrite(self.dtype(), &self.shape()[index.len()..])?;
        self.copy_parts(std::iter::once(Ok(start)), index.len(), part.buffer_mut()?)?;
        Ok(part)
    }

    /// The given positions along the first axis.
    pub fn rows(&self, rows: impl ExactSizeIterator<Item = i64>) -> Result<Tensor> {
        ensure!(!self.shape().is_empty(), Value, "a scalar has no rows");
        let (mut shape, stride) = (Shape::from_slice(self.shape()), self.stored_strides()[0]);
        let count = std::mem::replace(&mut shape[0], rows.len());
        let outside = |row| error!(Value, "row {row} is outside shape {:?}", self.shape());
        let starts = rows.map(|row| Ok(shape::wrap(row, count).ok_or_else(|| outside(row))? * stride));
        let mut picked = Tensor::for_overwrite(self.dtype(), &shape)?;
        self.copy_parts(starts, 1, picked.buffer_mut()?)?;
        Ok(picked)
    }

    /// Overwrites the part that `index` names with a scalar, or with a tensor of the part's shape.
    pub fn set_part(&mut self, index: &[i64], value: &Tensor) -> Result<()> {
        self.make_writable()?;
        let start = self.offset(index)?;
        let (wanted, given) = (&self.shape()[index.len()..], value.shape());
        ensure!(given.is_empty() || given == wanted, Value, "expected a scalar or shape {wanted:?}, not {given:?}");
        let (len, value) = (shape::len(wanted), value.cast(self.dtype())?);
        let buffer = self.stored.buffer_mut()?;
        with_element!(value.dtype(), T => {
            let step = usize::from(!given.is_empty());
            copy_strided::<T>(value.slice(), &[len], &[step], &mut buffer.slice_mut()[start..][..len]);
        });
        Ok(())
    }

    /// Takes the elements of a tensor of the same type and size.
    pub fn set_all(&mut self, source: &Tensor) -> Result<()> {
        self.make_writable()?;
        let fits = source.dtype() == self.dtype() && source.len() == self.stored.len();
        let (from, to) = (source.tensor_type(), self.stored.tensor_type());
        ensure!(fits, Value, "cannot copy {from} into {to}: the types and the sizes must be equal");
        self.stored = source.reshape(&to.shape)?;
        Ok(())
    }

    fn make_writable(&mut self) -> Result<()> {
        ensure!(!self.is_broadcast, Value, "a broadcast view is read-only; dup gives a tensor that is not");
        if self.layout.is_some() {
            *self = self.to_tensor()?.into();
        }
        Ok(())
    }

    /// Fills `to` with the parts below `depth` axes that begin at `starts`.
    fn copy_parts(&self, starts: impl Iterator<Item = Result<usize>>, depth: usize, to: &mut Buffer) -> Result<()> {
        let (own_strides, len) = (self.stored_strides(), shape::len(&self.shape()[depth..]));
        let (shape, strides): (&[usize], &[usize]) = match self.layout {
            None => (&[len], &[1]),
            Some(_) => (&self.shape()[depth..], &own_strides[depth..]),
        };
        for (part, start) in starts.enumerate() {
            let start = start?;
            if len > 0 {
                with_element!(self.dtype(), T => {
                    let to = &mut to.slice_mut()[part * len..][..len];
                    copy_strided::<T>(&self.stored.slice()[start..], shape, strides, to);
                });
            }
        }
        Ok(())
    }
}

fn is_in_order(shape: &[usize], strides: &[usize]) -> bool {
    shape.iter().zip(strides).zip(shape::strides(shape)).all(|((&size, &stride), own)| size == 1 || stride == own)
}

fn copy_strided<T: Element>(from: &[T], shape: &[usize], strides: &[usize], to: &mut [T]) {
    match *strides {
        [] | [1] => to.clone_from_slice(&from[..to.len()]),
        [stride] => to.iter_mut().enumerate().for_each(|(position, to)| to.clone_from(&from[position * stride])),
        [stride, ..] => {
            for (position, to) in to.chunks_exact_mut(to.len() / shape[0]).enumerate() {
                copy_strided(&from[position * stride..], &shape[1..], &strides[1..], to);
            }
        }
    }
}
