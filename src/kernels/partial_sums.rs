//! Shares a long sum with a small result between threads.

use super::number::Float;
use crate::context::Workers;
use crate::error::Result;
use crate::tensor::Scratch;

/// The most elements that the partial sums may hold between them.
const ROOM: usize = 1 << 21;

type Part<'a, T> = dyn Fn(std::ops::Range<usize>, &mut [T]) -> Result<()> + Sync + 'a;

/// Into how many parts to cut work of about `cycles` that sums to `len` elements.
pub fn parts_for(cycles: usize, len: usize, workers: &Workers) -> usize {
    let affordable = ROOM.min(cycles / 64) / len.max(1) / workers.threads();
    workers.tasks_for(cycles).min(affordable.clamp(1, 4) * workers.threads())
}

/// Sets `out` to a sum of `terms` terms. `part(range, sum)` overwrites `sum` with the sum of a range of them. A part
/// may be long, so it must look for an interruption itself.
pub fn sum_in_parts<T: Float>(
    terms: usize,
    parts: usize,
    out: &mut [T],
    workers: &Workers,
    part: &Part<T>,
) -> Result<()> {
    let (len, parts) = (out.len(), parts.min(terms));
    if len == 0 {
        return Ok(());
    }
    if parts <= 1 {
        return part(0..terms, out);
    }
    let mut sums = Scratch::new(parts * len)?;
    workers.for_chunks(&mut sums, len, |index, sum| part(index * terms / parts..(index + 1) * terms / parts, sum))?;
    workers.for_rows(out, 16, parts * len / 4, |first, out| {
        out.copy_from_slice(&sums[first * 16..][..out.len()]);
        for sum in sums.chunks_exact(len).skip(1) {
            out.iter_mut().zip(&sum[first * 16..]).for_each(|(total, &term)| *total += term);
        }
        Ok(())
    })
}
