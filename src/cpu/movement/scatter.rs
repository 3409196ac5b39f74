//! Adds rows into a table at indices that may repeat.

use rustc_hash::FxHashMap;

use super::gather::check_positions;
use crate::cpu::simd::number::Arithmetic;
use crate::error::Result;
use crate::tensor::{Number, Scratch};

const NONE: usize = usize::MAX;

/// Adds the rows of `values` at `indices` to each of the tables in `out`, which have `size` rows.
pub fn scatter<T: Arithmetic>(values: &[T], (size, row): (usize, usize), indices: &[i64], out: &mut [T]) -> Result<()> {
    check_positions(indices, size)?;
    if values.is_empty() {
        return Ok(());
    }
    let groups = Groups::new(indices, size)?;
    let mut tables = out.chunks_exact_mut(size * row).zip(values.chunks_exact(indices.len() * row));
    tables.try_for_each(|(table, values)| groups.add_rows(table, row, T::ONE, |place| &values[place * row..][..row]))
}

pub fn sum_rows<'r, T: Arithmetic>(rows: impl Iterator<Item = &'r [T]>, totals: &mut [T::Total]) {
    totals.fill(T::Total::ZERO);
    for row in rows {
        totals.iter_mut().zip(row).for_each(|(total, term)| *total = total.plus(term.convert()));
    }
}

/// A list of indices, in which each is linked to its next duplicate. Its cost depends on the list's length, not the
/// table's.
pub struct Groups<'a> {
    indices: &'a [i64],
    /// For each place in the list: the next place with the same index, and whether there is an earlier one.
    links: Scratch<[usize; 2]>,
}

impl<'a> Groups<'a> {
    /// Every index is below `size`.
    pub fn new(indices: &'a [i64], size: usize) -> Result<Self> {
        let mut groups = Self { indices, links: Scratch::new(indices.len())? };
        if size / 8 <= indices.len() {
            let mut latest = Scratch::new(size)?;
            latest.fill(NONE);
            groups.link(|index, place| std::mem::replace(&mut latest[index as usize], place));
        } else {
            let mut latest = FxHashMap::with_capacity_and_hasher(indices.len(), Default::default());
            groups.link(|index, place| latest.insert(index, place).unwrap_or(NONE));
        }
        Ok(groups)
    }

    /// `swap` records the latest place of an index, and returns the one before.
    fn link(&mut self, mut swap: impl FnMut(i64, usize) -> usize) {
        let links = &mut self.links[..];
        for (place, &index) in self.indices.iter().enumerate() {
            let earlier = swap(index, place);
            links[place] = [NONE, usize::from(earlier != NONE)];
            if earlier != NONE {
                links[earlier][0] = place;
            }
        }
    }

    /// Adds `factor` times `rows(place)` to the table's row for each place. The rows of one index are summed first, in
    /// [`Arithmetic::Total`]: added one by one, small ones would be rounded away.
    pub fn add_rows<'r, T: Arithmetic>(
        &self,
        table: &mut [T],
        width: usize,
        factor: T,
        rows: impl Fn(usize) -> &'r [T],
    ) -> Result<()> {
        let (links, mut totals) = (&self.links[..], Scratch::<T::Total>::new(width)?);
        let totals = &mut totals[..];
        for (first, (&index, &[next, is_repeat])) in self.indices.iter().zip(links).enumerate() {
            if is_repeat == 1 {
                continue;
            }
            let row = &mut table[index as usize * width..][..width];
            if next == NONE {
                row.iter_mut().zip(rows(first)).for_each(|(sum, &term)| *sum = sum.plus(term.times(factor)));
                continue;
            }
            let places = std::iter::successors(Some(first), |&place| Some(links[place][0]).filter(|&it| it != NONE));
            sum_rows(places.map(&rows), totals);
            row.iter_mut().zip(&*totals).for_each(|(sum, total)| *sum = sum.plus(total.convert::<T>().times(factor)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cpu::testing::vector::*;

    proptest! {
        #![proptest_config(cases(150))]

        #[test]
        fn rounds_the_sum_of_each_index_once(
            indices in prop::collection::vec(0..12i64, 0..60), size in prop_oneof![Just(12usize), Just(900)],
            width in 1..20usize, seed: u64
        ) {
            let rows = Random::new(seed).floats::<f32>(indices.len() * width, 2.0);
            let mut sums = vec![0.0f64; size * width];
            for (at, &term) in rows.iter().enumerate() {
                sums[indices[at / width] as usize * width + at % width] += f64::from(term);
            }
            let mut table = vec![1.0f32; size * width];
            Groups::new(&indices, size).unwrap().add_rows(&mut table, width, -0.5, |at| &rows[at * width..][..width]).unwrap();
            prop_assert!(sums.iter().map(|&sum| 1.0 - sum as f32 * 0.5).eq(table));
        }
    }
}
