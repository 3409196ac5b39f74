//! The CPU back end. Kernels are loops over slices, and trust their arguments: ops check shapes and types first.

mod attention;
mod bind;
mod checked_totals;
pub mod classic;
pub mod detection;
pub mod elementwise;
pub mod fourier;
mod linear;
mod movement;
mod preparation;
mod reduce;
mod rotate;
pub mod simd;
mod state;
#[cfg(test)]
mod testing;
mod window;

pub use bind::{KernelFn, bind, evaluate};
pub use linear::orthogonal::gram_schmidt;
pub use linear::packed;
pub use linear::product_sum::PendingProducts;
pub use movement::concat::end_to_end;
pub use movement::gather::{check_positions, position};
pub use movement::strided::transposed;
pub use preparation::{Prepared, prepare_weights};
pub use state::{EffectFn, bind_effect};
