//! The inner loops of a search.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::rules::Rule;
use crate::cpu::simd::fold::{LANES, across, lanes};
use crate::cpu::simd::ranked::Ranked;
use crate::vectorized;

/// The result of a search that finds nothing.
pub const NONE: i64 = -1;

/// How many columns are searched at once.
pub const COLUMNS: usize = 512;

/// So few columns are searched several rows at a time.
const NARROW: usize = 16;

/// Long rows are searched in groups of this many elements.
const GROUP: usize = 4 * LANES;

/// Searches each row of `len` elements.
pub fn rows<T: Ranked, R: Rule<T>>(rule: R, x: &[T], len: usize, out: &mut [i64]) {
    vectorized!(memory_bound T => {
        for (out, row) in out.iter_mut().zip(x.chunks(len)) {
            *out = if len < GROUP { search_short(rule, row, len, 1) } else { search_long(rule, row) };
        }
    })
}

/// Searches `len` elements, `stride` apart, one at a time.
#[inline(always)]
pub fn search_short<T: Ranked>(rule: impl Rule<T>, x: &[T], len: usize, stride: usize) -> i64 {
    let (mut best, mut found) = (rule.floor(), NONE);
    for step in 0..len {
        let position = rule.visit(step, len);
        let rank = rule.rank(x[position * stride]);
        found = select_unpredictable(rank >= best, position as i64, found);
        best = if rank > best { rank } else { best };
    }
    found
}

#[inline(always)]
fn search_long<T: Ranked, R: Rule<T>>(rule: R, row: &[T]) -> i64 {
    let groups = row.len().div_ceil(GROUP);
    let (best, skipped) = if R::ANY_WILL_DO { (rule.floor(), 0) } else { best_group(rule, row) };
    for step in skipped..groups {
        // The last group overlaps the one before.
        let first = (GROUP * if rule.ties_go_to_last() { groups - 1 - step } else { step }).min(row.len() - GROUP);
        let mut matches = 0u32;
        for (place, &x) in row[first..][..GROUP].iter().enumerate() {
            matches |= u32::from(rule.rank(x) == best) << place;
        }
        if matches != 0 {
            return first as i64
                + i64::from(if rule.ties_go_to_last() { matches.ilog2() } else { matches.trailing_zeros() });
        }
    }
    NONE
}

/// The highest rank, and the first group that holds it (or group 0 if it is the floor). No branch depends on the data.
#[inline(always)]
fn best_group<T: Ranked>(rule: impl Rule<T>, row: &[T]) -> (T, usize) {
    let larger = |best: T, next: T| if next > best { next } else { best };
    let (mut best, mut winners) = ([rule.floor(); LANES], [0u32; LANES]);
    // Rows are split between tasks long before this could overflow.
    for group in 0..row.len().div_ceil(GROUP) as u32 {
        let values = &row[(group as usize * GROUP).min(row.len() - GROUP)..][..GROUP];
        let mut top = [rule.floor(); LANES];
        for vector in values.as_chunks::<LANES>().0 {
            top = lanes(
                #[inline(always)]
                |lane| larger(top[lane], rule.rank(vector[lane])),
            );
        }
        winners = lanes(
            #[inline(always)]
            |lane| select_unpredictable(top[lane] > best[lane], group, winners[lane]),
        );
        best = lanes(
            #[inline(always)]
            |lane| larger(best[lane], top[lane]),
        );
    }
    let highest = across(best, &larger);
    let winners = lanes(
        #[inline(always)]
        |lane| select_unpredictable(best[lane] == highest, winners[lane], u32::MAX),
    );
    (highest, across(winners, &u32::min) as usize)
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
    } else if width == stride && width <= NARROW && len >= 256 {
        narrow_columns(rule, x, positions, ranks, found);
    } else {
        wide_columns(rule, x, positions, stride, ranks, found);
    }
}

/// Searches groups of rows as if each were one wide row.
fn narrow_columns<T: Ranked>(rule: impl Rule<T>, x: &[T], positions: Range<usize>, ranks: &mut [T], found: &mut [i64]) {
    const ROWS: usize = 16;
    let (width, groups) = (found.len(), positions.len() / ROWS);
    let (mut group_ranks, mut group_found) = ([rule.floor(); NARROW * ROWS], [NONE; NARROW * ROWS]);
    wide_columns(rule, x, 0..groups, ROWS * width, &mut group_ranks, &mut group_found[..ROWS * width]);
    let mut offer = |row: usize, column: usize| {
        let candidate = (rule.rank(x[row * width + column]), (positions.start + row) as i64);
        (ranks[column], found[column]) = rule.better((ranks[column], found[column]), candidate);
    };
    for column in 0..width {
        let winners =
            (0..ROWS).filter_map(|row| Some(usize::try_from(group_found[row * width + column]).ok()? * ROWS + row));
        for row in winners.chain(groups * ROWS..positions.len()) {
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
    vectorized!(memory_bound T => {
        let (width, len) = (found.len(), positions.len());
        for step in (0..len).step_by(4) {
            // Visiting the last row again changes nothing.
            let rows = [0, 1, 2, 3].map(|ahead| rule.visit((step + ahead).min(len - 1), len));
            let lowest = rows[0].min(rows[3]);
            let rows = rows.map(|row| ((row - lowest) as i32, &x[row * stride..][..width]));
            visit_rows(rule, rows, (positions.start + lowest) as i64, ranks, found);
        }
    })
}

/// Each row comes with its distance from the position `base`. It is narrower than a position, and so cheaper to track.
#[inline(always)]
fn visit_rows<T: Ranked>(rule: impl Rule<T>, rows: [(i32, &[T]); 4], base: i64, ranks: &mut [T], found: &mut [i64]) {
    let [a, b, c, d] = rows;
    let columns = a.1.iter().zip(b.1).zip(c.1.iter().zip(d.1));
    for ((best, found), ((&first, &second), (&third, &fourth))) in ranks.iter_mut().zip(found).zip(columns) {
        let mut winner = -1;
        for (row, x) in [(a.0, first), (b.0, second), (c.0, third), (d.0, fourth)] {
            let rank = rule.rank(x);
            winner = select_unpredictable(rank >= *best, row, winner);
            *best = if rank > *best { rank } else { *best };
        }
        // Written as a choice, this becomes a masked store, which is slow on AMD processors.
        *found ^= (*found ^ (base + i64::from(winner))) & !i64::from(winner >> 31);
    }
}
