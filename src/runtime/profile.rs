//! The time that each step of a run took.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

/// The most events in a trace. The totals go on counting beyond that.
const EVENTS: usize = 100_000;

pub struct Profile {
    start: Instant,
    accounted: Duration,
    /// By step: how often it ran, and for how long, without the steps that ran inside it.
    pub totals: FxHashMap<u32, (u64, Duration)>,
    /// A step, when it began, and how long it lasted.
    pub events: Vec<(u32, Duration, Duration)>,
}

impl Default for Profile {
    fn default() -> Self {
        Self { start: Instant::now(), accounted: Duration::ZERO, totals: FxHashMap::default(), events: Vec::new() }
    }
}

impl Profile {
    pub(super) fn accounted(&self) -> Duration {
        self.accounted
    }

    /// `accounted` is what [`Self::accounted`] gave when the step began.
    pub(super) fn record(&mut self, step: u32, began: Instant, accounted: Duration) {
        let lasted = began.elapsed();
        let own = lasted.saturating_sub(self.accounted - accounted);
        self.accounted += own;
        let total = self.totals.entry(step).or_default();
        *total = (total.0 + 1, total.1 + own);
        if self.events.len() < EVENTS {
            self.events.push((step, began - self.start, lasted));
        }
    }
}
