//! Room for packed operands. It belongs to the thread, so that it stays in that core's cache from kernel to kernel.

use std::cell::Cell;

use bytemuck::Pod;

use crate::error::Result;
use crate::tensor::{CACHE_LINE, Scratch};

const KEPT_BYTES: usize = 2 * super::PANEL_BYTES;

thread_local! {
    static KEPT: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Lends `len` arbitrary elements that start on a cache line.
#[inline]
pub fn with_workspace<T: Pod>(len: usize, work: &mut dyn FnMut(&mut [T]) -> Result<()>) -> Result<()> {
    let bytes = len.saturating_mul(size_of::<T>());
    if bytes == 0 {
        return work(&mut []);
    } else if bytes > KEPT_BYTES {
        return work(&mut Scratch::new(len)?);
    }
    let mut kept = KEPT.take();
    if kept.len() < bytes + CACHE_LINE {
        kept = vec![0; bytes.next_power_of_two() + CACHE_LINE];
    }
    let start = kept.as_ptr().addr().wrapping_neg() % CACHE_LINE;
    let result = work(bytemuck::cast_slice_mut(&mut kept[start..start + bytes]));
    KEPT.set(kept);
    result
}
