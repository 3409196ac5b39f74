//! The inner loops of a search.

use std::ops::Range;

use super::rules::Rule;
use crate::kernels::fold::largest;
use crate::kernels::ranked::Ranked;
use crate::kernels::simd::widened;

/// The position of nothing.
pub const NONE: i64 = -1;

/// How many columns are searched at once.
pub const COLUMNS: usize = 512;

/// A long row is read once for the highest rank of each block, and only the best block is read again.
const BLOCK: usize = 512;

/// How many elements are compared between two branches.
const STRIDE: usize = 32;

/// Searches each row of `len` elements.
pub fn rows<T: Ranked, R: Rule<T>>(rule: R, x: &[T], len: usize, out: &mut [i64]) {
    widened::<T, _>(
        #[inline(always)]
        move || {
            for (out, row) in out.iter_mut().zip(x.chunks(len)) {
                *out = if len < STRIDE { search_short(rule, row) } else { search_long(rule, row) };
            }
        },
    )
}

#[inline(always)]
fn search_short<T: Ranked>(rule: impl Rule<T>, row: &[T]) -> i64 {
    let (mut best, mut found) = (rule.floor(), NONE);
    for step in 0..row.len() {
        let position = rule.visit(step, row.len());
        let rank = rule.rank(row[position]);
        found = std::hint::select_unpredictable(rank >= best, position as i64, found);
        best = if rank > best { rank } else { best };
    }
    found
}

#[inline(always)]
fn search_long<T: Ranked, R: Rule<T>>(rule: R, row: &[T]) -> i64 {
    let (mut best, mut start) = (rule.floor(), 0);
    if !R::ANY_WILL_DO {
        for (index, block) in row.chunks(BLOCK).enumerate() {
            let rank = largest(
                block,
                rule.floor(),
                #[inline(always)]
                |x| rule.rank(x),
            );
            start = std::hint::select_unpredictable(rank > best, index * BLOCK, start);
            best = if rank > best { rank } else { best };
        }
    }
    let strides = (row.len() - start).div_ceil(STRIDE);
    for step in 0..strides {
        let stride = if rule.ties_go_to_last() { strides - 1 - step } else { step };
        // The last stride overlaps the one before.
        let first = (start + stride * STRIDE).min(row.len() - STRIDE);
        let mut matches = 0u32;
        for (place, &x) in row[first..][..STRIDE].iter().enumerate() {
            matches |= u32::from(rule.rank(x) == best) << place;
        }
        if matches != 0 {
            return first as i64
                + i64::from(if rule.ties_go_to_last() { matches.ilog2() } else { matches.trailing_zeros() });
        }
    }
    NONE
}

/// Visits one row for each of `positions`, `stride` apart, and updates each column's best rank and its position.
pub fn columns<T: Ranked>(
    rule: impl Rule<T>,
    x: &[T],
    positions: Range<usize>,
    stride: usize,
    ranks: &mut [T],
    found: &mut [i64],
) {
    let (len, width) = (positions.len(), found.len());
    if stride == 1 {
        let mut place = [NONE];
        rows(rule, x, len, &mut place);
        if let Ok(place) = usize::try_from(place[0]) {
            (ranks[0], found[0]) =
                rule.better((ranks[0], found[0]), (rule.rank(x[place]), (positions.start + place) as i64));
        }
    } else if width == stride && width <= 16 && len >= 256 {
        narrow_columns(rule, x, positions, ranks, found);
    } else {
        wide_columns(rule, x, positions, stride, ranks, found);
    }
}

/// Searches groups of rows as if each were one wide row.
fn narrow_columns<T: Ranked>(rule: impl Rule<T>, x: &[T], positions: Range<usize>, ranks: &mut [T], found: &mut [i64]) {
    const GROUP: usize = 16;
    let (width, groups) = (found.len(), positions.len() / GROUP);
    let (mut group_ranks, mut group_found) = ([rule.floor(); 16 * GROUP], [NONE; 16 * GROUP]);
    wide_columns(rule, x, 0..groups, GROUP * width, &mut group_ranks, &mut group_found[..GROUP * width]);
    let mut offer = |row: usize, column: usize| {
        let candidate = (rule.rank(x[row * width + column]), (positions.start + row) as i64);
        (ranks[column], found[column]) = rule.better((ranks[column], found[column]), candidate);
    };
    for column in 0..width {
        let winners =
            (0..GROUP).filter_map(|row| Some(usize::try_from(group_found[row * width + column]).ok()? * GROUP + row));
        for row in winners.chain(groups * GROUP..positions.len()) {
            offer(row, column);
        }
    }
}

#[inline(never)]
fn wide_columns<T: Ranked>(
    rule: impl Rule<T>,
    x: &[T],
    positions: Range<usize>,
    stride: usize,
    ranks: &mut [T],
    found: &mut [i64],
) {
    widened::<T, _>(
        #[inline(always)]
        move || {
            for step in 0..positions.len() {
                let row = rule.visit(step, positions.len());
                let position = (positions.start + row) as i64;
                for ((best, found), &x) in ranks.iter_mut().zip(found.iter_mut()).zip(&x[row * stride..]) {
                    let rank = rule.rank(x);
                    // Written as a choice, this becomes a masked store, which is slow on AMD processors.
                    *found ^= (*found ^ position) & -i64::from(rank >= *best);
                    *best = if rank > *best { rank } else { *best };
                }
            }
        },
    )
}
