//! Rewrites of a listing that keep its results. They see only data, and run no kernel.

mod epilogue;
mod fuse;
mod members;
mod prune;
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
        epilogue::absorb(listing);
        fuse::fuse(listing)?;
    }
    Ok(())
}
