//! Checked allocation. Large blocks are recycled, because fresh pages cost more than most kernels that fill them.

use std::collections::VecDeque;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::allocation::Allocation;
use crate::error::Result;
use crate::system::fork::Lock;
use crate::{ensure, error};

/// Blocks of this many bytes and more are counted, and recycled whatever their exact size.
pub const LARGE: usize = 32 << 10;

/// Blocks from this size up to [`LARGE`] wait on a shelf for a request of their own size; `malloc` is quick for the rest.
const MEDIUM: usize = 4 << 10;
const SHELF_BYTES: usize = 32 << 20;

/// How many bytes of idle blocks may be kept, unless a plan has reserved more.
pub const IDLE_ALLOWANCE: usize = 128 << 20;

static MACHINE: LazyLock<usize> = LazyLock::new(crate::system::machine::memory);
static LIMIT: AtomicUsize = AtomicUsize::new(0);
static SHELF: Lock<Shelf> = Lock::new(Shelf { idle: VecDeque::new(), bytes: 0, allowance: 0 });
static RECYCLER: Lock<Recycler> =
    Lock::new(Recycler { idle: Vec::new(), idle_bytes: 0, live: 0, peak: 0, reserved: Vec::new() });

/// The largest allocation allowed, in bytes.
pub fn limit() -> usize {
    match LIMIT.load(Relaxed) {
        0 => *MACHINE,
        limit => limit,
    }
}

/// `None` restores the default: what the machine or its cgroup has.
pub fn set_limit(bytes: Option<usize>) {
    LIMIT.store(bytes.unwrap_or(0), Relaxed);
}

/// The bytes in `count` items of `width` bytes, if that much may be allocated.
pub fn check(count: usize, width: usize) -> Result<usize> {
    let (bytes, limit) = (count as u128 * width as u128, limit());
    ensure!(bytes <= limit as u128, Limit, "{bytes} bytes are needed, above the memory limit of {limit}");
    Ok(bytes as usize)
}

/// An empty `Vec` with room for `count` items, for a count that came from outside.
pub fn vec_with_capacity<T>(count: usize) -> Result<Vec<T>> {
    let bytes = check(count, size_of::<T>())?;
    let mut vec = Vec::new();
    vec.try_reserve_exact(count).map_err(|_| error!(Limit, "could not allocate {bytes} bytes"))?;
    Ok(vec)
}

/// The bytes of large blocks that are in use.
pub fn live_bytes() -> usize {
    RECYCLER.with(|recycler| recycler.live)
}

/// The bytes of large blocks that are kept for reuse.
pub fn idle_bytes() -> usize {
    RECYCLER.with(|recycler| recycler.idle_bytes)
}

/// Lets a plan's working set stay allocated between its runs, for as long as this lives.
pub struct Reservation(usize);

impl Reservation {
    pub fn new(bytes: usize) -> Self {
        if bytes > IDLE_ALLOWANCE {
            RECYCLER.with(|recycler| recycler.reserved.push(bytes));
        }
        Self(bytes)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        RECYCLER.with(|recycler| {
            if let Some(position) = recycler.reserved.iter().position(|&bytes| bytes == self.0) {
                recycler.reserved.swap_remove(position);
                recycler.trim();
            }
        });
    }
}

/// Gives idle blocks back to the system.
pub fn release_idle() {
    SHELF.with(|shelf| *shelf = Shelf::default());
    RECYCLER.with(|recycler| {
        recycler.shrink_to(0);
        recycler.peak = recycler.live;
    });
}

type Allocate = fn(usize) -> Result<Allocation>;

struct Recycler {
    /// Oldest first.
    idle: Vec<Allocation>,
    idle_bytes: usize,
    live: usize,
    peak: usize,
    reserved: Vec<usize>,
}

impl Recycler {
    fn take(&mut self, bytes: usize, allocate: Allocate) -> Result<Allocation> {
        let fits =
            || self.idle.iter().enumerate().rev().filter(|(_, idle)| (bytes..=bytes + bytes / 2).contains(&idle.len()));
        let best = fits().find(|(_, idle)| idle.len() == bytes).or_else(|| fits().min_by_key(|(_, idle)| idle.len()));
        let allocation = if let Some((position, _)) = best {
            self.idle_bytes -= self.idle[position].len();
            self.idle.remove(position)
        } else {
            let (needed, machine) = (self.live.saturating_add(bytes), limit().max(*MACHINE));
            ensure!(needed <= machine, Limit, "{needed} bytes of tensors are needed at once, but there are {machine}");
            // Idle blocks of the wrong sizes may add this much to the peak of live ones, and no more.
            let peak = self.peak.max(needed);
            self.shrink_to((peak + (peak / 3).max(8 << 20)).min(machine) - needed);
            allocate(bytes)?
        };
        self.live += allocation.len();
        self.peak = self.peak.max(self.live);
        Ok(allocation)
    }

    fn give(&mut self, allocation: Allocation) {
        self.live -= allocation.len();
        self.idle_bytes += allocation.len();
        self.idle.push(allocation);
        self.trim();
    }

    fn trim(&mut self) {
        self.shrink_to(self.reserved.iter().copied().max().unwrap_or(IDLE_ALLOWANCE));
    }

    fn shrink_to(&mut self, bytes: usize) {
        while self.idle_bytes > bytes {
            self.idle_bytes -= self.idle.remove(0).len();
        }
    }
}

/// A cache of medium blocks. Ruby's collector frees fetched tensors by the thousand, so only the newest few are
/// searched.
#[derive(Default)]
struct Shelf {
    idle: VecDeque<Allocation>,
    bytes: usize,
    /// Shrinks whenever what is on the shelf is of no use, and otherwise grows.
    allowance: usize,
}

impl Shelf {
    fn take(&mut self, bytes: usize) -> Option<Allocation> {
        let back = self.idle.iter().rev().take(16).position(|idle| idle.len() == bytes);
        let wasted = back.is_none() && !self.idle.is_empty();
        let allowance = if wasted { self.allowance.saturating_sub(4 * bytes) } else { self.allowance + bytes };
        self.allowance = allowance.clamp(4 * LARGE, SHELF_BYTES);
        let back = back?;
        self.bytes -= bytes;
        self.idle.remove(self.idle.len() - 1 - back)
    }

    fn give(&mut self, allocation: Allocation) {
        self.bytes += allocation.len();
        self.idle.push_back(allocation);
        // Sizes that are not asked for again must not pile up.
        while self.bytes > self.allowance {
            self.bytes -= self.idle.pop_front().map_or(0, |oldest| oldest.len());
        }
    }
}

/// Bytes that start on a cache line. A new block holds zeros, or whatever its last owner left.
pub(super) struct Block {
    allocation: Allocation,
    len: usize,
}

impl Block {
    pub fn new(count: usize, width: usize) -> Result<Self> {
        Self::with(check(count, width)?, Allocation::large)
    }

    /// For bytes that may never be filled. In huge pages, those that are not used would take memory and time too.
    pub fn sparse(len: usize) -> Result<Self> {
        Self::with(check(len, 1)?, Allocation::zeroed)
    }

    fn with(len: usize, allocate_large: Allocate) -> Result<Self> {
        let allocation = match len {
            LARGE.. => RECYCLER.with(|recycler| recycler.take(len, allocate_large)),
            MEDIUM.. => SHELF.with(|shelf| shelf.take(len)).map_or_else(|| Allocation::zeroed(len), Ok),
            _ => Allocation::zeroed(len),
        }?;
        Ok(Self { allocation, len })
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.allocation[..self.len]
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.allocation[..self.len]
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let allocation = std::mem::take(&mut self.allocation);
        match self.len {
            LARGE.. => RECYCLER.with(|recycler| recycler.give(allocation)),
            MEDIUM.. => SHELF.with(|shelf| shelf.give(allocation)),
            _ => {}
        }
    }
}
