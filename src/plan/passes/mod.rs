//! Rewrites of a listing that keep its results. They see only data, and run no kernel.

mod attention;
mod epilogue;
mod fuse;
mod members;
mod product_sums;
mod prune;
mod relu;
#[cfg(test)]
mod tests;

use super::Listing;
use crate::error::Result;
use crate::ir::Passes;

pub fn run(listing: &mut Listing, passes: Passes) -> Result<()> {
    if passes.prune {
        prune::prune(listing);
    }
    if passes.fuse {
        attention::recognise_attention(listing);
        product_sums::gather_product_sums(listing);
        relu::compare_results(listing);
        epilogue::absorb(listing);
        fuse::fuse(listing)?;
    }
    Ok(())
}
