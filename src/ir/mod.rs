//! What ops lower to: a flat list of instructions, as plain data, over values whose types and shapes are known.

mod attention;
mod effect;
mod expression;
pub mod geometry;
mod instruction;
mod packing;
mod passes;
mod primitive;
mod quantized;
mod rotation;
mod scalar;
mod scalar_table;
mod value;

pub use attention::*;
pub use effect::*;
pub use expression::*;
pub use instruction::*;
pub use packing::*;
pub use passes::Passes;
pub use primitive::*;
pub use quantized::*;
pub use rotation::*;
pub use scalar::*;
pub use value::*;
