//! A mutex that no `fork` can catch while it is held, and a count of forks for state that a child must rebuild.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Mutex, MutexGuard, PoisonError};

const FORKING: usize = usize::MAX;

/// How many locks are held or awaited, or `FORKING`.
static GATE: AtomicUsize = AtomicUsize::new(0);
static FORK_WAITS: AtomicBool = AtomicBool::new(false);
static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// Differs between a process and each of its ancestors.
pub fn generation() -> usize {
    GENERATION.load(Relaxed)
}

/// Waits for a pending `fork`. Call it, holding no lock, before taking one for long: threads that took a lock in turns
/// could otherwise starve `fork`.
pub fn give_way() {
    while FORK_WAITS.load(Relaxed) {
        std::thread::yield_now();
    }
}

/// Makes `fork` wait until no [`Lock`] is held. Call it once, before any thread can hold one.
pub fn install_handlers() {
    extern "C" fn before() {
        while GATE.compare_exchange_weak(0, FORKING, Acquire, Relaxed).is_err() {
            FORK_WAITS.store(true, Relaxed);
            std::thread::yield_now();
        }
        FORK_WAITS.store(false, Relaxed);
    }
    extern "C" fn in_parent() {
        GATE.store(0, Release);
    }
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
        FORK_WAITS.store(false, Relaxed);
        GATE.store(0, Release);
    }
    super::os::on_fork(before, in_parent, in_child);
}

/// Holds off `fork` while it lives.
pub struct NoFork(());

impl NoFork {
    pub fn enter() -> Self {
        while GATE.fetch_update(Acquire, Relaxed, |held| held.checked_add(1)).is_err() {
            std::thread::yield_now();
        }
        Self(())
    }
}

impl Drop for NoFork {
    fn drop(&mut self) {
        GATE.fetch_sub(1, Release);
    }
}

/// Whoever holds one must not wait for Ruby: a thread that holds the GVL may be waiting for the lock.
#[derive(Debug, Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn with<R>(&self, use_value: impl FnOnce(&mut T) -> R) -> R {
        use_value(&mut self.guard())
    }

    pub fn guard(&self) -> Guard<'_, T> {
        let no_fork = NoFork::enter();
        Guard { value: self.0.lock().unwrap_or_else(PoisonError::into_inner), _no_fork: no_fork }
    }
}

/// Its fields drop in order, so the lock is free before `fork` may go on.
pub struct Guard<'a, T> {
    value: MutexGuard<'a, T>,
    _no_fork: NoFork,
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
