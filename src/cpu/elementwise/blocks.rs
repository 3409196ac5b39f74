//! Runs a program a block at a time.

use std::ops::Range;

use smallvec::SmallVec;

use super::Operands;
use super::program::{BLOCK_BYTES, Home, Place, Program, Step};
use crate::context::Workers;
use crate::error::Result;
use crate::system::CACHE_LINE;
use crate::tensor::{Buffer, Scratch};

/// A register has room for two blocks, so that a short repeated operand is laid out once and read at any phase.
const REGISTER_BYTES: usize = 2 * BLOCK_BYTES + CACHE_LINE;

/// One task's range of results, and the memory for it.
struct Task<'a, 'b> {
    range: Range<usize>,
    inputs: &'a [&'a Buffer],
    /// The task's own part of each.
    outputs: &'a mut [&'b mut [u8]],
    registers: &'a mut [u8],
}

impl Program {
    pub fn run(&self, inputs: &[&Buffer], outputs: &mut [Buffer], cycles: usize, workers: &Workers) -> Result<()> {
        let (count, tasks) = (self.expression.count, workers.tasks_for(cycles));
        let mut rest: SmallVec<[_; 4]> = outputs.iter_mut().map(Buffer::bytes_mut).collect();
        if tasks == 1 {
            return self.run_range(inputs, &mut rest, 0..count);
        }
        let share = count.div_ceil(tasks).next_multiple_of(64).max(1);
        let parts = (0..count).step_by(share).map(|first| {
            let (len, left) = (share.min(count - first), count - first);
            let own = rest.iter_mut().map(|rest| rest.split_off_mut(..rest.len() / left * len).expect("it fits"));
            (first..first + len, own.collect::<SmallVec<[_; 4]>>())
        });
        workers.for_parts(parts, &|_, (range, mut outputs)| self.run_range(inputs, &mut outputs, range))
    }

    fn run_range(&self, inputs: &[&Buffer], outputs: &mut [&mut [u8]], range: Range<usize>) -> Result<()> {
        let registers = &mut Scratch::new(self.registers * REGISTER_BYTES)?[..];
        let mut task = Task { range: range.clone(), inputs, outputs, registers };
        let mut block = range.start..range.start;
        while block.end < range.end {
            block = block.end..range.end.min(block.end + self.block);
            self.load(&mut task, &block);
            for step in &self.steps {
                task.apply(step, &block);
            }
        }
        Ok(())
    }

    #[inline]
    fn load(&self, task: &mut Task, block: &Range<usize>) {
        for load in self.loads.iter().filter(|load| !load.once || block.start == task.range.start) {
            let (source, (dtype, access)) = (task.inputs[load.input], &self.expression.inputs[load.input]);
            let spare = if load.once && task.range.len() > block.len() { source.len() - 1 } else { 0 };
            let register =
                &mut task.registers[load.register * REGISTER_BYTES..][..(block.len() + spare) * dtype.width()];
            access.load(source.bytes(), dtype.width(), block.start, register);
        }
    }
}

impl Task<'_, '_> {
    #[inline]
    fn apply(&mut self, step: &Step, block: &Range<usize>) {
        let (len, done, width) = (block.len(), block.start - self.range.start, step.result.width);
        let mut ahead = SmallVec::<[*const u8; 4]>::new();
        for &home in &step.fetches {
            ahead.push(match home {
                Home::Input(input) => self.inputs[input].bytes().as_ptr().wrapping_add(block.end * width),
                Home::Output(output) => self.outputs[output].as_ptr().wrapping_add((done + len) * width),
                Home::Register(_) | Home::Cycle { .. } => unreachable!("registers are at hand"),
            });
        }
        // The result's home is set apart, as no step reads that.
        let mut taken: &mut [u8] = &mut [];
        let (below, result, above): (&[u8], _, &[u8]) = match step.result.home {
            Home::Register(register) => {
                let (below, rest) = self.registers.split_at_mut(register * REGISTER_BYTES);
                let (own, above) = rest.split_at_mut(REGISTER_BYTES);
                (below, &mut own[..len * width], above)
            }
            Home::Output(output) => {
                std::mem::swap(&mut taken, &mut self.outputs[output]);
                (self.registers, &mut taken[done * width..][..len * width], &[])
            }
            Home::Input(_) | Home::Cycle { .. } => unreachable!("inputs are never written"),
        };
        let register = |number: usize| match (number * REGISTER_BYTES).checked_sub(below.len()) {
            None => &below[number * REGISTER_BYTES..],
            Some(past) => &above[past - REGISTER_BYTES..],
        };
        let mut operands = Operands { ahead: &ahead, ..Operands::default() };
        for (operand, &Place { home, width }) in operands.blocks.iter_mut().zip(&step.operands) {
            let from = match home {
                Home::Input(input) => &self.inputs[input].bytes()[block.start * width..],
                Home::Output(output) => &self.outputs[output][done * width..],
                Home::Register(number) => register(number),
                Home::Cycle { register: number, .. } if done == 0 => register(number),
                Home::Cycle { register: number, period } => &register(number)[done % period * width..],
            };
            *operand = &from[..len * width];
        }
        (step.function.lanes)(&operands, result);
        if let Home::Output(output) = step.result.home {
            self.outputs[output] = taken;
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{ArrayD, IxDyn};
    use proptest::prelude::*;

    use super::*;
    use crate::cpu::elementwise::{Access, COSTLY, Expression, Function, Operand, Term};
    use crate::cpu::testing::vector::cases;
    use crate::tensor::{DType, shape};

    fn subtract(inputs: &Operands, output: &mut [u8]) {
        crate::for_lanes!(inputs, output, cost COSTLY, |a: i32, b: i32| -> i32 { a - b })
    }

    #[test]
    fn steps_that_fetch_ahead_compute_every_element_of_every_output() {
        let (count, function) = (100_003, Function { name: "sub", result: DType::I32, cost: COSTLY, lanes: subtract });
        let term = |a, b| Term { function, operands: smallvec::smallvec![a, b] };
        let expression = Expression {
            count,
            inputs: vec![(DType::I32, Access::Whole); 2],
            terms: vec![term(Operand::Input(0), Operand::Input(1)), term(Operand::Term(0), Operand::Input(1))],
            outputs: vec![0, 1],
        };
        let multiples = |factor| Buffer::from_slice(&Vec::from_iter((0..count as i32).map(|at| at * factor))).unwrap();
        let (program, mut outputs) = (Program::new(expression, &[count; 2]), [0, 0].map(multiples));
        assert!(program.steps.iter().all(|step| step.fetches.len() == 2));
        program.run(&[&multiples(7), &multiples(2)], &mut outputs, 50_000, &Workers::new(3)).unwrap();
        assert_eq!(outputs, [5, 3].map(multiples));
    }

    proptest! {
        #![proptest_config(cases(96))]

        #[test]
        fn broadcasts_as_ndarray_does(axes in prop::collection::vec((1..14usize, any::<[bool; 2]>()), 0..5)) {
            let full: Vec<usize> = axes.iter().map(|axis| axis.0).collect();
            let operands = [0, 1].map(|side| {
                let shape: Vec<usize> = axes.iter().map(|&(size, kept)| if kept[side] { size } else { 1 }).collect();
                let values = (0..shape::len(&shape) as i32).map(|value| value * (7 * side as i32 + 1)).collect();
                ArrayD::from_shape_vec(IxDyn(&shape), values).unwrap()
            });
            let function = Function { name: "sub", result: DType::I32, cost: 1, lanes: subtract };
            let term = |a, b| Term { function, operands: smallvec::smallvec![a, b] };
            let expression = Expression {
                count: shape::len(&full),
                inputs: operands.iter().map(|x| (DType::I32, Access::new(x.shape(), &full).unwrap())).collect(),
                terms: vec![term(Operand::Input(0), Operand::Input(1)), term(Operand::Term(0), Operand::Input(1))],
                outputs: vec![1],
            };
            let mut outputs = [Buffer::zeroed(DType::I32, expression.count).unwrap()];
            let [a, b] = operands.each_ref().map(|x| Buffer::from_slice(x.as_slice().unwrap()).unwrap());
            let program = Program::new(expression, &[a.len(), b.len()]);
            program.run(&[&a, &b], &mut outputs, 50_000, &Workers::new(3)).unwrap();
            let expected = &operands[0].broadcast(IxDyn(&full)).unwrap() - &operands[1] * 2;
            prop_assert!(expected.iter().eq(outputs[0].slice::<i32>()));
        }
    }
}
