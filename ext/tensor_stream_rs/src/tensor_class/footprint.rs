//! Telling Ruby's collector about memory that it cannot see.

use magnus::Ruby;
use tensor_stream_core::tensor::{DType, Tensor, Text, memory};

/// Ruby collects after every 32 MB that it is told of, and that takes as long as writing them. Telling it of a third
/// lets as many dead tensors wait as the engine keeps for reuse anyway.
const UNDERSTATEMENT: usize = 3;

/// Bytes that count towards the next collection for as long as this lives. Only a Ruby object may own one.
#[derive(Default)]
pub struct Footprint(usize);

impl Footprint {
    pub fn of(ruby: &Ruby, tensor: &Tensor) -> Self {
        let texts = if tensor.dtype() == DType::Text { tensor.slice::<Text>() } else { &[] };
        let bytes = tensor.tensor_type().bytes() + texts.iter().map(|text| text.bytes.len()).sum::<usize>();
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
    // Ruby weighs a collection only when it calls `malloc`, which a loop that makes tensors may never do.
    let collections = ruby.gc_count();
    ruby.str_buf_new(1024);
    // Nor does it free dead objects before it needs their slots, or its collector is switched off.
    if ruby.gc_count() != collections && !ruby.gc_disable() {
        ruby.gc_enable();
    }
}
