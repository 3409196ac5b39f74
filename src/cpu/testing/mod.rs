//! What the kernels' tests share.

pub mod dense;
pub mod vector;
