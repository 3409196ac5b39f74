//! Prepares the weights of products and convolutions ahead of their use, as the back end wishes: a constant once for
//! all plans, and a loop-invariant value once for its loop.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use crate::builder::ValueInfo;
use crate::constants::{Constant, Recipe, Weight};
use crate::context::Numerics;
use crate::cpu::{self, Prepared, WeightPreparation};
use crate::ir::{Action, Instruction, PackedLayout, Phase, Place, Primitive, Purity, StaticTensor, Value};
use crate::plan::Listing;

/// A loop of products with fewer rows reads its weights as quickly where they lie.
const FEWEST_ROWS_IN_A_LOOP: usize = 4;

pub fn pack_weights(listing: &mut Listing, numerics: Numerics) {
    let needed_unpacked = weights_needed_unpacked(listing);
    let mut rewritten = Vec::with_capacity(listing.instructions.len());
    for mut instruction in std::mem::take(&mut listing.instructions) {
        if let Some((weights, prepared)) = preparation(&instruction) {
            match listing.values[weights.id as usize].constant.clone() {
                // Packing would hold it twice, as for an embedding table that also scores the output.
                Some(constant) if address(&constant).is_some_and(|it| needed_unpacked.contains(&it)) => {}
                Some(constant) => prepare_constant(listing, &mut instruction, &weights, constant, prepared, numerics),
                None => rewritten.extend(pack_outside_loop(listing, &mut instruction, &weights, prepared)),
            }
        }
        rewritten.push(instruction);
    }
    listing.instructions = rewritten;
}

/// An instruction's weights, and what the back end would do with them.
fn preparation(instruction: &Instruction) -> Option<(StaticTensor, Prepared)> {
    let weights = instruction.inputs.get(1)?.as_static()?;
    let prepared = cpu::prepare_weights(instruction.primitive()?, weights.dtype)?;
    Some((weights.clone(), prepared))
}

fn address(constant: &Constant) -> Option<*const Weight> {
    constant.weight().map(Arc::as_ptr)
}

fn weights_needed_unpacked(listing: &Listing) -> FxHashSet<*const Weight> {
    let mut needed = FxHashSet::default();
    for instruction in &listing.instructions {
        let prepared = preparation(instruction).map(|(weights, _)| weights.id);
        instruction.for_each_use(&mut |id| {
            let constant = listing.values[id as usize].constant.as_ref();
            needed.extend(constant.filter(|_| Some(id) != prepared).and_then(address));
        });
    }
    needed
}

fn prepare_constant(
    listing: &mut Listing,
    instruction: &mut Instruction,
    weights: &StaticTensor,
    constant: Constant,
    prepared: Prepared,
    numerics: Numerics,
) {
    match prepared.weights {
        WeightPreparation::Pack(layout) => {
            let Some(packed) = constant.packed(layout) else { return };
            instruction.inputs[1] = listing.add_value(packed.into(), weights);
        }
        WeightPreparation::Transform(primitive, output) => {
            let like = StaticTensor { shape: output.shape.clone(), ..weights.clone() };
            let input_types = vec![weights.tensor_type()];
            let recipe = Recipe { primitive, inputs: vec![constant], input_types, output, numerics };
            let Some(transformed) = recipe.into_constant() else { return };
            instruction.inputs.push(listing.add_value(transformed.into(), &like));
        }
    }
    instruction.action = Action::Compute(prepared.primitive);
}

/// If the weights of a product are loop-invariant, gives the instruction that packs them, hoisted out of the loop.
fn pack_outside_loop(
    listing: &mut Listing,
    instruction: &mut Instruction,
    weights: &StaticTensor,
    prepared: Prepared,
) -> Option<Instruction> {
    let Primitive::PackedMatMul { product, layout, .. } = prepared.primitive else { return None };
    let ValueInfo { storage, level, .. } = listing.values[weights.id as usize];
    if level >= instruction.place.level || product.m < FEWEST_ROWS_IN_A_LOOP {
        return None;
    }
    let packed = listing.add_value(ValueInfo { storage, constant: None, producer: None, level }, weights);
    instruction.inputs[1] = packed.clone();
    instruction.action = Action::Compute(prepared.primitive);
    Some(packing(instruction, layout, weights, packed, Place { level, phase: Phase::Lazy }))
}

fn packing(
    product: &Instruction,
    layout: PackedLayout,
    weights: &StaticTensor,
    packed: Value,
    place: Place,
) -> Instruction {
    Instruction {
        name: "pack",
        action: Action::Compute(Primitive::Pack(layout)),
        inputs: smallvec![weights.clone().into()],
        outputs: smallvec![packed],
        purity: Purity::Pure,
        place,
        origin: product.origin.clone(),
        fused: Vec::new(),
    }
}
