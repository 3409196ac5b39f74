//! Telling Ruby's collector about memory that it cannot see.

use magnus::Ruby;
use magnus::rb_sys::protect;
use tensor_stream_core::tensor::{DType, Tensor, Text, memory};

/// Brings the next collection nearer.
pub fn report(_: &Ruby, bytes: usize) {
    // SAFETY: the GVL is held.
    unsafe { rb_sys::rb_gc_adjust_memory_usage(bytes as _) };
}

/// Bytes that count towards the next collection for as long as this lives. Only a Ruby object may own one.
#[derive(Default)]
pub struct Footprint(usize);

impl Footprint {
    pub fn of(ruby: &Ruby, tensor: &Tensor) -> Self {
        let texts = if tensor.dtype() == DType::Text { tensor.slice::<Text>() } else { &[] };
        let bytes = tensor.tensor_type().bytes() + texts.iter().map(|text| text.bytes.len()).sum::<usize>();
        report(ruby, bytes);
        if bytes >= memory::LARGE {
            // Ruby weighs a collection only when it allocates, which a loop that makes tensors may never do.
            // SAFETY: the GVL is held, and the byte is freed once. If there is none to be had, nothing is lost.
            let _ = protect(|| unsafe {
                rb_sys::ruby_xfree(rb_sys::ruby_xmalloc(1));
                rb_sys::Qnil.into()
            });
        }
        Self(bytes)
    }

    pub fn bytes(&self) -> usize {
        self.0
    }
}

impl Drop for Footprint {
    fn drop(&mut self) {
        // SAFETY: Ruby objects are changed and freed with the GVL held, and a decrease starts no collection.
        unsafe { rb_sys::rb_gc_adjust_memory_usage(-(self.0 as isize) as _) };
    }
}
