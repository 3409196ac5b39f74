//! Orders the elements of each row.

use crate::cpu::simd::number::Arithmetic;
use crate::error::Result;
use crate::tensor::{DType, memory};

const SMALLEST_ROOM: usize = 512;

/// Each row of `out` gets the positions of the first `k` of the next `size` elements of `x`.
pub fn sort_rows<T: Arithmetic>(x: &[T], size: usize, out: &mut [i64], k: usize, descending: bool) -> Result<()> {
    let room = size.min(k.saturating_mul(2).max(SMALLEST_ROOM));
    let mut entries = memory::vec_with_capacity(room)?;
    for (row, out) in x.chunks_exact(size).zip(out.chunks_exact_mut(k)) {
        entries.clear();
        // Whenever the room is full, all but the first `k` go, and set the bar for those to come.
        let mut bar = (u64::MAX, i64::MAX);
        for entry in row.iter().map(|&value| sort_key(value, descending)).zip(0..) {
            if entry < bar && entries.len() == room {
                bar = *entries.select_nth_unstable(k).1;
                entries.truncate(k);
            }
            if entry < bar {
                entries.push(entry);
            }
        }
        if k < entries.len() {
            entries.select_nth_unstable(k);
        }
        entries[..k].sort_unstable();
        out.iter_mut().zip(&entries).for_each(|(out, entry)| *out = entry.1);
    }
    Ok(())
}

/// A number that sorts as `value` should, so that one sort serves every type.
fn sort_key<T: Arithmetic>(value: T, descending: bool) -> u64 {
    const SIGN: u64 = 1 << 63;
    let ascending = match T::DTYPE {
        DType::U64 => value.convert(),
        DType::I64 => value.convert::<u64>() ^ SIGN,
        _ if value.convert::<f64>().is_nan() => return u64::MAX,
        _ => match (value.convert::<f64>() + 0.0).to_bits() {
            negative @ SIGN.. => !negative,
            positive => positive | SIGN,
        },
    };
    if descending { !ascending } else { ascending }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_few_of_a_long_row_are_those_of_a_stable_sort() {
        let row = Vec::from_iter((0..5000).map(|at| f64::from(at * 7919 % 701 + at / 1000)));
        let mut order = Vec::from_iter(0..row.len() as i64);
        order.sort_by(|&a, &b| row[b as usize].total_cmp(&row[a as usize]));
        for k in [1, 40, 300, 2500, 4999, 5000] {
            let mut first = vec![0; k];
            sort_rows(&row, row.len(), &mut first, k, true).unwrap();
            assert_eq!(first, order[..k]);
        }
    }
}
