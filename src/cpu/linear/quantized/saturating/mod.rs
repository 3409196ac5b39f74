//! The inner loops of integer products on AVX2 and AVX-512, whose products of bytes saturate at 16 bits.
//!
//! Real weights and activations are mostly far smaller than a byte allows. So the depth is cut into runs, the sums of
//! each run are bounded by the sizes of its operands, and it is multiplied in the quickest way that is certain to be exact.

// Indexed loops over arrays of fixed size are what the compiler unrolls into registers most reliably.
#![allow(clippy::needless_range_loop)]

mod norms;
mod single_row;
mod tiles;

use super::sweep::Sweeps;
use crate::cpu::simd::words::x86::Halves;

/// The quads in a run. Each half of a lane sums two products of each.
const RUN: usize = 8;

/// A run's whole sums fit in 16 bits, and stay there: two instructions for each vector.
const SUMS_FIT: u8 = 0;
/// Each pair of products fits, and is widened at once: three.
const PAIRS_FIT: u8 = 1;
/// The operands are widened first: four, and more to widen them.
const NOTHING_FITS: u8 = 2;

impl<W: Halves> Sweeps for W {
    type Tiles<const VECTORS: usize> = tiles::Bounded;
    type SingleRow<const VECTORS: usize> = single_row::Bounded;
}
