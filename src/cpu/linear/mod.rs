//! Matrix products, and the tiles that convolutions share with them.

pub mod epilogue;
pub mod matmul;
pub mod orthogonal;
pub mod packed;
pub mod partial_sums;
pub mod product_sum;
pub mod quantized;
pub mod tile;
