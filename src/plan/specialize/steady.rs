//! Finds the results whose shapes do not depend on the length of the growing feeds, by trying two lengths.
//!
//! What reads a growing value is deferred. Its result is given the type that both trials agree on, so that the nodes
//! after it can be planned as usual. That is only a guess: each run checks it, and an exact plan takes over if it fails.

use rustc_hash::FxHashMap;

use super::state::Specializer;
use crate::context::Context;
use crate::graph::{Graph, NodeId};
use crate::ir::{Action, Effect, Instruction, Purity};
use crate::plan::Request;
use crate::tensor::TensorType;

/// Above one, which broadcasts, and within any table of positions.
const TRIAL_LENGTHS: [usize; 2] = [2, 5];

pub(super) type Types = FxHashMap<NodeId, TensorType>;

pub(super) fn steady_types(graph: &Graph, request: &Request, context: &Context) -> Types {
    if !request.grows() {
        return Types::default();
    }
    let [mut first, second] = TRIAL_LENGTHS.map(|length| types(graph, &request.at_length(length), context));
    first.retain(|node, found| second.get(node) == Some(found));
    first
}

/// None are given if a run could not be repeated after a wrong guess.
fn types(graph: &Graph, request: &Request, context: &Context) -> Types {
    let mut trial = Specializer::new(graph, request, context, Types::default());
    if trial.lower_request().is_err() || !trial.builder.instructions.iter().all(is_repeatable) {
        return Types::default();
    }
    let typed =
        trial.memo.iter().filter_map(|(&(_, node), entry)| Some((node, entry.value.as_static()?.tensor_type())));
    typed.collect()
}

fn is_repeatable(instruction: &Instruction) -> bool {
    match &instruction.action {
        Action::Effect(effect) => matches!(effect, Effect::Assert { .. }),
        Action::Callback(_) => false,
        Action::Deferred(_) => instruction.purity == Purity::Pure,
        _ => true,
    }
}
