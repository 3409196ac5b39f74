//! Runs an expression a block at a time, so that its intermediate values stay in the first-level cache.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::{Access, Function};
use crate::context::{Disjoint, Workers};
use crate::error::Result;
use crate::tensor::{Buffer, DType, Scratch};

/// Bytes in a block of the widest type.
const BLOCK_BYTES: usize = 2048;

/// A register has room for two blocks, so that a short repeated operand is laid out once and read at any phase.
const REGISTER_BYTES: usize = 2 * BLOCK_BYTES + 64;

thread_local! {
    static REGISTERS: RefCell<Option<Scratch<u8>>> = const { RefCell::new(None) };
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operand {
    Input(usize),
    Term(usize),
}

#[derive(Clone)]
pub struct Term {
    pub function: Function,
    pub operands: SmallVec<[Operand; 3]>,
}

/// Functions of the inputs and of earlier terms, each over `count` elements.
#[derive(Clone, Default)]
pub struct Expression {
    pub count: usize,
    pub inputs: Vec<(DType, Access)>,
    pub terms: Vec<Term>,
    /// The terms that are kept, each at most once.
    pub outputs: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Place {
    Input {
        input: usize,
        width: usize,
    },
    Output {
        output: usize,
        width: usize,
    },
    Register {
        register: usize,
        width: usize,
    },
    /// A register that holds a repeated input of `period` elements.
    Cycle {
        register: usize,
        width: usize,
        period: usize,
    },
}

struct Load {
    input: usize,
    register: usize,
    once: bool,
}

pub struct Program {
    expression: Expression,
    block: usize,
    registers: usize,
    loads: Vec<Load>,
    steps: Vec<(Function, SmallVec<[Place; 3]>, Place)>,
}

impl Expression {
    pub fn cycles(&self) -> usize {
        let streams = self.inputs.iter().filter(|(_, access)| *access != Access::Repeated).count() + self.outputs.len();
        let cost = 2 * streams + self.terms.iter().map(|term| term.function.cost).sum::<usize>();
        self.count.saturating_mul(cost * self.widest().max(4) / 4) / 8
    }

    fn widest(&self) -> usize {
        let types = self.inputs.iter().map(|input| input.0).chain(self.terms.iter().map(|term| term.function.result));
        types.map(DType::width).max().unwrap_or(1)
    }
}

impl Program {
    /// `lengths` are the inputs' own numbers of elements.
    pub fn new(expression: Expression, lengths: &[usize]) -> Self {
        let block = BLOCK_BYTES / expression.widest();
        let mut loads = Vec::new();
        let mut place_input = |(input, (dtype, access)): (usize, &(DType, Access))| {
            let (width, register, period) = (dtype.width(), loads.len(), lengths[input]);
            let once = *access == Access::Repeated && period <= block;
            if *access == Access::Whole {
                return Place::Input { input, width };
            }
            loads.push(Load { input, register, once });
            if once && period > 1 {
                Place::Cycle { register, width, period }
            } else {
                Place::Register { register, width }
            }
        };
        let inputs: Vec<Place> = expression.inputs.iter().enumerate().map(&mut place_input).collect();

        let mut last_use = vec![0; expression.terms.len()];
        for (position, term) in expression.terms.iter().enumerate() {
            term.operands.iter().for_each(|&operand| {
                if let Operand::Term(used) = operand {
                    last_use[used] = position
                }
            });
        }
        let (mut registers, mut free) = (loads.len(), Vec::new());
        let mut steps: Vec<(Function, SmallVec<[Place; 3]>, Place)> = Vec::new();
        for (position, term) in expression.terms.iter().enumerate() {
            let width = term.function.result.width();
            let result = match expression.outputs.iter().position(|&kept| kept == position) {
                Some(output) => Place::Output { output, width },
                None => {
                    Place::Register { register: free.pop().unwrap_or_else(|| (registers, registers += 1).0), width }
                }
            };
            // Freed only now, so that a result never shares a register with one of its operands.
            let locate = |&operand: &Operand| match operand {
                Operand::Input(input) => inputs[input],
                Operand::Term(used) => {
                    if let Place::Register { register, .. } = steps[used].2
                        && last_use[used] == position
                        && !free.contains(&register)
                    {
                        free.push(register);
                    }
                    steps[used].2
                }
            };
            let operands = term.operands.iter().map(locate).collect();
            steps.push((term.function, operands, result));
        }
        Self { expression, block, registers, loads, steps }
    }

    pub fn expression(&self) -> &Expression {
        &self.expression
    }

    pub fn run(&self, inputs: &[&Buffer], outputs: &mut [Buffer], cycles: usize, workers: &Workers) -> Result<()> {
        let count = self.expression.count;
        if count == 0 {
            return Ok(());
        }
        let outputs: SmallVec<[_; 4]> = outputs.iter_mut().map(|output| Disjoint::new(output.bytes_mut())).collect();
        let tasks = workers.tasks_for(cycles);
        if tasks == 1 {
            return self.run_range(inputs, &outputs, 0, count);
        }
        let share = count.div_ceil(tasks).next_multiple_of(64);
        workers.for_each(count.div_ceil(share), |task| {
            self.run_range(inputs, &outputs, task * share, count.min((task + 1) * share))
        })
    }

    /// Calls that run at once must have ranges that do not overlap.
    fn run_range(&self, inputs: &[&Buffer], outputs: &[Disjoint<u8>], first: usize, end: usize) -> Result<()> {
        REGISTERS.with_borrow_mut(|scratch| {
            let bytes = self.registers * REGISTER_BYTES;
            let scratch = match scratch {
                Some(scratch) if scratch.len() >= bytes => scratch,
                _ => scratch.insert(Scratch::new(bytes)?),
            };
            let registers = Disjoint::new(&mut scratch[..]);
            let mut start = first;
            while start < end {
                let len = self.block.min(end - start);
                let register = |number: usize, skip: usize, len: usize, width: usize| {
                    let at = number * REGISTER_BYTES + skip * width;
                    // SAFETY: a part lives for one load or one step, and no step writes a register that it reads.
                    unsafe { registers.part(at..at + len * width) }
                };
                for load in self.loads.iter().filter(|load| !load.once || start == first) {
                    let (source, (dtype, access)) = (inputs[load.input], &self.expression.inputs[load.input]);
                    let spare = if load.once && end - first > len { source.len() - 1 } else { 0 };
                    access.load(
                        source.bytes(),
                        dtype.width(),
                        start,
                        register(load.register, 0, len + spare, dtype.width()),
                    );
                }
                let writable = |place| match place {
                    // SAFETY: this range of results belongs to this call, and a step never reads its own result.
                    Place::Output { output, width } => unsafe {
                        outputs[output].part(start * width..(start + len) * width)
                    },
                    Place::Register { register: number, width } => register(number, 0, len, width),
                    Place::Input { .. } | Place::Cycle { .. } => unreachable!("inputs are never written"),
                };
                for (function, operands, result) in &self.steps {
                    let mut blocks: [&[u8]; 3] = [&[]; 3];
                    for (block, &place) in blocks.iter_mut().zip(operands) {
                        *block = match place {
                            Place::Input { input, width } => &inputs[input].bytes()[start * width..][..len * width],
                            // SAFETY: as above; several operands may be the same block, so these are shared borrows.
                            Place::Output { output, width } => unsafe {
                                outputs[output].view(start * width, len * width)
                            },
                            // SAFETY: as above.
                            Place::Register { register, width } => unsafe {
                                registers.view(register * REGISTER_BYTES, len * width)
                            },
                            Place::Cycle { register, width, period } => {
                                let phase = if start == first { 0 } else { (start - first) % period };
                                // SAFETY: as above.
                                unsafe { registers.view(register * REGISTER_BYTES + phase * width, len * width) }
                            }
                        };
                    }
                    (function.lanes)(&blocks, writable(*result));
                }
                start += len;
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{ArrayD, IxDyn};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::tensor::shape;

    fn subtract(inputs: &[&[u8]; 3], output: &mut [u8]) {
        crate::for_lanes!(inputs, output, |a: i32, b: i32| -> i32 { a - b })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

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
