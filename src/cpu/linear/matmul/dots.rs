//! A few rows times a transposed matrix: every result is the dot product of two contiguous lines.

use pulp::Simd;

use super::Operands;
use crate::context::Workers;
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::{Lanes, lane_count};
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::system::processor::prefetch;
use crate::vectorized;

const LINES: usize = 4;
const AHEAD_BYTES: usize = 256;

/// The elements of either operand that are read between two interrupt checks.
const BLOCK: usize = 1 << 20;

#[inline]
pub fn suits<T: Float>(operands: &Operands<T>) -> bool {
    let (Operands { m, k, n, a, b, .. }, lanes) = (*operands, lane_count::<T>());
    b.transposed && !a.transposed && ((m <= 4 && k >= lanes) || (2 * n <= lanes && k >= 16 * lanes))
}

pub fn multiply<T: Float>(operands: &Operands<T>, mut out: Target<T>, workers: &Workers) -> Result<()> {
    let Operands { m, k, n, .. } = *operands;
    let block = (BLOCK / k).max(LINES);
    let cut = |len: usize| (0..len).step_by(block).map(move |first| first..len.min(first + block));
    for columns in cut(n) {
        for rows in cut(m) {
            workers.check()?;
            let mut out = out.part(rows.clone(), columns.clone());
            let part = operands.part(rows, 0..k, columns.clone());
            vectorized!(simd => dot_products(Lanes::new(simd), &part, &mut out));
            out.rows().for_each(|row| part.epilogue.apply(row));
        }
    }
    Ok(())
}

#[inline(always)]
fn dot_products<S: Simd, T: Float>(lanes: Lanes<S, T>, operands: &Operands<T>, out: &mut Target<T>) {
    let Operands { m, k, n, a, b, .. } = *operands;
    let vector = Lanes::<S, T>::COUNT;
    let whole = k / (2 * vector) * (2 * vector);
    let ahead = AHEAD_BYTES / size_of::<T>();
    // Lines that are far apart are taken together, so that memory is read in a few long streams.
    let groups = n.div_ceil(LINES);
    for group in 0..groups {
        let (mut columns, mut others) = ([0; LINES], [b.values; LINES]);
        for index in 0..LINES {
            columns[index] = (group + index * groups).min(n - 1);
            others[index] = &b.values[columns[index] * b.step..][..k];
        }
        for row in 0..m {
            let line = &a.values[row * a.step..][..k];
            let mut sums = [[lanes.zero(); 2]; LINES];
            let [first, second, third, fourth] = others.map(|other| other.chunks_exact(2 * vector));
            let pieces = line.chunks_exact(2 * vector).zip(first.zip(second).zip(third.zip(fourth)));
            for (line, ((first, second), (third, fourth))) in pieces {
                for (sums, other) in sums.iter_mut().zip([first, second, third, fourth]) {
                    prefetch(other.as_ptr().wrapping_add(ahead));
                    for (sum, start) in sums.iter_mut().zip([0, vector]) {
                        *sum = lanes.mul_add(lanes.load(&line[start..]), lanes.load(&other[start..]), *sum);
                    }
                }
            }
            for start in (whole..k).step_by(vector) {
                let rest = lanes.load_some(&line[start..]);
                for (sums, other) in sums.iter_mut().zip(others) {
                    sums[0] = lanes.mul_add(rest, lanes.load_some(&other[start..]), sums[0]);
                }
            }
            let out = out.row(row);
            for index in 0..LINES {
                out[columns[index]] = lanes.sum(lanes.add(sums[index][0], sums[index][1]));
            }
        }
    }
}
