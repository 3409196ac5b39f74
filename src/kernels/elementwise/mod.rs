//! Chains of elementwise functions, run a cache-sized block at a time.

mod access;
mod lanes;
#[allow(unsafe_code)]
mod program;
mod scalar;

pub use access::Access;
pub use lanes::{Function, Lanes};
pub use program::{Expression, Operand, Program, Term};
pub use scalar::{Machine, Register};
