//! Shares a kernel's tasks between the calling thread and a private rayon pool.
//!
//! Waking a thread costs more than many kernels, so a helper that has entered the pool stays for the kernels that
//! follow, and leaves once it has been idle for [`LINGER`]. The caller works too, and never waits for a helper that
//! has not arrived. Nobody takes up other work while waiting, so a caller may hold a lock.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*};
use std::time::{Duration, Instant};

use super::task_queues::TaskQueues;
use super::weight_stream::{ReadAhead, WeightStream};
use crate::system::FloatMode;
use crate::system::fork::{self, Lock};

const LINGER: Duration = Duration::from_micros(200);

static POOL: Lock<Option<Arc<ThreadPool>>> = Lock::new(None);

pub(super) struct ThreadPool {
    rayon: rayon::ThreadPool,
    board: Arc<Board>,
    generation: usize,
}

/// The slot in which a caller publishes its job to the helpers.
#[derive(Default)]
#[repr(align(128))]
struct Board {
    taken: AtomicBool,
    job: AtomicPtr<Job<'static>>,
    posts: AtomicUsize,
    /// Helpers that may be looking at `job`.
    readers: AtomicUsize,
    helpers: AtomicUsize,
}

struct Job<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    queues: TaskQueues,
    flush_subnormals: bool,
    stream: Option<&'a Arc<WeightStream>>,
    panic: Lock<Option<Box<dyn Any + Send>>>,
}

impl Job<'_> {
    fn work(&self, thread: usize) {
        let work = || self.queues.tasks_of(thread).for_each(self.task);
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
            self.panic.with(|panic| *panic = Some(payload));
        }
    }
}

impl ThreadPool {
    /// This process's pool, or none if the system gives no threads.
    pub fn shared(helpers: usize) -> Option<Arc<Self>> {
        POOL.with(|pool| {
            // A forked child has none of the pool's threads, so it must not even drop it.
            std::mem::forget(pool.take_if(|pool| pool.generation != fork::generation()));
            if pool.as_ref().is_none_or(|pool| pool.rayon.current_num_threads() != helpers) {
                let builder = rayon::ThreadPoolBuilder::new().num_threads(helpers);
                let rayon = builder.thread_name(|index| format!("tensor_stream-{index}")).build().ok()?;
                *pool = Some(Arc::new(Self { rayon, board: Arc::default(), generation: fork::generation() }));
            }
            pool.clone()
        })
    }

    /// Runs `task(0..count)`. A caller that finds the pool busy does all of its tasks itself. The first helper reads ahead
    /// in `stream` until the next job.
    pub fn run(&self, count: u32, task: &(dyn Fn(usize) + Sync), stream: Option<&Arc<WeightStream>>) {
        let board = &*self.board;
        if board.taken.swap(true, Acquire) {
            return (0..count as usize).for_each(task);
        }
        let helpers = (count as usize - 1).min(self.rayon.current_num_threads());
        let queues = TaskQueues::new(count, helpers + 1);
        let job = Job { task, queues, flush_subnormals: FloatMode::is_flushing(), stream, panic: Lock::new(None) };
        self.summon(helpers);
        board.job.store((&raw const job).cast_mut().cast(), SeqCst);
        board.posts.fetch_add(1, Release);
        job.work(0);
        board.job.store(std::ptr::null_mut(), SeqCst);
        spin_until(|| board.readers.load(SeqCst) == 0, || true);
        board.taken.store(false, Release);
        if let Some(payload) = job.panic.into_inner() {
            panic::resume_unwind(payload);
        }
    }

    fn summon(&self, wanted: usize) {
        for helper in self.board.helpers.load(Relaxed)..wanted {
            self.board.helpers.fetch_add(1, Relaxed);
            let board = self.board.clone();
            self.rayon.spawn(move || board.help(helper == 0));
        }
    }
}

impl Board {
    fn help(&self, reads_ahead: bool) {
        let thread = 1 + rayon::current_thread_index().unwrap_or_default();
        let mut read_ahead: Option<ReadAhead> = None;
        loop {
            let seen = self.posts.load(Acquire);
            self.readers.fetch_add(1, SeqCst);
            // SAFETY: a job's owner withdraws the pointer and then waits for `readers` to reach zero before the job
            // ends, so a pointer that was read while counted as a reader is alive until the count is lowered.
            if let Some(job) = unsafe { self.job.load(SeqCst).as_ref() } {
                let _mode = FloatMode::flushing(job.flush_subnormals);
                job.work(thread);
                if let Some(stream) = job.stream.filter(|_| reads_ahead) {
                    read_ahead.take_if(|earlier| !earlier.follows(stream));
                    read_ahead.get_or_insert_with(|| ReadAhead::new(stream));
                }
            }
            self.readers.fetch_sub(1, SeqCst);
            let is_posted = || self.posts.load(Acquire) != seen;
            if let Some(read_ahead) = &mut read_ahead {
                read_ahead.fetch_until(is_posted);
            }
            let idle_since = Instant::now();
            if !spin_until(is_posted, || idle_since.elapsed() < LINGER) {
                self.helpers.fetch_sub(1, Relaxed);
                return;
            }
        }
    }
}

/// Whether `done` came true. It yields now and then, in case there are more threads than cores.
fn spin_until(done: impl Fn() -> bool, keep_waiting: impl Fn() -> bool) -> bool {
    while keep_waiting() {
        for _ in 0..256 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        std::thread::yield_now();
    }
    false
}
