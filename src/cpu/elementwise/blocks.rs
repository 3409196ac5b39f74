//! Runs a program a block at a time.

use std::ops::Range;

use smallvec::SmallVec;

use super::program::{Application, BLOCK_BYTES, Home, Location, Program};
use super::sums::{Partial, Share};
use super::upcoming::Upcoming;
use super::{Operands, broadcast};
use crate::context::Workers;
use crate::error;
use crate::error::{Error, Result};
use crate::ir::{ScalarOp, Sum, Term};
use crate::system::CACHE_LINE;
use crate::tensor::{Buffer, Scratch, integers};

/// A register has room for two blocks, so that a short repeated operand is laid out once and read at any phase.
const REGISTER_BYTES: usize = 2 * BLOCK_BYTES + CACHE_LINE;

/// One task's range of results, and the memory for it.
struct Task<'a, 'b> {
    range: Range<usize>,
    inputs: &'a [&'a Buffer],
    /// This task's slice of each output.
    outputs: &'a mut [&'b mut [u8]],
    registers: &'a mut [u8],
}

impl Program {
    pub fn run(&self, inputs: &[&Buffer], outputs: &mut [Buffer], workers: &Workers) -> Result<()> {
        let (count, tasks) = (self.expression.count, workers.tasks_for(self.cycles));
        let (outputs, sums) = outputs.split_at_mut(self.expression.outputs.len());
        let mut rest = SmallVec::<[_; 4]>::new();
        outputs.iter_mut().for_each(|output| rest.push(output.bytes_mut()));
        if tasks == 1 && sums.is_empty() {
            return self.run_range(inputs, &mut rest, 0..count, &mut [], workers);
        }
        let share = count.div_ceil(tasks).next_multiple_of(64).max(1);
        let mut shares = Vec::from_iter((0..count).step_by(share).map(|_| Vec::new()));
        let parts = (0..count).step_by(share).zip(&mut shares).map(|(first, shares)| {
            let (len, left) = (share.min(count - first), count - first);
            let own = rest.iter_mut().map(|rest| rest.split_off_mut(..rest.len() / left * len).expect("it fits"));
            (first..first + len, own.collect::<SmallVec<[_; 4]>>(), shares)
        });
        workers.for_parts(parts, &|_, (range, mut outputs, shares)| {
            let start = |sum: &Sum| Partial::new(sum.totals, self.expression.dtype_of(sum.operand), &range);
            let mut partials = self.expression.sums.iter().map(start).collect::<Result<Vec<_>>>()?;
            self.run_range(inputs, &mut outputs, range, &mut partials, workers)?;
            shares.extend(partials.into_iter().map(Partial::close));
            Ok(())
        })?;
        let mut sums = sums.iter_mut().enumerate();
        sums.try_for_each(|(sum, out)| Share::add_up(shares.iter().map(|shares| &shares[sum]), out))
    }

    fn run_range(
        &self,
        inputs: &[&Buffer],
        outputs: &mut [&mut [u8]],
        range: Range<usize>,
        partials: &mut [Partial],
        workers: &Workers,
    ) -> Result<()> {
        let upcoming = if self.gains_by_prefetching(inputs, workers) {
            Upcoming::new(self, inputs, outputs, range.start, range.len())
        } else {
            Upcoming::default()
        };
        let registers = &mut Scratch::new(self.registers * REGISTER_BYTES)?[..];
        let mut task = Task { range: range.clone(), inputs, outputs, registers };
        let mut block = range.start..range.start;
        while block.end < range.end {
            block = block.end..range.end.min(block.end + self.block);
            self.load(&mut task, &block);
            for (term, application) in self.applications.iter().enumerate() {
                upcoming.fetch(block.end - range.start, term);
                if !task.apply(application, &block) {
                    return Err(self.overflow(term));
                }
            }
            for (sum, (partial, &summed)) in partials.iter_mut().zip(&self.summed).enumerate() {
                upcoming.fetch(block.end - range.start, self.applications.len() + sum);
                let sources = Sources { first: range.start, inputs, outputs: task.outputs };
                partial.add(
                    block.start,
                    sources.read(summed, &block, |number| &task.registers[number * REGISTER_BYTES..]),
                );
            }
        }
        Ok(())
    }

    #[cold]
    fn overflow(&self, term: usize) -> Error {
        let Term { function, node, .. } = &self.expression.terms[term];
        let error = match function.op {
            ScalarOp::Cast => error!(Execution, "a value is NaN, infinite or beyond {}", function.result),
            op => integers::overflow(op.name()),
        };
        node.iter().fold(error, |error, &node| error.at_node(node))
    }

    #[inline]
    fn load(&self, task: &mut Task, block: &Range<usize>) {
        for load in self.loads.iter().filter(|load| !load.once || block.start == task.range.start) {
            let (source, (dtype, access)) = (task.inputs[load.input], &self.expression.inputs[load.input]);
            let spare = if load.once && task.range.len() > block.len() { source.len() - 1 } else { 0 };
            let register =
                &mut task.registers[load.register * REGISTER_BYTES..][..(block.len() + spare) * dtype.width()];
            broadcast::load(access, source.bytes(), dtype.width(), block.start, register);
        }
        if let (Some(register), Some((dtype, _))) = (self.saved, self.expression.inputs.last()) {
            let (done, width) = (block.start - task.range.start, dtype.width());
            let elements = &task.outputs[0][done * width..][..block.len() * width];
            task.registers[register * REGISTER_BYTES..][..elements.len()].copy_from_slice(elements);
        }
    }
}

impl Task<'_, '_> {
    /// Returns whether its results are right, which they are unless an integer overflowed.
    #[inline]
    fn apply(&mut self, it: &Application, block: &Range<usize>) -> bool {
        let (len, done, width) = (block.len(), block.start - self.range.start, it.result.width);
        let mut ahead = SmallVec::<[*const u8; 4]>::new();
        for &home in &it.prefetches {
            ahead.push(match home {
                Home::Input(input) => self.inputs[input].bytes().as_ptr().wrapping_add(block.end * width),
                Home::Output(output) => self.outputs[output].as_ptr().wrapping_add((done + len) * width),
                Home::Register(_) | Home::Cycle { .. } => unreachable!("registers are at hand"),
            });
        }
        // Borrow the destination apart from the rest. No operand reads it.
        let mut taken: &mut [u8] = &mut [];
        let (below, result, above): (&[u8], _, &[u8]) = match it.result.home {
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
        let sources = Sources { first: self.range.start, inputs: self.inputs, outputs: self.outputs };
        let mut operands = Operands { ahead: &ahead, ..Operands::default() };
        for (operand, &location) in operands.blocks.iter_mut().zip(&it.operands) {
            *operand = sources.read(location, block, register);
        }
        (it.run)(&operands, result);
        let is_right = !operands.overflowed.get();
        if let Home::Output(output) = it.result.home {
            self.outputs[output] = taken;
        }
        is_right
    }
}

/// What a task reads, but for its registers.
struct Sources<'a, 'b> {
    /// The element that the task starts with.
    first: usize,
    inputs: &'a [&'a Buffer],
    outputs: &'a [&'b mut [u8]],
}

impl<'a> Sources<'a, '_> {
    #[inline(always)]
    fn read(&self, at: Location, block: &Range<usize>, register: impl Fn(usize) -> &'a [u8]) -> &'a [u8] {
        let (Location { home, width }, done) = (at, block.start - self.first);
        let from = match home {
            Home::Input(input) => &self.inputs[input].bytes()[block.start * width..],
            Home::Output(output) => &self.outputs[output][done * width..],
            Home::Register(number) => register(number),
            Home::Cycle { register: number, .. } if done == 0 => register(number),
            Home::Cycle { register: number, period } => &register(number)[done % period * width..],
        };
        &from[..block.len() * width]
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{ArrayD, Axis, IxDyn};
    use proptest::prelude::*;

    use super::*;
    use crate::cpu::testing::vector::cases;
    use crate::ir::{Expression, Function, Operand, Totals};
    use crate::tensor::{DType, TensorType, shape};

    /// `op(a, b)` and `op(op(a, b), b)`, on three threads.
    fn twice(op: ScalarOp, dtype: DType, shapes: [&[usize]; 2], full: &[usize], outputs: Vec<usize>) -> Program {
        let mut expression = Expression::over(&shapes.map(|shape| TensorType::new(dtype, shape)), full).unwrap();
        let first = expression.push(Function::new(op, dtype), [Operand::Input(0), Operand::Input(1)]);
        expression.push(Function::new(op, dtype), [first, Operand::Input(1)]);
        Program { cycles: 50_000, ..Program::new(Expression { outputs, ..expression }) }
    }

    #[test]
    fn functions_that_prefetch_compute_every_element_of_every_output() {
        let count = 100_003;
        let program = twice(ScalarOp::Mod, DType::F32, [&[count]; 2], &[count], vec![0, 1]);
        let values =
            |of: fn(usize) -> usize| Buffer::from_slice(&Vec::from_iter((0..count).map(|at| of(at) as f32))).unwrap();
        let mut outputs = [values(|_| 99), values(|_| 99)];
        assert!(program.applications.iter().all(|it| it.prefetches.len() == 2));
        program.run(&[&values(|at| at), &values(|at| at % 7 + 2)], &mut outputs, &Workers::new(3)).unwrap();
        assert_eq!(outputs, [(); 2].map(|()| values(|at| at % (at % 7 + 2))));
    }

    #[test]
    fn prefetching_between_cheap_terms_changes_no_result() {
        let count = 100_003;
        let mut program = twice(ScalarOp::Sub, DType::F32, [&[count], &[]], &[count], vec![1]).expression;
        program.sums.push(Sum { operand: Operand::Input(0), totals: Totals::OfRows { width: count } });
        let program = Program::new(program);
        let values = |offset: usize| Vec::from_iter((0..count).map(|at| (at % 7 + offset) as f32));
        let inputs = [&Buffer::from_slice(&values(2)).unwrap(), &Buffer::from_slice(&[1f32]).unwrap()];
        let workers = Workers::new(3).with_working_set(1 << 40);
        assert!(program.gains_by_prefetching(&inputs, &workers));

        let mut outputs = [count, 1].map(|len| Buffer::zeroed(DType::F32, len).unwrap());
        program.run(&inputs, &mut outputs, &workers).unwrap();
        assert_eq!(outputs[0].slice::<f32>(), values(0));
        assert_eq!(outputs[1].slice::<f32>(), [values(2).iter().sum::<f32>()]);
    }

    proptest! {
        #![proptest_config(cases(96))]

        #[test]
        fn sums_rows_and_columns(width in prop_oneof![1..70usize, 1000..1100usize], count in 0..200_000usize, threads in 1..4usize) {
            let shape = [count / width + 1, width];
            let x = ndarray::Array2::from_shape_fn(shape, |(row, column)| ((row * 7 + column * 3) % 11) as f32);
            let mut expression = Expression::over(&[TensorType::new(DType::F32, &shape)], &shape).unwrap();
            let squares = expression.push(Function::new(ScalarOp::Square, DType::F32), [Operand::Input(0)]);
            expression.sums.push(Sum { operand: squares, totals: Totals::OfRows { width } });
            expression.sums.push(Sum { operand: Operand::Input(0), totals: Totals::OfColumns { width } });
            let mut outputs = shape.map(|len| Buffer::from_slice(&vec![f32::NAN; len]).unwrap());
            let input = Buffer::from_slice(x.as_slice().unwrap()).unwrap();
            Program::new(expression).run(&[&input], &mut outputs, &Workers::new(threads)).unwrap();
            prop_assert!((&x * &x).sum_axis(Axis(1)).iter().eq(outputs[0].slice::<f32>()));
            prop_assert!(x.sum_axis(Axis(0)).iter().eq(outputs[1].slice::<f32>()));
        }

        #[test]
        fn broadcasts_as_ndarray_does(axes in prop::collection::vec((1..14usize, any::<[bool; 2]>()), 0..5)) {
            let full: Vec<usize> = axes.iter().map(|axis| axis.0).collect();
            let operands = [0, 1].map(|side| {
                let shape: Vec<usize> = axes.iter().map(|&(size, kept)| if kept[side] { size } else { 1 }).collect();
                let values = (0..shape::len(&shape) as i32).map(|value| value * (7 * side as i32 + 1)).collect();
                ArrayD::from_shape_vec(IxDyn(&shape), values).unwrap()
            });
            let program = twice(ScalarOp::Sub, DType::I32, operands.each_ref().map(|x| x.shape()), &full, vec![1]);
            let mut outputs = [Buffer::zeroed(DType::I32, shape::len(&full)).unwrap()];
            let [a, b] = operands.each_ref().map(|x| Buffer::from_slice(x.as_slice().unwrap()).unwrap());
            program.run(&[&a, &b], &mut outputs, &Workers::new(3)).unwrap();
            let expected = &operands[0].broadcast(IxDyn(&full)).unwrap() - &operands[1] * 2;
            prop_assert!(expected.iter().eq(outputs[0].slice::<i32>()));
        }
    }
}
