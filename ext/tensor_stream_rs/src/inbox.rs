//! How a Ruby thread or fiber waits for messages from a background thread, and stays open to interrupts meanwhile.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use magnus::{RClass, Ruby, Value, prelude::*};
use tensor_stream_core::error;
use tensor_stream_core::system::fork;

use crate::c_api::without_gvl;
use crate::errors::Outcome;

/// How long an interrupt may go unnoticed.
const POLL: Duration = Duration::from_millis(5);
/// How long a fiber blocks before it yields to others. Most planning and most calls to Ruby are over by then.
const TIME_SLICE: Duration = Duration::from_millis(1);

/// Whether the current fiber must wait through a Fiber scheduler.
pub fn has_scheduler(ruby: &Ruby) -> Outcome<bool> {
    let fiber: RClass = ruby.class_object().const_get("Fiber")?;
    Ok(fiber.funcall::<_, _, Value>("current_scheduler", ())?.to_bool())
}

pub struct Inbox<T> {
    messages: Option<Receiver<T>>,
    born: usize,
    /// When this fiber last let others run.
    resumed: Instant,
}

impl<T: Send> Inbox<T> {
    pub fn new(messages: Receiver<T>) -> Self {
        Self { messages: Some(messages), born: fork::generation(), resumed: Instant::now() }
    }

    pub fn receive(&mut self, ruby: &Ruby) -> Outcome<T> {
        let (started, mut timeout) = (Instant::now(), TIME_SLICE);
        loop {
            if timeout.is_zero() || self.resumed.elapsed() >= TIME_SLICE {
                timeout = POLL;
                if has_scheduler(ruby)? {
                    self.sleep(ruby, started.elapsed())?;
                    timeout = Duration::ZERO;
                }
            }
            if self.born != fork::generation() {
                return Err(error!(Value, "a run cannot go on in a process that was forked from inside it").into());
            }
            let messages = &mut self.messages;
            match without_gvl(ruby, move || messages.as_mut()?.recv_timeout(timeout).ok())? {
                Some(message) => return Ok(message),
                None => ruby.thread_check_ints()?,
            }
        }
    }

    /// Sleeps through the scheduler for a small part of the wait so far.
    /// Joining a Ruby thread would wake it sooner, but can hang Ruby if the fiber is never resumed.
    fn sleep(&mut self, ruby: &Ruby, waited: Duration) -> Outcome<()> {
        ruby.module_kernel().funcall::<_, _, Value>("sleep", ((waited / 20).min(POLL).as_secs_f64(),))?;
        self.resumed = Instant::now();
        Ok(())
    }
}

impl<T> Drop for Inbox<T> {
    fn drop(&mut self) {
        if self.born != fork::generation() {
            // The channel may have been locked when the process forked.
            std::mem::forget(self.messages.take());
        }
    }
}
