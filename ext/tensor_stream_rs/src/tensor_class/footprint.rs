//! Telling Ruby's collector about memory that it cannot see.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use magnus::Ruby;
use tensor_stream_core::tensor::{DType, Tensor, Text, memory};

/// Ruby collects after every 32 MB of reported allocation, and a collection takes as long as writing that much.
/// Reporting a third lets dead tensors fill about as much memory as the engine keeps for reuse anyway.
const UNDERSTATEMENT: usize = 3;

/// Half of the idle memory that the engine may keep anyway.
const WORTH_COLLECTING: usize = memory::IDLE_ALLOWANCE / 2;

/// The bytes of all footprints, which is the most that collecting tensors could free.
static HELD: AtomicUsize = AtomicUsize::new(0);
static REPORTED: AtomicUsize = AtomicUsize::new(0);

/// The bytes of the footprints that count towards a collection.
pub fn reported_bytes() -> usize {
    REPORTED.load(Relaxed)
}

/// Whether a footprint counts towards the next collection.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Accounting {
    #[default]
    Reported,
    Unreported,
}

impl Accounting {
    /// For the weights of a model. Reporting them sets off a full collection, which takes about as long as reading
    /// them. That is wasted while tensors hold far less than the model adds, as when a process loads its first,
    /// or too little to be worth one.
    pub fn for_weights(bytes: usize) -> Self {
        if HELD.load(Relaxed) < WORTH_COLLECTING.max(bytes / 4) { Self::Unreported } else { Self::Reported }
    }
}

/// The bytes that a Ruby object holds outside Ruby's heap. Only such an object may own one.
#[derive(Default)]
pub struct Footprint {
    bytes: usize,
    accounting: Accounting,
}

impl Footprint {
    pub fn of(ruby: &Ruby, tensor: &Tensor) -> Self {
        Self::new(ruby, tensor, Accounting::Reported)
    }

    pub fn new(ruby: &Ruby, tensor: &Tensor, accounting: Accounting) -> Self {
        let texts = if tensor.dtype() == DType::Text { tensor.slice::<Text>() } else { &[] };
        let bytes = tensor.buffer().allocated_bytes() + texts.iter().map(|text| text.bytes.len()).sum::<usize>();
        if accounting == Accounting::Reported {
            REPORTED.fetch_add(bytes, Relaxed);
            ruby.gc_adjust_memory_usage((bytes / UNDERSTATEMENT) as isize);
            if bytes >= memory::LARGE {
                collect_if_due(ruby);
            }
        }
        HELD.fetch_add(bytes, Relaxed);
        Self { bytes, accounting }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn accounting(&self) -> Accounting {
        self.accounting
    }
}

impl Drop for Footprint {
    fn drop(&mut self) {
        HELD.fetch_sub(self.bytes, Relaxed);
        if self.accounting == Accounting::Unreported {
            return;
        }
        REPORTED.fetch_sub(self.bytes, Relaxed);
        if let Ok(ruby) = Ruby::get() {
            ruby.gc_adjust_memory_usage(-((self.bytes / UNDERSTATEMENT) as isize));
        }
    }
}

fn collect_if_due(ruby: &Ruby) {
    // Ruby considers a collection only inside `malloc`, which a loop that makes tensors may never call. So call it.
    let collections = ruby.gc_count();
    ruby.str_buf_new(1024);
    if ruby.gc_count() != collections {
        finish_sweep(ruby);
    }
}

/// Sweeping is lazy, so dead tensors would stay allocated. Disabling the collector finishes the sweep.
pub fn finish_sweep(ruby: &Ruby) {
    if !ruby.gc_disable() {
        ruby.gc_enable();
    }
}
