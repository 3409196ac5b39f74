//! A plan, with the states that its runs reuse.

use smallvec::SmallVec;

use super::Profile;
use super::executor::Executor;
use super::state::RunState;
use crate::context::{Context, Numerics, RuntimeValue, Turn};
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

impl Prepared {
    pub(super) fn new(plan: Plan) -> Self {
        let working_set = Reservation::new(plan.peak_bytes.saturating_mul(2));
        Self { plan, states: Lock::default(), _working_set: working_set }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// `feeds` are in the order of the request's.
    pub fn run(
        &self,
        _turn: Turn,
        feeds: impl IntoIterator<Item = RuntimeValue>,
        context: &Context,
        profile: Option<&mut Profile>,
    ) -> Result<SmallVec<[RuntimeValue; 4]>> {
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
