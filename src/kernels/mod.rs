//! Loops over slices. Kernels trust their arguments: ops check shapes, types and attributes first.

pub mod number;
pub mod simd;
