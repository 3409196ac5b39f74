//! Matrix products, and the tiles that convolutions share with them.

pub mod blocks;
pub mod epilogue;
pub mod matmul;
pub mod orthogonal;
pub mod packed;
mod panel_tasks;
pub mod partial_sums;
pub mod product_sum;
pub mod quantized;
pub mod tile;
