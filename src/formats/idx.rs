//! IDX, the format of MNIST: a type, a rank and big-endian sizes, then big-endian elements.

use super::raw::ByteOrder;
use super::source::Source;
use crate::bail;
use crate::error::Result;
use crate::tensor::{DType, Shape, Tensor};

pub fn read(mut source: Source) -> Result<Tensor> {
    let [_, _, code, rank] = source.array()?;
    let dtype = match code {
        0x08 => DType::U8,
        0x09 => DType::I8,
        0x0b => DType::I16,
        0x0c => DType::I32,
        0x0d => DType::F32,
        0x0e => DType::F64,
        _ => bail!(Format, "IDX has no element type {code:#04x}"),
    };
    let shape: Shape = (0..rank).map(|_| Ok(u32::from_be_bytes(source.array()?) as usize)).collect::<Result<_>>()?;
    let tensor = source.tensor(dtype, &shape, ByteOrder::Big)?;
    source.finish()?;
    Ok(tensor)
}
