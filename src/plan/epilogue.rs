//! Lets a kernel absorb the elementwise step that follows it.
//!
//! A product or a convolution adds a bias, and then applies a relu, while its results are in registers. A scatter adds
//! straight into the sum that it is a term of, so the gradient of `x[i]` in a loop costs a row per pass, not all of `x`.

use crate::cpu::elementwise::Access;
use crate::ir::{Action, Form, Instruction, KernelFn, Phase, Val, Value, ValueInfo};

/// How a kernel changes.
struct Absorption {
    name: &'static str,
    input: Option<Val>,
    kernel: Option<(KernelFn, Form)>,
}

pub fn fuse(instructions: &mut Vec<Instruction>, values: &[ValueInfo]) {
    let users = super::users(instructions, values.len());
    let mut absorbed = vec![false; instructions.len()];
    for position in 0..instructions.len() {
        let kernel = &instructions[position];
        let (Action::Kernel(..), [Value::Static(result)]) = (&kernel.action, &kernel.outputs[..]) else { continue };
        let &[next] = &users[result.id as usize][..] else { continue };
        let is_spare = |val: &Val| users[val.id as usize].len() == 1;
        let Some(change) = absorption(kernel, &instructions[next as usize], values, is_spare) else { continue };
        // It takes its user's position, where the other operand is known, and is looked at again there.
        instructions.swap(position, next as usize);
        absorbed[position] = true;
        let outputs = instructions[position].outputs.clone();
        let kernel = &mut instructions[next as usize];
        kernel.outputs = outputs;
        if kernel.fused.is_empty() {
            kernel.fused.push(kernel.name);
        }
        kernel.fused.push(change.name);
        kernel.inputs.extend(change.input.map(Into::into));
        if let Some((run, form)) = change.kernel {
            kernel.action = Action::Kernel(run, form);
        }
    }
    let mut absorbed = absorbed.into_iter();
    instructions.retain(|_| absorbed.next() == Some(false));
}

fn absorption(
    kernel: &Instruction,
    user: &Instruction,
    values: &[ValueInfo],
    is_spare: impl Fn(&Val) -> bool,
) -> Option<Absorption> {
    let (Action::Kernel(_, form), Action::Map(function), [a, b]) = (&kernel.action, &user.action, &user.inputs[..])
    else {
        return None;
    };
    let (result, output) = (kernel.outputs[0].as_static()?, user.outputs[0].as_static()?);
    let other = if a.as_static()?.id == result.id { b } else { a }.as_static()?;
    if output.count() != result.count() || user.place != kernel.place {
        return None;
    }
    let (info, access) = (&values[other.id as usize], Access::new(&other.shape, &output.shape).ok()?);
    match (form, function.name) {
        (Form::Linear { columns, .. }, "add") => {
            let is_bias = other.count() == *columns && matches!(access, Access::Repeated | Access::Whole);
            (is_bias && kernel.inputs.len() == 2).then(|| Absorption {
                name: "bias",
                input: Some(other.clone()),
                kernel: None,
            })
        }
        (Form::Linear { with_relu, .. }, "max") => {
            let is_zero = other.count() == 1 && info.constant.as_ref()?.bytes().iter().all(|&byte| byte == 0);
            is_zero.then(|| Absorption { name: "relu", input: None, kernel: Some((with_relu.clone(), Form::Opaque)) })
        }
        (Form::Scatter { adding, .. }, "add") => {
            // A loop reads its variables again if its condition fails.
            let ours = info.constant.is_none()
                && info.level == user.place.level
                && (user.place.phase == Phase::Body || info.producer.is_some());
            let kernel = Some((adding.clone(), Form::InPlace));
            (ours && access == Access::Whole && is_spare(other)).then(|| Absorption {
                name: "add",
                input: Some(other.clone()),
                kernel,
            })
        }
        _ => None,
    }
}
