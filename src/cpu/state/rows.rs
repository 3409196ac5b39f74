//! Updates to some rows of a variable. A sparse gradient is a sum of terms, and a term is two buffers: its rows and their indices.

use smallvec::SmallVec;

use crate::context::Workers;
use crate::cpu::movement::gather::check_positions;
use crate::cpu::movement::scatter::{Groups, sum_rows};
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::tensor::{Buffer, Number, Scratch, Tensor, memory};
use crate::{ensure, with_element};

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
        let order = Order::of(&indices, size)?;
        let groups = Vec::from_iter(order.keys.chunk_by(|&a, &b| order.index(a) == order.index(b)));

        let mut sums = Scratch::new(groups.len() * width)?;
        workers.for_rows(&mut sums, width, rows.len() * width / 2, |first, sums| {
            let totals = &mut Scratch::new(width)?[..];
            for (same, sum) in groups[first..].iter().zip(sums.chunks_exact_mut(width)) {
                if let &&[only] = same {
                    sum.copy_from_slice(rows[order.place(only)]);
                } else {
                    sum_rows(same.iter().map(|&key| rows[order.place(key)]), totals);
                    sum.iter_mut().zip(&*totals).for_each(|(sum, total)| *sum = total.convert());
                }
            }
            Ok(())
        })?;
        Ok(Self { indices: groups.iter().map(|same| order.index(same[0])).collect(), sums })
    }
}

/// Indices with their places in a list, sorted. Each pair is one word, as those sort more quickly.
struct Order {
    keys: Vec<u64>,
    place_bits: u32,
}

impl Order {
    /// Every index is below `size`.
    fn of(indices: &[i64], size: usize) -> Result<Self> {
        let place_bits = indices.len().next_power_of_two().ilog2();
        let fits = place_bits <= (size as u64).leading_zeros();
        ensure!(fits, Limit, "{} rows are too many to update among {size}", indices.len());
        let mut keys = Vec::from_iter((0..).zip(indices).map(|(place, &index)| (index as u64) << place_bits | place));
        keys.sort_unstable();
        Ok(Self { keys, place_bits })
    }

    fn index(&self, key: u64) -> usize {
        (key >> self.place_bits) as usize
    }

    fn place(&self, key: u64) -> usize {
        (key & ((1 << self.place_bits) - 1)) as usize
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
