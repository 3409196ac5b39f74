//! A plan, with the states that its runs reuse.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::Profile;
use super::executor::Executor;
use super::state::RunState;
use crate::context::{Context, Datum, Numerics, Variable};
use crate::error::Result;
use crate::plan::Plan;
use crate::system::FloatMode;
use crate::system::fork::Lock;
use crate::tensor::memory::Reservation;

pub struct Prepared {
    plan: Plan,
    states: Lock<Vec<RunState>>,
    _working_set: Reservation,
}

/// The right to run a plan: the claims on these variables.
pub struct Turn<'a>(&'a [Arc<Variable>]);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(|variable| variable.claim.release());
    }
}

impl Prepared {
    pub(super) fn new(plan: Plan) -> Self {
        let working_set = Reservation::new(plan.peak_bytes.saturating_mul(2));
        Self { plan, states: Lock::default(), _working_set: working_set }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// `None` while a run is going on that this one may not overlap.
    pub fn try_turn(&self) -> Option<Turn<'_>> {
        let Plan { claims, exclusive, .. } = &self.plan;
        let taken = claims.iter().take_while(|variable| variable.claim.take(*exclusive)).count();
        Some(Turn(&claims[..taken])).filter(|_| taken == claims.len())
    }

    pub fn wait_for_turn(&self, context: &Context) -> Result<Turn<'_>> {
        let wanted = if self.plan.exclusive { &self.plan.claims[..] } else { &[] };
        let announce = |waiting| wanted.iter().for_each(|variable| variable.claim.set_wanted(waiting));
        loop {
            if let Some(turn) = self.try_turn() {
                return Ok(turn);
            }
            announce(true);
            context.workers.check().inspect_err(|_| announce(false))?;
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
        // A run that fails drops its state, and with it whatever it held.
        let mut state = self.states.with(Vec::pop).unwrap_or_else(|| RunState::new(plan));
        plan.feeds.iter().zip(feeds).try_for_each(|(value, feed)| state.store(plan, value, feed))?;
        Executor { plan, state: &mut state, context, profile }.run_iteration(0, &plan.lists[0].body)?;
        let results = plan.fetches.iter().map(|fetch| state.load(plan, fetch)).collect();
        state.release(&plan.leftovers);
        self.states.with(|states| states.push(state));
        Ok(results)
    }
}
