//! The CPU back end. Kernels are loops over slices, and trust their arguments: ops check shapes and types first.

pub mod elementwise;
pub mod linear;
pub mod movement;
pub mod reduce;
pub mod simd;
pub mod state;
#[cfg(test)]
mod testing;
pub mod window;
