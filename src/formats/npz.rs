//! NumPy's .npz: a zip archive of .npy files.

use std::io::{self, Read, Seek, SeekFrom, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::archive::Archive;
use super::{Named, Selection, npy};
use crate::error::Result;
use crate::tensor::Tensor;

pub(super) fn read(mut archive: Archive<impl Read + Seek>, selection: &Selection) -> Result<Named> {
    let mut named = Named::default();
    for member in archive.names().to_vec().iter().filter(|member| !member.ends_with('/')) {
        let name = member.strip_suffix(".npy").unwrap_or(member);
        if selection.includes(name) {
            named.tensors.push((name.into(), archive.read(member, npy::read)?));
        }
    }
    Ok(named)
}

/// Writes with no compression, like `numpy.savez`.
pub fn write(tensors: &[(String, Tensor)], file: impl Write + Seek) -> io::Result<()> {
    let mut file = DeferredFailure { file: Ok(file), position: 0, len: 0 };
    let mut archive = ZipWriter::new(&mut file);
    for (name, tensor) in tensors {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let is_large = tensor.tensor_type().bytes() >= i32::MAX as usize;
        archive.start_file(format!("{name}.npy"), options.large_file(is_large))?;
        npy::write(tensor, &mut archive)?;
    }
    archive.finish()?;
    file.file?.flush()
}

/// Keeps a file's first error and discards what follows, as a `ZipWriter` that meets one prints it on stderr.
struct DeferredFailure<W> {
    file: io::Result<W>,
    position: u64,
    len: u64,
}

impl<W> DeferredFailure<W> {
    fn attempt(&mut self, action: impl FnOnce(&mut W) -> io::Result<()>) {
        if let Ok(Err(cause)) = self.file.as_mut().map(action) {
            self.file = Err(cause);
        }
    }
}

impl<W: Write> Write for DeferredFailure<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|file| file.write_all(bytes));
        self.position += bytes.len() as u64;
        self.len = self.len.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(W::flush);
        Ok(())
    }
}

impl<W: Seek> Seek for DeferredFailure<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.attempt(|file| file.seek(to).map(drop));
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => self.len.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}
