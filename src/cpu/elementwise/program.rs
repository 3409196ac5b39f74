//! An expression with a place for each of its values, so that intermediate ones stay in the first-level cache.

use smallvec::SmallVec;

use super::functions::compile;
use super::{BlockFn, COSTLY};
use crate::ir::{Access, Expression, Operand};
use crate::tensor::DType;

/// The bytes in a block of the widest type: one page, which is as far as hardware prefetchers follow a stream.
pub(super) const BLOCK_BYTES: usize = 4096;

/// Operands of fewer bytes than this are likely to be in a near cache.
pub(super) const FAR_BYTES: usize = 256 << 10;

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
pub(super) struct Location {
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

/// A term of the expression.
pub(super) struct Application {
    pub run: BlockFn,
    cost: usize,
    pub operands: SmallVec<[Location; 3]>,
    pub result: Location,
    /// The inputs and outputs whose next blocks it prefetches while it works.
    pub prefetches: Vec<Home>,
}

pub struct Program {
    pub(super) expression: Expression,
    pub cycles: usize,
    /// Elements in a block.
    pub(super) block: usize,
    pub(super) registers: usize,
    pub(super) loads: Vec<Load>,
    /// If it works in place: the register that each block of its last input is copied to, before it is overwritten.
    pub(super) saved: Option<usize>,
    pub(super) applications: Vec<Application>,
    /// The operand of each sum.
    pub(super) summed: Vec<Location>,
}

impl Program {
    pub fn new(expression: Expression) -> Self {
        let types = expression.inputs.iter().map(|input| input.0);
        let types = types.chain(expression.terms.iter().map(|term| term.function.result));
        let widest = types.map(DType::width).max().unwrap_or(1);
        let streams = expression.inputs.iter().filter(|input| !matches!(input.1, Access::Repeated { .. })).count();
        let cost = expression.terms.iter().map(|term| term.function.cost()).sum::<usize>();
        let cost = 2 * (streams + expression.outputs.len() + expression.sums.len()) + cost;
        let (block, cycles) = (BLOCK_BYTES / widest, expression.count.saturating_mul(cost * widest.max(4) / 4) / 8);
        let mut loads = Vec::new();
        let mut place_input = |(input, (dtype, access)): (usize, &(DType, Access))| {
            let (width, register) = (dtype.width(), loads.len());
            let (once, period) = match *access {
                Access::Whole => return Location { home: Home::Input(input), width },
                Access::Repeated { period } => (period <= block, period),
                Access::Strided { .. } => (false, 0),
            };
            loads.push(Load { input, register, once });
            Location {
                home: if once && period > 1 { Home::Cycle { register, period } } else { Home::Register(register) },
                width,
            }
        };
        let mut inputs: Vec<Location> = expression.inputs.iter().enumerate().map(&mut place_input).collect();
        let saved = expression.in_place.then_some(loads.len());
        if let (Some(register), Some(last)) = (saved, inputs.last_mut()) {
            last.home = Home::Register(register);
        }

        let mut last_use = vec![0; expression.terms.len()];
        for (position, term) in expression.terms.iter().enumerate() {
            for &operand in &term.operands {
                if let Operand::Term(used) = operand {
                    last_use[used] = position;
                }
            }
        }
        for sum in &expression.sums {
            if let Operand::Term(summed) = sum.operand {
                last_use[summed] = usize::MAX;
            }
        }
        let (mut registers, mut free, mut applications) =
            (loads.len() + usize::from(saved.is_some()), Vec::new(), Vec::<Application>::new());
        for (position, term) in expression.terms.iter().enumerate() {
            let home = match expression.outputs.iter().position(|&kept| kept == position) {
                Some(output) => Home::Output(output),
                None => Home::Register(free.pop().unwrap_or_else(|| (registers, registers += 1).0)),
            };
            // Freed only now, so that a result never shares a register with one of its operands.
            let locate = |&operand: &Operand| match operand {
                Operand::Input(input) => inputs[input],
                Operand::Term(used) => {
                    if let Home::Register(register) = applications[used].result.home
                        && last_use[used] == position
                        && !free.contains(&register)
                    {
                        free.push(register);
                    }
                    applications[used].result
                }
            };
            let (operands, width) = (term.operands.iter().map(locate).collect(), term.function.result.width());
            let (run, cost) = (compile(term.function).block, term.function.cost());
            applications.push(Application {
                run,
                cost,
                operands,
                result: Location { home, width },
                prefetches: Vec::new(),
            });
        }
        assign_prefetches(&mut applications, &inputs, expression.count);
        let summed = expression.sums.iter().map(|sum| match sum.operand {
            Operand::Input(input) => inputs[input],
            Operand::Term(term) => applications[term].result,
        });
        Self { summed: summed.collect(), expression, cycles, block, registers, loads, saved, applications }
    }
}

/// Software prefetching. Memory and arithmetic would otherwise take turns, as the processor fetches nothing while a
/// function reads only registers.
fn assign_prefetches(applications: &mut [Application], inputs: &[Location], count: usize) {
    let in_memory = |place: &Location| {
        matches!(place.home, Home::Input(_) | Home::Output(_)) && count.saturating_mul(place.width) >= FAR_BYTES
    };
    let streams: Vec<Location> =
        inputs.iter().copied().chain(applications.iter().map(|it| it.result)).filter(in_memory).collect();
    for Location { home, width } in streams {
        let able = applications.iter_mut().filter(|it| it.cost >= COSTLY && it.result.width == width);
        able.min_by_key(|it| it.prefetches.len()).into_iter().for_each(|it| it.prefetches.push(home));
    }
}
