//! Long runs. Each gets a thread of its own while the Ruby thread waits, so that thread can take an interrupt or run
//! a trap handler at any moment. If nothing is raised the run has never stopped, so nothing is done twice.
//! Otherwise it is cancelled and left to wind down alone, so even a kernel that cannot stop delays nobody.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};

use magnus::Ruby;
use tensor_stream_core::context::{Callback, Purpose, RuntimeValue};
use tensor_stream_core::error;
use tensor_stream_core::error::{Result, catch_panic};
use tensor_stream_core::system::fork::{self, Lock};

use crate::errors::Outcome;
use crate::inbox::Inbox;

const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

/// Threads that sleep between runs, each with the fork generation in which it was started.
static IDLE: Lock<Vec<(usize, Sender<Job>)>> = Lock::new(Vec::new());

/// A result of any type. Channels would otherwise be compiled again for each, which slows a source install.
type Answer = Box<dyn Any + Send>;
type Work = Box<dyn FnOnce(&dyn Callback, Arc<AtomicBool>) -> Answer + Send>;
type Serve<'a> = dyn FnMut(Purpose, u32, Vec<RuntimeValue>) -> Outcome<RuntimeValue> + 'a;

enum Message {
    Call(Purpose, u32, Vec<RuntimeValue>, Sender<RuntimeValue>),
    Done(Result<Answer>),
}

/// Passes the engine's calls to the waiting Ruby thread.
struct Relay(Sender<Message>);

impl Callback for Relay {
    fn call(&self, purpose: Purpose, node: u32, arguments: Vec<RuntimeValue>) -> Result<RuntimeValue> {
        let (reply, answer) = mpsc::channel();
        let _ = self.0.send(Message::Call(purpose, node, arguments, reply));
        answer.recv().map_err(|_| error!(Interrupted, "interrupted"))
    }
}

/// However the wait ends, dropping this cancels the run, which then writes no variable and gets no reply.
struct Cancellation(Arc<AtomicBool>);

impl Drop for Cancellation {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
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
    run(ruby, |_, cancelled| work(cancelled), |_, _, _| Ok(RuntimeValue::Nil))
}

/// Runs `work`, which gets a way to call Ruby and the flag that cancels it. `serve` answers its calls, with the GVL held.
pub fn run<T: Send + 'static>(
    ruby: &Ruby,
    work: impl FnOnce(&dyn Callback, Arc<AtomicBool>) -> T + Send + 'static,
    mut serve: impl FnMut(Purpose, u32, Vec<RuntimeValue>) -> Outcome<RuntimeValue>,
) -> Outcome<T> {
    let answer = wait_for(ruby, Box::new(|callback, cancelled| Box::new(work(callback, cancelled))), &mut serve)?;
    Ok(*answer.downcast().expect("it is what the work gave"))
}

fn wait_for(ruby: &Ruby, work: Work, serve: &mut Serve) -> Outcome<Answer> {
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
    let (mut inbox, _cancellation) = (Inbox::new(messages), Cancellation(cancelled));
    loop {
        match inbox.receive(ruby)? {
            Message::Done(result) => return Ok(result?),
            Message::Call(purpose, node, arguments, reply) => drop(reply.send(serve(purpose, node, arguments)?)),
        }
    }
}
