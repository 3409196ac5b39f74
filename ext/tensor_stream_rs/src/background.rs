//! Long runs. Each gets a thread of its own while the Ruby thread waits, so that thread can take an interrupt or run
//! a trap handler at any moment. If nothing is raised the run has never stopped, so nothing is done twice.
//! Otherwise it is cancelled and left to wind down alone, so even a kernel that cannot stop delays nobody.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use magnus::Ruby;
use tensor_stream_core::context::{Callback, Datum, Purpose};
use tensor_stream_core::error;
use tensor_stream_core::error::{Result, catch_panic};
use tensor_stream_core::system::fork::{self, Lock};

use crate::c_api::without_gvl;
use crate::errors::Outcome;

/// How long an interrupt may go unnoticed.
const POLL: Duration = Duration::from_millis(5);
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

/// Threads that are asleep between runs, each with the process that it lives in.
static IDLE: Lock<Vec<(usize, Sender<Job>)>> = Lock::new(Vec::new());

enum Message<T> {
    Call(Purpose, u32, Vec<Datum>, Sender<Datum>),
    Done(Result<T>),
}

/// Passes the engine's calls to the waiting Ruby thread.
struct Relay<T>(Sender<Message<T>>);

impl<T: Send> Callback for Relay<T> {
    fn call(&self, purpose: Purpose, node: u32, arguments: Vec<Datum>) -> Result<Datum> {
        let (reply, answer) = mpsc::channel();
        let _ = self.0.send(Message::Call(purpose, node, arguments, reply));
        answer.recv().map_err(|_| error!(Interrupted, "interrupted"))
    }
}

/// However the wait ends, dropping this cancels the run, which then writes no variable and gets no reply.
struct Running<T> {
    messages: Option<Receiver<Message<T>>>,
    born: usize,
    cancelled: Arc<AtomicBool>,
}

impl<T> Drop for Running<T> {
    fn drop(&mut self) {
        self.cancelled.store(true, Relaxed);
        if self.born != fork::generation() {
            std::mem::forget(self.messages.take());
        }
    }
}

fn idle_thread() -> Result<(usize, Sender<Job>)> {
    while let Some(thread) = IDLE.with(Vec::pop) {
        if thread.0 == fork::generation() {
            return Ok(thread);
        }
        // It did not survive the fork, and its channel may have been locked.
        std::mem::forget(thread);
    }
    let (sender, jobs) = mpsc::channel::<Job>();
    let builder = std::thread::Builder::new().name("tensor_stream".into()).stack_size(STACK_BYTES);
    builder
        .spawn(move || jobs.into_iter().for_each(|job| job()))
        .map_err(|cause| error!(Limit, "could not start a thread: {cause}"))?;
    Ok((fork::generation(), sender))
}

/// Runs `work`, which needs nothing of Ruby. After an interrupt it goes on to its end, and its result is dropped.
pub fn detached<T: Send + 'static>(ruby: &Ruby, work: impl FnOnce() -> T + Send + 'static) -> Outcome<T> {
    stoppable(ruby, |_| work())
}

/// Like [`detached`], for work that looks at the flag which an interrupt sets.
pub fn stoppable<T: Send + 'static>(
    ruby: &Ruby,
    work: impl FnOnce(Arc<AtomicBool>) -> T + Send + 'static,
) -> Outcome<T> {
    run(ruby, |_, cancelled| work(cancelled), |_, _, _| Ok(Datum::Nil))
}

/// Runs `work`, which gets a way to call Ruby and the flag that cancels it. `serve` answers its calls, with the GVL held.
pub fn run<T: Send + 'static>(
    ruby: &Ruby,
    work: impl FnOnce(&dyn Callback, Arc<AtomicBool>) -> T + Send + 'static,
    mut serve: impl FnMut(Purpose, u32, Vec<Datum>) -> Outcome<Datum>,
) -> Outcome<T> {
    let ((sender, messages), cancelled, (born, jobs)) =
        (mpsc::channel(), Arc::new(AtomicBool::new(false)), idle_thread()?);
    let (flag, thread) = (cancelled.clone(), (born, jobs.clone()));
    let job = Box::new(move || {
        let relay = Relay(sender);
        let result = catch_panic(|| work(&relay, flag));
        IDLE.with(|idle| idle.push(thread));
        let _ = relay.0.send(Message::Done(result));
    });
    jobs.send(job).map_err(|_| error!(Limit, "the run's thread has gone"))?;
    let mut running = Running { messages: Some(messages), born, cancelled };
    loop {
        if born != fork::generation() {
            return Err(error!(Value, "a run cannot go on in a process that was forked from inside it").into());
        }
        let messages = &mut running.messages;
        match without_gvl(ruby, move || messages.as_mut().and_then(|messages| messages.recv_timeout(POLL).ok()))? {
            Some(Message::Done(result)) => return Ok(result?),
            Some(Message::Call(purpose, node, arguments, reply)) => drop(reply.send(serve(purpose, node, arguments)?)),
            None => ruby.thread_check_ints()?,
        }
    }
}
