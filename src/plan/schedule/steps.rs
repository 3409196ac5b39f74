//! Makes a step of each instruction, and lists those that always run.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::buffers::Assignment;
use super::step::{Lists, Output, Step};
use super::{Code, scalar_loop};
use crate::error::Result;
use crate::graph::{Graph, Node};
use crate::ir::{Action, Instruction, Phase, Primitive, StaticTensor, Value};
use crate::plan::Listing;

/// Moves the listing's instructions into steps. Also gives, for each level, the steps that always run.
pub fn schedule(
    graph: &Graph,
    listing: &mut Listing,
    assignment: &Assignment,
    fuse: bool,
) -> Result<(Vec<Step>, Vec<Lists>)> {
    let (producers, values) = (listing.producers(), &listing.values);
    let instructions = std::mem::take(&mut listing.instructions);
    let (mut steps, mut lists) =
        (Vec::<Step>::with_capacity(instructions.len()), vec![Lists::default(); listing.levels]);
    let mut deferred_nodes = FxHashMap::default();
    for (position, instruction) in instructions.into_iter().enumerate() {
        let lazy_producers = |of: &mut dyn Iterator<Item = &Value>| {
            let mut found = Vec::new();
            of.for_each(|value| value.for_each_id(&mut |id| found.extend(producers[id as usize])));
            found.retain(|&step| steps[step as usize].instruction.place.phase == Phase::Lazy);
            found.into_boxed_slice()
        };
        let output = |val: &StaticTensor| Output {
            slot: assignment.slots[val.id as usize],
            dtype: val.dtype,
            count: val.count(),
        };
        let (mut code, cycles) = Code::bind(&instruction, graph)?;
        if let Code::Deferred(node) = &mut code {
            share_equal_node(node, &mut deferred_nodes);
        }
        let mut step = Step {
            code,
            cycles,
            inputs: instruction
                .inputs
                .iter()
                .filter_map(Value::as_static)
                .map(|val| assignment.slots[val.id as usize])
                .collect(),
            outputs: instruction.outputs.iter().filter_map(Value::as_static).map(output).collect(),
            needs: lazy_producers(&mut instruction.inputs.iter()),
            release: assignment.releases[position].as_slice().into(),
            branches: Box::default(),
            swaps: Box::default(),
            scalar_loop: None,
            streams_weights: streams_weights(&instruction),
            instruction: Box::new(instruction),
        };
        match &step.instruction.action {
            Action::Case(case) => {
                step.branches = lazy_producers(&mut case.branches.iter().map(|branch| &branch.effects))
            }
            Action::Loop(it) => {
                let id_of = |value: &Value| value.as_static().map(|val| val.id as usize);
                let swaps = |(result, variable): (&Value, &Value)| {
                    let own = |&id: &usize| values[id].level == it.level && producers[id].is_some();
                    let once = it.results.iter().filter(|other| id_of(other) == id_of(result)).count() == 1;
                    id_of(result).filter(own).is_some() && id_of(variable).is_some() && once
                };
                step.swaps = it.results.iter().zip(&it.variables).map(swaps).collect();
                let compiled = || scalar_loop::compile(it, &lists[it.level as usize], &steps);
                step.scalar_loop = fuse.then(compiled).flatten().map(Box::new);
            }
            _ => {}
        }
        let idle = matches!(step.instruction.action, Action::Join) && step.needs.is_empty() && step.release.is_empty();
        let list = &mut lists[step.instruction.place.level as usize];
        match step.instruction.place.phase {
            Phase::Condition if !idle => list.condition.push(position as u32),
            Phase::Body if !idle => list.body.push(position as u32),
            _ => {}
        }
        steps.push(step);
    }
    Ok((steps, lists))
}

/// Deferred steps that have the same node share their lowerings. `latest` has the last node of each op.
fn share_equal_node(node: &mut Arc<Node>, latest: &mut FxHashMap<&'static str, Arc<Node>>) {
    let op = node.op.expect("only an op is deferred").name;
    match latest.get(op) {
        Some(earlier) if earlier.attributes == node.attributes => *node = earlier.clone(),
        _ => drop(latest.insert(op, node.clone())),
    }
}

fn streams_weights(instruction: &Instruction) -> bool {
    let rows = match instruction.primitive() {
        Some(Primitive::PackedMatMul { product, .. }) => product.m,
        Some(Primitive::QuantizedMatMul(it)) => it.product.m,
        Some(Primitive::BlockMatMul(it)) => it.m,
        _ => return false,
    };
    rows == 1 && instruction.place.level == 0
}
