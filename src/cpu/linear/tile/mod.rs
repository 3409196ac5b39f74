//! The register-blocked product that matrix products and convolutions are made of.
//!
//! The left operand is read where it lies, one element at a time and through tables of offsets, so it may be a matrix
//! in either layout or the patches of an image. The right operand is read as vectors, from [`Panels`].

mod left;
mod panels;
#[allow(unsafe_code)]
mod sweep;
mod upcoming;

use std::sync::LazyLock;

pub use left::{Left, Row, Rows};
pub use panels::{Matrix, Panels, columns_of, panel_columns, panel_count, panel_vectors, panel_width};
pub use sweep::{TILE_HEIGHT, multiply, multiply_and_prefetch};
pub use upcoming::Region;

use crate::cpu::simd::lanes::has_many_registers;
use crate::system::os;

/// The bytes of packed panels that stay in a core's second-level cache while rows pass over them: half of it.
#[inline]
pub fn block_bytes() -> usize {
    static BYTES: LazyLock<usize> = LazyLock::new(|| {
        let usual_cache = if has_many_registers() { 1 << 20 } else { 512 << 10 };
        os::second_level_cache().unwrap_or(usual_cache).clamp(256 << 10, 2 << 20) / 2
    });
    *BYTES
}

/// The bytes of panels to multiply while the next are prefetched. Beside the rows and the results that pass, this much
/// stays in the cache for certain.
#[inline]
pub fn group_bytes() -> usize {
    block_bytes() / 4
}

/// Part `index` of `0..len` cut into `parts` nearly equal ones, at multiples of `unit`. None is longer than the first.
#[inline]
pub fn share(len: usize, unit: usize, parts: usize, index: usize) -> std::ops::Range<usize> {
    if parts == 1 {
        return 0..len;
    }
    let edge = |index: usize| ((index * len.div_ceil(unit)).div_ceil(parts) * unit).min(len);
    edge(index)..edge(index + 1)
}
