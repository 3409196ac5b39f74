//! Adds positions to a decoder's cache.

use crate::ensure;
use crate::error::Result;
use crate::tensor::{Buffer, TensorType};

/// The sizes of the caches, whose first two axes are the positions and the batch.
pub struct Append {
    past: usize,
    new: usize,
    result: TensorType,
}

impl Append {
    pub fn new(inputs: &[TensorType], result: &TensorType) -> Self {
        Self { past: inputs[0].shape[0], new: inputs[1].shape[0], result: result.clone() }
    }

    /// Without `starts`, the new positions follow all of the past.
    pub fn run(&self, past: &Buffer, new: &Buffer, starts: Option<&[i64]>) -> Result<Buffer> {
        let (total, batch) = (self.result.shape[0], self.result.shape[1]);
        let start_of = |row: usize| starts.map_or(self.past as i64, |starts| starts[row]);
        if self.result.count() == 0 {
            return Buffer::zeroed(self.result.dtype, 0);
        }
        if total == self.past + self.new && (0..batch).all(|row| start_of(row) == self.past as i64) {
            return past.appended(new);
        }
        let mut result = Buffer::zeroed(self.result.dtype, self.result.count())?;
        let width = self.result.bytes() / (total * batch);
        for row in 0..batch {
            let start = usize::try_from(start_of(row)).unwrap_or(usize::MAX);
            let fits = start <= self.past && start + self.new <= total;
            ensure!(fits, Execution, "a cache of {} cannot go on from position {}", self.past, start_of(row));
            let kept = entries(past, width, row, batch).take(start);
            let places = result.bytes_mut().chunks_exact_mut(width).skip(row).step_by(batch);
            places.zip(kept.chain(entries(new, width, row, batch))).for_each(|(to, from)| to.copy_from_slice(from));
        }
        Ok(result)
    }
}

/// The bytes of one row of the batch, position by position.
fn entries(cache: &Buffer, width: usize, row: usize, batch: usize) -> impl Iterator<Item = &[u8]> {
    cache.bytes().chunks_exact(width).skip(row).step_by(batch)
}
