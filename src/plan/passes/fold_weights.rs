//! Constant folding for weights: a transpose, a cast or a scaling of one becomes a weight itself.
//!
//! Nothing is computed here. A folded weight is a recipe, which runs once, when the first plan holds its result.

use crate::constants::{Constant, Recipe};
use crate::context::Numerics;
use crate::cpu;
use crate::graph::NodeId;
use crate::ir::{Action, Instruction, Primitive, Value};
use crate::plan::Listing;
use crate::tensor::DType;

/// `is_constant` tells whether a node depends on constants alone.
pub fn fold_weights(listing: &mut Listing, numerics: Numerics, is_constant: impl Fn(NodeId) -> bool) {
    let mut folded = vec![false; listing.instructions.len()];
    for (position, folded) in folded.iter_mut().enumerate() {
        let instruction = &listing.instructions[position];
        let Some(recipe) = recipe(instruction, listing, numerics) else { continue };
        // A slice by the length of a feed would give each plan a copy of its own.
        let is_same_in_all_plans = is_constant(instruction.origin.node) || only_converts(&recipe);
        if is_same_in_all_plans && let Some(id) = instruction.outputs[0].id() {
            let constant = fold(recipe);
            *folded = constant.is_some();
            listing.values[id as usize].constant = constant;
        }
    }
    unfold_what_no_kernel_reads(listing, &mut folded);
    listing.remove(&folded);
}

fn recipe(instruction: &Instruction, listing: &Listing, numerics: Numerics) -> Option<Recipe> {
    let primitive = instruction.primitive()?;
    let inputs = instruction.inputs.iter().map(|input| listing.constant(input));
    if !inputs.clone().all(|input| input.is_some()) {
        return None;
    }
    let [input_types, outputs] = instruction.types();
    let [output] = outputs.try_into().ok()?;
    let recipe = Recipe {
        primitive: primitive.clone(),
        inputs: inputs.flatten().cloned().collect(),
        input_types,
        output,
        numerics,
    };
    (is_quick_and_safe(&recipe) && !grows(&recipe)).then_some(recipe)
}

/// Planning cannot be interrupted, and a failure belongs to the run, which may never take that branch.
fn is_quick_and_safe(recipe: &Recipe) -> bool {
    match &recipe.primitive {
        _ if recipe.output.dtype == DType::Text => false,
        Primitive::Map(function) => !function.checked,
        Primitive::Copy(_) | Primitive::Concat { .. } | Primitive::Reduce { .. } => true,
        Primitive::Gather { axis } => {
            let size = recipe.input_types[0].shape[*axis];
            recipe.inputs[1].as_plain().is_some_and(|indices| cpu::check_positions(indices.slice(), size).is_ok())
        }
        _ => false,
    }
}

/// Whether the result has more elements than its distinct inputs. A broadcast is cheaper to run than to keep.
fn grows(recipe: &Recipe) -> bool {
    let inputs = &recipe.inputs;
    let is_repeated = |at: usize| inputs[at].weight().is_some() && inputs[..at].contains(&inputs[at]);
    let distinct = (0..inputs.len()).filter(|&at| !is_repeated(at));
    recipe.output.count() > distinct.map(|at| inputs[at].count()).sum()
}

/// Whether it is a cast or a transpose, such as an op makes of its own operand.
fn only_converts(recipe: &Recipe) -> bool {
    matches!(&recipe.inputs[..], [input] if input.count() == recipe.output.count())
}

fn fold(recipe: Recipe) -> Option<Constant> {
    if let Primitive::Copy(region) = &recipe.primitive
        && let Some(permuted) = recipe.inputs[0].permuted(region)
    {
        return Some(permuted);
    }
    recipe.into_constant()
}

/// What is only fetched or assigned, as an initial value is, usually runs once. Folding it would keep it for good.
fn unfold_what_no_kernel_reads(listing: &mut Listing, folded: &mut [bool]) {
    let mut is_read = vec![false; listing.values.len()];
    for (instruction, folded) in listing.instructions.iter().zip(folded).rev() {
        let mut is_reader = !matches!(instruction.action, Action::Join | Action::Effect(_) | Action::Callback(_));
        if *folded && let Some(id) = instruction.outputs.first().and_then(Value::id) {
            let info = &mut listing.values[id as usize];
            is_reader = is_read[id as usize];
            *folded = is_reader;
            if is_reader {
                info.producer = None;
            } else {
                info.constant = None;
            }
        }
        if is_reader {
            instruction.for_each_use(&mut |id| is_read[id as usize] = true);
        }
    }
}
