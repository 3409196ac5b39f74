//! What running code may use: threads, interruption, random streams and variables.

mod disjoint;
mod float_mode;
mod pool;
mod workers;

pub use disjoint::Disjoint;
pub use float_mode::FloatMode;
pub use workers::Workers;
