//! Lets interrupts and other threads in during a long conversion, which holds the GVL.

use std::cell::Cell;
use std::time::{Duration, Instant};

use magnus::{Error, Ruby, Value, prelude::*};

/// How many elements are converted between two interrupt checks.
pub const STRETCH: usize = 1 << 18;

/// How often to yield the GVL. Ruby alone does so every 100 ms, which would delay a thread such as `Timeout`'s.
const TURN: Duration = Duration::from_millis(30);

#[derive(Default)]
pub struct Pace {
    unchecked: Cell<usize>,
    turn_began: Cell<Option<Instant>>,
}

impl Pace {
    /// Counts the elements of an Array, or of part of one. It may run any Ruby code.
    #[inline]
    pub fn count(&self, ruby: &Ruby, elements: usize) -> Result<(), Error> {
        const PER_ARRAY: usize = 16;
        self.unchecked.set(self.unchecked.get() + elements + PER_ARRAY);
        if self.unchecked.get() < STRETCH { Ok(()) } else { self.pause(ruby) }
    }

    #[cold]
    fn pause(&self, ruby: &Ruby) -> Result<(), Error> {
        self.unchecked.set(0);
        match self.turn_began.get() {
            Some(began) if began.elapsed() < TURN => return ruby.thread_check_ints(),
            Some(_) => _ = ruby.class_thread().funcall::<_, _, Value>("pass", ())?,
            None => {}
        }
        self.turn_began.set(Some(Instant::now()));
        ruby.thread_check_ints()
    }
}
