//! Folds a row into one value through many accumulators. That lets it vectorise, and keeps each chain of additions
//! short, so that the error of a sum hardly grows with its length.

use crate::cpu::simd::number::Float;

/// Fewer terms than this are combined in order, so that small sums equal a plain loop's to the bit.
pub const IN_ORDER_BELOW: usize = 16;

pub const LANES: usize = 8;

/// A block is 32 steps of four vectors.
const BLOCK: usize = 32 * 4;

/// For a row of any length.
#[inline(always)]
pub fn fold<T: Copy>(row: &[T], identity: T, term: impl Fn(T) -> T, combine: impl Fn(T, T) -> T) -> T {
    if row.len() < IN_ORDER_BELOW {
        row.iter().fold(
            identity,
            #[inline(always)]
            |total, &x| combine(total, term(x)),
        )
    } else {
        fold_long(row, identity, term, combine)
    }
}

/// The lengths for [`fold_four`]. Longer rows would need a tree to stay accurate.
pub const SIDE_BY_SIDE: std::ops::RangeInclusive<usize> = 256..=16384;

/// Folds four rows of one length side by side, as memory serves several streams faster than one.
#[inline(always)]
pub fn fold_four<T: Copy>(rows: [&[T]; 4], identity: T, combine: impl Fn(T, T) -> T) -> [T; 4] {
    let steps = rows.map(|row| row.as_chunks::<LANES>().0.as_chunks::<2>().0);
    let mut results = [identity; 4];
    for first in (0..steps[0].len()).step_by(BLOCK / 4) {
        let len = (steps[0].len() - first).min(BLOCK / 4);
        let (block, mut totals) = (steps.map(|steps| &steps[first..][..len]), [[[identity; LANES]; 2]; 4]);
        for step in 0..len {
            for (totals, steps) in totals.iter_mut().zip(block) {
                for (total, vector) in totals.iter_mut().zip(&steps[step]) {
                    *total = pairwise(*total, *vector, &combine);
                }
            }
        }
        for (result, [even, odd]) in results.iter_mut().zip(totals) {
            *result = combine(*result, across(pairwise(even, odd, &combine), &combine));
        }
    }
    for (result, row) in results.iter_mut().zip(rows) {
        *result = combine(*result, row[steps[0].len() * 2 * LANES..].iter().copied().fold(identity, &combine));
    }
    results
}

#[inline(always)]
fn pairwise<T: Copy>(a: [T; LANES], b: [T; LANES], combine: &impl Fn(T, T) -> T) -> [T; LANES] {
    lanes(
        #[inline(always)]
        |lane| combine(a[lane], b[lane]),
    )
}

/// For a row of eight elements or more.
#[inline(always)]
pub fn sum<T: Float>(row: &[T], term: impl Fn(T) -> T) -> T {
    fold_long(row, T::ZERO, term, T::plus)
}

/// The largest of eight elements or more, leaving out NaN.
#[inline(always)]
pub fn largest<T: Float>(row: &[T]) -> T {
    let larger = |best, next| if next > best { next } else { best };
    let (vectors, last) = (row.as_chunks().0, row.last_chunk::<LANES>().expect("a long row"));
    let total = fold_vectors(vectors, T::LOWEST, &|x| x, &larger);
    across(lanes(|lane| larger(total[lane], last[lane])), &larger)
}

/// `array::from_fn`, but sure to be inlined.
#[inline(always)]
pub fn lanes<T>(value: impl Fn(usize) -> T) -> [T; LANES] {
    [value(0), value(1), value(2), value(3), value(4), value(5), value(6), value(7)]
}

#[inline(always)]
fn fold_long<T: Copy>(row: &[T], identity: T, term: impl Fn(T) -> T, combine: impl Fn(T, T) -> T) -> T {
    let (vectors, rest) = row.as_chunks::<LANES>();
    // Pairwise summation: each level adds up sixteen totals of the level below.
    let mut levels = [identity; 4];
    for (count, block) in (1usize..).zip(vectors.chunks(BLOCK)) {
        levels[0] = combine(levels[0], across(fold_vectors(block, identity, &term, &combine), &combine));
        for level in 1..levels.len() {
            if !count.is_multiple_of(1 << (4 * level)) {
                break;
            }
            levels[level] = combine(levels[level], std::mem::replace(&mut levels[level - 1], identity));
        }
    }
    let mut total = identity;
    for place in 0..LANES - 1 {
        let Some(&x) = rest.get(place) else { break };
        total = combine(total, term(x));
    }
    combine(combine(total, combine(levels[3], combine(levels[2], levels[1]))), levels[0])
}

#[inline(always)]
fn fold_vectors<T: Copy>(
    vectors: &[[T; LANES]],
    identity: T,
    term: &impl Fn(T) -> T,
    combine: &impl Fn(T, T) -> T,
) -> [T; LANES] {
    let (steps, rest) = vectors.as_chunks::<4>();
    let mut totals = [[identity; LANES]; 4];
    for step in steps {
        for (total, vector) in totals.iter_mut().zip(step) {
            *total = lanes(
                #[inline(always)]
                |lane| combine(total[lane], term(vector[lane])),
            );
        }
    }
    let [a, b, c, d] = totals;
    let mut total = pairwise(pairwise(a, b, combine), pairwise(c, d, combine), combine);
    for vector in rest {
        total = lanes(
            #[inline(always)]
            |lane| combine(total[lane], term(vector[lane])),
        );
    }
    total
}

/// Combines the lanes of one vector.
#[inline(always)]
pub fn across<T: Copy>(vector: [T; LANES], combine: &impl Fn(T, T) -> T) -> T {
    // Without `black_box`, the compiler sees lanes combined in pairs, and vectorises the earlier loops only two wide.
    let [a, b, c, d, e, f, g, h] = std::hint::black_box(vector);
    combine(combine(combine(a, e), combine(c, g)), combine(combine(b, f), combine(d, h)))
}
