//! Turns part of a graph into a plan for given feed types: it is specialized, rewritten by passes, and scheduled.

mod listing;
mod passes;
mod request;
mod schedule;
mod specialize;

use std::sync::Arc;

use listing::Listing;
pub use request::{Feed, Request};
use rustc_hash::FxHashMap;
pub use schedule::{Code, Description, Lists, ScalarLoop, Slot, Step};
pub use specialize::check_carried;

use crate::constants::Weight;
use crate::context::{Claims, Context, Variable, WeightStream, Workers};
use crate::error::Result;
use crate::graph::Graph;
use crate::ir::{Level, Phase, Value};
use crate::system::FloatMode;
use crate::tensor::{Buffer, TensorType};

/// Immutable, and shared by all of its runs.
pub struct Plan {
    pub steps: Vec<Step>,
    /// The steps that always run, for each level.
    pub lists: Vec<Lists>,
    /// Each value's slot: among the buffers if it is static, among the data if it is dynamic.
    pub slots: Vec<u32>,
    /// For each value, its level, and the step that computes it if that is lazy.
    pub levels: Vec<Level>,
    pub lazy_producers: Vec<Option<u32>>,
    pub buffer_slots: usize,
    pub data_slots: usize,
    pub constants: Vec<(u32, Buffer)>,
    /// While a plan has them, later plans share the weights that were computed from others.
    _weights: Vec<Arc<Weight>>,
    /// The slots to empty when a run ends, so that a plan keeps no large result alive.
    pub leftovers: Vec<Slot>,
    /// For each of the request's feeds, the value that it fills, or nil.
    pub feeds: Vec<Value>,
    pub fetches: Vec<Value>,
    /// An estimate of its work, or `usize::MAX` if it loops, calls Ruby or depends on data.
    pub cycles: usize,
    /// Its claims on the variables that it writes.
    pub claims: Claims,
    pub calls_ruby: bool,
    pub peak_bytes: usize,
    pub variable_bytes: usize,
    pub constant_bytes: usize,
    /// The weights that it multiplies by single rows, if they outgrow the caches.
    pub stream: Option<Arc<WeightStream>>,
    type_versions: Vec<(Arc<Variable>, u64)>,
}

impl Plan {
    /// It may use so many threads to prepare its weights.
    pub fn new(graph: &Graph, request: &Request, threads: usize) -> Result<Self> {
        let _mode = FloatMode::flushing(request.numerics.flushes_subnormals());
        let context = Context::detached(request.numerics);
        let (mut listing, variables) = specialize::specialize(graph, request, &context)?;
        passes::run(&mut listing, graph, request)?;
        let assignment = schedule::assign_slots(&listing, request.passes.reuse, &Workers::new(threads))?;
        let is_lazy = |&at: &u32| listing.instructions[at as usize].place.phase == Phase::Lazy;
        let lazy_producers = listing.producers().into_iter().map(|at| at.filter(is_lazy)).collect();
        let (steps, lists) = schedule::schedule(graph, &mut listing, &assignment, request.passes.fuse)?;
        let cycles = steps.iter().fold(0usize, |sum, step| sum.saturating_add(step.cycles).saturating_add(100));
        // It needs exclusive claims if a concurrent write could fall between its read and its assignment, or meet a
        // changed type.
        let alone = variables.iter().any(|it| (it.assigned && it.read) || it.is_retyped());
        let claims = Claims::new(variables.iter().filter(|it| it.written).map(|it| it.variable.clone()), alone);
        let calls_ruby = steps.iter().any(Step::calls_ruby);
        let stream = weight_stream(&steps, &assignment.constants);
        let constant_bytes = assignment.constants.iter().map(|(_, constant)| constant.bytes().len()).sum();
        Ok(Self {
            steps,
            lists,
            slots: assignment.slots,
            levels: listing.values.iter().map(|value| value.level).collect(),
            lazy_producers,
            buffer_slots: assignment.buffer_slots,
            data_slots: assignment.data_slots,
            constants: assignment.constants,
            _weights: assignment.weights,
            leftovers: assignment.leftovers,
            feeds: listing.feeds,
            fetches: listing.fetches,
            cycles,
            claims,
            calls_ruby,
            peak_bytes: assignment.peak_bytes,
            variable_bytes: variables.iter().filter_map(|it| it.initial.as_ref()).map(TensorType::bytes).sum(),
            constant_bytes,
            stream,
            type_versions: variables.into_iter().map(|it| (it.variable, it.type_version)).collect(),
        })
    }

    /// Whether every variable still has the type that it was planned for.
    pub fn is_current(&self) -> bool {
        self.type_versions.iter().all(|(variable, version)| variable.type_version() == *version)
    }
}

/// A product's scales and zero points follow its weights among its inputs. They are small, so they are fetched first.
/// A weight that several steps share, as in an unrolled loop, counts once.
fn weight_stream(steps: &[Step], constants: &[(u32, Buffer)]) -> Option<Arc<WeightStream>> {
    let mut unread = FxHashMap::from_iter(constants.iter().map(|(slot, constant)| (*slot, constant.bytes())));
    let mut weights = Vec::new();
    for (position, step) in (0..).zip(steps).filter(|(_, step)| step.streams_weights) {
        let own = step.inputs.iter().rev().filter_map(|slot| unread.remove(slot));
        weights.extend(own.map(|bytes| (position, bytes)));
    }
    WeightStream::new(weights)
}
