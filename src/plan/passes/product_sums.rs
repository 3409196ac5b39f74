//! Turns a sum of products over a loop's iterations, as the gradient of its weights is, into one deep product.

use crate::cpu::PendingProducts;
use crate::ir::geometry::Product;
use crate::ir::{Action, Instruction, Loop, Phase, Place, Primitive, ProductSum, ScalarOp, StaticTensor, Value};
use crate::plan::Listing;

/// With a smaller total, adding each product costs less than queueing its operands.
const SMALLEST: usize = 1024;

pub fn gather_product_sums(listing: &mut Listing) {
    if listing.levels == 1 {
        return;
    }
    let (users, producers, instructions) = (listing.users(), listing.producers(), &mut listing.instructions);
    let mut dropped = vec![false; instructions.len()];
    for position in 0..instructions.len() {
        let Action::Loop(it) = &instructions[position].action else { continue };
        let only_user = |val: &StaticTensor| {
            Some(*users[val.id as usize].first().filter(|_| users[val.id as usize].len() == 1)? as usize)
        };
        let found = |variable: usize| {
            let (total, result) = (it.variables[variable].as_static()?, it.results[variable].as_static()?);
            let add = only_user(total).filter(|&add| producers[result.id as usize] == Some(add as u32))?;
            let term = other_term(&instructions[add], total).filter(|term| only_user(term).is_some())?;
            let multiply = producers[term.id as usize]? as usize;
            let product = summed_product(it, &instructions[multiply]).filter(|_| term.count() == total.count())?;
            // The result has two users: the join that forces the body's results, and the loop itself.
            let [join, user] = users[result.id as usize][..] else { return None };
            let is_carried = user as usize == position && matches!(instructions[join as usize].action, Action::Join);
            let [a, b] = [0, 1].map(|side| instructions[multiply].inputs[side].clone());
            is_carried.then_some((ProductSum { variable, product, a, b }, [add, multiply, join as usize], result.id))
        };
        for (sum, [add, multiply, join], result) in Vec::from_iter((0..it.variables.len()).filter_map(found)) {
            (dropped[add], dropped[multiply]) = (true, true);
            instructions[join].inputs.retain(|input| input.id() != Some(result));
            instructions[join].inputs.extend([sum.a.clone(), sum.b.clone()]);
            let Action::Loop(it) = &mut instructions[position].action else { unreachable!("it was a loop") };
            it.results[sum.variable] = it.variables[sum.variable].clone();
            it.product_sums.push(sum);
        }
    }
    listing.remove(&dropped);
}

/// What an instruction adds to `total`.
fn other_term<'a>(instruction: &'a Instruction, total: &StaticTensor) -> Option<&'a StaticTensor> {
    let Primitive::Map(function) = instruction.primitive()? else { return None };
    let term = instruction.inputs.iter().filter_map(Value::as_static).find(|term| term.id != total.id);
    term.filter(|_| function.op == ScalarOp::Add && function.result.is_float() && total.count() >= SMALLEST)
}

/// The product that every iteration computes here, if its operands are stacks of rows.
fn summed_product(it: &Loop, instruction: &Instruction) -> Option<Product> {
    let &Primitive::MatMul { product, batch: 1, .. } = instruction.primitive()? else { return None };
    let always = instruction.place == Place { level: it.level, phase: Phase::Body };
    (always && PendingProducts::suits(&product)).then_some(product)
}
