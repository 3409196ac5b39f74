//! Prepares the weights of products and convolutions ahead of their use, as the back end wishes: a constant once for
//! all plans, and a loop-invariant value once for its loop.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::builder::ValueInfo;
use crate::constants::{Constant, Weight};
use crate::cpu::{self, Prepared};
use crate::ir::{Action, Instruction, PackedLayout, Phase, Place, Primitive, Purity, Value};
use crate::plan::Listing;

/// A loop of products with fewer rows reads its weights as quickly where they lie.
const FEWEST_ROWS_IN_A_LOOP: usize = 4;

/// Identifies a weight, whatever its form.
type Address = *const Weight;

/// What would be done with an instruction's weights.
struct Candidate {
    /// What they would be made from: a constant for each input that is prepared, with the position of that input.
    sources: Vec<(usize, Constant)>,
    prepared: Prepared,
}

impl Candidate {
    fn layout(&self, position: usize) -> Option<PackedLayout> {
        self.prepared.layouts[position - 1]
    }
}

/// The transposed matrices that are packed, and so can serve as tables too.
type Tables = FxHashMap<Address, (Constant, PackedLayout)>;

pub fn pack_weights(listing: &mut Listing) {
    let mut candidates = Vec::from_iter(listing.instructions.iter().map(|it| candidate(listing, it)));
    let mut tables = tables(&candidates);
    // Packing a weight that is also read unpacked would hold it twice.
    let needed = weights_needed_unpacked(listing, &candidates, &tables);
    tables.retain(|address, _| !needed.contains(address));
    for (candidate, instruction) in candidates.iter_mut().zip(&listing.instructions) {
        let own = instruction.inputs.get(1).and_then(|weights| address(listing.constant(weights)?));
        candidate.take_if(|_| own.is_some_and(|own| needed.contains(&own)));
    }

    let mut rewritten = Vec::with_capacity(listing.instructions.len());
    for (mut instruction, candidate) in std::mem::take(&mut listing.instructions).into_iter().zip(candidates) {
        if let Some(candidate) = candidate {
            prepare_constant(listing, &mut instruction, candidate);
        } else if let Some((packed, layout)) = packed_table(listing, &instruction, &tables) {
            replace_input(listing, &mut instruction, 0, packed);
            instruction.action = Action::Compute(Primitive::PackedGather(layout));
        } else {
            rewritten.extend(pack_outside_loop(listing, &mut instruction));
        }
        rewritten.push(instruction);
    }
    listing.instructions = rewritten;
}

fn address(constant: &Constant) -> Option<Address> {
    constant.weight().map(Arc::as_ptr)
}

/// Weights that were only widened stay narrow, if the back end can read them so.
fn candidate(listing: &Listing, instruction: &Instruction) -> Option<Candidate> {
    let primitive = instruction.primitive()?;
    let weights = listing.constant(instruction.inputs.get(1)?).filter(|constant| constant.weight().is_some())?;
    let mut choices = weights.before_widening().into_iter().chain([weights.clone()]);
    let (prepared, weights) = choices.find_map(|it| Some((cpu::prepare_weights(primitive, it.dtype())?, it)))?;
    let mut candidate = Candidate { sources: vec![(1, weights)], prepared };
    // Scales and zero points may be packed too.
    for position in 2..=3 {
        if candidate.layout(position).is_some() {
            candidate.sources.push((position, listing.constant(&instruction.inputs[position])?.clone()));
        }
    }
    Some(candidate)
}

fn tables(candidates: &[Option<Candidate>]) -> Tables {
    let mut tables = Tables::default();
    for candidate in candidates.iter().flatten() {
        for (position, constant) in &candidate.sources {
            let layout = candidate.layout(*position).filter(|layout| layout.transposed);
            tables.extend(address(constant).zip(layout).map(|(address, layout)| (address, (constant.clone(), layout))));
        }
    }
    tables
}

/// If the instruction looks up rows of one of the tables: that table, packed.
fn packed_table(listing: &Listing, instruction: &Instruction, tables: &Tables) -> Option<(Constant, PackedLayout)> {
    let Primitive::Gather { axis: 0 } = instruction.primitive()? else { return None };
    let source = listing.constant(&instruction.inputs[0])?;
    let (table, layout) = tables.get(&address(source)?)?;
    let has_its_rows = source == table && instruction.inputs[0].as_static()?.shape[0] == layout.columns;
    has_its_rows.then(|| (table.packed(*layout), *layout))
}

fn weights_needed_unpacked(listing: &Listing, candidates: &[Option<Candidate>], tables: &Tables) -> FxHashSet<Address> {
    let mut needed = FxHashSet::default();
    for (instruction, candidate) in listing.instructions.iter().zip(candidates) {
        let read_packed: SmallVec<[usize; 3]> = match candidate {
            Some(candidate) => candidate.sources.iter().map(|&(position, _)| position).collect(),
            None => packed_table(listing, instruction, tables).map(|_| 0).into_iter().collect(),
        };
        instruction.for_each_use(&mut |id| {
            let is_packed = || read_packed.iter().any(|&position| instruction.inputs[position].id() == Some(id));
            needed.extend(listing.values[id as usize].constant.as_ref().filter(|_| !is_packed()).and_then(address));
        });
    }
    needed
}

fn replace_input(listing: &mut Listing, instruction: &mut Instruction, position: usize, constant: Constant) {
    let shape = instruction.inputs[position].as_static().expect("a constant is static").shape.clone();
    instruction.inputs[position] = listing.add_value(constant.into(), &shape);
}

fn prepare_constant(listing: &mut Listing, instruction: &mut Instruction, Candidate { sources, prepared }: Candidate) {
    for ((position, constant), layout) in sources.into_iter().zip(prepared.layouts.into_iter().flatten()) {
        replace_input(listing, instruction, position, constant.packed(layout));
    }
    instruction.action = Action::Compute(prepared.primitive);
}

/// If the weights of a product are loop-invariant, gives the instruction that packs them, hoisted out of the loop.
fn pack_outside_loop(listing: &mut Listing, instruction: &mut Instruction) -> Option<Instruction> {
    let weights = instruction.inputs.get(1)?.as_static()?.clone();
    let ValueInfo { storage, level, .. } = listing.values[weights.id as usize];
    if level >= instruction.place.level {
        return None;
    }
    let primitive = cpu::prepare_weights(instruction.primitive()?, weights.dtype)?.primitive;
    let Primitive::PackedMatMul { product, layout, .. } = primitive else { return None };
    if product.m < FEWEST_ROWS_IN_A_LOOP {
        return None;
    }
    let packed = listing.add_value(ValueInfo { storage, constant: None, producer: None, level }, &weights.shape);
    instruction.inputs[1] = packed.clone();
    instruction.action = Action::Compute(primitive);
    Some(Instruction {
        name: "pack",
        action: Action::Compute(Primitive::Pack(layout)),
        inputs: smallvec![Value::from(weights)],
        outputs: smallvec![packed],
        purity: Purity::Pure,
        place: Place { level, phase: Phase::Lazy },
        origin: instruction.origin.clone(),
        fused: Vec::new(),
    })
}
