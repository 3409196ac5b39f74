//! Frees dropped results sooner than Ruby would, where that costs next to nothing.

use std::time::Instant;

use magnus::{Error, Ruby, Value, kwargs, prelude::*};
use tensor_stream_core::system::fork::Lock;

use super::footprint::reported_bytes;

const LEAST_GROWTH: usize = 8 << 20;

/// After a collection, the next waits for so many times as long as it took.
const PAUSE: u32 = 50;

static PILE: Lock<Pile> = Lock::new(Pile::of(0, None));

/// The bytes of tensors, as seen before each run since the last of these collections.
struct Pile {
    least: usize,
    latest: usize,
    largest_step: usize,
    paused_until: Option<Instant>,
}

impl Pile {
    const fn of(bytes: usize, paused_until: Option<Instant>) -> Self {
        Self { least: bytes, latest: bytes, largest_step: 0, paused_until }
    }

    fn observe(&mut self, bytes: usize) {
        self.largest_step = self.largest_step.max(bytes.saturating_sub(self.latest));
        self.least = self.least.min(bytes);
        self.latest = bytes;
    }

    /// What came at once, such as a data set or a prompt's caches, is taken to be in use. The rest must outweigh it,
    /// or tensors that a program keeps for a while would grow old, and be freed far later.
    fn is_due(&self) -> bool {
        let in_use = self.least + self.largest_step;
        let has_grown = self.latest.saturating_sub(in_use) >= in_use.max(LEAST_GROWTH);
        has_grown && self.paused_until.is_none_or(|end| Instant::now() >= end)
    }
}

/// Runs a minor collection if tensors have piled up. It calls Ruby, so nothing may be borrowed or locked.
pub fn collect_early(ruby: &Ruby) -> Result<(), Error> {
    let is_due = PILE.with(|pile| {
        pile.observe(reported_bytes());
        pile.is_due()
    });
    if !is_due || is_collector_disabled(ruby) {
        return Ok(());
    }
    let started = Instant::now();
    let _: Value = ruby.module_gc().funcall("start", (kwargs!(ruby, "full_mark" => false),))?;
    let paused_until = Instant::now() + PAUSE * started.elapsed();
    PILE.with(|pile| *pile = Pile::of(reported_bytes(), Some(paused_until)));
    Ok(())
}

/// `GC.start` would override `GC.disable`, and only disabling it again tells whether it was.
fn is_collector_disabled(ruby: &Ruby) -> bool {
    let was_disabled = ruby.gc_disable();
    if !was_disabled {
        ruby.gc_enable();
    }
    was_disabled
}
