//! Rewrites of a listing that keep its results. They see only data, and run no kernel.

mod attention;
mod epilogue;
mod fold_weights;
mod fuse;
mod members;
mod pack_weights;
mod product_sums;
mod prune;
mod relu;
#[cfg(test)]
mod tests;

use super::{Listing, Request};
use crate::error::Result;
use crate::graph::Graph;

pub fn run(listing: &mut Listing, graph: &Graph, request: &Request) -> Result<()> {
    let Request { passes, numerics, .. } = *request;
    if passes.prune {
        prune::prune(listing);
    }
    if passes.fold {
        fold_weights::fold_weights(listing, numerics, |node| graph.node(node).is_constant);
    }
    if passes.fuse {
        attention::recognise_attention(listing);
        product_sums::gather_product_sums(listing);
        relu::compare_results(listing);
        epilogue::absorb(listing);
        fuse::fuse(listing)?;
        pack_weights::pack_weights(listing, numerics);
    }
    Ok(())
}
