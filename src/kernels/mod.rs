//! Loops over slices. Kernels trust their arguments: ops check shapes, types and attributes first.

pub mod conv;
#[cfg(test)]
mod dense_testing;
pub mod depthwise;
pub mod matmul;
pub mod number;
mod partial_sums;
pub mod pool;
pub mod simd;
pub mod window;
