//! Chains of elementwise functions, run a cache-sized block at a time.

mod blocks;
mod broadcast;
mod functions;
mod machine;
mod operands;
mod program;
mod sums;

pub use machine::{Machine, Operation, Register};
pub use operands::{BlockFn, COSTLY, Operands};
pub use program::Program;
pub use sums::Partial;
