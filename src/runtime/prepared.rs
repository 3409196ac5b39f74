//! A plan, with the frames that its runs reuse.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::*};
use std::time::Duration;

use smallvec::SmallVec;

use super::Profile;
use super::executor::Executor;
use super::frame::Frame;
use crate::context::{Context, Datum, FloatMode, Numerics};
use crate::error::Result;
use crate::plan::Plan;
use crate::tensor::fork::{self, Lock};

pub struct Prepared {
    plan: Plan,
    frames: Lock<Vec<Box<Frame>>>,
    /// Shared by a graph's exclusive plans: nonzero while one runs. It names the process, so a child finds it free.
    turn: Arc<AtomicUsize>,
}

/// The right to run a plan.
pub struct Turn<'a>(Option<&'a AtomicUsize>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.inspect(|turn| turn.store(0, Release));
    }
}

impl Prepared {
    pub(super) fn new(plan: Plan, turn: Arc<AtomicUsize>) -> Self {
        Self { plan, frames: Lock::default(), turn }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// `None` while another exclusive plan is running.
    pub fn try_turn(&self) -> Option<Turn<'_>> {
        let mine = fork::generation() + 1;
        if self.plan.exclusive {
            (self.turn.swap(mine, Acquire) != mine).then(|| Turn(Some(&self.turn)))
        } else {
            Some(Turn(None))
        }
    }

    pub fn wait_for_turn(&self, context: &Context) -> Result<Turn<'_>> {
        loop {
            if let Some(turn) = self.try_turn() {
                return Ok(turn);
            }
            context.workers.check()?;
            std::thread::sleep(Duration::from_micros(50));
        }
    }

    /// `feeds` follow the request's.
    pub fn run(
        &self,
        _turn: Turn,
        feeds: impl IntoIterator<Item = Datum>,
        context: &Context,
        profile: Option<&mut Profile>,
    ) -> Result<SmallVec<[Datum; 4]>> {
        let _mode = FloatMode::flushing(context.numerics == Numerics::TensorFlow);
        let plan = &self.plan;
        // A run that fails drops its frame, and with it whatever it held.
        let mut frame = self.frames.with(Vec::pop).unwrap_or_else(|| Box::new(Frame::new(plan)));
        plan.feeds.iter().zip(feeds).try_for_each(|(value, feed)| frame.store(plan, value, feed))?;
        Executor { plan, frame: &mut frame, context, profile }.run_pass(0, &plan.lists[0].body)?;
        let results = plan.fetches.iter().map(|fetch| frame.load(plan, fetch)).collect();
        frame.release(&plan.leftovers);
        self.frames.with(|frames| frames.push(frame));
        Ok(results)
    }
}
