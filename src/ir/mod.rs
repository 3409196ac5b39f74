//! What ops lower to: a flat list of instructions over values whose types and shapes are known.

mod builder;
mod elementwise;
mod instruction;
mod passes;
mod state;
mod value;
pub mod window;

pub use builder::Builder;
pub use elementwise::expression_of;
pub use instruction::*;
pub use passes::Passes;
pub use state::Tracked;
pub use value::{Level, Val, Value, ValueId, ValueInfo};
