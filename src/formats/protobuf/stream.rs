//! A file as the `Buf` that prost decodes from, so that a model is never in memory twice.

use std::io::{self, Read};

use prost::bytes::Buf;

use crate::error::Result;
use crate::formats::source::unreadable;

const WINDOW: usize = 16 << 10;

/// A `Buf` cannot fail, so after a failed read it gives zeros, which no message starts with, until [`Self::check`].
pub struct Stream<'a> {
    reader: &'a mut dyn Read,
    window: Vec<u8>,
    at: usize,
    unread: usize,
    failure: Option<io::Error>,
}

impl<'a> Stream<'a> {
    pub fn new(reader: &'a mut dyn Read, len: usize) -> Self {
        let mut stream = Self { reader, window: Vec::new(), at: 0, unread: len, failure: None };
        stream.refill();
        stream
    }

    pub fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), |cause| Err(unreadable(cause)))
    }

    /// As `copy_to_slice`, but what lies beyond the window is read straight into `bytes`.
    pub fn fill(&mut self, bytes: &mut [u8]) {
        let (near, far) = bytes.split_at_mut(bytes.len().min(self.chunk().len()));
        near.copy_from_slice(&self.chunk()[..near.len()]);
        self.read(far);
        self.advance(near.len());
    }

    fn refill(&mut self) {
        let mut window = std::mem::take(&mut self.window);
        window.resize(self.unread.min(WINDOW), 0);
        self.read(&mut window);
        (self.window, self.at) = (window, 0);
    }

    fn read(&mut self, bytes: &mut [u8]) {
        self.unread -= bytes.len();
        if let Err(cause) = self.reader.read_exact(bytes) {
            bytes.fill(0);
            self.failure.get_or_insert(cause);
        }
    }
}

impl Buf for Stream<'_> {
    fn remaining(&self) -> usize {
        self.chunk().len() + self.unread
    }

    fn chunk(&self) -> &[u8] {
        &self.window[self.at..]
    }

    fn advance(&mut self, mut count: usize) {
        while count >= self.chunk().len() && self.unread > 0 {
            count -= self.chunk().len();
            self.refill();
        }
        self.at += count;
    }
}
