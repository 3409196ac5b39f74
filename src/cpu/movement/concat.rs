//! Joins tensors along an axis.

use crate::context::Workers;
use crate::error::Result;
use crate::tensor::{Buffer, Element};

/// Each row of `out` takes a run from each part, of the length given in `runs`. None is empty.
pub fn concat<T: Element>(parts: &[&Buffer], runs: &[usize], out: &mut [T], workers: &Workers) -> Result<()> {
    let row = runs.iter().sum();
    workers.for_rows(out, row, out.len() / 2, |first, rows| {
        let mut column = 0;
        for (part, &run) in parts.iter().zip(runs) {
            for (row, values) in rows.chunks_exact_mut(row).zip(part.slice::<T>()[first * run..].chunks_exact(run)) {
                match values {
                    [value] => row[column].clone_from(value),
                    _ => row[column..column + run].clone_from_slice(values),
                }
            }
            column += run;
        }
        Ok(())
    })
}

/// Fills `out` with the parts in turn, each of `len` elements.
pub fn stack<T: Element>(parts: &[&Buffer], len: usize, out: &mut [T], workers: &Workers) -> Result<()> {
    workers.for_rows(out, len, out.len() / 2, |first, rows| {
        rows.chunks_exact_mut(len).zip(&parts[first..]).for_each(|(row, part)| row.clone_from_slice(part.slice()));
        Ok(())
    })
}
