//! Reading from a file that is not trusted.

use std::fmt::Display;
use std::io::{self, Read};

use super::raw::{self, ByteOrder};
use crate::error::{Error, Result};
use crate::tensor::{DType, Tensor, memory, shape};
use crate::{ensure, error};

/// Deflate cannot shrink data more than this many times.
pub const BEST_COMPRESSION: u64 = 1032;

/// A stream, and the most bytes that it can still give. Nothing is allocated for more.
pub struct Source<'a> {
    reader: &'a mut dyn Read,
    left: u64,
}

impl<'a> Source<'a> {
    pub fn new(reader: &'a mut dyn Read, most_bytes: u64) -> Self {
        Self { reader, left: most_bytes }
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.reader.read_exact(&mut bytes).map_err(unreadable)?;
        self.left = self.left.saturating_sub(N as u64);
        Ok(bytes)
    }

    pub fn header(&mut self, len: u64, longest: u64) -> Result<Vec<u8>> {
        self.claim("its header", len)?;
        ensure!(len <= longest, Format, "a header of {len} bytes is longer than the {longest} allowed");
        let mut bytes = memory::vec_with_capacity(len as usize)?;
        bytes.resize(len as usize, 0);
        self.reader.read_exact(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    /// Reads straight into the tensor's own buffer.
    pub fn tensor(&mut self, dtype: DType, shape: &[usize], order: ByteOrder) -> Result<Tensor> {
        self.claim(format_args!("shape {shape:?}"), byte_count(dtype, shape)?)?;
        let mut tensor = Tensor::for_overwrite(dtype, shape)?;
        let bytes = tensor.buffer_mut()?.bytes_mut();
        self.reader.read_exact(bytes).map_err(unreadable)?;
        raw::settle(bytes, dtype, order);
        Ok(tensor)
    }

    /// Reaching the end is also what makes a decompressor verify its checksum.
    pub fn finish(self) -> Result<()> {
        ensure!(
            self.reader.read(&mut [0]).map_err(unreadable)? == 0,
            Format,
            "there are bytes after the end of the data"
        );
        Ok(())
    }

    pub fn check_holds(&self, what: impl Display, bytes: u64) -> Result<()> {
        let left = self.left;
        ensure!(bytes <= left, Format, "the file is cut short: {what} needs {bytes} bytes, but at most {left} remain");
        Ok(())
    }

    fn claim(&mut self, what: impl Display, bytes: u64) -> Result<()> {
        self.check_holds(what, bytes)?;
        self.left -= bytes;
        Ok(())
    }
}

pub fn byte_count(dtype: DType, shape: &[usize]) -> Result<u64> {
    Ok((shape::checked_len(shape).map_err(|cause| error!(Format, "{cause}"))? * dtype.width()) as u64)
}

pub fn unreadable(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => error!(Format, "the file is cut short"),
        _ => error!(Format, "the data cannot be read: {cause}"),
    }
}
