//! What the walk has lowered so far, and what it is in the middle of.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::captures::Captures;
use super::steady::Types;
use crate::builder::Builder;
use crate::context::{Context, Variable};
use crate::graph::{Frame, Graph, NodeId};
use crate::ir::{Level, Origin, Place, Value, ValueId};
use crate::plan::Request;

/// A node that has been lowered.
#[derive(Clone, Default)]
pub(super) struct Entry {
    pub value: Value,
    pub token: Value,
    /// For a variable, how many writes came before this read.
    pub writes: usize,
}

/// The key of the memo. A read of a variable that a loop assigns is lowered once for that loop's level. Any other node
/// has level 0.
pub(super) type Key = (Level, NodeId);

/// For common subexpression elimination: the pure nodes that were lowered, with their results, by the hash of their op
/// and inputs. Keeping a copy of those as the key would take much of the time of planning.
type Merged = FxHashMap<u64, SmallVec<[(Arc<Origin>, Value); 1]>>;

/// A node whose inputs are being visited.
pub(super) struct Task {
    pub key: Key,
    pub place: Place,
    /// Input positions, with their nodes and places, last first.
    pub pending: Vec<(usize, NodeId, Place)>,
    pub inputs: Vec<Entry>,
    /// It runs just after a control dependency, so variables that it reads may need reading again.
    pub guarded: bool,
    /// It is an alias of input 0: it was fed another node, or is a `case` whose predicates are known.
    pub alias: bool,
    pub captures: Option<Box<Captures>>,
}

pub(super) struct Specializer<'a> {
    pub graph: &'a Graph,
    pub request: &'a Request,
    pub builder: Builder<'a>,
    pub memo: FxHashMap<Key, Entry>,
    /// The memo's keys in order of insertion, so that the memo can be rolled back to lower a loop again.
    pub log: Vec<Key>,
    pub merged: Merged,
    /// By level; the first stands for the run itself.
    pub loops: Vec<LoopInfo>,
    pub substitutes: FxHashMap<NodeId, NodeId>,
    pub substituting: FxHashSet<NodeId>,
    /// What a node is expected to give, should it be deferred.
    pub steady_types: Types,
}

impl<'a> Specializer<'a> {
    pub fn new(graph: &'a Graph, request: &'a Request, context: &'a Context<'a>, steady_types: Types) -> Self {
        Self {
            graph,
            request,
            builder: Builder::planning(context, request.passes),
            memo: FxHashMap::default(),
            log: Vec::new(),
            merged: FxHashMap::default(),
            loops: vec![LoopInfo::default()],
            substitutes: FxHashMap::default(),
            substituting: FxHashSet::default(),
            steady_types,
        }
    }
}

#[derive(Default)]
pub(super) struct LoopInfo {
    pub node: NodeId,
    pub parent: Level,
    pub frame: Option<Frame>,
    pub assigned: Vec<Arc<Variable>>,
    /// The forward loop, if this is a backward one.
    pub mirrors: Option<Level>,
    pub recalled: Value,
    /// The forward loop's values that this one has recalled.
    pub recalls: FxHashMap<ValueId, ValueId>,
    /// The values that it records on its tape in each iteration, if a backward loop reads any.
    pub recorded: Option<Vec<Value>>,
    pub tape: Value,
    pub instruction: usize,
    pub iterations: Option<usize>,
}

impl Task {
    pub fn new(key: Key, place: Place, pending: Vec<(usize, NodeId, Place)>, inputs: usize) -> Self {
        Self {
            key,
            place,
            pending,
            inputs: vec![Entry::default(); inputs],
            guarded: false,
            alias: false,
            captures: None,
        }
    }
}
