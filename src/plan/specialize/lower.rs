//! Lowers one node whose inputs are lowered. Common subexpressions are merged here, and constants folded.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::state::{Entry, Specializer, Task};
use crate::context::Purpose;
use crate::error::{Error, Result};
use crate::graph::NodeId;
use crate::ir::{Action, Branch, Case, Origin, Phase, Place, Purity, StaticTensor, Value};
use crate::ops::{Op, Role};

impl Specializer<'_> {
    pub(super) fn lower(&mut self, mut task: Task) -> Result<Entry> {
        let (id, place) = (task.key.1, task.place);
        let node = self.graph.node(id);
        let inputs: SmallVec<[Value; 2]> = task.inputs.iter().map(|input| input.value.clone()).collect();
        let branches = node.role() == Some(Role::Case) && !task.alias && inputs.len() >= 2;
        let certain = if branches { 1 } else { inputs.len() };
        // Collect the inputs' effect tokens in the order of the walk, which visits input 0 last when it has control
        // dependencies.
        let (last, earlier) = task.inputs[..certain]
            .split_at(certain.min(usize::from(task.alias || node.role() == Some(Role::Identity))));
        let mut tokens: SmallVec<[Value; 2]> =
            earlier.iter().chain(last).map(|input| input.token.clone()).filter(|token| *token != Value::Nil).collect();
        if node.options().flag("unevaluated") {
            tokens.clear();
        }
        let (first, origin) = (self.builder.instructions.len(), Arc::new(Origin { node: id, inputs }));
        let inputs = &origin.inputs[..];
        (self.builder.place, self.builder.origin) = (place, origin.clone());
        if place.phase != Phase::Lazy && !tokens.is_empty() {
            self.builder.join(std::mem::take(&mut tokens));
        }
        // For a loop or a conditional, only its final instruction counts as this node's own effect.
        let (value, first) = match (node.op, task.captures.take()) {
            _ if task.alias => (inputs[0].clone(), first),
            (_, Some(captures)) => (self.lower_loop(&task, &captures)?, self.builder.instructions.len() - 1),
            _ if branches => (self.lower_case(&task)?, self.builder.instructions.len() - 1),
            (Some(op), _) if op.role == Role::Assigns && self.is_replayed(node.frame, place) => {
                (inputs.first().cloned().unwrap_or_default(), first)
            }
            (Some(op), _) if !matches!(op.role, Role::RunsInRuby | Role::Prints) => (self.lower_op(op, &origin), first),
            _ => (self.lower_for_ruby(id, inputs), first),
        };
        (self.builder.place, self.builder.origin) = (place, origin.clone());
        if self.request.observe || node.options().flag("observed") {
            let shown = if node.role() == Some(Role::Loop) { 0 } else { certain.min(2) };
            self.call_back(Purpose::Observe, [&value].into_iter().chain(&inputs[..shown]).cloned().collect());
        }
        if place.phase == Phase::Lazy {
            let impure = self.builder.instructions[first..].iter().filter(|it| it.purity != Purity::Pure);
            tokens.extend(impure.map(|it| it.outputs[0].clone()));
        }
        tokens.dedup();
        let token = if tokens.len() > 1 { self.builder.join(tokens) } else { tokens.pop().unwrap_or_default() };
        let writes = node.options().variables().next().map_or(0, |(variable, _)| self.builder.track(variable).writes);
        Ok(Entry { value, token, writes })
    }

    fn lower_op(&mut self, op: Op, origin: &Arc<Origin>) -> Value {
        let (id, inputs) = (origin.node, &origin.inputs[..]);
        let attributes = &self.graph.node(id).attributes;
        for (variable, _) in attributes.options().variables() {
            let tracked = self.builder.track(variable);
            tracked.read |= op.role == Role::ReadsVariable;
            tracked.assigned |= op.role == Role::Assigns;
        }
        let key = (op.role == Role::Pure && self.request.passes.merge && !inputs.is_empty())
            .then(|| FxBuildHasher.hash_one((op.name, inputs)));
        let mut candidates = key.and_then(|key| self.merged.get(&key)).into_iter().flatten();
        let is_twin = |other: &Origin| {
            let node = self.graph.node(other.node);
            other.inputs[..] == *inputs
                && node.op.is_some_and(|it| it.name == op.name)
                && node.attributes == *attributes
        };
        if let Some((_, value)) = candidates.find(|(other, _)| is_twin(other)) {
            return value.clone();
        }
        let value =
            op.lower(&mut self.builder, inputs, attributes).unwrap_or_else(|reason| self.defer(op, id, inputs, reason));
        if let Some(key) = key {
            self.merged.entry(key).or_default().push((origin.clone(), value.clone()));
        }
        value
    }

    /// Leaves an op to be lowered when it runs: its shapes depend on data, or it fails, and may never be reached.
    fn defer(&mut self, op: Op, id: NodeId, inputs: &[Value], reason: Error) -> Value {
        let node = self.graph.node(id);
        let mut inputs: SmallVec<[Value; 2]> = inputs.into();
        for (position, (variable, declared)) in
            node.options().variables().enumerate().filter(|_| node.writes_variables())
        {
            // An optimizer turns integers into floats, and under Ruby's numerics they take whatever type keeps the value.
            let keeps_integers = op.role != Role::Optimizes && !self.builder.widens_integers();
            let declared = declared.filter(|dtype| dtype.is_float() || keeps_integers);
            let settled = declared.map(|dtype| self.builder.numerics().storage(dtype));
            let current = self.builder.track(variable).current.clone();
            self.builder.wrote(variable, current.filter(|current| Some(current.dtype) == settled));
            // Holding the old value would make the update copy it.
            if op.role == Role::Optimizes && position < inputs.len() {
                inputs[position] = Value::Nil;
            }
        }
        // Running the op is what checks a guess, so it must always run, even if only the guessed shape is used.
        let expected = self.steady_types.get(&id).filter(|_| self.builder.place == Place::default()).cloned();
        let is_pure = matches!(op.role, Role::Pure | Role::Identity) && expected.is_none();
        let purity = if is_pure { Purity::Pure } else { Purity::Acts };
        self.builder.push((op.name, purity), Action::Deferred(reason), inputs, &[expected]).remove(0)
    }

    fn lower_for_ruby(&mut self, id: NodeId, inputs: &[Value]) -> Value {
        let result = self.call_back(Purpose::Run, inputs.into());
        if self.graph.node(id).role() == Some(Role::Prints) {
            return inputs.first().cloned().unwrap_or_default();
        }
        for (variable, _) in self.graph.node(id).options().variables() {
            self.builder.wrote(variable, None);
        }
        self.builder.forget_variables();
        result
    }

    fn call_back(&mut self, purpose: Purpose, inputs: SmallVec<[Value; 2]>) -> Value {
        let name = if purpose == Purpose::Run { "ruby" } else { "observe" };
        self.builder.push((name, Purity::Acts), Action::Callback(purpose), inputs, &[None]).remove(0)
    }

    fn lower_case(&mut self, task: &Task) -> Result<Value> {
        let lazy = Place { phase: Phase::Lazy, ..task.place };
        self.builder.place = lazy;
        let values = self.with_one_integer_type(task.inputs[1..].iter().map(|input| input.value.clone()).collect())?;
        let branch = |(value, input): (Value, &Entry)| Branch {
            effects: self.join_at(lazy, smallvec![input.token.clone(), value.clone()]),
            value,
        };
        let branches: Vec<Branch> = values.into_iter().zip(&task.inputs[1..]).map(branch).collect();
        let type_of = |branch: &Branch| branch.value.as_static().map(StaticTensor::tensor_type);
        let output =
            type_of(&branches[0]).filter(|first| branches.iter().all(|it| type_of(it).as_ref() == Some(first)));
        let case = Case { branches, exclusive: self.graph.node(task.key.1).options().flag("exclusive") };
        self.builder.place = task.place;
        let predicates = smallvec![task.inputs[0].value.clone()];
        Ok(self.builder.push(("case", Purity::Acts), Action::Case(Box::new(case)), predicates, &[output]).remove(0))
    }

    /// One branch may have widened its integers and another not. The result's type would then depend on data.
    fn with_one_integer_type(&mut self, values: Vec<Value>) -> Result<Vec<Value>> {
        let types = values.iter().map(|value| value.as_static().map(|val| val.dtype).filter(|it| it.is_integer()));
        let shared = types.reduce(|a, b| a?.union(b?)).flatten().filter(|_| self.builder.widens_integers());
        let Some(dtype) = shared else { return Ok(values) };
        values.iter().filter_map(Value::as_static).map(|val| self.builder.narrowed(val, dtype)).collect()
    }
}
