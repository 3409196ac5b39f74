//! Loops over slices. Kernels trust their arguments: ops check shapes, types and attributes first.

mod axes;
mod bits;
pub mod conv;
#[cfg(test)]
mod dense_testing;
pub mod depthwise;
pub mod elementwise;
mod fold;
pub mod index_reduce;
mod lanes;
pub mod math;
pub mod matmul;
pub mod normalize;
pub mod number;
mod partial_sums;
mod pixels;
pub mod pool;
pub mod ranked;
pub mod reduce;
pub mod scan;
pub mod scatter;
pub mod simd;
pub mod softmax;
pub mod strided;
mod target;
mod tile;
#[allow(unsafe_code)]
mod transpose;
pub mod update;
#[cfg(test)]
mod vector_testing;
pub mod window;
