//! Kernels that slide a window over images.

pub mod conv;
pub mod depthwise;
mod pixels;
pub mod pool;
