//! Frees dropped results sooner than Ruby would, where that costs next to nothing.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use magnus::{Error, Ruby, Value, kwargs, prelude::*};

use super::footprint::reported_bytes;

const LEAST_GROWTH: usize = 8 << 20;

/// After a collection, the next waits for so many times as long as it took.
const PAUSE: u32 = 50;

static START: LazyLock<Instant> = LazyLock::new(Instant::now);
static PAUSED_UNTIL_MICROS: AtomicU64 = AtomicU64::new(0);

/// The least that tensors have held since the last of these collections.
static SURVIVING: AtomicUsize = AtomicUsize::new(0);

/// Runs a minor collection if tensors have piled up. It calls Ruby, so nothing may be borrowed or locked.
pub fn collect_early(ruby: &Ruby) -> Result<(), Error> {
    if !have_piled_up() || is_paused() || is_collector_disabled(ruby) {
        return Ok(());
    }
    let started = Instant::now();
    let _: Value = ruby.module_gc().funcall("start", (kwargs!(ruby, "full_mark" => false),))?;
    let paused_until = START.elapsed() + PAUSE * started.elapsed();
    PAUSED_UNTIL_MICROS.store(paused_until.as_micros() as u64, Relaxed);
    SURVIVING.store(reported_bytes(), Relaxed);
    Ok(())
}

/// They must have doubled. Otherwise those that a program keeps for a while would grow old, and be freed far later.
fn have_piled_up() -> bool {
    let held = reported_bytes();
    let surviving = SURVIVING.fetch_min(held, Relaxed).min(held);
    held - surviving >= surviving.max(LEAST_GROWTH)
}

fn is_paused() -> bool {
    START.elapsed().as_micros() < u128::from(PAUSED_UNTIL_MICROS.load(Relaxed))
}

/// `GC.start` would override `GC.disable`, and only disabling it again tells whether it was.
fn is_collector_disabled(ruby: &Ruby) -> bool {
    let was_disabled = ruby.gc_disable();
    if !was_disabled {
        ruby.gc_enable();
    }
    was_disabled
}
