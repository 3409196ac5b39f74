//! Makes tensors from their records and the storages that were read.

use rustc_hash::{FxHashMap, FxHashSet};

use super::globals::Stored;
use super::records::{Encoding, Numbers, Record, Strided};
use super::sparse;
use crate::error::Result;
use crate::formats::Named;
use crate::formats::raw::widen_bfloat16;
use crate::formats::source::{BEST_COMPRESSION, byte_count};
use crate::tensor::{DType, Tensor, View, shape};
use crate::{ensure, error};

/// Sparse tensors may take this much more, once they are dense, than their storages account for.
const SPARSE_ALLOWANCE: u64 = 1 << 28;

pub type Storages<'a> = FxHashMap<&'a str, (Stored, Tensor)>;

struct Assembly<'a> {
    storages: &'a Storages<'a>,
    /// The bytes that views may still take, and those that sparse tensors may.
    room: u64,
    sparse_room: u64,
}

pub fn tensors(records: &[(String, Record)], storages: &Storages) -> Result<Named> {
    let stored_bytes: u64 = storages.values().map(|(_, elements)| elements.tensor_type().bytes() as u64).sum();
    let room = (stored_bytes + 1024) * BEST_COMPRESSION;
    let mut assembly = Assembly { storages, room, sparse_room: room + SPARSE_ALLOWANCE };
    let mut named = Named::default();
    let mut names = FxHashSet::default();
    for (name, record) in records {
        ensure!(names.insert(name), Format, "two tensors are named {name}");
        let tensor = assembly.tensor(record).map_err(|cause| cause.with_note(format!("in {name}")))?;
        if record.values.stored.is_bfloat16 && tensor.dtype() == DType::U16 {
            named.bfloat16.push(name.clone());
        }
        named.tensors.push((name.clone(), tensor));
    }
    Ok(named)
}

/// float32 from the bits of bfloat16.
pub fn widened(bits: &Tensor) -> Result<Tensor> {
    let mut floats = Tensor::for_overwrite(DType::F32, bits.shape())?;
    widen_bfloat16(bits.slice(), floats.buffer_mut()?.slice_mut());
    Ok(floats)
}

impl Assembly<'_> {
    fn tensor(&mut self, record: &Record) -> Result<Tensor> {
        match &record.encoding {
            Encoding::Plain if !record.values.is_negated => self.view(&record.values),
            Encoding::Plain => self.values(&record.values),
            Encoding::Quantized { scales, zero_points, axis } => {
                dequantized(&self.values(&record.values)?, &self.numbers(scales)?, &self.numbers(zero_points)?, *axis)
            }
            Encoding::Sparse { layout, indices, shape } => {
                let values = self.values(&record.values)?;
                let room = self.sparse_room.checked_sub(byte_count(values.dtype(), shape)?);
                self.sparse_room =
                    room.ok_or_else(|| error!(Limit, "a sparse tensor is too large to be made dense"))?;
                let indices = indices.iter().map(|index| self.values(index)).collect::<Result<Vec<_>>>()?;
                sparse::to_dense(*layout, &indices, &values, shape)
            }
        }
    }

    /// A tensor that is all of its storage shares it, so tied weights take no more memory.
    fn view(&mut self, view: &Strided) -> Result<Tensor> {
        let storage = self.storages.get(view.key).filter(|(own, _)| *own == view.stored);
        let (_, elements) = storage.ok_or_else(|| error!(Format, "a tensor has no storage of its type"))?;
        let room = self.room.checked_sub(byte_count(elements.dtype(), &view.shape)?);
        self.room = room.ok_or_else(|| error!(Limit, "a tensor repeats its storage too many times"))?;
        let tensor = View::strided(elements, view.offset, &view.shape, &view.strides)?;
        tensor.ok_or_else(|| error!(Format, "a tensor lies outside its storage"))
    }

    /// As `view`, but ready for arithmetic: bfloat16 is widened, and a lazy negation is applied.
    fn values(&mut self, view: &Strided) -> Result<Tensor> {
        let stored = self.view(view)?;
        let tensor = if view.stored.is_bfloat16 { widened(&stored)? } else { stored };
        if view.is_negated { negated(&tensor) } else { Ok(tensor) }
    }

    fn numbers(&mut self, numbers: &Numbers) -> Result<Vec<f64>> {
        match numbers {
            Numbers::Listed(listed) => Ok(listed.clone()),
            Numbers::Stored(view) => self.values(view)?.to_vec(),
        }
    }
}

/// The imaginary part of a conjugate is such a view.
fn negated(floats: &Tensor) -> Result<Tensor> {
    ensure!(floats.dtype().is_float(), UnsupportedType, "a lazily negated view of integers is not supported");
    let negatives: Vec<f64> = floats.to_vec::<f64>()?.iter().map(|value| -value).collect();
    Tensor::from_slice(floats.shape(), &negatives)?.cast(floats.dtype())
}

/// In float32, like PyTorch's `dequantize`.
fn dequantized(integers: &Tensor, scales: &[f64], zero_points: &[f64], axis: Option<usize>) -> Result<Tensor> {
    let (channels, run) = match axis {
        Some(axis) => {
            ensure!(axis < integers.shape().len(), Format, "it is quantized along an axis that it lacks");
            let (_, channels, run) = shape::around(integers.shape(), axis);
            (channels, run)
        }
        None => (1, integers.len()),
    };
    ensure!(scales.len() == channels && zero_points.len() == channels, Format, "its scales do not match its shape");
    let mut floats = integers.cast(DType::F32)?;
    for (at, values) in floats.buffer_mut()?.slice_mut::<f32>().chunks_mut(run.max(1)).enumerate() {
        let (scale, zero_point) = (scales[at % channels], zero_points[at % channels]);
        values.iter_mut().for_each(|value| *value = ((f64::from(*value) - zero_point) * scale) as f32);
    }
    Ok(floats)
}
