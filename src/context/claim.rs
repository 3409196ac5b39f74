//! Keeps runs apart whose writes to one variable could undo each other.
//!
//! An update in place is a single step, so runs that only make those share the claim. A run that reads a variable and
//! later assigns it must be alone. Runs that only read take no claim, and never wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::*};
use std::time::Duration;

use smallvec::SmallVec;

use super::{Variable, Workers};
use crate::error::Result;
use crate::system::fork;

const SOLE: u32 = 1 << 31;
/// Set while a run waits for exclusive access. It keeps new sharers out, so that the run does not starve.
const WANTED: u32 = 1 << 30;

/// Names a run that calls Ruby, together with the runs that Ruby starts from inside it. The outer run waits for those,
/// so they must use its claims instead of waiting for them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Family(pub u64);

impl Family {
    pub fn fresh() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self(LAST.fetch_add(1, Relaxed) + 1)
    }
}

#[derive(Debug, Default)]
pub struct Claim {
    /// The high half is the fork generation, so a forked child finds the claim free. The low half has the flags and the
    /// number of sharers.
    state: AtomicU64,
    /// The family of the sole holder, or 0.
    family: AtomicU64,
}

impl Claim {
    /// Takes the claim if it is free, and tells whether it did. A family always takes it exclusively.
    fn take(&self, alone: bool, family: Option<Family>) -> bool {
        if !alone && family.is_none() {
            return self.change(|state| (state < WANTED).then(|| state + 1));
        }
        let taken = self.change(|state| (state & !WANTED == 0).then_some(SOLE));
        if taken {
            self.family.store(family.map_or(0, |family| family.0), Release);
        }
        taken
    }

    fn is_held_by(&self, family: Family) -> bool {
        self.family.load(Acquire) == family.0
    }

    fn release(&self) {
        self.family.store(0, Release);
        self.change(|state| Some(if state & SOLE != 0 { state & !SOLE } else { state - 1 }));
    }

    fn set_wanted(&self, wanted: bool) {
        self.change(|state| Some(if wanted { state | WANTED } else { state & !WANTED }));
    }

    fn change(&self, next: impl Fn(u32) -> Option<u32>) -> bool {
        let process = u64::from(fork::generation() as u32);
        let update = |word: u64| {
            let state = if word >> 32 == process { word as u32 } else { 0 };
            Some(process << 32 | u64::from(next(state)?))
        };
        self.state.fetch_update(AcqRel, Acquire, update).is_ok()
    }
}

/// The claims that one writer needs. It takes all of them or none, so it holds none while it waits.
pub struct Claims {
    /// Sorted in an order that all writers use.
    variables: Vec<Arc<Variable>>,
    alone: bool,
}

/// The right to write. Dropping it releases the claims.
pub struct Turn<'a>(SmallVec<[&'a Claim; 8]>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(|claim| claim.release());
    }
}

impl Claims {
    pub fn new(variables: impl IntoIterator<Item = Arc<Variable>>, alone: bool) -> Self {
        let mut variables = Vec::from_iter(variables);
        variables.sort_unstable_by_key(Arc::as_ptr);
        variables.dedup();
        Self { variables, alone }
    }

    pub fn is_empty(&self) -> bool {
        self.variables.is_empty()
    }

    /// `None` if another writer holds a claim that conflicts with these.
    pub fn try_turn(&self, family: Option<Family>) -> Option<Turn<'_>> {
        let mut turn = Turn(SmallVec::with_capacity(self.variables.len()));
        for claim in self.variables.iter().map(|variable| &variable.claim) {
            if family.is_some_and(|family| claim.is_held_by(family)) {
                continue;
            }
            if !claim.take(self.alone, family) {
                return None;
            }
            turn.0.push(claim);
        }
        Some(turn)
    }

    pub fn wait_for_turn(&self, family: Option<Family>, workers: &Workers) -> Result<Turn<'_>> {
        let wanted = if self.alone || family.is_some() { &self.variables[..] } else { &[] };
        let announce = |waiting| wanted.iter().for_each(|variable| variable.claim.set_wanted(waiting));
        loop {
            if let Some(turn) = self.try_turn(family) {
                announce(false);
                return Ok(turn);
            }
            announce(true);
            workers.check().inspect_err(|_| announce(false))?;
            std::thread::sleep(Duration::from_micros(50));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sharers_make_way_for_a_sole_holder() {
        let claim = Claim::default();
        assert!(claim.take(false, None) && claim.take(false, None) && !claim.take(true, None));
        claim.set_wanted(true);
        claim.release();
        assert!(!claim.take(false, None) && !claim.take(true, None));
        claim.release();
        assert!(claim.take(true, None) && !claim.take(true, None) && !claim.take(false, None));
        claim.release();
        assert!(claim.take(false, None));
    }

    #[test]
    fn a_nested_run_uses_the_claims_of_its_family_and_leaves_them_held() {
        let [outer_only, both, inner_only] = ["a", "b", "c"].map(|name| Arc::new(Variable::new(name.into())));
        let outer = Claims::new([outer_only, both.clone()], false);
        let inner = Claims::new([both, inner_only], false);
        let family = Some(Family::fresh());

        let outer_turn = outer.try_turn(family);
        assert!(inner.try_turn(family).is_some());
        assert!(inner.try_turn(None).is_none());
        assert!(inner.try_turn(Some(Family::fresh())).is_none());
        drop(outer_turn);
        assert!(inner.try_turn(None).is_some());
    }
}
