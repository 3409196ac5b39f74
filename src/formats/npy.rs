//! NumPy's .npy, versions 1 to 3.

use std::io::{self, Write};

use super::npy_header::Header;
use super::source::Source;
use super::{npy_strings, raw};
use crate::error::Result;
use crate::tensor::{Tensor, View};
use crate::{bail, ensure};

pub(super) const MAGIC: &[u8; 6] = b"\x93NUMPY";

const LONGEST_HEADER: u64 = 1 << 20;
const DATA_ALIGNMENT: usize = 64;

pub(super) fn read(mut source: Source) -> Result<Tensor> {
    ensure!(&source.array()? == MAGIC, Format, "it is not .npy");
    let header_len = match source.array()? {
        [1, 0] => u16::from_le_bytes(source.array()?).into(),
        [2 | 3, 0] => u32::from_le_bytes(source.array()?).into(),
        [major, minor] => bail!(Format, ".npy version {major}.{minor} is not supported"),
    };
    let header = Header::parse(&String::from_utf8_lossy(&source.header(header_len, LONGEST_HEADER)?))?;
    let tensor = match header.string_width {
        Some(width) => npy_strings::read(&mut source, &header, width)?,
        None => source.tensor(header.dtype, &header.shape, header.order)?,
    };
    source.finish()?;
    if header.column_major { View::column_major(tensor).to_tensor() } else { Ok(tensor) }
}

/// Writes version 1, whose header has room for any rank that a tensor can have.
pub fn write(tensor: &Tensor, file: &mut dyn Write) -> io::Result<()> {
    let (header, before) = (Header::text_for(tensor), MAGIC.len() + 4);
    let len = (before + header.len() + 1).next_multiple_of(DATA_ALIGNMENT) - before;
    let padded = format!("{header:0$}\n", len - 1);
    file.write_all(&[MAGIC, &[1, 0][..], &(len as u16).to_le_bytes(), padded.as_bytes()].concat())?;
    file.write_all(&raw::to_bytes(tensor))
}
