//! Picks rows by index, and turns other kinds of index into those.

use crate::context::Workers;
use crate::error;
use crate::error::Result;
use crate::ir::Positions;
use crate::system::processor::prefetch_start;
use crate::tensor::{Element, shape};

/// The rows of a table this large are unlikely to be in a near cache, and are prefetched.
const FAR_BYTES: usize = 1 << 20;
const ROWS_AHEAD: usize = 8;

#[inline]
pub fn position(index: i64, size: usize) -> Result<usize> {
    usize::try_from(index)
        .ok()
        .filter(|&at| at < size)
        .ok_or_else(|| error!(Execution, "index {index} is outside [0, {size})"))
}

pub fn check_positions(indices: &[i64], size: usize) -> Result<()> {
    indices.iter().try_for_each(|&index| position(index, size).map(drop))
}

/// `source` is any number of tables of `size` rows, and `out` gets the rows at `indices` from each.
pub fn gather<T: Element>(
    source: &[T],
    (size, row): (usize, usize),
    indices: &[i64],
    out: &mut [T],
    cycles: usize,
    workers: &Workers,
) -> Result<()> {
    check_positions(indices, size)?;
    let is_far = size * row * size_of::<T>() >= FAR_BYTES;
    workers.for_rows(out, row, cycles, |first, rows| {
        let (mut outer, mut next) = (first / indices.len(), first % indices.len());
        for picked in rows.chunks_exact_mut(row) {
            let row_at = |index: i64| &source[(outer * size + index as usize) * row..][..row];
            if let Some(&later) = indices.get(next + ROWS_AHEAD).filter(|_| is_far) {
                prefetch_start(row_at(later));
            }
            picked.clone_from_slice(row_at(indices[next]));
            (outer, next) = if next + 1 == indices.len() { (outer + 1, 0) } else { (outer, next + 1) };
        }
        Ok(())
    })
}

/// `indices` have the shape `given`.
pub fn positions(kind: &Positions, indices: &[i64], given: &[usize], out: &mut [i64]) -> Result<()> {
    match kind {
        &Positions::Wrapped { size } => {
            for (out, &index) in out.iter_mut().zip(indices) {
                let outside = || error!(Execution, "index {index} is outside [-{size}, {size})");
                *out = shape::wrap(index, size).ok_or_else(outside)? as i64;
            }
        }
        Positions::Coordinates { sizes } => {
            for (at, out) in out.iter_mut().enumerate() {
                let mut axes = indices[at * sizes.len()..].iter().zip(sizes);
                *out =
                    axes.try_fold(0, |flat, (&index, &size)| position(index, size).map(|at| flat * size + at))? as i64;
            }
        }
        Positions::Along { shape, axis } => {
            let ((_, size, inner), picked) = (shape::around(shape, *axis), given[*axis]);
            for (at, (out, &index)) in out.iter_mut().zip(indices).enumerate() {
                *out = ((at / (picked * inner) * size + position(index, size)?) * inner + at % inner) as i64;
            }
        }
    }
    Ok(())
}
