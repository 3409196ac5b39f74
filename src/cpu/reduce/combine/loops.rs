//! The innermost loops: the only code that is compiled once for each reducer.

use crate::cpu::simd::fold::{IN_ORDER_BELOW, SIDE_BY_SIDE, fold, fold_four};
use crate::cpu::simd::number::Arithmetic;
use crate::ir::Reducer;
use crate::tensor::DType;
use crate::vectorized;

pub struct Loops<T> {
    /// `(x, len, out)`: each element of `out` reduces the next `len` of `x`.
    pub rows: fn(&[T], usize, &mut [T]),
    /// `(x, len, stride, out)`: `out` reduces, element by element, `len` rows that start `stride` apart.
    pub columns: fn(&[T], usize, usize, &mut [T]),
    /// `(x, out)`: combines `x` into `out`, element by element.
    pub merge: fn(&[T], &mut [T]),
    /// `(x, stride, terms, out)`: element `i` of `out` reduces those at the offsets `terms` from `i * stride`.
    pub scattered: fn(&[T], usize, &[usize], &mut [T]),
}

impl<T: Arithmetic> Loops<T> {
    #[inline]
    pub fn of(reducer: Reducer) -> Self {
        match reducer {
            Reducer::Sum => Self::new::<{ Reducer::Sum as u8 }>(),
            Reducer::Product => Self::new::<{ Reducer::Product as u8 }>(),
            Reducer::Max => Self::new::<{ Reducer::Max as u8 }>(),
            Reducer::Min => Self::new::<{ Reducer::Min as u8 }>(),
        }
    }

    fn new<const R: u8>() -> Self {
        Self { rows: rows::<T, R>, columns: columns::<T, R>, merge: merge::<T, R>, scattered: scattered::<T, R> }
    }
}

/// An enum cannot be a const parameter, so its number stands in.
const fn reducer(number: u8) -> Reducer {
    [Reducer::Sum, Reducer::Product, Reducer::Max, Reducer::Min][number as usize]
}

#[inline(always)]
fn combine<T: Arithmetic, const R: u8>(total: T, next: T) -> T {
    let is_nan = next.partial_cmp(&next).is_none();
    match const { reducer(R) } {
        Reducer::Sum => total.plus(next),
        Reducer::Product => total.times(next),
        Reducer::Max | Reducer::Min if is_nan => next,
        Reducer::Max if next > total => next,
        Reducer::Min if next < total => next,
        Reducer::Max | Reducer::Min => total,
    }
}

fn rows<T: Arithmetic, const R: u8>(x: &[T], len: usize, out: &mut [T]) {
    vectorized!(memory_bound T => {
        if const { matches!(T::DTYPE, DType::F32 | DType::F64) } && out.len() >= 4 && SIDE_BY_SIDE.contains(&len) {
            // Rows that are far apart go together, so that each stream is long.
            let (groups, last) = (out.len().div_ceil(4), out.len() - 1);
            for group in 0..groups {
                let rows = [0, 1, 2, 3].map(|stream| (group + stream * groups).min(last));
                let results =
                    fold_four(rows.map(|row| &x[row * len..][..len]), reducer(R).identity(), combine::<T, R>);
                rows.into_iter().zip(results).for_each(|(row, result)| out[row] = result);
            }
            return;
        }
        for (out, row) in out.iter_mut().zip(x.chunks(len)) {
            *out = fold(row, reducer(R).identity(), |x| x, combine::<T, R>);
        }
    })
}

fn columns<T: Arithmetic, const R: u8>(x: &[T], len: usize, stride: usize, out: &mut [T]) {
    vectorized!(memory_bound T => {
        let (width, combine) = (out.len(), combine::<T, R>);
        let row = |index: usize| &x[index.min(len - 1) * stride..][..width];
        // An extreme may read its last row again. Row by row, it would compile to masked stores, which are slow on AMD's
        // processors.
        let in_fours = match const { reducer(R) } {
            Reducer::Max | Reducer::Min => len.div_ceil(4),
            _ if len < IN_ORDER_BELOW => 0,
            _ => len / 4,
        };
        out.fill(reducer(R).identity());
        for four in 0..in_fours {
            let (a, b, c, d) = (row(4 * four), row(4 * four + 1), row(4 * four + 2), row(4 * four + 3));
            for column in 0..width {
                let terms = combine(combine(a[column], b[column]), combine(c[column], d[column]));
                out[column] = combine(out[column], terms);
            }
        }
        for index in 4 * in_fours..len {
            out.iter_mut().zip(row(index)).for_each(|(total, &next)| *total = combine(*total, next));
        }
    })
}

fn merge<T: Arithmetic, const R: u8>(x: &[T], out: &mut [T]) {
    out.iter_mut().zip(x).for_each(|(total, &next)| *total = combine::<T, R>(*total, next));
}

fn scattered<T: Arithmetic, const R: u8>(x: &[T], stride: usize, terms: &[usize], out: &mut [T]) {
    for (index, out) in out.iter_mut().enumerate() {
        *out = terms.iter().map(|term| x[index * stride + term]).fold(reducer(R).identity(), combine::<T, R>);
    }
}
