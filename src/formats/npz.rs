//! NumPy's .npz: a zip archive of .npy files.

use std::io::{self, Read, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::archive::Archive;
use super::{Named, npy};
use crate::error::Result;
use crate::tensor::Tensor;

pub(super) fn read(mut archive: Archive<impl Read + Seek>) -> Result<Named> {
    let mut named = Named::default();
    for name in archive.names().to_vec().iter().filter(|name| !name.ends_with('/')) {
        named.tensors.push((name.strip_suffix(".npy").unwrap_or(name).into(), archive.read(name, npy::read)?));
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
