//! The time that each step of a run took.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::context::{Sharing, Workers};

/// The most events in a trace. The totals go on counting beyond that.
const EVENTS: usize = 100_000;

pub struct Profile {
    start: Instant,
    accounted: Duration,
    /// By step.
    pub totals: FxHashMap<u32, Total>,
    /// A step, when it began, and how long it lasted.
    pub events: Vec<(u32, Duration, Duration)>,
}

/// What a step came to, without the steps that ran inside it.
#[derive(Default)]
pub struct Total {
    pub calls: u64,
    pub time: Duration,
    pub sharing: Sharing,
}

/// How things stood when a step began.
pub(super) struct Start {
    instant: Instant,
    accounted: Duration,
    outer_sharing: Sharing,
}

impl Default for Profile {
    fn default() -> Self {
        Self { start: Instant::now(), accounted: Duration::ZERO, totals: FxHashMap::default(), events: Vec::new() }
    }
}

impl Profile {
    pub(super) fn begin(&self, workers: &Workers) -> Start {
        let outer_sharing = workers.replace_sharing(Sharing::default());
        Start { instant: Instant::now(), accounted: self.accounted, outer_sharing }
    }

    pub(super) fn record(&mut self, step: u32, start: Start, workers: &Workers) {
        let lasted = start.instant.elapsed();
        let own = lasted.saturating_sub(self.accounted - start.accounted);
        self.accounted += own;
        let total = self.totals.entry(step).or_default();
        total.calls += 1;
        total.time += own;
        total.sharing.add(workers.replace_sharing(start.outer_sharing));
        if self.events.len() < EVENTS {
            self.events.push((step, start.instant - self.start, lasted));
        }
    }
}
