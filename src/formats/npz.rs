//! NumPy's .npz: a zip archive of .npy files.

use std::io::{self, Read, Seek, Write};

use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::source::{BEST_COMPRESSION, Source};
use super::{Named, npy};
use crate::error;
use crate::error::Result;
use crate::tensor::Tensor;

pub(super) fn read(file: impl Read + Seek, file_len: u64) -> Result<Named> {
    let damaged = |cause: ZipError| error!(Format, "the archive is damaged or cut short: {cause}");
    let mut archive = ZipArchive::new(file).map_err(damaged)?;
    let mut named = Named::default();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(damaged)?;
        if entry.is_dir() {
            continue;
        }
        let name = entry.name().map_err(damaged)?.into_owned();
        let ratio = if entry.compression() == CompressionMethod::Stored { 1 } else { BEST_COMPRESSION };
        let most_bytes = entry.size().min(entry.compressed_size().min(file_len).saturating_mul(ratio));
        let tensor =
            npy::read(Source::new(&mut entry, most_bytes)).map_err(|cause| cause.with_note(format!("in {name}")))?;
        named.tensors.push((name.strip_suffix(".npy").unwrap_or(&name).into(), tensor));
    }
    Ok(named)
}

/// Writes with no compression, like `numpy.savez`.
pub fn write(tensors: &[(String, Tensor)], file: impl Write + Seek) -> io::Result<()> {
    let mut archive = ZipWriter::new(file);
    for (name, tensor) in tensors {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let is_large = tensor.tensor_type().bytes() >= i32::MAX as usize;
        archive.start_file(format!("{name}.npy"), options.large_file(is_large))?;
        npy::write(tensor, &mut archive)?;
    }
    archive.finish()?.flush()
}
