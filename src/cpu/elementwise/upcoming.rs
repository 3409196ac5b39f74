//! Prefetches for a program of cheap terms. Its first terms would wait for memory, and memory would rest during the
//! others. So before each term and each sum, it asks for a part of the next block of every operand.

use super::program::{FAR_BYTES, Program};
use crate::context::Workers;
use crate::ir::Access;
use crate::system::CACHE_LINE;
use crate::system::processor::prefetch;
use crate::tensor::Buffer;

/// With fewer terms and sums, the processor's own prefetching does as well.
const FEWEST_TURNS: usize = 3;

#[derive(Default)]
pub(super) struct Upcoming {
    /// Where a task's part of each large input and output starts, and the width of its elements.
    streams: Vec<(*const u8, usize)>,
    elements_per_turn: usize,
}

impl Program {
    /// Where the operands are in the caches, prefetching takes an eighth longer. Costly terms prefetch by themselves.
    pub(super) fn gains_by_prefetching(&self, inputs: &[&Buffer], workers: &Workers) -> bool {
        self.expression.count * size_of::<f32>() >= FAR_BYTES
            && self.turns() >= FEWEST_TURNS
            && self.applications.iter().all(|it| it.prefetches.is_empty())
            && workers.outgrows_caches(inputs.iter().map(|input| input.bytes().len()).sum())
    }

    fn turns(&self) -> usize {
        self.applications.len() + self.summed.len()
    }
}

impl Upcoming {
    /// For a task that has `len` elements of each output, from `first` on.
    pub fn new(program: &Program, inputs: &[&Buffer], outputs: &[&mut [u8]], first: usize, len: usize) -> Self {
        let mut streams = Vec::from_iter(outputs.iter().map(|output| (output.as_ptr(), output.len() / len)));
        for (input, (dtype, access)) in inputs.iter().zip(&program.expression.inputs) {
            if *access == Access::Whole {
                streams.push((input.bytes().as_ptr().wrapping_add(first * dtype.width()), dtype.width()));
            }
        }
        Self { streams, elements_per_turn: program.block.div_ceil(program.turns()) }
    }

    /// `next_block` is where that starts, counted from the task's first element.
    #[inline]
    pub fn fetch(&self, next_block: usize, turn: usize) {
        let first = next_block + turn * self.elements_per_turn;
        for &(start, width) in &self.streams {
            let lines = |element: usize| (element * width).div_ceil(CACHE_LINE);
            for line in lines(first)..lines(first + self.elements_per_turn) {
                prefetch(start.wrapping_add(line * CACHE_LINE));
            }
        }
    }
}
