//! Chains of elementwise functions, run a cache-sized block at a time.

mod blocks;
mod broadcast;
mod functions;
mod integers;
mod machine;
mod operands;
mod program;
pub(super) mod quantizing;
mod sums;
mod upcoming;

pub use integers::in_128_bits;
pub use machine::{Machine, OVERFLOWED, Operation, Register};
pub use operands::{BlockFn, COSTLY, Operands};
pub use program::Program;
pub use sums::{Partial, Share};
