//! Moves a bias, and then a relu, into the product or convolution before them, while its results are in registers.

use crate::ir::{Action, Form, Instruction, Val, ValueInfo};
use crate::kernels::elementwise::Access;

pub fn fuse(instructions: &mut Vec<Instruction>, values: &[ValueInfo]) {
    let users = super::users(instructions, values.len());
    let mut absorbed = vec![false; instructions.len()];
    for position in 0..instructions.len() {
        let Action::Kernel(_, Form::Linear { columns, with_relu }) = &instructions[position].action else { continue };
        let (linear, with_relu) = (&instructions[position], with_relu.clone());
        let Some(result) = linear.outputs[0].as_static() else { continue };
        let &[next] = &users[result.id as usize][..] else { continue };
        let user = &instructions[next as usize];
        let Some((name, other, output)) = binary(user, result).filter(|_| user.place == linear.place) else { continue };
        let is_zero = || {
            other.count() == 1
                && values[other.id as usize]
                    .constant
                    .as_ref()
                    .is_some_and(|it| it.bytes().iter().all(|&byte| byte == 0))
        };
        let is_bias = || {
            other.count() == *columns
                && matches!(Access::new(&other.shape, &output.shape), Ok(Access::Repeated | Access::Whole))
        };
        let bias = match name {
            "add" if linear.inputs.len() == 2 && is_bias() => Some(other.clone()),
            "max" if is_zero() => None,
            _ => continue,
        };
        // It takes its user's position, where the bias is known, and is looked at again there.
        instructions.swap(position, next as usize);
        absorbed[position] = true;
        let outputs = std::mem::take(&mut instructions[position].outputs);
        let linear = &mut instructions[next as usize];
        linear.outputs = outputs;
        if linear.fused.is_empty() {
            linear.fused.push(linear.name);
        }
        linear.fused.push(if bias.is_some() { "bias" } else { "relu" });
        match bias {
            Some(bias) => linear.inputs.push(bias.into()),
            None => linear.action = Action::Kernel(with_relu, Form::Opaque),
        }
    }
    let mut absorbed = absorbed.into_iter();
    instructions.retain(|_| absorbed.next() == Some(false));
}

/// The name, other operand and result of an elementwise instruction that reads all of `operand` once.
fn binary<'a>(instruction: &'a Instruction, operand: &Val) -> Option<(&'static str, &'a Val, &'a Val)> {
    let (Action::Map(function), [a, b]) = (&instruction.action, &instruction.inputs[..]) else { return None };
    let (a, b, output) = (a.as_static()?, b.as_static()?, instruction.outputs[0].as_static()?);
    (output.count() == operand.count()).then_some((function.name, if a.id == operand.id { b } else { a }, output))
}
