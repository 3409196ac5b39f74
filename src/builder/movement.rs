//! Instructions that move elements: copies of regions, concatenation, gathers and scatters.

use super::Builder;
use crate::error::Result;
use crate::ir::geometry::Region;
use crate::ir::{CheckedTotals, Positions, Primitive, StaticTensor};
use crate::tensor::shape::{self, spliced};
use crate::tensor::{DType, TensorType};
use crate::{ensure, error};

impl Builder<'_> {
    pub fn copy(&mut self, name: &'static str, x: &StaticTensor, region: Region) -> Result<StaticTensor> {
        if region.is_all_of(x.count()) {
            return x.reshaped(&region.shape);
        }
        let output = TensorType::new(x.dtype, &region.shape);
        self.compute(name, Primitive::Copy(region), &[x], output)
    }

    /// Zeros of `shape`, with `values` in a region of it.
    pub fn pad(
        &mut self,
        name: &'static str,
        values: &StaticTensor,
        shape: &[usize],
        region: Region,
    ) -> Result<StaticTensor> {
        ensure!(values.count() == shape::len(&region.shape), Execution, "expected a value of shape {:?}", region.shape);
        self.compute(name, Primitive::Pad(region), &[values], TensorType::new(values.dtype, shape))
    }

    pub fn permute(&mut self, x: &StaticTensor, order: &[usize]) -> Result<StaticTensor> {
        self.copy("transpose", x, Region::whole(&x.shape).permuted(order))
    }

    /// Swaps an axis with the last, or swaps them back.
    pub fn swap_with_last(&mut self, x: &StaticTensor, axis: usize) -> Result<StaticTensor> {
        let mut order: Vec<usize> = (0..x.rank()).collect();
        order.swap(axis, x.rank() - 1);
        self.permute(x, &order)
    }

    pub fn concat(&mut self, parts: &[StaticTensor], axis: usize) -> Result<StaticTensor> {
        let mut parts = self.promoted(parts)?;
        let first = parts[0].clone();
        let beside =
            |part: &StaticTensor| (part.rank() == first.rank()).then(|| spliced(&part.shape, axis..axis + 1, &[]));
        let agree = parts.iter().all(|part| beside(part) == beside(&first));
        ensure!(agree, Execution, "the shapes may differ along axis {axis} only");
        let total = parts.iter().fold(0usize, |sum, part| sum.saturating_add(part.shape[axis]));
        let output = TensorType::new(first.dtype, &spliced(&first.shape, axis..axis + 1, &[total]));
        parts.retain(|part| part.count() > 0);
        match &parts[..] {
            [only] => Ok(only.clone()),
            _ => self.compute("concat", Primitive::Concat { axis }, &parts.iter().collect::<Vec<_>>(), output),
        }
    }

    /// Joins tensors of one shape along a new axis, which may count from the end.
    pub fn stack(&mut self, parts: &[StaticTensor], axis: i64) -> Result<StaticTensor> {
        let first = parts.first().ok_or_else(|| error!(Value, "there is nothing to stack"))?;
        ensure!(parts.iter().all(|part| part.shape == first.shape), Execution, "the shapes must all be the same");
        let at = shape::axis(axis, first.rank() + 1)?;
        let shape = spliced(&first.shape, at..at, &[1]);
        self.concat(&parts.iter().map(|part| part.reshaped(&shape)).collect::<Result<Vec<_>>>()?, at)
    }

    /// `x` at the int64 `indices` along an axis.
    pub fn gather(&mut self, x: &StaticTensor, indices: &StaticTensor, axis: usize) -> Result<StaticTensor> {
        let output = TensorType::new(x.dtype, &spliced(&x.shape, axis..axis + 1, &indices.shape));
        self.compute("gather", Primitive::Gather { axis }, &[x, indices], output)
    }

    /// The adjoint of [`Self::gather`]: zeros of `shape`, plus `values` at the `indices` along an axis.
    pub fn scatter(
        &mut self,
        values: &StaticTensor,
        indices: &StaticTensor,
        shape: &[usize],
        axis: usize,
    ) -> Result<StaticTensor> {
        let expected = spliced(shape, axis..axis + 1, &indices.shape);
        ensure!(shape::checked_len(&expected)? == values.count(), Execution, "expected values of shape {expected:?}");
        let (dtype, [values]) = self.numbers([values])?;
        let primitive = if dtype.is_integer() && self.widens_integers() {
            Primitive::CheckedTotals(CheckedTotals::Scatter { axis, shape: shape.into() })
        } else {
            Primitive::Scatter { axis, shape: shape.into(), accumulates: false }
        };
        let result = self.compute("scatter", primitive, &[&values, indices], TensorType::new(values.dtype, shape))?;
        self.convert(&result, dtype)
    }

    /// Turns indices along one axis of `shape` into positions among all of its elements.
    pub fn flat_positions(&mut self, indices: &StaticTensor, shape: &[usize], axis: usize) -> Result<StaticTensor> {
        let agrees =
            indices.rank() == shape.len() && (0..shape.len()).all(|at| at == axis || indices.shape[at] == shape[at]);
        ensure!(agrees, Execution, "the indices' shape may differ from {shape:?} along axis {axis} only");
        let primitive = Primitive::Positions(Positions::Along { shape: shape.into(), axis });
        self.compute("flatten_index", primitive, &[indices], indices.tensor_type())
    }

    /// `count` int64 values, `step` apart.
    pub fn iota(&mut self, count: usize, start: i64, step: i64) -> Result<StaticTensor> {
        self.compute("range", Primitive::Iota { start, step }, &[], TensorType::new(DType::I64, &[count]))
    }
}
