//! A register machine for loops that work on scalars alone, where a kernel call would cost more than the work.

use bytemuck::{Pod, bytes_of, bytes_of_mut, pod_read_unaligned};

use super::counted::Counted;
use super::{Function, Operands};
use crate::tensor::DType;

/// A byte indexes the 256 registers with no bounds check.
pub type Register = u8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Code {
    AddF32,
    MulF32,
    SubF32,
    LessF32,
    /// `a * b + c`, rounded twice like the two steps that it replaces.
    MulAddF32,
    AddF64,
    MulF64,
    SubF64,
    LessF64,
    MulAddF64,
    AddI32,
    LessI32,
    AddI64,
    LessI64,
    Move,
    /// Leaves the loop if the operand is zero.
    Test,
    /// `Less` and `Test` in one, for the usual counter.
    TestLessI32,
    TestLessI64,
    /// Any other function, through its lanes.
    Call(u16),
}

#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub code: Code,
    pub operands: [Register; 3],
    pub result: Register,
}

impl Instruction {
    fn tests(&self) -> bool {
        matches!(self.code, Code::Test | Code::TestLessI32 | Code::TestLessI64)
    }
}

#[derive(Default)]
pub struct Machine {
    instructions: Vec<Instruction>,
    calls: Vec<(Function, [usize; 3])>,
    counted: Option<Counted>,
}

impl Machine {
    /// Each register is the result of one instruction at most.
    pub fn apply(&mut self, function: Function, operands: &[(Register, DType)], result: Register) {
        use {Code::*, DType::*};
        let code = match (function.name, operands[0].1) {
            ("add", F32) => AddF32,
            ("mul", F32) => MulF32,
            ("sub", F32) => SubF32,
            ("less", F32) => LessF32,
            ("add", F64) => AddF64,
            ("mul", F64) => MulF64,
            ("sub", F64) => SubF64,
            ("less", F64) => LessF64,
            ("add", I32) => AddI32,
            ("less", I32) => LessI32,
            ("add", I64) => AddI64,
            ("less", I64) => LessI64,
            _ => {
                self.calls
                    .push((function, [0, 1, 2].map(|at| operands.get(at).map_or(0, |operand| operand.1.width()))));
                Call(self.calls.len() as u16 - 1)
            }
        };
        let operands = [0, 1, 2].map(|at| operands.get(at).unwrap_or(&operands[0]).0);
        self.instructions.push(Instruction { code, operands, result });
    }

    /// Leaves the loop here unless the boolean in `condition` is true.
    pub fn test(&mut self, condition: Register) {
        match self.instructions.last_mut().filter(|last| last.result == condition).map(|last| &mut last.code) {
            Some(code @ Code::LessI32) => *code = Code::TestLessI32,
            Some(code @ Code::LessI64) => *code = Code::TestLessI64,
            _ => self.instructions.push(Instruction { code: Code::Test, operands: [condition; 3], result: condition }),
        }
    }

    /// Ends a pass by giving each `(from, to)` register its new value, all at once. `spare` are unused registers,
    /// one for each pair.
    pub fn finish(&mut self, moves: &[(Register, Register)], spare: impl Iterator<Item = Register>) {
        let moved = |register| moves.iter().filter(|&&(from, _)| from == register).count();
        self.merge_multiply_adds(|register| moved(register) > 0);
        let mut copies = Vec::new();
        for &(from, to) in moves.iter().filter(|(from, to)| from != to) {
            // A result is written in place if nothing later reads either register, or can leave the loop.
            let reads = |step: &Instruction| step.tests() || step.operands.iter().any(|r| [from, to].contains(r));
            match self.instructions.iter().position(|step| step.result == from && !step.tests()) {
                Some(at) if moved(from) == 1 && moved(to) == 0 && !self.instructions[at + 1..].iter().any(reads) => {
                    self.instructions[at].result = to;
                }
                _ => copies.push((from, to)),
            }
        }
        let (save, restore): (Vec<_>, Vec<_>) =
            copies.iter().zip(spare).map(|(&(from, to), via)| ((from, via), (via, to))).unzip();
        let copy = |(from, result)| Instruction { code: Code::Move, operands: [from; 3], result };
        self.instructions.extend(save.into_iter().chain(restore).map(copy));
        self.counted = Counted::find(&self.instructions);
    }

    fn merge_multiply_adds(&mut self, is_kept: impl Fn(Register) -> bool) {
        for at in (1..self.instructions.len()).rev() {
            let (product, sum) = (self.instructions[at - 1], self.instructions[at]);
            let code = match (product.code, sum.code) {
                (Code::MulF32, Code::AddF32) => Code::MulAddF32,
                (Code::MulF64, Code::AddF64) => Code::MulAddF64,
                _ => continue,
            };
            let readers = self.instructions.iter().filter(|step| step.operands.contains(&product.result)).count();
            let others: Vec<_> = sum.operands[..2].iter().filter(|&&operand| operand != product.result).collect();
            if let ([term], 1, false) = (&others[..], readers, is_kept(product.result)) {
                self.instructions[at - 1] =
                    Instruction { code, operands: [product.operands[0], product.operands[1], **term], ..sum };
                self.instructions.remove(at);
            }
        }
    }

    /// Makes up to `passes` passes, and returns how many it completed before a test failed.
    pub fn run(&self, registers: &mut [u64; 256], passes: u64) -> u64 {
        match self.counted.as_ref().and_then(|counted| counted.start(registers, passes)) {
            Some((body, passes)) => self.repeat(body, registers, passes),
            None => self.repeat(&self.instructions, registers, passes),
        }
    }

    fn repeat(&self, instructions: &[Instruction], registers: &mut [u64; 256], passes: u64) -> u64 {
        for pass in 0..passes {
            for &Instruction { code, operands: [a, b, c], result } in instructions {
                macro_rules! compute {
                    ($type:ty, |$x:ident, $y:ident| $value:expr) => {{
                        let ($x, $y) = (get::<$type>(registers, a), get::<$type>(registers, b));
                        let value = $value;
                        set(registers, result, value);
                    }};
                }
                match code {
                    Code::AddF32 => compute!(f32, |x, y| x + y),
                    Code::MulF32 => compute!(f32, |x, y| x * y),
                    Code::SubF32 => compute!(f32, |x, y| x - y),
                    Code::LessF32 => compute!(f32, |x, y| u8::from(x < y)),
                    Code::MulAddF32 => compute!(f32, |x, y| x * y + get::<f32>(registers, c)),
                    Code::AddF64 => compute!(f64, |x, y| x + y),
                    Code::MulF64 => compute!(f64, |x, y| x * y),
                    Code::SubF64 => compute!(f64, |x, y| x - y),
                    Code::LessF64 => compute!(f64, |x, y| u8::from(x < y)),
                    Code::MulAddF64 => compute!(f64, |x, y| x * y + get::<f64>(registers, c)),
                    Code::AddI32 => compute!(i32, |x, y| x.wrapping_add(y)),
                    Code::LessI32 => compute!(i32, |x, y| u8::from(x < y)),
                    Code::AddI64 => compute!(i64, |x, y| x.wrapping_add(y)),
                    Code::LessI64 => compute!(i64, |x, y| u8::from(x < y)),
                    Code::Move => registers[result as usize] = registers[a as usize],
                    Code::Test if get::<u8>(registers, a) == 0 => return pass,
                    Code::TestLessI32 if get::<i32>(registers, a) >= get(registers, b) => return pass,
                    Code::TestLessI64 if get::<i64>(registers, a) >= get(registers, b) => return pass,
                    Code::Test => {}
                    Code::TestLessI32 | Code::TestLessI64 => {
                        registers[result as usize] = u64::from_ne_bytes([1, 0, 0, 0, 0, 0, 0, 0])
                    }
                    Code::Call(call) => registers[result as usize] = self.call(call, [a, b, c], registers),
                }
            }
        }
        passes
    }

    #[inline(never)]
    fn call(&self, call: u16, operands: [Register; 3], registers: &[u64; 256]) -> u64 {
        let (function, widths) = &self.calls[call as usize];
        let blocks = [0, 1, 2].map(|at| &bytes_of(&registers[operands[at] as usize])[..widths[at]]);
        let mut result = 0;
        (function.lanes)(&Operands { blocks, ahead: &[] }, &mut bytes_of_mut(&mut result)[..function.result.width()]);
        result
    }
}

#[inline(always)]
pub(super) fn get<T: Pod>(registers: &[u64; 256], register: Register) -> T {
    pod_read_unaligned(&bytes_of(&registers[register as usize])[..size_of::<T>()])
}

#[inline(always)]
pub(super) fn set<T: Pod>(registers: &mut [u64; 256], register: Register, value: T) {
    bytes_of_mut(&mut registers[register as usize])[..size_of::<T>()].copy_from_slice(bytes_of(&value));
}
