//! Lets a product with packed weights add its results into a residual, in place, and apply the relu that may follow.
//!
//! Nothing may read the residual afterwards. So this pass comes late, when no other will move a reader later.

use rustc_hash::FxHashSet;

use super::lifetimes::Lifetimes;
use crate::ir::{
    Access, Action, Activation, Expression, Instruction, Operand, Phase, Primitive, QuantizedProduct, ScalarOp,
    StaticTensor, Value, ValueId,
};
use crate::plan::Listing;
use crate::tensor::memory;

/// A sum of two tensors of one size.
struct Sum<'a> {
    terms: [&'a StaticTensor; 2],
    relu: bool,
}

/// A product that can take the place of a sum.
struct Found {
    position: usize,
    primitive: Primitive,
    residual: StaticTensor,
    relu: bool,
}

pub fn absorb_residuals(listing: &mut Listing) {
    let mut search = Search { lifetimes: Lifetimes::new(listing), overwritten: FxHashSet::default() };
    let mut moved = vec![false; listing.instructions.len()];
    for position in 0..moved.len() {
        let Some(found) = search.at(listing, position) else { continue };
        search.overwritten.insert(found.residual.id);
        moved[found.position] = true;
        listing.instructions.swap(found.position, position);

        let outputs = listing.instructions[found.position].outputs.clone();
        let product = &mut listing.instructions[position];
        (product.action, product.outputs) = (Action::Compute(found.primitive), outputs);
        product.inputs.push(found.residual.into());
        product.note_fused("add");
        product.fused.extend(found.relu.then_some("relu"));
    }
    listing.remove(&moved);
}

struct Search {
    lifetimes: Lifetimes,
    /// The residuals that were absorbed so far.
    overwritten: FxHashSet<ValueId>,
}

impl Search {
    fn at(&self, listing: &Listing, position: usize) -> Option<Found> {
        let instruction = &listing.instructions[position];
        let Sum { terms: [a, b], relu } = sum(listing, instruction)?;
        // Small buffers stay in their slots from run to run, which is quicker.
        if a.tensor_type().bytes() < memory::LARGE || instruction.place.phase != Phase::Body {
            return None;
        }
        [(a, b), (b, a)].into_iter().find_map(|(result, residual)| {
            let at = self.lifetimes.producer(result)?;
            let product = &listing.instructions[at];
            let is_gone = |id| id == residual.id || self.overwritten.contains(&id);
            let can_move = self.lifetimes.has_one_user(result)
                && product.place == instruction.place
                && !product.inputs.iter().filter_map(Value::id).any(is_gone);
            let primitive = accumulating(product.primitive()?, relu)?;
            (can_move && self.lifetimes.ends_at(listing, residual, position)).then(|| Found {
                position: at,
                primitive,
                residual: residual.clone(),
                relu,
            })
        })
    }
}

fn sum<'a>(listing: &Listing, instruction: &'a Instruction) -> Option<Sum<'a>> {
    let input = |at: usize| instruction.inputs[at].as_static();
    let (terms, relu) = match instruction.primitive()? {
        Primitive::Map(function) if function.op == ScalarOp::Add => ([input(0)?, input(1)?], false),
        Primitive::Fused(expression) => {
            let [a, b, floor] = clamped_sum(expression)?;
            listing.values[input(floor)?.id as usize].is_zero().then_some(([input(a)?, input(b)?], true))?
        }
        _ => return None,
    };
    let count = instruction.outputs[0].as_static()?.count();
    terms.iter().all(|term| term.count() == count).then_some(Sum { terms, relu })
}

/// If it is just `max(a + b, c)`: the positions of those inputs.
fn clamped_sum(Expression { inputs, terms, outputs, sums, .. }: &Expression) -> Option<[usize; 3]> {
    let [add, max] = &terms[..] else { return None };
    let (&[Operand::Input(a), Operand::Input(b)], &[Operand::Term(0), Operand::Input(c)]) =
        (&add.operands[..], &max.operands[..])
    else {
        return None;
    };
    let is_plain = (add.function.op, max.function.op) == (ScalarOp::Add, ScalarOp::Max)
        && [a, b].iter().all(|&at| inputs[at].1 == Access::Whole);
    (is_plain && outputs[..] == [1] && sums.is_empty()).then_some([a, b, c])
}

/// A tile of floats adds the residual before its epilogue, so that must have no scale.
fn accumulating(product: &Primitive, relu: bool) -> Option<Primitive> {
    let mut product = product.clone();
    let (accumulates, epilogue) = match &mut product {
        Primitive::PackedMatMul { accumulates, epilogue, .. } if !epilogue.scale => (accumulates, epilogue),
        Primitive::QuantizedMatMul(QuantizedProduct {
            accumulates,
            epilogue: Some(epilogue),
            requantization: None,
            ..
        }) => (accumulates, epilogue),
        _ => return None,
    };
    if *accumulates || epilogue.activation.is_some() {
        return None;
    }
    (*accumulates, epilogue.activation) = (true, relu.then_some(Activation::Relu));
    Some(product)
}
