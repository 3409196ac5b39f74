//! An expression with a place for each of its values, so that intermediate ones stay in the first-level cache.

use smallvec::SmallVec;

use super::{Access, COSTLY, Expression, Function, Operand};
use crate::tensor::DType;

/// Bytes in a block of the widest type: a page, which is what the processor fetches ahead in.
pub(super) const BLOCK_BYTES: usize = 4096;

/// Operands of fewer bytes than this are likely to be in a near cache.
const FAR_BYTES: usize = 256 << 10;

/// Where a block of some value lies.
#[derive(Clone, Copy)]
pub(super) enum Home {
    Input(usize),
    Output(usize),
    Register(usize),
    /// A register that holds a repeated input of `period` elements.
    Cycle {
        register: usize,
        period: usize,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub home: Home,
    /// Bytes in an element.
    pub width: usize,
}

/// Copies a broadcast input into a register, for each block or only `once`.
pub(super) struct Load {
    pub input: usize,
    pub register: usize,
    pub once: bool,
}

pub(super) struct Step {
    pub function: Function,
    pub operands: SmallVec<[Place; 3]>,
    pub result: Place,
    /// The inputs and outputs whose next blocks it fetches while it works.
    pub fetches: Vec<Home>,
}

pub struct Program {
    pub(super) expression: Expression,
    /// Elements in a block.
    pub(super) block: usize,
    pub(super) registers: usize,
    pub(super) loads: Vec<Load>,
    pub(super) steps: Vec<Step>,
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
                return Place { home: Home::Input(input), width };
            }
            loads.push(Load { input, register, once });
            Place {
                home: if once && period > 1 { Home::Cycle { register, period } } else { Home::Register(register) },
                width,
            }
        };
        let inputs: Vec<Place> = expression.inputs.iter().enumerate().map(&mut place_input).collect();

        let mut last_use = vec![0; expression.terms.len()];
        for (position, term) in expression.terms.iter().enumerate() {
            for &operand in &term.operands {
                if let Operand::Term(used) = operand {
                    last_use[used] = position;
                }
            }
        }
        let (mut registers, mut free, mut steps) = (loads.len(), Vec::new(), Vec::<Step>::new());
        for (position, term) in expression.terms.iter().enumerate() {
            let home = match expression.outputs.iter().position(|&kept| kept == position) {
                Some(output) => Home::Output(output),
                None => Home::Register(free.pop().unwrap_or_else(|| (registers, registers += 1).0)),
            };
            // Freed only now, so that a result never shares a register with one of its operands.
            let locate = |&operand: &Operand| match operand {
                Operand::Input(input) => inputs[input],
                Operand::Term(used) => {
                    if let Home::Register(register) = steps[used].result.home
                        && last_use[used] == position
                        && !free.contains(&register)
                    {
                        free.push(register);
                    }
                    steps[used].result
                }
            };
            let (operands, width) = (term.operands.iter().map(locate).collect(), term.function.result.width());
            steps.push(Step { function: term.function, operands, result: Place { home, width }, fetches: Vec::new() });
        }
        share_fetches(&mut steps, &inputs, expression.count);
        Self { expression, block, registers, loads, steps }
    }

    pub fn expression(&self) -> &Expression {
        &self.expression
    }
}

/// Memory and arithmetic would otherwise take turns, as the processor fetches nothing while a step reads only registers.
fn share_fetches(steps: &mut [Step], inputs: &[Place], count: usize) {
    let in_memory = |place: &Place| {
        matches!(place.home, Home::Input(_) | Home::Output(_)) && count.saturating_mul(place.width) >= FAR_BYTES
    };
    let streams: Vec<Place> =
        inputs.iter().copied().chain(steps.iter().map(|step| step.result)).filter(in_memory).collect();
    for Place { home, width } in streams {
        let able = steps.iter_mut().filter(|step| step.function.cost >= COSTLY && step.result.width == width);
        able.min_by_key(|step| step.fetches.len()).into_iter().for_each(|step| step.fetches.push(home));
    }
}
