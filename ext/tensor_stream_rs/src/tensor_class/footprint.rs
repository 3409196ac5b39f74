//! Telling Ruby's collector about memory that it cannot see.

use magnus::Ruby;
use tensor_stream_core::tensor::{DType, Tensor, Text, memory};

/// Ruby collects after every 32 MB of reported allocation, and a collection takes as long as writing that much.
/// Reporting a third lets dead tensors fill about as much memory as the engine keeps for reuse anyway.
const UNDERSTATEMENT: usize = 3;

/// Bytes that count towards the next collection for as long as this lives. Only a Ruby object may own one.
#[derive(Default)]
pub struct Footprint(usize);

impl Footprint {
    pub fn of(ruby: &Ruby, tensor: &Tensor) -> Self {
        let texts = if tensor.dtype() == DType::Text { tensor.slice::<Text>() } else { &[] };
        let bytes = tensor.buffer().allocated_bytes() + texts.iter().map(|text| text.bytes.len()).sum::<usize>();
        ruby.gc_adjust_memory_usage((bytes / UNDERSTATEMENT) as isize);
        if bytes >= memory::LARGE {
            collect_if_due(ruby);
        }
        Self(bytes)
    }

    pub fn bytes(&self) -> usize {
        self.0
    }
}

impl Drop for Footprint {
    fn drop(&mut self) {
        if let Ok(ruby) = Ruby::get() {
            ruby.gc_adjust_memory_usage(-((self.0 / UNDERSTATEMENT) as isize));
        }
    }
}

fn collect_if_due(ruby: &Ruby) {
    // Ruby considers a collection only inside `malloc`, which a loop that makes tensors may never call. So call it.
    let collections = ruby.gc_count();
    ruby.str_buf_new(1024);
    // Sweeping is lazy, so dead tensors would stay allocated. Disabling the collector finishes the sweep.
    if ruby.gc_count() != collections && !ruby.gc_disable() {
        ruby.gc_enable();
    }
}
