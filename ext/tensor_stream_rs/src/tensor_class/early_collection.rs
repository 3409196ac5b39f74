//! Frees dropped results sooner than Ruby would, where that costs next to nothing.

use std::time::{Duration, Instant};

use magnus::{Error, Ruby, Value, kwargs, prelude::*};
use tensor_stream_core::system::fork::Lock;

use super::footprint::{finish_sweep, reported_bytes};

const LEAST_GROWTH: usize = 8 << 20;

/// After one of these collections, the next waits for so many times as long as it cost.
const PAUSE: u32 = 50;

/// Freeing what a run dropped takes about this long once it has left the cache. That much of a collection is no cost.
const SAVED_PER_RUN: Duration = Duration::from_nanos(700);

static PILE: Lock<Option<Pile>> = Lock::new(None);

/// The bytes of tensors, as seen before each run since the last collection.
#[derive(Clone, Copy)]
struct Pile {
    least: usize,
    latest: usize,
    largest_step: usize,
    runs: u32,
    /// Ruby's count of collections.
    collections: usize,
    paused_until: Instant,
}

impl Pile {
    fn new(ruby: &Ruby, paused_until: Instant) -> Self {
        let (bytes, collections) = (reported_bytes(), ruby.gc_count());
        Self { least: bytes, latest: bytes, largest_step: 0, runs: 0, collections, paused_until }
    }

    fn observe(&mut self, bytes: usize) {
        self.largest_step = self.largest_step.max(bytes.saturating_sub(self.latest));
        self.least = self.least.min(bytes);
        self.latest = bytes;
        self.runs = self.runs.saturating_add(1);
    }

    /// What came at once, such as a data set or a prompt's caches, is taken to be in use. The rest must outweigh it,
    /// or tensors that a program keeps for a while would grow old, and be freed far later.
    fn has_grown(&self) -> bool {
        let in_use = self.least + self.largest_step;
        self.latest.saturating_sub(in_use) >= in_use.max(LEAST_GROWTH)
    }
}

/// Runs a minor collection if tensors have piled up. It calls Ruby, so nothing may be borrowed or locked.
pub fn collect_early(ruby: &Ruby) -> Result<(), Error> {
    let pile = PILE.with(|pile| {
        let pile = pile.get_or_insert_with(|| Pile::new(ruby, Instant::now()));
        pile.observe(reported_bytes());
        *pile
    });
    if pile.collections != ruby.gc_count() {
        // Dead tensors that wait for a lazy sweep would pass for ones in use.
        if pile.has_grown() {
            finish_sweep(ruby);
        }
        start_pile(ruby, pile.paused_until);
    } else if pile.has_grown() && Instant::now() >= pile.paused_until && !is_collector_disabled(ruby) {
        let cost = collect(ruby)?.saturating_sub(SAVED_PER_RUN * pile.runs);
        start_pile(ruby, Instant::now() + PAUSE * cost);
    }
    Ok(())
}

fn start_pile(ruby: &Ruby, paused_until: Instant) {
    PILE.with(|pile| *pile = Some(Pile::new(ruby, paused_until)));
}

/// Gives the time that it added, which is none if Ruby made it the major collection that was due anyway.
fn collect(ruby: &Ruby) -> Result<Duration, Error> {
    let majors = || ruby.gc_stat("major_gc_count").ok();
    let (majors_before, started) = (majors(), Instant::now());
    let _: Value = ruby.module_gc().funcall("start", (kwargs!(ruby, "full_mark" => false),))?;
    Ok(if majors() == majors_before { started.elapsed() } else { Duration::ZERO })
}

/// `GC.start` would override `GC.disable`, and only disabling it again tells whether it was.
fn is_collector_disabled(ruby: &Ruby) -> bool {
    let was_disabled = ruby.gc_disable();
    if !was_disabled {
        ruby.gc_enable();
    }
    was_disabled
}
