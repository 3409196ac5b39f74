//! Walks the graph in TensorStream's order (fetches left to right, inputs depth first, each node once) and lowers it.
//!
//! A node that is first met in a branch is lazy: it runs only if something that runs needs it. Values carry that need
//! for data. For side effects each lazy node has a token, a value that stands for the effects that it waits for.

use smallvec::{SmallVec, smallvec};

use super::state::{Entry, Key, Specializer, Task};
use crate::ensure;
use crate::error::Result;
use crate::graph::NodeId;
use crate::ir::{Phase, Place, Value, choose_branch};
use crate::ops::{Role, pinned_errors};
use crate::plan::Feed;
use crate::tensor::{Bool, Tensor};

/// Stands in `Entry::writes` for a variable that was fed, and so must never be read again.
const FED: usize = usize::MAX;

impl Specializer<'_> {
    pub fn feed(&mut self, node: NodeId, feed: &Feed) -> Result<Value> {
        let (value, slot) = match feed {
            Feed::Tensor(tensor_type) => (self.builder.declare(Some(tensor_type), 0), true),
            Feed::Growing { .. } => (self.builder.declare(None, 0), true),
            &Feed::Flag { value, rank } => {
                let flag = Tensor::from_slice(&[1][..rank], &[Bool::from(value)])?;
                (self.builder.constant(flag).into(), false)
            }
            Feed::Node(other) => {
                self.graph.check(*other)?;
                self.substitutes.insert(node, *other);
                return Ok(Value::Nil);
            }
        };
        self.memo.insert((0, node), Entry { value: value.clone(), writes: FED, ..Entry::default() });
        Ok(if slot { value } else { Value::Nil })
    }

    /// Lowers a node and all that it needs, at a place that is not lazy.
    pub fn visit(&mut self, root: NodeId, place: Place) -> Result<Value> {
        let mut stack = vec![Task::new((0, root), place, vec![(0, root, place)], 1)];
        loop {
            let task = stack.last_mut().expect("the root's task is the last to end");
            let Some(&(position, node, place)) = task.pending.last() else {
                let task = stack.pop().expect("there is a task");
                if stack.is_empty() {
                    return Ok(task.inputs[0].value.clone());
                }
                let key = task.key;
                self.substituting.remove(&key.1);
                let entry = self.lower(task).map_err(|error| error.at_node(key.1))?;
                self.remember(key, entry);
                continue;
            };
            let key = self.key(node, place.level);
            match self.memo.get(&key).cloned() {
                Some(entry) => {
                    task.pending.pop();
                    let is_root = stack.len() == 1;
                    let task = stack.last_mut().expect("there is a task");
                    task.inputs[position] =
                        self.receive(entry, (position, node, place), task).map_err(|error| error.at_node(node))?;
                    if !is_root && position == 0 {
                        self.choose_branches(task);
                    }
                }
                None => {
                    let guards =
                        position == 0 && stack.len() > 1 && self.is_control_dependency(stack[stack.len() - 1].key.1);
                    stack
                        .push(Task { guarded: guards, ..self.start(key, place).map_err(|error| error.at_node(node))? });
                }
            }
        }
    }

    pub fn remember(&mut self, key: Key, entry: Entry) {
        self.memo.insert(key, entry);
        self.log.push(key);
    }

    pub fn join_at(&mut self, place: Place, values: SmallVec<[Value; 2]>) -> Value {
        self.builder.place = place;
        self.builder.join(values)
    }

    fn is_control_dependency(&self, node: NodeId) -> bool {
        let node = self.graph.node(node);
        node.role() == Some(Role::Identity) && node.inputs.len() > 1
    }

    fn start(&mut self, key: Key, place: Place) -> Result<Task> {
        if let Some(&other) = self.substitutes.get(&key.1) {
            ensure!(self.substituting.insert(key.1), Value, "it is fed a tensor that is computed from it");
            return Ok(Task { alias: true, ..Task::new(key, place, vec![(0, other, place)], 1) });
        }
        let node = self.graph.node(key.1);
        if node.role() == Some(Role::Loop) {
            return self.start_loop(key, place);
        }
        let given = node.inputs.iter().enumerate().filter_map(|(position, input)| Some((position, (*input)?, place)));
        let pending = match node.role() {
            Some(Role::Case) => given.filter(|input| input.0 == 0).collect(),
            // Control dependencies come first.
            Some(Role::Identity) => {
                given.clone().take(1).chain(given.skip(1).collect::<Vec<_>>().into_iter().rev()).collect()
            }
            _ if node.options().flag("unevaluated") => given
                .rev()
                .map(|(position, input, _)| (position, input, Place { phase: Phase::Lazy, ..place }))
                .collect(),
            _ => given.rev().collect(),
        };
        Ok(Task::new(key, place, pending, node.inputs.len()))
    }

    /// Once a `case` has its predicates: visits the one branch that they choose, or else all of them, lazily.
    fn choose_branches(&mut self, task: &mut Task) {
        let node = self.graph.node(task.key.1);
        if node.role() != Some(Role::Case) || task.alias || node.inputs.len() < 2 {
            return;
        }
        let known = self.builder.runtime_value_of(&task.inputs[0].value);
        match known
            .and_then(|known| choose_branch(&known, node.inputs.len() - 2, node.options().flag("exclusive")).ok())
        {
            Some(branch) => {
                task.alias = true;
                task.inputs[1] = std::mem::take(&mut task.inputs[0]);
                task.pending.extend(node.inputs[1 + branch].map(|input| (0, input, task.place)));
            }
            None => {
                let lazy = Place { phase: Phase::Lazy, ..task.place };
                let branches = node.inputs.iter().enumerate().skip(1).rev();
                task.pending.extend(branches.filter_map(|(position, input)| Some((position, (*input)?, lazy))));
            }
        }
    }

    /// An input, as the task that asked for it sees it.
    fn receive(
        &mut self,
        mut entry: Entry,
        (position, id, place): (usize, NodeId, Place),
        task: &Task,
    ) -> Result<Entry> {
        if task.guarded && !self.is_updated_by(task, position) && self.must_read_again(id, &entry, place) {
            entry = self.lower(Task::new((0, id), place, Vec::new(), 0))?;
        }
        entry.value = self.reachable(&entry.value, place)?;
        // Effects outside this level ran before its loop started.
        let mut here = false;
        entry.token.for_each_id(&mut |token| here = self.builder.values[token as usize].level == place.level);
        let token = std::mem::take(&mut entry.token);
        if here && place.phase == Phase::Lazy {
            entry.token = token;
        } else if here {
            self.join_at(place, smallvec![token]);
        }
        Ok(entry)
    }

    fn is_updated_by(&self, task: &Task, position: usize) -> bool {
        let node = self.graph.node(task.key.1);
        node.role() == Some(Role::Optimizes) && position < node.options().variables().count()
    }

    /// Whether a guarded op needs a read of its own, as the variable may have been written since this one.
    fn must_read_again(&mut self, id: NodeId, read: &Entry, place: Place) -> bool {
        let node = self.graph.node(id);
        let variable = node.options().variables().next().filter(|_| node.role() == Some(Role::ReadsVariable));
        let Some((variable, _)) = variable.filter(|_| read.writes != FED) else { return false };
        let tracked = self.builder.track(variable);
        // Lazy nodes need not run in the order in which they were lowered, and a Ruby callback may assign any variable.
        let doubtful = tracked.writes > 0 && (place.phase == Phase::Lazy || tracked.unknown);
        (tracked.writes > read.writes || doubtful) && !pinned_errors::keeps_stale_reads()
    }
}
