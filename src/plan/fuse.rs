//! Gathers elementwise instructions into programs.
//!
//! An instruction sinks into the program of its first user, if they cover the same number of elements. Its result
//! stays in a register unless something outside reads it too.

use smallvec::SmallVec;

use crate::cpu::elementwise::{Access, Expression, Operand, Program, Term};
use crate::error::Result;
use crate::ir::{Action, Instruction, Phase, Val, Value};

/// More than this, and a program's registers outgrow the cache.
const LONGEST: usize = 48;

fn mapped(instruction: &Instruction) -> Option<&Val> {
    matches!(instruction.action, Action::Map(_)).then(|| instruction.outputs[0].as_static()).flatten()
}

/// With `together` off, each instruction becomes a program of its own.
pub fn fuse(instructions: Vec<Instruction>, values: usize, together: bool) -> Result<Vec<Instruction>> {
    let users = super::users(&instructions, values);
    // Where each instruction runs, and whether its result is read outside its program.
    let mut home: Vec<usize> = (0..instructions.len()).collect();
    let (mut kept, mut sizes) = (vec![true; instructions.len()], vec![1; instructions.len()]);
    for (position, instruction) in instructions.iter().enumerate().rev().filter(|_| together) {
        let Some(result) = mapped(instruction) else { continue };
        let homes = || users[result.id as usize].iter().map(|&user| home[user as usize]);
        let Some(first) = homes().min() else { continue };
        let escapes = homes().any(|home| home != first);
        let fits =
            mapped(&instructions[first]).is_some_and(|last| last.count() == result.count()) && sizes[first] < LONGEST;
        // A lazy program must not compute, for one reader, what only another needs.
        if fits
            && instructions[first].place == instruction.place
            && !(escapes && instruction.place.phase == Phase::Lazy)
        {
            (home[position], kept[position]) = (first, escapes);
            sizes[first] += 1;
        }
    }
    let mut members: Vec<Vec<(Instruction, bool)>> = (0..instructions.len()).map(|_| Vec::new()).collect();
    let mut result = Vec::new();
    for (position, instruction) in instructions.into_iter().enumerate() {
        if mapped(&instruction).is_none() {
            result.push(instruction);
            continue;
        }
        members[home[position]].push((instruction, kept[position]));
        if home[position] == position {
            result.push(program(std::mem::take(&mut members[position]))?);
        }
    }
    Ok(result)
}

fn program(mut members: Vec<(Instruction, bool)>) -> Result<Instruction> {
    let (mut expression, mut inputs, mut outputs) =
        (Expression::default(), Vec::<Val>::new(), SmallVec::<[Value; 1]>::new());
    let results: Vec<&Val> = members.iter().filter_map(|(member, _)| mapped(member)).collect();
    for (term, ((member, kept), result)) in members.iter().zip(&results).enumerate() {
        let Action::Map(function) = member.action else { unreachable!("members are elementwise") };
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
    let fused = if members.len() > 1 { members.iter().map(|(member, _)| member.name).collect() } else { Vec::new() };
    let (cycles, lengths) = (expression.cycles(), inputs.iter().map(Val::count).collect::<Vec<_>>());
    let action = Action::Program(Program::new(expression, &lengths));
    let (last, _) = members.pop().expect("a program has a member");
    Ok(Instruction { action, inputs: inputs.into_iter().map(Value::from).collect(), outputs, cycles, fused, ..last })
}
