//! Orders the elements of each row.

use crate::cpu::simd::number::Arithmetic;
use crate::error::Result;
use crate::tensor::{DType, memory};

/// Each row of `out` gets the positions of the first `k` of the next `size` elements of `x`.
pub fn sort_rows<T: Arithmetic>(x: &[T], size: usize, out: &mut [i64], k: usize, descending: bool) -> Result<()> {
    let mut entries = memory::vec_with_capacity(size)?;
    for (row, out) in x.chunks_exact(size).zip(out.chunks_exact_mut(k)) {
        entries.clear();
        entries.extend(row.iter().map(|&value| sort_key(value, descending)).zip(0..));
        if k < size {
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
