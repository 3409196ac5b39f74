//! Zeroed bytes that start on a cache line.

use std::ops::{Deref, DerefMut};

use crate::error;
use crate::error::Result;
use crate::system::CACHE_LINE;
#[cfg(target_os = "linux")]
use crate::system::huge_pages::Pages;

#[derive(Default)]
pub struct Allocation {
    padded: Source,
    start: usize,
    end: usize,
}

enum Source {
    Heap(Box<[u8]>),
    #[cfg(target_os = "linux")]
    HugePages(Pages),
}

impl Default for Source {
    fn default() -> Self {
        Self::Heap(Box::default())
    }
}

impl Allocation {
    /// It is aligned by hand, because the allocator zeroes over-aligned memory eagerly, and so touches every page.
    pub fn zeroed(len: usize) -> Result<Self> {
        let padded: Box<[u8]> = bytemuck::try_zeroed_slice_box(len.saturating_add(CACHE_LINE))
            .map_err(|()| error!(Limit, "could not allocate {len} bytes"))?;
        let start = padded.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        Ok(Self { padded: Source::Heap(padded), start, end: start + len })
    }

    /// As [`Self::zeroed`], in huge pages if the system gives them.
    pub fn large(len: usize) -> Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(pages) = Pages::zeroed(len) {
            return Ok(Self { padded: Source::HugePages(pages), start: 0, end: len });
        }
        Self::zeroed(len)
    }
}

impl Deref for Allocation {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.padded {
            Source::Heap(bytes) => &bytes[self.start..self.end],
            #[cfg(target_os = "linux")]
            Source::HugePages(pages) => &pages[self.start..self.end],
        }
    }
}

impl DerefMut for Allocation {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.padded {
            Source::Heap(bytes) => &mut bytes[self.start..self.end],
            #[cfg(target_os = "linux")]
            Source::HugePages(pages) => &mut pages[self.start..self.end],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_allocations_are_zeroed_and_outlive_their_neighbours() {
        let lens = [40_001, 3 << 20, 32 << 10, 17 << 20, 1_000_003];
        let mut all = Vec::from_iter(lens.map(|len| Allocation::large(len).unwrap()));
        for (mark, (bytes, len)) in (1..).zip(all.iter_mut().zip(lens)) {
            assert!(bytes[..] == vec![0; len]);
            assert!(bytes.as_ptr().addr().is_multiple_of(CACHE_LINE));
            bytes.fill(mark);
        }

        all.retain(|bytes| bytes[0] % 2 == 1);
        assert!(all.iter().zip([1, 3, 5]).all(|(bytes, mark)| bytes[..] == vec![mark; bytes.len()]));
    }
}
