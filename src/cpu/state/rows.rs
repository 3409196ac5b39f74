//! Updates to some rows of a variable. A sparse gradient is a sum of terms, and a term is two buffers: its rows and their indices.

use smallvec::SmallVec;

use crate::context::Workers;
use crate::cpu::movement::gather::check_positions;
use crate::cpu::movement::scatter::{Groups, sum_rows};
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::tensor::{Buffer, Number, Scratch, Tensor, memory};
use crate::with_element;

/// Sparse rows, coalesced: each index once, in order, with the sum of its rows.
pub struct Rows<T> {
    pub indices: Vec<usize>,
    pub sums: Scratch<T>,
}

impl<T: Float> Rows<T> {
    /// For a table of `size` rows.
    pub fn summed(terms: &[&Buffer], width: usize, size: usize, workers: &Workers) -> Result<Self> {
        let (indices, rows) = joined::<T>(terms.chunks_exact(2), width)?;
        check_positions(&indices, size)?;
        let mut order = Vec::from_iter(indices.iter().map(|&index| index as usize).zip(0..indices.len()));
        order.sort_unstable_by_key(|&(index, _)| index);
        let groups = Vec::from_iter(order.chunk_by_mut(|a, b| a.0 == b.0).map(|same| {
            same.sort_unstable();
            &*same
        }));

        let mut sums = Scratch::new(groups.len() * width)?;
        workers.for_rows(&mut sums, width, rows.len() * width / 2, |first, sums| {
            let totals = &mut Scratch::new(width)?[..];
            for (same, sum) in groups[first..].iter().zip(sums.chunks_exact_mut(width)) {
                if let &&[(_, only)] = same {
                    sum.copy_from_slice(rows[only]);
                } else {
                    sum_rows(same.iter().map(|&(_, place)| rows[place]), totals);
                    sum.iter_mut().zip(&*totals).for_each(|(sum, total)| *sum = total.convert());
                }
            }
            Ok(())
        })?;
        Ok(Self { indices: groups.iter().map(|same| same[0].0).collect(), sums })
    }
}

/// Overwrites rows. If an index repeats, its last row wins.
pub fn set(table: &mut Tensor, indices: &[i64], rows: &Buffer) -> Result<()> {
    check_positions(indices, table.shape()[0])?;
    let width = rows.len() / indices.len().max(1);
    with_element!(rows.dtype(), T => {
        let (table, rows) = (table.buffer_mut()?.slice_mut::<T>(), rows.slice::<T>());
        for (&index, row) in indices.iter().zip(rows.chunks(width.max(1))) {
            table[index as usize * width..][..width].clone_from_slice(row);
        }
    });
    Ok(())
}

/// Sparse gradient descent. The terms for one index are summed first, so each row takes one step.
pub fn descend<T: Float>(table: &mut [T], rate: T, terms: &[&Buffer], widths: &[usize]) -> Result<()> {
    let terms = || terms.chunks_exact(2).zip(widths);
    terms().try_for_each(|(term, width)| check_positions(term[1].slice(), table.len() / width))?;
    let mut distinct = SmallVec::<[usize; 4]>::from_slice(widths);
    distinct.sort_unstable();
    distinct.dedup();
    for width in distinct {
        let (indices, rows) = joined(terms().filter(|term| *term.1 == width).map(|term| term.0), width)?;
        Groups::new(&indices, table.len() / width)?.add_rows(table, width, -rate, |place| rows[place])?;
    }
    Ok(())
}

fn joined<'a, T: Float>(
    terms: impl Iterator<Item = &'a [&'a Buffer]> + Clone,
    width: usize,
) -> Result<(Vec<i64>, Vec<&'a [T]>)> {
    let count = terms.clone().map(|term| term[1].len()).sum();
    let (mut indices, mut rows) = (memory::vec_with_capacity(count)?, memory::vec_with_capacity(count)?);
    for term in terms {
        rows.extend(term[0].slice::<T>().chunks_exact(width));
        indices.extend_from_slice(term[1].slice::<i64>());
    }
    Ok((indices, rows))
}
