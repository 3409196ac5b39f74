//! Joins a 1x1 convolution to the depthwise one that alone reads its result.

use super::lifetimes::Lifetimes;
use crate::ir::{Action, ExpandedDepthwise, Instruction, Primitive};
use crate::plan::Listing;

/// A smaller image stays in the cache anyway.
const FEWEST_BYTES: usize = 256 << 10;

/// The joined kernel packs the 1x1 filter again for each band, so that must be small.
const MOST_WEIGHTS: usize = 16 << 10;

pub fn join_expansions(listing: &mut Listing) {
    if !listing.instructions.iter().any(is_depthwise) {
        return;
    }
    let lifetimes = Lifetimes::new(listing);
    let mut moved = vec![false; listing.instructions.len()];
    for position in 0..moved.len() {
        let Some((earlier, joined)) = expansion_before(listing, &lifetimes, position) else { continue };
        moved[earlier] = true;
        let [pointwise, depthwise] = listing.instructions.get_disjoint_mut([earlier, position]).expect("they differ");
        depthwise.action = Action::Compute(Primitive::ExpandedDepthwise(joined));
        depthwise.inputs = pointwise.inputs.iter().chain(&depthwise.inputs[1..]).cloned().collect();
        depthwise.fused = [names(pointwise), names(depthwise)].concat();
    }
    listing.remove(&moved);
}

fn is_depthwise(instruction: &Instruction) -> bool {
    matches!(instruction.primitive(), Some(Primitive::Convolution { geometry, .. }) if geometry.depthwise)
}

fn names(instruction: &Instruction) -> Vec<&'static str> {
    if instruction.fused.is_empty() { vec![instruction.name] } else { instruction.fused.clone() }
}

/// The position of the 1x1 convolution that can join the instruction at `position`, and what they are together.
fn expansion_before(listing: &Listing, lifetimes: &Lifetimes, position: usize) -> Option<(usize, ExpandedDepthwise)> {
    let later = &listing.instructions[position];
    let &Primitive::Convolution { geometry: depthwise, epilogue: second } = later.primitive()? else { return None };
    let wide = later.inputs[0].as_static()?;
    let at = lifetimes.producer(wide)?;
    let earlier = &listing.instructions[at];
    let &Primitive::Convolution { geometry: pointwise, epilogue: first } = earlier.primitive()? else { return None };

    let has_one_filter_each = depthwise.depthwise && depthwise.filters == 1;
    let is_pointwise = !pointwise.depthwise && pointwise.window.pointwise_pixels().is_some();
    // A reshape between them could give the pixels other channels.
    let have_same_channels = pointwise.filters == depthwise.window.channels;
    let can_move = lifetimes.has_one_user(wide) && earlier.place == later.place;
    let weights = pointwise.window.channels * pointwise.filters;
    let pays = wide.tensor_type().bytes() >= FEWEST_BYTES && (1..=MOST_WEIGHTS).contains(&weights);
    let (window, input_channels) = (depthwise.window, pointwise.window.channels);
    (has_one_filter_each && is_pointwise && have_same_channels && can_move && pays && window.covered() > 0)
        .then_some((at, ExpandedDepthwise { window, input_channels, epilogues: [first, second] }))
}
