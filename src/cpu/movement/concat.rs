//! Joins tensors along an axis.

use crate::context::Workers;
use crate::error::Result;
use crate::tensor::{Buffer, Element};

/// Each row of `out` takes a run from each part, of the length given in `runs`. None is empty.
pub fn concat<T: Element>(parts: &[&Buffer], runs: &[usize], out: &mut [T], workers: &Workers) -> Result<()> {
    let (row, cycles) = (runs.iter().sum(), cycles_of(out));
    if row == out.len() {
        return end_to_end(parts, out, workers);
    }
    workers.for_rows(out, row, cycles, |first, rows| {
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

/// Joins them along the first axis. Threads share it wherever the parts end.
pub fn end_to_end<T: Element>(parts: &[&Buffer], out: &mut [T], workers: &Workers) -> Result<()> {
    workers.for_rows(out, 1, cycles_of(out), |first, out| {
        copy_from(parts, first, out);
        Ok(())
    })
}

fn cycles_of<T>(out: &[T]) -> usize {
    size_of_val(out) / 4
}

/// Fills `out` from the parts laid end to end, starting at their element `first`.
fn copy_from<T: Element>(parts: &[&Buffer], mut first: usize, mut out: &mut [T]) {
    for part in parts.iter().map(|part| part.slice::<T>()) {
        let values = part.get(first..).unwrap_or_default();
        first = first.saturating_sub(part.len());
        let own = out.split_off_mut(..values.len().min(out.len())).expect("it fits");
        own.clone_from_slice(&values[..own.len()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_share_a_single_row_wherever_its_parts_end() {
        let runs = [1, 70_001, 5, 30_000];
        let mut numbers = 0i32..;
        let parts = runs.map(|run| Buffer::from_slice(&Vec::from_iter(numbers.by_ref().take(run))).unwrap());
        let mut out = vec![-1; runs.iter().sum()];
        concat::<i32>(&parts.each_ref(), &runs, &mut out, &Workers::new(5)).unwrap();
        assert!(out.into_iter().eq(0..100_007));
    }
}
