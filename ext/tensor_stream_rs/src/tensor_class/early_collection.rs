//! Frees dropped results sooner than Ruby would, where that costs next to nothing.

use std::time::{Duration, Instant};

use magnus::{Error, Ruby, Value, kwargs, prelude::*};
use tensor_stream_core::system::fork::Lock;

use super::footprint::reported_bytes;

const LEAST_GROWTH: usize = 8 << 20;

/// After any collection, the next waits for so many times as long as the last of these took.
const PAUSE: u32 = 50;

static PILE: Lock<Option<Pile>> = Lock::new(None);

/// The bytes of tensors, as seen before each run since the last collection.
struct Pile {
    least: usize,
    latest: usize,
    largest_step: usize,
    /// Ruby's count of collections, and when that was first seen.
    collections: usize,
    since: Instant,
    pause: Duration,
}

impl Pile {
    fn new(ruby: &Ruby, pause: Duration) -> Self {
        let (bytes, collections) = (reported_bytes(), ruby.gc_count());
        Self { least: bytes, latest: bytes, largest_step: 0, collections, since: Instant::now(), pause }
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
        has_grown && self.since.elapsed() >= self.pause
    }
}

/// Runs a minor collection if tensors have piled up. It calls Ruby, so nothing may be borrowed or locked.
pub fn collect_early(ruby: &Ruby) -> Result<(), Error> {
    let is_due = PILE.with(|pile| {
        let pile = pile.get_or_insert_with(|| Pile::new(ruby, Duration::ZERO));
        if pile.collections != ruby.gc_count() {
            *pile = Pile::new(ruby, pile.pause);
        }
        pile.observe(reported_bytes());
        pile.is_due()
    });
    if !is_due || is_collector_disabled(ruby) {
        return Ok(());
    }
    let started = Instant::now();
    let _: Value = ruby.module_gc().funcall("start", (kwargs!(ruby, "full_mark" => false),))?;
    PILE.with(|pile| *pile = Some(Pile::new(ruby, PAUSE * started.elapsed())));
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
