//! Folds a row into one value through many accumulators. That lets it vectorise, and keeps each chain of additions
//! short, so that the error of a sum hardly grows with its length.

use super::number::Float;

/// Fewer terms than this are combined in order, so that small sums equal a plain loop's to the bit.
pub const IN_ORDER_BELOW: usize = 16;

const LANES: usize = 8;
const VECTORS: usize = 4;
const BLOCK: usize = 32 * VECTORS * LANES;

#[inline(always)]
pub fn sum<T: Float>(row: &[T], term: impl Fn(T) -> T) -> T {
    fold(row, T::ZERO, term, T::plus)
}

/// The largest term, leaving out NaN.
#[inline(always)]
pub fn largest<T: Copy + PartialOrd>(row: &[T], lowest: T, term: impl Fn(T) -> T) -> T {
    fold(
        row,
        lowest,
        term,
        #[inline(always)]
        |best, next| if next > best { next } else { best },
    )
}

#[inline(always)]
pub fn fold<T: Copy>(row: &[T], identity: T, term: impl Fn(T) -> T, combine: impl Fn(T, T) -> T) -> T {
    if row.len() < IN_ORDER_BELOW {
        return row.iter().fold(
            identity,
            #[inline(always)]
            |total, &x| combine(total, term(x)),
        );
    }
    // Each level gathers sixteen totals of the one below.
    let mut levels = [identity; 4];
    for (count, block) in (1usize..).zip(row.chunks(BLOCK)) {
        levels[0] = combine(levels[0], fold_block(block, identity, &term, &combine));
        for level in 1..levels.len() {
            if !count.is_multiple_of(1 << (4 * level)) {
                break;
            }
            levels[level] = combine(levels[level], std::mem::replace(&mut levels[level - 1], identity));
        }
    }
    combine(combine(levels[0], levels[1]), combine(levels[2], levels[3]))
}

#[inline(always)]
fn fold_block<T: Copy>(block: &[T], identity: T, term: &impl Fn(T) -> T, combine: &impl Fn(T, T) -> T) -> T {
    let (vectors, rest) = block.as_chunks::<LANES>();
    let (groups, vectors) = vectors.as_chunks::<VECTORS>();
    let mut totals = [[identity; LANES]; VECTORS];
    for group in groups {
        for vector in 0..VECTORS {
            for lane in 0..LANES {
                totals[vector][lane] = combine(totals[vector][lane], term(group[vector][lane]));
            }
        }
    }
    let mut total = [identity; LANES];
    for lane in 0..LANES {
        total[lane] = combine(combine(totals[0][lane], totals[1][lane]), combine(totals[2][lane], totals[3][lane]));
    }
    for vector in vectors {
        for lane in 0..LANES {
            total[lane] = combine(total[lane], term(vector[lane]));
        }
    }
    // Seeing the lanes combined in pairs, the compiler would run the loops above two lanes at a time.
    let [a, b, c, d, e, f, g, h] = std::hint::black_box(total);
    let total = combine(combine(combine(a, e), combine(c, g)), combine(combine(b, f), combine(d, h)));
    rest.iter().fold(
        total,
        #[inline(always)]
        |total, &x| combine(total, term(x)),
    )
}
