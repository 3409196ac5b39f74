//! Deals a job's tasks out to its threads, with work stealing.
//!
//! Each thread has a run of neighbouring tasks, and takes them in order. So it finds its data in its own core's cache
//! from one kernel to the next, and a task can prefetch for the one after it. A thread that has none left takes the
//! last ones of the others.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use smallvec::SmallVec;

pub struct TaskQueues(SmallVec<[Queue; 4]>);

/// Unclaimed tasks: the first in the low half, one past the last in the high half.
struct Queue(AtomicU64);

impl TaskQueues {
    pub fn new(tasks: u32, threads: usize) -> Self {
        let edge = |thread: usize| (thread as u64 * u64::from(tasks)).div_ceil(threads as u64);
        Self((0..threads).map(|thread| Queue(AtomicU64::new(edge(thread) | edge(thread + 1) << 32))).collect())
    }

    /// Claims tasks until none is left. A thread beyond those that were dealt any only steals.
    pub fn tasks_of(&self, thread: usize) -> impl Iterator<Item = usize> {
        let own = std::iter::from_fn(move || self.0.get(thread)?.take_first());
        let (before, after) = self.0.split_at(thread % self.0.len());
        let stolen = after.iter().chain(before).flat_map(|queue| std::iter::from_fn(|| queue.take_last()));
        own.chain(stolen)
    }
}

impl Queue {
    fn take_first(&self) -> Option<usize> {
        self.shrink(|bounds| bounds + 1).map(|(first, _)| first)
    }

    fn take_last(&self) -> Option<usize> {
        self.shrink(|bounds| bounds - (1 << 32)).map(|(_, end)| end - 1)
    }

    /// Gives the earlier bounds, unless it was empty.
    fn shrink(&self, smaller: impl Fn(u64) -> u64) -> Option<(usize, usize)> {
        let unpack = |bounds: u64| (bounds as u32 as usize, (bounds >> 32) as usize);
        let update = |bounds| {
            let (first, end) = unpack(bounds);
            (first < end).then(|| smaller(bounds))
        };
        self.0.fetch_update(Relaxed, Relaxed, update).ok().map(unpack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_takes_its_own_tasks_in_order_and_then_the_last_of_the_others() {
        assert_eq!(Vec::from_iter(TaskQueues::new(8, 3).tasks_of(1)), [3, 4, 5, 7, 6, 2, 1, 0]);
    }

    #[test]
    fn a_thread_without_tasks_steals_those_that_are_left() {
        let queues = TaskQueues::new(4, 2);
        assert_eq!(queues.tasks_of(1).next(), Some(2));
        assert_eq!(Vec::from_iter(queues.tasks_of(5)), [3, 1, 0]);
    }
}
