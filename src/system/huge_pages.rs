//! Memory in Linux's transparent huge pages. They fault 512 times less often than ordinary ones, and a model's weights
//! then fit in the TLB.
//!
//! Most tensors are smaller than a huge page, so they are cut one after another from a large mapping. Each is unmapped
//! by itself, and its addresses are not used again.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::fork::Lock;

const HUGE_PAGE: usize = 2 << 20;
const SHARED_MAPPING: usize = 64 << 20;

/// Each piece may end up as a mapping of its own, and by default a process may have only 65,530.
const MOST_PIECES: usize = 16_384;

/// Linux 6.18's flag for `PR_SET_THP_DISABLE`.
const EXCEPT_ADVISED: libc::c_ulong = 1 << 1;

static ARE_ALLOWED: LazyLock<bool> = LazyLock::new(allow);
static PIECES: AtomicUsize = AtomicUsize::new(0);

/// What is left of the latest shared mapping.
static SPARE: Lock<Option<Pages>> = Lock::new(None);

/// Whole pages of a private, anonymous mapping, which nothing else refers to.
pub struct Pages {
    address: usize,
    len: usize,
}

impl Pages {
    /// At least `len` bytes of zeros, or `None` if the system gives no huge pages.
    pub fn zeroed(len: usize) -> Option<Self> {
        if !*ARE_ALLOWED || PIECES.load(Relaxed) >= MOST_PIECES {
            return None;
        }
        let len = len.checked_next_multiple_of(super::os::page_size()?)?;
        if len > SHARED_MAPPING / 4 {
            return Self::map(len);
        }
        SPARE.with(|spare| {
            if spare.as_ref().is_none_or(|spare| spare.len < len) {
                *spare = Self::map(SHARED_MAPPING);
            }
            Some(spare.as_mut()?.take_front(len))
        })
    }

    /// Starts on a huge page.
    fn map(len: usize) -> Option<Self> {
        let padded = len.checked_add(HUGE_PAGE)?;
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the system chooses the addresses, so nothing is overwritten.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), padded, access, kind, -1, 0) };
        if start == libc::MAP_FAILED {
            return None;
        }
        // SAFETY: the range is ours, and this advice does not change its contents.
        unsafe { libc::madvise(start, padded, libc::MADV_HUGEPAGE) };
        let mut all = Self::owning(start.expose_provenance(), padded);
        drop(all.take_front(all.address.wrapping_neg() % HUGE_PAGE));
        Some(all.take_front(len))
    }

    fn owning(address: usize, len: usize) -> Self {
        PIECES.fetch_add(1, Relaxed);
        Self { address, len }
    }

    fn take_front(&mut self, len: usize) -> Self {
        assert!(len <= self.len);
        let front = Self::owning(self.address, len);
        self.address += len;
        self.len -= len;
        front
    }

    #[inline]
    fn start(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }
}

impl Deref for Pages {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the pages are mapped and ours alone until this is dropped.
        unsafe { std::slice::from_raw_parts(self.start(), self.len) }
    }
}

impl DerefMut for Pages {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.len) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        PIECES.fetch_sub(1, Relaxed);
        if self.len > 0 {
            // SAFETY: nothing else refers to the pages.
            unsafe { libc::munmap(self.start().cast(), self.len) };
        }
    }
}

/// Ruby turns huge pages off for the whole process, for the sake of its heap. This turns them back on only for memory
/// that asks for them.
fn allow() -> bool {
    if std::env::var_os("TENSOR_STREAM_HUGE_PAGES").is_some_and(|setting| setting == "0") {
        return false;
    }
    let policy = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled").unwrap_or_default();
    if policy.contains("[madvise]") {
        return set_disabled(0, 0);
    }
    policy.contains("[always]") && set_disabled(1, EXCEPT_ADVISED)
}

fn set_disabled(is_disabled: libc::c_ulong, flags: libc::c_ulong) -> bool {
    const UNUSED: libc::c_ulong = 0;
    // SAFETY: this option takes no pointers, and changes no memory's contents.
    unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, is_disabled, flags, UNUSED, UNUSED) == 0 }
}
