//! Chains of elementwise functions, run a cache-sized block at a time.

mod access;
mod blocks;
mod counted;
mod expression;
mod lanes;
mod program;
mod scalar;

pub use access::Access;
pub use expression::{Expression, Operand, Term};
pub use lanes::{COSTLY, Function, Lanes, Operands};
pub use program::Program;
pub use scalar::{Machine, Register};
