//! A plan, with the states that its runs reuse.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::Profile;
use super::executor::Executor;
use super::state::RunState;
use crate::context::{Context, RuntimeValue, Turn};
use crate::error::{ErrorKind, Result};
use crate::graph::Graph;
use crate::ir::Action;
use crate::plan::{Plan, Request};
use crate::system::FloatMode;
use crate::system::fork::Lock;
use crate::tensor::memory::Reservation;

/// A run's feeds, or its results. With room for more, each move of one would be a call to `memcpy`.
pub type Data = SmallVec<[RuntimeValue; 2]>;

/// An interrupt may wait this long for a run to end.
const BRIEF: Duration = Duration::from_millis(20);

pub struct Prepared {
    plan: Plan,
    /// If the plan guesses which shapes do not grow, what it takes to make an exact one.
    fallback: Option<(Arc<Graph>, Request)>,
    loops: bool,
    was_brief: AtomicBool,
    states: Lock<Vec<RunState>>,
    _working_set: Reservation,
}

impl Prepared {
    pub(super) fn new(graph: &Arc<Graph>, request: &Request, threads: usize) -> Result<Self> {
        let plan = Plan::new(graph, request, threads)?;
        let is_repeatable = plan.claims.is_empty() && !plan.calls_ruby;
        let fallback = (request.grows() && is_repeatable).then(|| (graph.clone(), request.clone()));
        let working_set = Reservation::new(plan.peak_bytes.saturating_mul(2));
        let loops = plan.steps.iter().any(|step| matches!(step.instruction.action, Action::Loop(_)));
        Ok(Self {
            plan,
            fallback,
            loops,
            was_brief: AtomicBool::new(false),
            states: Lock::default(),
            _working_set: working_set,
        })
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Whether it is a decoder's step, and the last was brief. Its work has no estimate, but changes only with its caches.
    pub fn is_brief_step(&self) -> bool {
        !self.loops && self.was_brief.load(Relaxed)
    }

    /// Frees the small buffers that its runs reuse.
    pub(super) fn forget_states(&self) {
        drop(self.states.with(std::mem::take));
    }

    /// `feeds` are in the order of the request's.
    pub fn run(
        &self,
        _turn: Turn,
        feeds: impl IntoIterator<Item = RuntimeValue>,
        context: &Context,
        profile: Option<&mut Profile>,
    ) -> Result<Data> {
        let Some((graph, request)) = &self.fallback else { return self.execute(feeds, context, profile) };
        let (feeds, started) = (Vec::from_iter(feeds), Instant::now());
        let outcome = match self.execute(feeds.iter().cloned(), context, profile) {
            // Either a guess was wrong, or the exact plan will fail too and say why.
            Err(error) if error.kind() != ErrorKind::Interrupted => {
                let length = request.added_length(&feeds).ok_or(error)?;
                Self::new(graph, &request.at_length(length), context.workers.threads())?.execute(feeds, context, None)
            }
            outcome => outcome,
        };
        self.was_brief.store(outcome.is_ok() && started.elapsed() < BRIEF, Relaxed);
        outcome
    }

    fn execute(
        &self,
        feeds: impl IntoIterator<Item = RuntimeValue>,
        context: &Context,
        profile: Option<&mut Profile>,
    ) -> Result<Data> {
        let _mode = FloatMode::flushing(context.numerics.flushes_subnormals());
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
