//! Lets an expression overwrite an operand that nothing reads afterwards, which saves fetching a second buffer.

use super::lifetimes::Lifetimes;
use super::members::expression_of;
use crate::cpu::elementwise::COSTLY;
use crate::ir::{Access, Action, Expression, Instruction, Phase, Primitive, StaticTensor, Value};
use crate::plan::Listing;

/// A smaller buffer is likely to be in the cache, and copying each block aside would cost more than it saves.
const FEWEST_BYTES: usize = 1 << 20;

pub fn work_in_place(listing: &mut Listing) {
    let lifetimes = Lifetimes::new(listing);
    for position in 0..listing.instructions.len() {
        let Some((input, expression)) = over_a_spent_input(listing, &lifetimes, position) else { continue };
        let instruction = &mut listing.instructions[position];
        let spent = instruction.inputs.swap_remove(input);
        instruction.inputs.push(spent);
        instruction.action = Action::Compute(Primitive::Fused(expression));
    }
}

fn over_a_spent_input(listing: &Listing, lifetimes: &Lifetimes, position: usize) -> Option<(usize, Expression)> {
    let instruction = Some(&listing.instructions[position]).filter(|it| it.place.phase == Phase::Body)?;
    let is_spent = |value: &StaticTensor| {
        value.count().saturating_mul(value.dtype.width()) >= FEWEST_BYTES && lifetimes.ends_at(listing, value, position)
    };
    let mut spent = operands(instruction).enumerate().filter(|(_, value)| is_spent(value));
    spent.find_map(|(input, _)| Some((input, overwriting(instruction, input)?)))
}

/// The instruction's expression, in place of one of its inputs, if that is just like its first output.
fn overwriting(instruction: &Instruction, input: usize) -> Option<Expression> {
    let expression = expression_of(instruction).filter(|it| !it.outputs.is_empty() && is_worthwhile(it))?;
    let (value, output) = (instruction.inputs[input].as_static()?, instruction.outputs[0].as_static()?);
    let is_given_once = operands(instruction).filter(|other| other.id == value.id).count() == 1;
    let is_alike = expression.inputs[input] == (output.dtype, Access::Whole);
    (is_given_once && is_alike).then(|| expression.overwriting(input))
}

/// Costly functions hide the wait for memory behind their own work, and only pay for the copy. A lone one is still worth
/// that: it is the activation of a layer's widest value, and a second copy of that would set a model's peak memory.
fn is_worthwhile(expression: &Expression) -> bool {
    expression.terms.len() == 1 || expression.terms.iter().all(|term| term.function.cost() < COSTLY)
}

fn operands(instruction: &Instruction) -> impl Iterator<Item = &StaticTensor> {
    instruction.inputs.iter().filter_map(Value::as_static)
}
