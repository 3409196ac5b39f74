//! A file whose reads and writes fail once its user has been interrupted.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How many bytes are read or written between two checks for cancellation.
const PIECE: usize = 16 << 20;

pub struct Stoppable {
    file: File,
    cancelled: Arc<AtomicBool>,
}

impl Stoppable {
    pub fn new(file: File, cancelled: Arc<AtomicBool>) -> Self {
        Self { file, cancelled }
    }

    fn piece(&self, len: usize) -> io::Result<usize> {
        if self.cancelled.load(Relaxed) { Err(io::Error::other("interrupted")) } else { Ok(len.min(PIECE)) }
    }
}

impl Read for Stoppable {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let len = self.piece(bytes.len())?;
        self.file.read(&mut bytes[..len])
    }
}

impl Write for Stoppable {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(&bytes[..self.piece(bytes.len())?])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for Stoppable {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}
