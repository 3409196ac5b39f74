//! Memory that only grows at its end, so that a cache of keys can be extended without a copy.
//!
//! Each holder sees a prefix, and those bytes never change. The room after the longest prefix goes to whoever appends
//! first. Anyone else who appends gets a copy.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::memory::{self, Block};
use crate::error::Result;

pub(super) struct Prefix {
    arena: Arc<Arena>,
    len: usize,
    /// The bytes that were allocated to make it: none, if it extends another in place.
    pub allocated: usize,
}

struct Arena {
    /// It is reached only through `start`.
    _block: Block,
    start: *mut u8,
    capacity: usize,
    /// The length of the longest prefix.
    claimed: AtomicUsize,
}

// SAFETY: a byte is written once, by the thread that claimed it, before any prefix includes it.
unsafe impl Send for Arena {}
// SAFETY: as above.
unsafe impl Sync for Arena {}

impl Prefix {
    /// Both parts, with room for as much again.
    pub fn joined(first: &[u8], second: &[u8]) -> Result<Self> {
        let len = first.len() + second.len();
        let capacity = len.saturating_mul(2).min(memory::limit()).max(len);
        let mut block = Block::sparse(capacity)?;
        let bytes = block.bytes_mut();
        bytes[..first.len()].copy_from_slice(first);
        bytes[first.len()..len].copy_from_slice(second);
        let arena = Arena { start: bytes.as_mut_ptr(), _block: block, capacity, claimed: AtomicUsize::new(len) };
        Ok(Self { arena: Arc::new(arena), len, allocated: capacity })
    }

    /// `None` if there is no room, or if something was appended already.
    pub fn extended(&self, more: &[u8]) -> Option<Self> {
        let len = self.len.checked_add(more.len()).filter(|&len| len <= self.arena.capacity)?;
        self.arena.claimed.compare_exchange(self.len, len, Relaxed, Relaxed).ok()?;
        // SAFETY: these bytes are within the capacity, and the exchange gave them to this call alone.
        unsafe { self.arena.start.add(self.len).copy_from_nonoverlapping(more.as_ptr(), more.len()) };
        Some(Self { arena: self.arena.clone(), len, allocated: 0 })
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the arena lives as long as `self`, and nothing writes to a prefix.
        unsafe { std::slice::from_raw_parts(self.arena.start, self.len) }
    }
}

#[cfg(test)]
mod tests {
    use crate::tensor::Buffer;

    fn appended(buffer: &Buffer, more: &[i32]) -> Buffer {
        buffer.appended(&Buffer::from_slice(more).unwrap()).unwrap()
    }

    fn three() -> Buffer {
        appended(&Buffer::from_slice(&[1, 2]).unwrap(), &[3])
    }

    #[test]
    fn the_first_to_append_does_so_in_place() {
        let past = three();
        let present = appended(&past, &[4]);
        assert_eq!(present.slice::<i32>(), [1, 2, 3, 4]);
        assert_eq!(present.bytes().as_ptr(), past.bytes().as_ptr());
        assert_eq!(past.slice::<i32>(), [1, 2, 3]);
    }

    #[test]
    fn two_continuations_of_one_past_do_not_meet() {
        let past = three();
        let (first, second) = (appended(&past, &[4]), appended(&past, &[5]));
        assert_eq!(first.slice::<i32>(), [1, 2, 3, 4]);
        assert_eq!(second.slice::<i32>(), [1, 2, 3, 5]);
    }

    #[test]
    fn it_grows_beyond_its_room() {
        let all = (4..100).fold(three(), |buffer, next| appended(&buffer, &[next]));
        assert_eq!(all.slice::<i32>(), Vec::from_iter(1..100));
    }

    #[test]
    fn writing_to_a_past_leaves_its_present_alone() {
        let mut past = three();
        let present = appended(&past, &[4]);
        past.make_unique().unwrap().slice_mut::<i32>()[0] = 9;
        assert_eq!(present.slice::<i32>(), [1, 2, 3, 4]);
    }
}
