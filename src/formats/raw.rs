//! Elements as bare bytes.

use std::borrow::Cow;
use std::io::{Read, Seek, SeekFrom};

use super::source::{Source, unreadable};
use crate::ensure;
use crate::error::Result;
use crate::tensor::{DType, Tensor, TensorType, shape};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// Copies little-endian bytes, which need not be aligned.
pub fn from_bytes(bytes: &[u8], dtype: DType, shape: &[usize]) -> Result<Tensor> {
    check_plain(dtype)?;
    let (needed, given) = (shape::checked_len(shape)? * dtype.width(), bytes.len());
    ensure!(needed == given, Value, "{} takes {needed} bytes, not {given}", TensorType::new(dtype, shape));
    let mut tensor = Tensor::for_overwrite(dtype, shape)?;
    let stored = tensor.buffer_mut()?.bytes_mut();
    stored.copy_from_slice(bytes);
    settle(stored, dtype, ByteOrder::Little);
    Ok(tensor)
}

/// `len` bytes from `offset` on, as a vector of uint8.
pub fn read_span(mut file: impl Read + Seek, offset: u64, len: usize) -> Result<Tensor> {
    let left = file.seek(SeekFrom::End(0)).map_err(unreadable)?.saturating_sub(offset);
    file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
    Source::new(&mut file, left).tensor(DType::U8, &[len], ByteOrder::Little)
}

/// The elements in little-endian order.
pub fn to_bytes(tensor: &Tensor) -> Cow<'_, [u8]> {
    let mut bytes = Cow::from(tensor.buffer().bytes());
    if ByteOrder::NATIVE != ByteOrder::Little {
        settle(bytes.to_mut(), tensor.dtype(), ByteOrder::Little);
    }
    bytes
}

/// From the bits as uint16 to float32, which holds each value exactly.
pub fn widen_bfloat16(bits: &[u16], floats: &mut [f32]) {
    for (float, &bits) in floats.iter_mut().zip(bits) {
        *float = f32::from_bits(u32::from(bits) << 16);
    }
}

/// The inverse of [`widen_bfloat16`], if that loses no bit.
pub fn narrow_to_bfloat16(floats: &Tensor) -> Result<Option<Tensor>> {
    /// Few enough to be in the cache when they are read again.
    const CHUNK: usize = 4096;
    let fit = |chunk: &[f32]| chunk.iter().fold(0, |all, float| all | float.to_bits()) as u16 == 0;
    let chunks = floats.slice::<f32>().chunks(CHUNK);
    if !chunks.clone().take(1).all(fit) {
        return Ok(None);
    }
    let mut narrow = Tensor::for_overwrite(DType::U16, floats.shape())?;
    for (chunk, bits) in chunks.zip(narrow.buffer_mut()?.slice_mut::<u16>().chunks_mut(CHUNK)) {
        if !fit(chunk) {
            return Ok(None);
        }
        bits.iter_mut().zip(chunk).for_each(|(bits, float)| *bits = (float.to_bits() >> 16) as u16);
    }
    Ok(Some(narrow))
}

/// Every writer's tensors must have passed this.
pub fn check_plain(dtype: DType) -> Result<()> {
    ensure!(dtype != DType::Text, Value, "a tensor of strings has no binary form");
    Ok(())
}

/// Turns foreign bytes into elements: in the machine's order, and with booleans that are 0 or 1.
pub(super) fn settle(bytes: &mut [u8], dtype: DType, order: ByteOrder) {
    if dtype == DType::Bool {
        bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
    } else if order != ByteOrder::NATIVE && dtype.width() > 1 {
        bytes.chunks_exact_mut(dtype.width()).for_each(<[u8]>::reverse);
    }
}
