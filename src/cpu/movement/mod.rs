//! Kernels that move elements.

pub mod append;
pub mod concat;
pub mod gather;
pub mod scatter;
pub mod strided;
pub mod target;
#[allow(unsafe_code)]
pub mod transpose;
