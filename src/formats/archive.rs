//! The zip archives that NumPy and PyTorch write.

use std::io::{Read, Seek};

use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive, ZipReadOptions};

use super::source::{BEST_COMPRESSION, Source};
use crate::error;
use crate::error::{Error, Result};

pub struct Archive<R> {
    zip: ZipArchive<R>,
    file_len: u64,
    names: Vec<String>,
}

impl<R: Read + Seek> Archive<R> {
    pub fn open(file: R, file_len: u64) -> Result<Self> {
        let zip = ZipArchive::new(file).map_err(damaged)?;
        let names = zip.file_names().map(|name| Ok(name.map_err(damaged)?.into_owned())).collect::<Result<_>>()?;
        Ok(Self { zip, file_len, names })
    }

    /// In the archive's order. Those of folders end in a slash.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn read<T>(&mut self, name: &str, parse: impl FnOnce(Source) -> Result<T>) -> Result<T> {
        let unreadable = |cause| damaged(cause).with_note(format!("in {name}"));
        let index = self.zip.index_for_name(name).ok_or(ZipError::FileNotFound).map_err(unreadable)?;
        // PyTorch writes a checksum of 0 if it is told to compute none.
        let is_unchecked = self.zip.by_index_raw(index).map_err(unreadable)?.crc32() == 0;
        let options = ZipReadOptions::new().ignore_crc32(is_unchecked);
        let mut entry = self.zip.by_index_with_options(index, options).map_err(unreadable)?;
        let ratio = if entry.compression() == CompressionMethod::Stored { 1 } else { BEST_COMPRESSION };
        let most_bytes = entry.size().min(entry.compressed_size().min(self.file_len).saturating_mul(ratio));
        parse(Source::new(&mut entry, most_bytes)).map_err(|cause| cause.with_note(format!("in {name}")))
    }
}

fn damaged(cause: ZipError) -> Error {
    error!(Format, "the archive is damaged or cut short: {cause}")
}
