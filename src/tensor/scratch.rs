//! A kernel's working memory.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use super::allocation::Allocation;
use super::memory::Block;
use crate::error::Result;
use crate::system::CACHE_LINE;

/// A thread keeps a few blocks up to this size, so that they stay in its core's cache from kernel to kernel.
const KEPT_BYTES: usize = 1 << 20;
const KEPT_BLOCKS: usize = 6;

thread_local! {
    static KEPT: RefCell<Vec<Allocation>> = const { RefCell::new(Vec::new()) };
}

/// Checked, aligned to a cache line, recycled, and arbitrary until written.
pub struct Scratch<T> {
    memory: Memory,
    element: PhantomData<T>,
}

enum Memory {
    /// It takes no block, but is aligned like one, so that it too can be cast to any type.
    Empty,
    /// The first bytes of one of the thread's own blocks.
    Kept(Allocation, usize),
    Shared(Block),
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; CACHE_LINE]);

impl<T: Pod> Scratch<T> {
    #[inline]
    pub fn new(len: usize) -> Result<Self> {
        Ok(Self { memory: Memory::new(len, size_of::<T>())?, element: PhantomData })
    }
}

impl Memory {
    fn new(len: usize, width: usize) -> Result<Self> {
        let bytes = len.saturating_mul(width);
        if bytes == 0 {
            return Ok(Self::Empty);
        }
        if bytes > KEPT_BYTES {
            return Block::new(len, width).map(Self::Shared);
        }
        // The block that was given back last is the likeliest to be in the cache. One that is too small is replaced.
        let kept = KEPT.with_borrow_mut(Vec::pop).filter(|kept| kept.len() >= bytes);
        Ok(Self::Kept(kept.map_or_else(|| Allocation::zeroed(bytes.next_power_of_two()), Ok)?, bytes))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Self::Kept(allocation, _) = self {
            KEPT.with_borrow_mut(|kept| kept.extend((kept.len() < KEPT_BLOCKS).then(|| std::mem::take(allocation))));
        }
    }
}

impl<T: Pod> Deref for Scratch<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(match &self.memory {
            Memory::Empty => bytemuck::cast_slice::<CacheLine, u8>(&[]),
            Memory::Kept(allocation, bytes) => &allocation[..*bytes],
            Memory::Shared(block) => block.bytes(),
        })
    }
}

impl<T: Pod> DerefMut for Scratch<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(match &mut self.memory {
            Memory::Empty => bytemuck::cast_slice_mut::<CacheLine, u8>(&mut []),
            Memory::Kept(allocation, bytes) => &mut allocation[..*bytes],
            Memory::Shared(block) => block.bytes_mut(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_is_aligned_to_a_cache_line() {
        for len in [0, 1, KEPT_BYTES + 1] {
            assert!(Scratch::<u8>::new(len).unwrap().as_ptr().addr().is_multiple_of(CACHE_LINE), "{len}");
        }
    }
}
