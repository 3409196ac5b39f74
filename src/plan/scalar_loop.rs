//! Compiles a loop of elementwise steps on scalars for the register machine.

use rustc_hash::FxHashMap;

use super::{Lists, Step};
use crate::cpu::elementwise::{Machine, Operand, Register};
use crate::ir::{Action, Loop, Val, Value, ValueId};
use crate::tensor::DType;

pub struct ScalarLoop {
    pub machine: Machine,
    /// The values to put in registers first. The loop's variables lead, and are taken out again at the end.
    pub loads: Vec<(ValueId, Register)>,
}

#[derive(Default)]
struct Registers {
    of: FxHashMap<ValueId, Register>,
    loads: Vec<(ValueId, Register)>,
    used: usize,
}

impl Registers {
    fn fresh(&mut self) -> Option<Register> {
        self.used += 1;
        Register::try_from(self.used - 1).ok()
    }

    /// A value that no step of the loop has computed comes from outside.
    fn holding(&mut self, value: &Value) -> Option<(Register, DType)> {
        let &Val { id, dtype, .. } = value.as_static().filter(|val| val.count() == 1 && val.dtype != DType::Text)?;
        if !self.of.contains_key(&id) {
            let register = self.fresh()?;
            self.of.insert(id, register);
            self.loads.push((id, register));
        }
        Some((self.of[&id], dtype))
    }
}

pub(super) fn compile(it: &Loop, lists: &Lists, steps: &[Step]) -> Option<ScalarLoop> {
    if !it.rows.is_empty() || !it.stacked.is_empty() || it.recorded.is_some() || it.recalled != Value::Nil {
        return None;
    }
    let (mut machine, mut registers) = (Machine::default(), Registers::default());
    let variables =
        it.variables.iter().map(|variable| Some(registers.holding(variable)?.0)).collect::<Option<Vec<_>>>()?;
    for &step in &lists.condition {
        compile_step(&steps[step as usize], steps, &mut machine, &mut registers)?;
    }
    machine.test(registers.holding(&it.condition).filter(|condition| condition.1 == DType::Bool)?.0);
    for &step in &lists.body {
        compile_step(&steps[step as usize], steps, &mut machine, &mut registers)?;
    }
    let moves = it
        .results
        .iter()
        .zip(variables)
        .map(|(result, to)| Some((registers.holding(result)?.0, to)))
        .collect::<Option<Vec<_>>>()?;
    let spare = moves.iter().map(|_| registers.fresh()).collect::<Option<Vec<_>>>()?;
    machine.finish(&moves, spare.into_iter());
    Some(ScalarLoop { machine, loads: registers.loads })
}

fn compile_step(step: &Step, steps: &[Step], machine: &mut Machine, registers: &mut Registers) -> Option<()> {
    // The first pass runs as usual, so lazy work from outside the loop is done by the time that the machine starts.
    if step.needs.iter().any(|&needed| steps[needed as usize].instruction.place.level == step.instruction.place.level) {
        return None;
    }
    let expression = match &step.instruction.action {
        Action::Join => return Some(()),
        Action::Program(program) if program.expression().count == 1 => program.expression(),
        _ => return None,
    };
    let inputs = step.instruction.inputs.iter().map(|input| registers.holding(input)).collect::<Option<Vec<_>>>()?;
    let mut terms: Vec<(Register, DType)> = Vec::new();
    for term in &expression.terms {
        let locate = |operand: &Operand| match *operand {
            Operand::Input(input) => inputs[input],
            Operand::Term(earlier) => terms[earlier],
        };
        let (operands, result) = (term.operands.iter().map(locate).collect::<Vec<_>>(), registers.fresh()?);
        machine.apply(term.function, &operands, result);
        terms.push((result, term.function.result));
    }
    for (output, &term) in step.instruction.outputs.iter().zip(&expression.outputs) {
        registers.of.insert(output.as_static()?.id, terms[term].0);
    }
    Some(())
}
