//! A run's threads, and the flag that stops them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use smallvec::SmallVec;

use super::Sharing;
use super::thread_pool::ThreadPool;
use super::weight_stream::{LAST_LEVEL_CACHE, WeightStream};
use crate::ensure;
use crate::error::Result;
use crate::system::fork::Lock;
use crate::system::processor::is_amd;

/// Work is counted in cycles of one core, roughly. Less than this is not worth sharing.
const WORTH_SHARING: usize = 12_000;

/// A task of this size ends within a few milliseconds, which bounds the wait for an interruption.
const LONGEST_TASK: usize = 8_000_000;

/// With more, the cost of starting each would outweigh the better balance.
pub const TASKS_PER_THREAD: usize = 4;

type RowsTask<'a, T> = dyn Fn(usize, &mut [T]) -> Result<()> + Sync + 'a;

/// How work is split depends on its size and the thread count alone, so results never depend on timing.
pub struct Workers {
    threads: usize,
    cancelled: Option<Arc<AtomicBool>>,
    pool: OnceLock<Option<Arc<ThreadPool>>>,
    sharing: Option<Arc<Lock<Sharing>>>,
    stream: Option<Arc<WeightStream>>,
    working_set: usize,
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        Self {
            threads: threads.max(1),
            cancelled: None,
            pool: OnceLock::new(),
            sharing: None,
            stream: None,
            working_set: 0,
        }
    }

    /// Workers that stop between tasks once `cancelled` is set.
    pub fn cancellable(threads: usize, cancelled: Arc<AtomicBool>) -> Self {
        Self { cancelled: Some(cancelled), ..Self::new(threads) }
    }

    /// The same threads, for work that must not stop half way.
    pub fn uninterrupted(&self) -> Self {
        Self { sharing: self.sharing.clone(), ..Self::new(self.threads) }
    }

    /// Workers that keep count of what they share.
    pub fn profiled(self) -> Self {
        Self { sharing: Some(Arc::new(Lock::new(Sharing::default()))), ..self }
    }

    /// Workers for a run that reads these weights, each once.
    pub fn streaming(self, stream: Option<Arc<WeightStream>>) -> Self {
        Self { stream, ..self }
    }

    /// Workers for a run whose results take up to so many bytes at once.
    pub fn with_working_set(self, working_set: usize) -> Self {
        Self { working_set, ..self }
    }

    /// Whether a kernel that reads so many bytes is likely to find them only in memory.
    pub fn outgrows_caches(&self, bytes: usize) -> bool {
        self.working_set + bytes > LAST_LEVEL_CACHE
    }

    /// Whether weights would only push out of the caches what the next run could find there.
    pub fn bypasses_caches(&self) -> bool {
        let bytes = self.stream.as_ref().map_or(0, |stream| stream.bytes());
        bytes / self.threads > LAST_LEVEL_CACHE && is_amd()
    }

    /// Gives the count so far, and goes on from another.
    pub fn replace_sharing(&self, other: Sharing) -> Sharing {
        self.sharing.as_ref().map_or(other, |sharing| sharing.with(|own| std::mem::replace(own, other)))
    }

    /// Workers with only the calling thread, for use inside a task.
    pub fn alone(&self) -> Self {
        Self { cancelled: self.cancelled.clone(), ..Self::new(1) }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Fails if the run was cancelled.
    #[inline]
    pub fn check(&self) -> Result<()> {
        ensure!(!self.cancelled.as_ref().is_some_and(|flag| flag.load(Relaxed)), Interrupted, "interrupted");
        Ok(())
    }

    /// Into how many tasks to split work of about `cycles`.
    #[inline]
    pub fn tasks_for(&self, cycles: usize) -> usize {
        if cycles < WORTH_SHARING {
            return 1;
        }
        let shares = self.threads.min(cycles / (WORTH_SHARING / 2));
        // Spare tasks let the others make up for a thread that starts late.
        let spare =
            if self.threads > 1 { (cycles / (shares * 8 * WORTH_SHARING)).clamp(1, TASKS_PER_THREAD) } else { 1 };
        (shares * spare).max(cycles.div_ceil(LONGEST_TASK))
    }

    /// Runs `task(index, part)` on each part, in any order and on any thread.
    pub fn for_parts<P: Send>(
        &self,
        parts: impl IntoIterator<Item = P>,
        task: &(dyn Fn(usize, P) -> Result<()> + Sync),
    ) -> Result<()> {
        let mut parts = parts.into_iter().peekable();
        let Some(first) = parts.next() else { return Ok(()) };
        if parts.peek().is_none() {
            return task(0, first);
        }
        let mut waiting = SmallVec::<[_; 8]>::new();
        [first].into_iter().chain(parts).for_each(|part| waiting.push(Mutex::new(Some(part))));
        let take = |index: usize| waiting[index].lock().ok().and_then(|mut part| part.take());
        self.share(waiting.len(), &|index| task(index, take(index).expect("each task runs once")))
    }

    /// Splits `output` into whole rows of `row` elements, and runs `task(first_row, rows)` on the parts.
    /// `cycles` is the cost of them all.
    #[inline]
    pub fn for_rows<T: Send>(
        &self,
        output: &mut [T],
        row: usize,
        cycles: usize,
        task: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        self.split_rows(output, row, cycles, &task)
    }

    /// Compiled once for each element type, not for each kernel.
    fn split_rows<T: Send>(&self, output: &mut [T], row: usize, cycles: usize, task: &RowsTask<T>) -> Result<()> {
        match self.tasks_for(cycles) {
            _ if output.is_empty() => Ok(()),
            1 => task(0, output),
            tasks => {
                let rows = output.len().div_ceil(row).div_ceil(tasks);
                self.for_parts(output.chunks_mut(rows * row), &|index, part| task(index * rows, part))
            }
        }
    }

    fn share(&self, count: usize, task: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
        let checked = |index| self.check().and_then(|()| task(index));
        let pool = self.pool.get_or_init(|| if self.threads > 1 { ThreadPool::shared(self.threads - 1) } else { None });
        let (Some(pool), Ok(count @ 2..)) = (pool, u32::try_from(count)) else {
            return (0..count).try_for_each(checked);
        };
        let failure = Lock::new(None);
        let started = self.sharing.as_ref().map(|sharing| (sharing, Instant::now()));
        let run_task = |index| {
            if let Err(error) = checked(index) {
                failure.with(|first| {
                    if first.as_ref().is_none_or(|&(earlier, _)| index < earlier) {
                        *first = Some((index, error));
                    }
                });
            }
        };
        pool.run(count, &run_task, self.stream.as_ref());
        if let Some((sharing, start)) = started {
            sharing.with(|all| all.add(Sharing { time: start.elapsed(), fewest_tasks: Some(count as usize) }));
        }
        failure.into_inner().map_or(Ok(()), |(_, error)| Err(error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn callers_at_once_each_get_every_row_once() {
        let count_rows = || {
            for rows in 0..200 {
                let mut output = vec![0; rows * 3];
                let add_index = |first, part: &mut [usize]| {
                    part.iter_mut().enumerate().for_each(|(offset, value)| *value += first * 3 + offset);
                    Ok(())
                };
                Workers::new(3).for_rows(&mut output, 3, 1 << 22, add_index).unwrap();
                assert!(output.into_iter().eq(0..rows * 3));
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(count_rows))));
    }

    #[test]
    fn the_first_failure_in_task_order_is_reported() {
        let fail_late = |index, _| if index < 5 { Ok(()) } else { Err(crate::error!(Value, "{index}")) };
        assert_eq!(Workers::new(3).for_parts(0..50, &fail_late).unwrap_err().to_string(), "5");
    }

    #[test]
    fn a_panic_reaches_the_caller_and_the_pool_survives() {
        let panicked = std::panic::catch_unwind(|| Workers::new(3).for_parts(0..8, &|_, _| panic!("on purpose")));
        assert!(panicked.is_err());
        assert!(Workers::new(3).for_parts(0..8, &|_, _| Ok(())).is_ok());
    }

    #[test]
    fn cancelling_stops_the_tasks() {
        let workers = Workers::cancellable(3, Arc::new(AtomicBool::new(true)));
        assert_eq!(workers.for_parts(0..8, &|_, _| unreachable!()).unwrap_err().kind(), ErrorKind::Interrupted);
    }
}
