//! Lowers one node whose inputs are lowered. Common subexpressions are merged here, and constants folded.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::specialize::{Entry, Specializer, Task};
use super::steps::{HOST, OBSERVE};
use crate::context::{Context, Datum, Purpose};
use crate::error::Result;
use crate::graph::NodeId;
use crate::ir::{Action, Branch, Case, DynamicFn, Origin, Phase, Place, Purity, Value};
use crate::ops::{Op, Role, choose_branch, conform};
use crate::{error, ir};

impl Specializer<'_> {
    pub(super) fn lower(&mut self, mut task: Task) -> Result<Entry> {
        let (id, place) = (task.key.1, task.place);
        let node = self.graph.node(id);
        let inputs: Vec<Value> = task.inputs.iter().map(|input| input.value.clone()).collect();
        let branches = node.role() == Some(Role::Case) && !task.alias && inputs.len() >= 2;
        let certain = if branches { 1 } else { inputs.len() };
        // In the order of the walk, which came to input 0 last if something had to precede it.
        let (last, earlier) = task.inputs[..certain]
            .split_at(certain.min(usize::from(task.alias || node.role() == Some(Role::Identity))));
        let mut tokens: SmallVec<[Value; 2]> =
            earlier.iter().chain(last).map(|input| input.token.clone()).filter(|token| *token != Value::Nil).collect();
        if node.attributes.flag("unevaluated") {
            tokens.clear();
        }
        let (first, origin) = (self.builder.instructions.len(), Arc::new(Origin { node: id, inputs }));
        let inputs = &origin.inputs[..];
        (self.builder.place, self.builder.origin) = (place, origin.clone());
        if place.phase != Phase::Lazy && !tokens.is_empty() {
            self.builder.join(std::mem::take(&mut tokens));
        }
        // Only what a branch or a loop ends in counts among this node's own effects.
        let (value, first) = match (node.op, task.captures.take()) {
            _ if task.alias => (inputs[0].clone(), first),
            (_, Some(captures)) => (self.lower_loop(&task, &captures)?, self.builder.instructions.len() - 1),
            _ if branches => (self.lower_case(&task), self.builder.instructions.len() - 1),
            (Some(op), _) if !matches!(op.role, Role::UsesFile | Role::Prints) => {
                (self.lower_op(op, id, inputs), first)
            }
            _ => (self.lower_for_host(id, inputs), first),
        };
        (self.builder.place, self.builder.origin) = (place, origin.clone());
        if self.request.observe || node.attributes.flag("observed") {
            let shown = if node.role() == Some(Role::Loop) { 0 } else { certain.min(2) };
            self.call_host(
                OBSERVE,
                Purpose::Observe,
                id,
                [&value].into_iter().chain(&inputs[..shown]).cloned().collect(),
            );
        }
        if place.phase == Phase::Lazy {
            let impure = self.builder.instructions[first..].iter().filter(|it| it.purity != Purity::Pure);
            tokens.extend(impure.map(|it| it.outputs[0].clone()));
        }
        tokens.dedup();
        let token = if tokens.len() > 1 { self.builder.join(tokens) } else { tokens.pop().unwrap_or_default() };
        let writes = node.attributes.variables().next().map_or(0, |(variable, _)| self.builder.track(variable).writes);
        Ok(Entry { value, token, writes })
    }

    fn lower_op(&mut self, op: Op, id: NodeId, inputs: &[Value]) -> Value {
        let attributes = &self.graph.node(id).attributes;
        for (variable, _) in attributes.variables() {
            let tracked = self.builder.track(variable);
            tracked.read |= op.role == Role::ReadsVariable;
            tracked.assigned |= op.role == Role::Assigns;
        }
        let key = (op.role == Role::Pure && self.request.passes.merge && !inputs.is_empty())
            .then(|| (op.name, inputs.to_vec()));
        let mut twins = key.as_ref().and_then(|key| self.merged.get(key)).into_iter().flatten();
        if let Some((_, value)) = twins.find(|(twin, _)| self.graph.node(*twin).attributes == *attributes) {
            return value.clone();
        }
        let value = op.lower(&mut self.builder, inputs, attributes).unwrap_or_else(|_| self.defer(op, id, inputs));
        if let Some(key) = key {
            self.merged.entry(key).or_default().push((id, value.clone()));
        }
        value
    }

    /// Leaves an op to be lowered when it runs: its shapes depend on data, or it fails, and may never be reached.
    fn defer(&mut self, op: Op, id: NodeId, inputs: &[Value]) -> Value {
        let node = self.graph.node(id).clone();
        let mut inputs: SmallVec<[Value; 2]> = inputs.into();
        for (position, (variable, declared)) in
            node.attributes.variables().enumerate().filter(|_| node.writes_variables())
        {
            // An optimizer turns integers into floats.
            let declared = declared.filter(|dtype| dtype.is_float() || op.role != Role::Optimizes);
            let settled = declared.map(|dtype| self.builder.numerics().storage(dtype));
            let current = self.builder.track(variable).current.clone();
            self.builder.wrote(variable, current.filter(|current| Some(current.dtype) == settled));
            // Holding the old value would make the update copy it.
            if op.role == Role::Optimizes && position < inputs.len() {
                inputs[position] = Value::Nil;
            }
        }
        let purity = if matches!(op.role, Role::Pure | Role::Identity) { Purity::Pure } else { Purity::Acts };
        let run: DynamicFn = Box::new(move |inputs, context| op.run(inputs, &node.attributes, context));
        self.builder.push((op.name, purity, 0), Action::Dynamic(run), inputs, &[None]).remove(0)
    }

    fn lower_for_host(&mut self, id: NodeId, inputs: &[Value]) -> Value {
        let result = self.call_host(HOST, Purpose::Run, id, inputs.into());
        if self.graph.node(id).role() == Some(Role::Prints) {
            return inputs.first().cloned().unwrap_or_default();
        }
        self.builder.forget_variables();
        result
    }

    fn call_host(&mut self, name: &'static str, purpose: Purpose, id: NodeId, inputs: SmallVec<[Value; 2]>) -> Value {
        let declared = self.graph.node(id).attributes.declared();
        let run: DynamicFn = Box::new(move |inputs, context| {
            let host = context.host.ok_or_else(|| error!(Execution, "there is no host to run it"))?;
            conformed(host.call(purpose, id, inputs)?, declared, context)
        });
        self.builder.push((name, Purity::Acts, 0), Action::Dynamic(run), inputs, &[None]).remove(0)
    }

    fn lower_case(&mut self, task: &Task) -> Value {
        let lazy = Place { phase: Phase::Lazy, ..task.place };
        let branch = |Entry { value, token, .. }: &Entry| Branch {
            value: value.clone(),
            effects: self.join_at(lazy, smallvec![token.clone(), value.clone()]),
        };
        let branches: Vec<Branch> = task.inputs[1..].iter().map(branch).collect();
        let type_of = |branch: &Branch| branch.value.as_static().map(ir::Val::tensor_type);
        let output =
            type_of(&branches[0]).filter(|first| branches.iter().all(|it| type_of(it).as_ref() == Some(first)));
        let (count, exclusive) = (branches.len() - 1, self.graph.node(task.key.1).attributes.flag("exclusive"));
        let case = Case { branches, choose: Box::new(move |predicates| choose_branch(predicates, count, exclusive)) };
        self.builder.place = task.place;
        let predicates = smallvec![task.inputs[0].value.clone()];
        self.builder.push(("case", Purity::Acts, 100), Action::Case(Box::new(case)), predicates, &[output]).remove(0)
    }
}

fn conformed(datum: Datum, declared: Option<crate::tensor::DType>, context: &Context) -> Result<Datum> {
    Ok(match datum {
        Datum::Nil => Datum::Nil,
        Datum::Tensor(tensor) => Datum::Tensor(conform(&tensor, declared, context.numerics)?),
        // One declared type cannot suit several outputs, so only floats follow it.
        Datum::Tuple(items) => {
            let is_float = |item: &Datum| matches!(item, Datum::Tensor(tensor) if tensor.dtype().is_float());
            let item = |item: &Datum| conformed(item.clone(), declared.filter(|_| is_float(item)), context);
            Datum::Tuple(items.iter().map(item).collect::<Result<_>>()?)
        }
    })
}
