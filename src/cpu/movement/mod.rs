//! Kernels that move elements.

pub mod scatter;
pub mod strided;
pub mod target;
#[allow(unsafe_code)]
pub mod transpose;
