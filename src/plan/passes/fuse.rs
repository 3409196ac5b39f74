//! Gathers elementwise instructions into expressions.
//!
//! An instruction sinks into the expression of its first user, if they cover the same number of elements. Its result
//! stays in a register unless something outside reads it too.

use smallvec::SmallVec;

use crate::error::Result;
use crate::ir::{Access, Action, Expression, Instruction, Operand, Phase, Primitive, Term, Val, Value};
use crate::plan::Listing;

/// More than this, and an expression's registers outgrow the cache.
const LONGEST: usize = 48;

fn mapped(instruction: &Instruction) -> Option<&Val> {
    matches!(instruction.primitive(), Some(Primitive::Map(_))).then(|| instruction.outputs[0].as_static()).flatten()
}

pub fn fuse(listing: &mut Listing) -> Result<()> {
    let (users, instructions) = (listing.users(), std::mem::take(&mut listing.instructions));
    // Where each instruction runs, and whether its result is read outside its expression.
    let mut home: Vec<usize> = (0..instructions.len()).collect();
    let (mut kept, mut sizes) = (vec![true; instructions.len()], vec![1; instructions.len()]);
    for (position, instruction) in instructions.iter().enumerate().rev() {
        let Some(result) = mapped(instruction) else { continue };
        let homes = || users[result.id as usize].iter().map(|&user| home[user as usize]);
        let Some(first) = homes().min() else { continue };
        let escapes = homes().any(|home| home != first);
        let fits =
            mapped(&instructions[first]).is_some_and(|last| last.count() == result.count()) && sizes[first] < LONGEST;
        // A lazy expression must not compute, for one reader, what only another needs.
        if fits
            && instructions[first].place == instruction.place
            && !(escapes && instruction.place.phase == Phase::Lazy)
        {
            (home[position], kept[position]) = (first, escapes);
            sizes[first] += 1;
        }
    }
    let mut members: Vec<Vec<(Instruction, bool)>> = (0..instructions.len()).map(|_| Vec::new()).collect();
    for (position, instruction) in instructions.into_iter().enumerate() {
        if home[position] == position && sizes[position] == 1 {
            listing.instructions.push(instruction);
            continue;
        }
        members[home[position]].push((instruction, kept[position]));
        if home[position] == position {
            listing.instructions.push(expression(std::mem::take(&mut members[position]))?);
        }
    }
    Ok(())
}

fn expression(mut members: Vec<(Instruction, bool)>) -> Result<Instruction> {
    let (mut expression, mut inputs, mut outputs) =
        (Expression::default(), Vec::<Val>::new(), SmallVec::<[Value; 1]>::new());
    let results: Vec<&Val> = members.iter().filter_map(|(member, _)| mapped(member)).collect();
    for (term, ((member, kept), result)) in members.iter().zip(&results).enumerate() {
        let Action::Compute(Primitive::Map(function)) = member.action else { unreachable!("members are elementwise") };
        let mut operands = SmallVec::new();
        for operand in member.inputs.iter().filter_map(Value::as_static) {
            if let Some(earlier) = results[..term].iter().position(|earlier| earlier.id == operand.id) {
                operands.push(Operand::Term(earlier));
                continue;
            }
            let access = Access::new(&operand.shape, &result.shape)?;
            let known =
                inputs.iter().zip(&expression.inputs).position(|(input, it)| input.id == operand.id && it.1 == access);
            operands.push(Operand::Input(known.unwrap_or(inputs.len())));
            if known.is_none() {
                inputs.push(operand.clone());
                expression.inputs.push((operand.dtype, access));
            }
        }
        expression.terms.push(Term { function, operands });
        expression.count = result.count();
        if *kept {
            expression.outputs.push(term);
            outputs.push((*result).clone().into());
        }
    }
    let fused = members.iter().map(|(member, _)| member.name).collect();
    let action = Action::Compute(Primitive::Fused(expression));
    let (last, _) = members.pop().expect("an expression has a member");
    Ok(Instruction { action, inputs: inputs.into_iter().map(Value::from).collect(), outputs, fused, ..last })
}
