//! Rewrites of a listing that keep its results. They see only data, and run no kernel.

mod attention;
mod copies;
mod epilogue;
mod expansions;
mod fold_weights;
mod fuse;
mod heads;
mod in_place;
mod lifetimes;
mod members;
mod narrow_tables;
mod needed_rows;
mod pack_weights;
mod patterns;
mod product_sums;
mod prune;
mod relu;
mod requantize;
mod residuals;
mod rms_norm;
mod rotation;
mod slices;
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
        narrow_tables::keep_tables_narrow(listing);
    }
    if passes.fuse {
        let found = [rms_norm::recognise_rms_norms(listing), rotation::recognise_rotations(listing)];
        if passes.prune && found.contains(&true) {
            prune::prune(listing);
        }
        needed_rows::compute_needed_rows(listing);
        attention::recognise_attention(listing);
        if copies::join_copies(listing) && passes.prune {
            prune::prune(listing);
        }
        if heads::leave_heads_in_place(listing) && passes.prune {
            prune::prune(listing);
        }
        product_sums::gather_product_sums(listing);
        relu::compare_results(listing);
        epilogue::absorb(listing);
        let found = [epilogue::absorb_factors(listing), requantize::join_requantizations(listing)];
        if passes.prune && found.contains(&true) {
            prune::prune(listing);
        }
        fuse::fuse(listing)?;
        if slices::read_slices_in_place(listing) && passes.prune {
            prune::prune(listing);
        }
        expansions::join_expansions(listing);
        pack_weights::pack_weights(listing);
        residuals::absorb_residuals(listing);
        in_place::work_in_place(listing);
    }
    Ok(())
}
