//! Compiles a loop of elementwise steps on scalars for the register machine.
//!
//! Such steps have no effect, so both sides of a `cond` are computed and one is selected (if-conversion). An integer may
//! then overflow in the side that is not taken, so after an overflow the loop goes on without the machine.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::step::{Lists, ScalarLoop, Step};
use crate::cpu::elementwise::{Machine, OVERFLOWED, Operation, Register};
use crate::ir::{Action, Function, Level, Loop, Operand, Primitive, ScalarOp, StaticTensor, Value, ValueId};
use crate::tensor::DType;

type Typed = (Register, DType);

struct Assignment {
    function: Function,
    operands: SmallVec<[Typed; 3]>,
    result: Register,
}

#[derive(Default)]
struct Compiler<'a> {
    steps: &'a [Step],
    level: Level,
    registers: FxHashMap<ValueId, Register>,
    used: usize,
    loads: Vec<(ValueId, Register)>,
    compiled: BTreeSet<u32>,
    waits_for: BTreeSet<u32>,
    code: Vec<Assignment>,
}

pub(super) fn compile(it: &Loop, lists: &Lists, steps: &[Step]) -> Option<ScalarLoop> {
    let keeps = !it.stacked.is_empty() || !it.product_sums.is_empty();
    if keeps || !it.rows.is_empty() || it.recorded.is_some() || it.recalled != Value::Nil {
        return None;
    }
    let mut compiler = Compiler { steps, level: it.level, ..Compiler::default() };
    let variables = compiler.holding_all(&it.variables)?;
    compiler.compile_list(&lists.condition)?;
    let (flag, DType::Bool) = compiler.holding(&it.condition)? else { return None };
    let condition = compiler.take_code();
    compiler.compile_list(&lists.body)?;
    let results = compiler.holding_all(&it.results)?;
    compiler.carry(results, &variables)?;
    let machine = Machine { condition, flag, body: compiler.take_code() };
    Some(ScalarLoop { machine, loads: compiler.loads, waits_for: compiler.waits_for.into_iter().collect() })
}

impl Compiler<'_> {
    fn fresh(&mut self) -> Option<Register> {
        self.used += 1;
        Register::try_from(self.used - 1).ok().filter(|&register| register != OVERFLOWED)
    }

    /// A value that no step of the loop has computed comes from outside.
    fn holding(&mut self, value: &Value) -> Option<Typed> {
        let &StaticTensor { id, dtype, .. } =
            value.as_static().filter(|val| val.count() == 1 && val.dtype != DType::Text)?;
        if !self.registers.contains_key(&id) {
            let register = self.fresh()?;
            self.registers.insert(id, register);
            self.loads.push((id, register));
        }
        Some((self.registers[&id], dtype))
    }

    fn holding_all<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> Option<SmallVec<[Typed; 3]>> {
        values.into_iter().map(|value| self.holding(value)).collect()
    }

    fn emit(&mut self, function: Function, operands: SmallVec<[Typed; 3]>) -> Option<Typed> {
        let result = self.fresh()?;
        self.code.push(Assignment { function, operands, result });
        Some((result, function.result))
    }

    fn take_code(&mut self) -> Vec<Operation> {
        self.code.drain(..).map(|it| Operation::new(it.function, &it.operands, it.result)).collect()
    }

    /// Compiles a list of steps, and the lazy steps of this loop that they depend on.
    fn compile_list(&mut self, list: &[u32]) -> Option<()> {
        let (mut pending, mut ordered) = (list.to_vec(), BTreeSet::new());
        while let Some(position) = pending.pop() {
            let step = &self.steps[position as usize];
            if step.instruction.place.level != self.level {
                self.waits_for.insert(position);
            } else if self.compiled.insert(position) {
                ordered.insert(position);
                pending.extend(step.needs.iter().chain(&step.branches));
            }
        }
        let steps = self.steps;
        ordered.into_iter().try_for_each(|position| self.compile_step(&steps[position as usize]))
    }

    fn compile_step(&mut self, Step { instruction, .. }: &Step) -> Option<()> {
        let results: Vec<Typed> = match &instruction.action {
            Action::Join => return Some(()),
            Action::Compute(Primitive::Map(function)) => {
                let operands = self.holding_all(&instruction.inputs)?;
                vec![self.emit(*function, operands)?]
            }
            Action::Compute(Primitive::Fused(expression)) => {
                let (inputs, mut terms) = (self.holding_all(&instruction.inputs)?, Vec::new());
                for term in &expression.terms {
                    let locate = |operand: &Operand| match *operand {
                        Operand::Input(input) => inputs[input],
                        Operand::Term(earlier) => terms[earlier],
                    };
                    let result = self.emit(term.function, term.operands.iter().map(locate).collect())?;
                    terms.push(result);
                }
                expression.outputs.iter().map(|&term| terms[term]).collect()
            }
            Action::Case(case) => {
                let [otherwise, then] = &case.branches[..] else { return None };
                let operands = self.holding_all([&instruction.inputs[0], &then.value, &otherwise.value])?;
                let [(_, DType::Bool), (_, dtype), _] = operands[..] else { return None };
                vec![self.emit(Function::new(ScalarOp::Select, dtype), operands)?]
            }
            _ => return None,
        };
        for (output, (register, _)) in instruction.outputs.iter().zip(results) {
            self.registers.insert(output.as_static().filter(|val| val.count() == 1)?.id, register);
        }
        Some(())
    }

    /// Moves the results into the loop variables, as a parallel copy.
    fn carry(&mut self, mut results: SmallVec<[Typed; 3]>, variables: &[Typed]) -> Option<()> {
        // Coalescing: a result is computed in its variable's register if nothing reads the old value afterwards.
        for (position, &variable) in variables.iter().enumerate() {
            let result = results[position];
            let Some(at) = self.code.iter().position(|it| it.result == result.0) else { continue };
            let mut later = self.code[at + 1..].iter().flat_map(|it| &it.operands).chain(&results);
            if !variables.contains(&result) && later.all(|&operand| operand != variable) {
                self.code[at].result = variable.0;
                let readers = self.code[at + 1..].iter_mut().flat_map(|it| &mut it.operands).chain(&mut results);
                readers.filter(|operand| **operand == result).for_each(|operand| *operand = variable);
            }
        }
        let copy = |from: Typed| (Function::new(ScalarOp::Broadcast, from.1), SmallVec::from_slice(&[from]));
        let mut moves = Vec::new();
        for (result, variable) in results.into_iter().zip(variables).filter(|(result, variable)| result != *variable) {
            // Another move may overwrite a variable before this one has read it.
            let (function, operands) = copy(result);
            let (function, operands) =
                copy(if variables.contains(&result) { self.emit(function, operands)? } else { result });
            moves.push(Assignment { function, operands, result: variable.0 });
        }
        self.code.extend(moves);
        Some(())
    }
}
