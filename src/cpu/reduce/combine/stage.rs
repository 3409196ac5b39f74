//! Reduces one axis: splits the work between threads, and arranges for long, contiguous inner loops.

use super::loops::Loops;
use crate::context::Workers;
use crate::cpu::simd::fold::IN_ORDER_BELOW;
use crate::cpu::simd::number::Arithmetic;
use crate::error::Result;
use crate::tensor::Scratch;

/// More rows than this are reduced by halves, which bounds the rounding error.
const MOST_ROWS: usize = 128;

/// The running totals of this many columns stay in the first-level cache.
const MOST_COLUMNS: usize = 2048;

/// Rows narrower than this are laid end to end, in groups of about this width.
const WIDE: usize = 256;

/// Reduces the rows of each of any number of `len` x `inner` matrices.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    pub len: usize,
    pub inner: usize,
}

impl Stage {
    pub fn run<T: Arithmetic>(self, loops: &Loops<T>, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
        let Self { len, inner } = self;
        let short_loops = if inner == 1 { 16 * out.len() } else { 0 };
        let cycles = size_of_val(x) / 20 + short_loops + if inner < 8 && len < 64 { x.len() } else { 0 };
        let tasks = workers.tasks_for(cycles);
        if tasks == 1 {
            return self.reduce(loops, x, 0, out);
        }
        let matrices = out.len() / inner;
        let parts = tasks.div_ceil(matrices);
        if parts == 1 || len / parts < 2 * IN_ORDER_BELOW {
            let grain = if parts == 1 { inner } else { inner.min(64) };
            return workers.for_rows(out, grain, cycles, |first, out| self.reduce(loops, x, first * grain, out));
        }
        let mut partial = Scratch::new(parts * out.len())?;
        workers.for_parts(partial.chunks_mut(inner), &|task, out| {
            let (matrix, part) = (task / parts, task % parts);
            let (start, end) = (part * len / parts, (part + 1) * len / parts);
            Self { len: end - start, inner }.reduce(loops, &x[(matrix * len + start) * inner..], 0, out)
        })?;
        Self { len: parts, inner }.reduce(loops, &partial, 0, out)
    }

    /// Computes the results from number `first` on.
    fn reduce<T: Arithmetic>(self, loops: &Loops<T>, x: &[T], first: usize, mut out: &mut [T]) -> Result<()> {
        let Self { len, inner } = self;
        if inner == 1 {
            (loops.rows)(&x[first * len..], len, out);
            return Ok(());
        }
        let (mut matrix, mut column) = (first / inner, first % inner);
        while !out.is_empty() {
            let width = out.len().min(inner - column).min(MOST_COLUMNS);
            let (x, totals) = (&x[matrix * len * inner + column..], out.split_off_mut(..width).expect("it fits"));
            if width == inner && inner <= WIDE / 2 && len >= MOST_ROWS {
                self.reduce_narrow(loops, x, totals)?;
            } else {
                self.reduce_columns(loops, x, totals)?;
            }
            (matrix, column) = if column + width == inner { (matrix + 1, 0) } else { (matrix, column + width) };
        }
        Ok(())
    }

    fn reduce_narrow<T: Arithmetic>(self, loops: &Loops<T>, x: &[T], out: &mut [T]) -> Result<()> {
        let Self { len, inner } = self;
        // A power of two tends to make the groups whole vectors.
        let group = (WIDE / inner).min(len / 32).next_power_of_two();
        let (groups, left_over) = (len / group, len % group);
        let mut totals = Scratch::new(group * inner)?;
        Self { len: groups, inner: group * inner }.reduce_columns(loops, x, &mut totals)?;
        (loops.merge)(&x[groups * group * inner..][..left_over * inner], &mut totals);
        let mut totals = &mut totals[..];
        while totals.len() > inner {
            let (low, high) = totals.split_at_mut(totals.len() / 2);
            (loops.merge)(high, low);
            totals = low;
        }
        out.copy_from_slice(totals);
        Ok(())
    }

    #[inline]
    fn reduce_columns<T: Arithmetic>(self, loops: &Loops<T>, x: &[T], out: &mut [T]) -> Result<()> {
        if self.len <= MOST_ROWS {
            (loops.columns)(x, self.len, self.inner, out);
        } else {
            let depth = self.len.div_ceil(MOST_ROWS).next_power_of_two().ilog2() as usize;
            self.reduce_halves(loops, x, out, &mut Scratch::new(depth * out.len())?);
        }
        Ok(())
    }

    fn reduce_halves<T: Arithmetic>(self, loops: &Loops<T>, x: &[T], out: &mut [T], spare: &mut [T]) {
        let Self { len, inner } = self;
        if len <= MOST_ROWS {
            return (loops.columns)(x, len, inner, out);
        }
        let half = len.div_ceil(MOST_ROWS).div_ceil(2) * MOST_ROWS;
        let (second, spare) = spare.split_at_mut(out.len());
        Self { len: half, inner }.reduce_halves(loops, x, out, spare);
        Self { len: len - half, inner }.reduce_halves(loops, &x[half * inner..], second, spare);
        (loops.merge)(second, out);
    }
}
