//! Keeps runs apart whose writes to one variable could undo each other.
//!
//! An update in place is a single step, so runs that only make those share the claim. A run that reads a variable and
//! later assigns it must be alone. Runs that only read take no claim, and never wait.

use std::sync::atomic::{AtomicU64, Ordering::*};

use crate::system::fork;

const SOLE: u32 = 1 << 31;
/// Turns new sharers away, so that a run which must be alone gets its turn.
const WANTED: u32 = 1 << 30;

/// The process in the high half, so that a forked child finds it free. The flags and the sharers in the low half.
#[derive(Debug, Default)]
pub struct Claim(AtomicU64);

impl Claim {
    /// Whether it was free to take.
    pub fn take(&self, alone: bool) -> bool {
        self.change(|state| match alone {
            true => (state & !WANTED == 0).then_some(SOLE),
            false => (state < WANTED).then(|| state + 1),
        })
    }

    pub fn release(&self) {
        self.change(|state| Some(if state & SOLE != 0 { state & !SOLE } else { state - 1 }));
    }

    pub fn set_wanted(&self, wanted: bool) {
        self.change(|state| Some(if wanted { state | WANTED } else { state & !WANTED }));
    }

    fn change(&self, next: impl Fn(u32) -> Option<u32>) -> bool {
        let process = u64::from(fork::generation() as u32);
        let update = |word: u64| {
            let state = if word >> 32 == process { word as u32 } else { 0 };
            Some(process << 32 | u64::from(next(state)?))
        };
        self.0.fetch_update(AcqRel, Acquire, update).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sharers_make_way_for_a_sole_holder() {
        let claim = Claim::default();
        assert!(claim.take(false) && claim.take(false) && !claim.take(true));
        claim.set_wanted(true);
        claim.release();
        assert!(!claim.take(false) && !claim.take(true));
        claim.release();
        assert!(claim.take(true) && !claim.take(true) && !claim.take(false));
        claim.release();
        assert!(claim.take(false));
    }
}
