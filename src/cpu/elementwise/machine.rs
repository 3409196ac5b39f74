//! A register machine for loops that work on scalars alone, where a kernel call would cost more than the work.

use bytemuck::{Pod, bytes_of, bytes_of_mut, pod_read_unaligned};

use super::{BlockFn, Operands};
use crate::tensor::DType;

/// A byte indexes the registers with no bounds check.
pub type Register = u8;
pub type Registers = [u64; 256];

/// A checked function sets this register if its result is wrong. No value is kept in it.
pub const OVERFLOWED: Register = Register::MAX;

pub type ScalarFn = fn(&mut Registers, &Operation);

#[derive(Clone, Copy)]
pub struct Operation {
    run: ScalarFn,
    pub operands: [Register; 3],
    pub result: Register,
    /// For a function with no scalar form: its block, and the bytes in its operands and its result.
    block: BlockFn,
    widths: [u8; 4],
}

impl Operation {
    pub(super) fn with_code(
        (scalar, block): (Option<ScalarFn>, BlockFn),
        operands: &[(Register, DType)],
        result: (Register, DType),
    ) -> Self {
        let [a, b, c] = [0, 1, 2].map(|at| *operands.get(at).unwrap_or(&operands[0]));
        let widths = [a, b, c, result].map(|it| it.1.width() as u8);
        Self { run: scalar.unwrap_or(run_block), operands: [a.0, b.0, c.0], result: result.0, block, widths }
    }
}

fn run_block(registers: &mut Registers, &Operation { operands, result, block, widths, .. }: &Operation) {
    let blocks = [0, 1, 2].map(|at| &bytes_of(&registers[operands[at] as usize])[..widths[at].into()]);
    let mut value = 0u64;
    let inputs = Operands { blocks, ..Operands::default() };
    block(&inputs, &mut bytes_of_mut(&mut value)[..widths[3].into()]);
    if inputs.overflowed.get() {
        set(registers, OVERFLOWED, 1u8);
    }
    registers[result as usize] = value;
}

/// Runs `body` for as long as `condition` leaves a true boolean in `flag`.
pub struct Machine {
    pub condition: Vec<Operation>,
    pub flag: Register,
    pub body: Vec<Operation>,
}

impl Machine {
    /// Runs at most `iterations` iterations, and returns how many it completed. If an integer overflows, it leaves the
    /// registers as they were and returns `None`.
    pub fn run(&self, registers: &mut Registers, iterations: u64) -> Option<u64> {
        let before = *registers;
        let made = self.iterate(registers, iterations);
        if get::<u8>(registers, OVERFLOWED) != 0 {
            *registers = before;
            return None;
        }
        Some(made)
    }

    fn iterate(&self, registers: &mut Registers, iterations: u64) -> u64 {
        for iteration in 0..iterations {
            self.condition.iter().for_each(|operation| (operation.run)(registers, operation));
            if get::<u8>(registers, self.flag) == 0 {
                return iteration;
            }
            self.body.iter().for_each(|operation| (operation.run)(registers, operation));
        }
        iterations
    }
}

#[inline(always)]
pub(super) fn get<T: Pod>(registers: &Registers, register: Register) -> T {
    pod_read_unaligned(&bytes_of(&registers[register as usize])[..size_of::<T>()])
}

#[inline(always)]
pub(super) fn set<T: Pod>(registers: &mut Registers, register: Register, value: T) {
    bytes_of_mut(&mut registers[register as usize])[..size_of::<T>()].copy_from_slice(bytes_of(&value));
}
