//! Aligned bytes from the system's allocator.

use std::ops::{Deref, DerefMut};

use crate::error;
use crate::error::Result;
use crate::system::{CACHE_LINE, os};

const HUGE_PAGE: usize = 2 << 20;

/// It is aligned by hand, because the allocator zeroes over-aligned memory eagerly, and so touches every page.
#[derive(Default)]
pub struct Allocation {
    padded: Box<[u8]>,
    start: usize,
    end: usize,
}

impl Allocation {
    pub fn zeroed(len: usize) -> Result<Self> {
        let alignment = if len >= 2 * HUGE_PAGE { HUGE_PAGE } else { CACHE_LINE };
        let padded: Box<[u8]> = bytemuck::try_zeroed_slice_box(len.saturating_add(alignment))
            .map_err(|()| error!(Limit, "could not allocate {len} bytes"))?;
        let start = padded.as_ptr().addr().wrapping_neg() % alignment;
        let mut allocation = Self { padded, start, end: start + len };
        if alignment == HUGE_PAGE {
            os::prefer_huge_pages(&mut allocation);
        }
        Ok(allocation)
    }
}

impl Deref for Allocation {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.padded[self.start..self.end]
    }
}

impl DerefMut for Allocation {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.padded[self.start..self.end]
    }
}
