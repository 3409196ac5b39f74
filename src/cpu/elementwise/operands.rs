//! The loop of one elementwise function over a block of operands.

use std::cell::Cell;
use std::ops::Range;

use crate::system::CACHE_LINE;
use crate::system::processor::prefetch;

/// Fills a block of results. Everything is bytes, so that a program can mix types.
pub type BlockFn = fn(&Operands, &mut [u8]);

/// A function of this cost takes longer than its operands take to come from memory, and so prefetches [`Operands::ahead`].
pub const COSTLY: usize = 8;

#[derive(Default)]
pub struct Operands<'a> {
    pub blocks: [&'a [u8]; 3],
    /// The blocks to prefetch for later steps. Each is as long as the result.
    pub ahead: &'a [*const u8],
    /// A checked function sets this if one of its results is wrong.
    pub overflowed: Cell<bool>,
}

impl Operands<'_> {
    /// The next range of results to compute, out of `len`. Few prefetches can be in flight, so each range issues only
    /// some.
    #[inline(always)]
    pub fn next_piece<T>(&self, start: usize, len: usize) -> Range<usize> {
        const LINES: usize = 8;
        for address in self.ahead {
            (0..LINES).for_each(|line| prefetch(address.wrapping_add(start * size_of::<T>() + line * CACHE_LINE)));
        }
        start..if self.ahead.is_empty() { len } else { len.min(start + LINES * CACHE_LINE / size_of::<T>()) }
    }
}

/// The body of a [`BlockFn`]: evaluates `$body` for each element of the named operands.
#[macro_export]
macro_rules! for_elements {
    ($inputs:ident, $output:ident, $(cost $cost:expr,)? |$($operand:ident: $type:ty),+| -> $result:ty { $body:expr }) => {{
        let output: &mut [$result] = bytemuck::cast_slice_mut($output);
        let mut blocks = $inputs.blocks.iter().copied();
        $(let $operand: &[$type] = bytemuck::cast_slice(blocks.next().unwrap_or_default());)+
        let (costly, len, mut piece) = (false $(|| $cost >= $crate::cpu::elementwise::COSTLY)?, output.len(), 0..0);
        loop {
            piece = if costly { $inputs.next_piece::<$result>(piece.end, len) } else { 0..len };
            let output = &mut output[piece.clone()];
            $(let $operand = &$operand[piece.start..][..output.len()];)+
            // With an iterator the bounds checks stay, and the last vector is computed an element at a time.
            #[allow(clippy::needless_range_loop)]
            for at in 0..output.len() {
                $(let $operand = $operand[at];)+
                output[at] = $body;
            }
            if piece.end == len {
                break;
            }
        }
    }};
}
