//! Winograd's minimal filtering, F(4x4, 3x3) (Lavin and Gray, 2016), for 3x3 convolutions of stride one.
//!
//! Each 6x6 tile of the input gives 4x4 outputs for 36 multiplications a channel and filter, where the direct method
//! takes 144. Summed over the channels, those are 36 matrix products, one for each position in a transformed tile.
//!
//! The transforms mix neighbouring pixels, so an infinity or NaN would spread over its tile. Each kernel tells whether
//! its results were all finite, and the caller starts again with the direct method if they were not.

mod correlate;
mod filter;
mod outputs;
mod products;
#[cfg(test)]
mod tests;
mod tiling;
mod transforms;
mod weights;

pub use correlate::correlate;
pub use tiling::Tiling;
pub use weights::filter_gradient;
