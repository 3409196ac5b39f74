//! Matrix products, and the tiles that convolutions share with them.

pub mod matmul;
pub mod orthogonal;
pub mod partial_sums;
pub mod product_sum;
pub mod tile;
