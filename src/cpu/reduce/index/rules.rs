//! What each kind of search looks for.

use super::search::NONE;
use crate::cpu::simd::ranked::Ranked;

pub trait Rule<T: Ranked>: Copy + Sync {
    /// Whether all elements that reach the floor rank equally, so that a search may stop at the first.
    const ANY_WILL_DO: bool;

    fn rank(self, x: T) -> T;

    /// The lowest rank that counts.
    fn floor(self) -> T;

    fn ties_go_to_last(self) -> bool;

    /// Which of `count` elements to visit at a step. Those that win ties come last, so that one test, `rank >= best`,
    /// settles ties, skips NaN and accepts the floor.
    #[inline(always)]
    fn visit(self, step: usize, count: usize) -> usize {
        if self.ties_go_to_last() { step } else { count - 1 - step }
    }

    /// The better of two ranks with their positions, whichever was visited first.
    #[inline(always)]
    fn better(self, best: (T, i64), other: (T, i64)) -> (T, i64) {
        let wins_tie = best.1 == NONE || (other.1 > best.1) == self.ties_go_to_last();
        if other.1 != NONE && (other.0 > best.0 || (other.0 == best.0 && wins_tie)) { other } else { best }
    }
}

#[derive(Clone, Copy)]
pub struct Extreme {
    pub by_magnitude: bool,
    pub reversed: bool,
}

impl<T: Ranked> Rule<T> for Extreme {
    const ANY_WILL_DO: bool = false;

    #[inline(always)]
    fn rank(self, x: T) -> T {
        x.rank(self.by_magnitude, self.reversed)
    }

    #[inline(always)]
    fn floor(self) -> T {
        T::LOWEST_RANK
    }

    #[inline(always)]
    fn ties_go_to_last(self) -> bool {
        false
    }
}

#[derive(Clone, Copy)]
pub struct NonZero {
    pub last: bool,
}

impl<T: Ranked> Rule<T> for NonZero {
    const ANY_WILL_DO: bool = true;

    #[inline(always)]
    fn rank(self, x: T) -> T {
        let zero = T::default();
        if (x < zero) | (x > zero) { self.floor() } else { zero }
    }

    #[inline(always)]
    fn floor(self) -> T {
        T::from_i64(1)
    }

    #[inline(always)]
    fn ties_go_to_last(self) -> bool {
        self.last
    }
}
