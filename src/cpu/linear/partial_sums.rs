//! Cuts up a long sum with a small result: to share it between threads, and to bound its rounding error.

use std::ops::Range;

use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::tensor::Scratch;

/// Threads get more than one part each only while all the parts hold no more elements than this.
const ROOM: usize = 1 << 19;

type Part<'a, T> = dyn Fn(Range<usize>, &mut [T]) -> Result<()> + Sync + 'a;

/// Into how many parts to cut work of about `cycles` that sums to `len` elements.
pub fn parts_for(cycles: usize, len: usize, workers: &Workers) -> usize {
    let affordable = ROOM.min(cycles / 64) / len.max(1) / workers.threads();
    workers.tasks_for(cycles).min(affordable.clamp(1, 4) * workers.threads())
}

/// Pairwise summation: sets `out` to the sum of `terms`, asking `part` for no more than `longest` of them at a time.
pub fn sum_by_halves<T: Float>(terms: Range<usize>, longest: usize, out: &mut [T], part: &Part<T>) -> Result<()> {
    if terms.len() <= longest.max(1) {
        return part(terms, out);
    }
    let middle = terms.start.midpoint(terms.end);
    sum_by_halves(terms.start..middle, longest, out, part)?;
    let mut rest = Scratch::new(out.len())?;
    sum_by_halves(middle..terms.end, longest, &mut rest, part)?;
    out.iter_mut().zip(&*rest).for_each(|(total, &term)| *total += term);
    Ok(())
}

/// Sets `out` to a sum of `terms` terms, and applies the epilogue. `part(range, sum)` overwrites `sum` with the sum of
/// a range of them. A part may be long, so it must look for an interruption itself.
pub fn sum_in_parts<T: Float>(
    terms: usize,
    parts: usize,
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
    part: &Part<T>,
) -> Result<()> {
    let (len, parts) = (out.len(), parts.min(terms));
    if len == 0 {
        return Ok(());
    } else if parts <= 1 {
        return part(0..terms, out).map(|()| epilogue.apply(out));
    }
    let mut sums = Scratch::new(parts * len)?;
    workers
        .for_parts(sums.chunks_mut(len), &|index, sum| part(index * terms / parts..(index + 1) * terms / parts, sum))?;
    let row = epilogue.row_len();
    // Most of the parts are in other cores' caches.
    workers.for_rows(out, row, 2 * parts * len, |first, out| {
        let sum = |index: usize| &sums[index * len + first * row..];
        out.iter_mut().zip(sum(0)).zip(sum(1)).for_each(|((total, &a), &b)| *total = a + b);
        for index in 2..parts {
            out.iter_mut().zip(sum(index)).for_each(|(total, &term)| *total += term);
        }
        epilogue.apply(out);
        Ok(())
    })
}
